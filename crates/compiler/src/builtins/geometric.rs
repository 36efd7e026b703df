//! Geometric functions.

use super::Call;
use super::expr::Expr;

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let precise = Expr::at_least_single;
    let result = match (call.name, call.arguments.as_slice()) {
        ("dot", &[x, y]) => dot(precise(x), precise(y)),
        ("cross", &[x, y]) => cross(precise(x), precise(y)),
        ("length", &[x]) => length(precise(x)),
        ("distance", &[x, y]) => length(precise(x) - precise(y)),
        ("normalize", &[x]) => normalize(precise(x)),
        ("fast_length", &[x]) => fast_length(precise(x)),
        ("fast_distance", &[x, y]) => fast_length(precise(x) - precise(y)),
        ("fast_normalize", &[x]) => fast_normalize(precise(x)),
        _ => return None,
    };
    Some(result.resize(call.result.bits()))
}

fn dot<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    (x * y).reduce(|sum, product| sum + product)
}

fn cross<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    let (x, y) = (x.lanes(), y.lanes());
    let mut lanes = Vec::from([(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - x[j] * y[i]));
    lanes.resize(x.len(), x[0].constant(0));
    Expr::from_lanes(&lanes)
}

fn fast_length(x: Expr) -> Expr {
    dot(x, x).apply("sqrt", &[])
}

fn fast_normalize(x: Expr) -> Expr {
    let length = fast_length(x);
    length.equals(0).pick(x, x / length.spread(x.ty()))
}

/// A power of two that keeps the squares of `x` from overflowing or vanishing.
fn safe_scale(x: Expr) -> Expr {
    let largest = x.abs().reduce(|largest, lane| largest.max(lane));
    let (limit, shift) = if x.width() == 64 { (450, 600) } else { (45, 90) };
    let power = |exponent| largest.constant(2f64.powi(exponent));
    largest.above(power(limit)).pick(power(-shift), largest.below(power(-limit)).pick(power(shift), 1))
}

fn length(x: Expr) -> Expr {
    let scale = safe_scale(x);
    fast_length(x * scale.spread(x.ty())) / scale
}

/// Infinite elements count as 1, and the others beside them as 0.
fn normalize(x: Expr) -> Expr {
    let any_infinite = x.is_infinite().reduce(|any, lane| any | lane);
    let finite = x * safe_scale(x).spread(x.ty());
    fast_normalize(any_infinite.pick(x.is_infinite().pick(x.constant(1).copysign(x), x * 0.0), finite))
}
