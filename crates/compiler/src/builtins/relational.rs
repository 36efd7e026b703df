//! Relational functions, selection and shuffles.

use super::Call;
use super::expr::Expr;

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    Some(match (call.name, call.arguments.as_slice()) {
        ("any", &[x]) => truth(call, x.reduce(|all, lane| all | lane).below(0)),
        ("all", &[x]) => truth(call, x.reduce(|all, lane| all & lane).below(0)),
        ("select", &[x, y, condition]) if x.ty().is_vector() => condition.signed(true).below(0).pick(y, x),
        ("select", &[x, y, condition]) => condition.differs(0).pick(y, x),
        ("bitselect", &[x, y, mask]) => ((x.bits() & !mask.bits()) | (y.bits() & mask.bits())).reinterpret(x.ty()),
        ("shuffle", &[x, mask]) => shuffle(x, mask),
        ("shuffle2", &[x, y, mask]) => {
            shuffle(x.with(call.builder.shuffle(x.value, y.value, (0..2 * x.ty().length() as u32).map(Some))), mask)
        }
        (name, arguments) => truth(call, test(name, arguments)?),
    })
}

fn test<'a>(name: &str, arguments: &[Expr<'a>]) -> Option<Expr<'a>> {
    Some(match (name, arguments) {
        ("isequal", &[x, y]) => x.equals(y),
        ("isnotequal", &[x, y]) => x.differs(y),
        ("isgreater", &[x, y]) => x.above(y),
        ("isgreaterequal", &[x, y]) => x.at_least(y),
        ("isless", &[x, y]) => x.below(y),
        ("islessequal", &[x, y]) => x.at_most(y),
        ("islessgreater", &[x, y]) => x.below(y) | x.above(y),
        ("isordered", &[x, y]) => !(x.is_nan() | y.is_nan()),
        ("isunordered", &[x, y]) => x.is_nan() | y.is_nan(),
        ("isfinite", &[x]) => x.abs().below(f64::INFINITY),
        ("isinf", &[x]) => x.is_infinite(),
        ("isnan", &[x]) => x.is_nan(),
        ("isnormal", &[x]) => x.abs().below(f64::INFINITY) & x.abs().at_least(smallest_normal(x.width())),
        ("signbit", &[x]) => x.bits().below(0),
        _ => return None,
    })
}

pub(super) fn smallest_normal(bits: u32) -> f64 {
    match bits {
        16 => 2f64.powi(-14),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

/// True is 1 in a scalar, and all ones in a vector's element.
fn truth<'a>(call: &Call<'a>, condition: Expr<'a>) -> Expr<'a> {
    condition.signed(call.result.is_vector()).resize(call.result.bits())
}

fn shuffle<'a>(source: Expr<'a>, mask: Expr<'a>) -> Expr<'a> {
    let indexes = (mask & (source.ty().length() as i64 - 1)).lanes();
    let picked: Vec<Expr> =
        indexes.iter().map(|index| source.with(source.builder.extract(source.value, index.value))).collect();
    Expr::from_lanes(&picked)
}
