//! Integer functions.

use super::Call;
use super::expr::Expr;
use crate::ir::Type;

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let first = *call.arguments.first().filter(|first| first.ty().scalar().is_int())?;
    let width = first.width();
    let wide = |value: Expr<'a>| value.resize(2 * width);
    let high_product = |x, y| ((wide(x) * wide(y)) >> i64::from(width)).resize(width);
    let defined_at_zero = first.with(Type::bool().zero());
    Some(match (call.name, call.arguments.as_slice()) {
        ("abs", &[x]) if x.is_signed => x.apply("abs", &[defined_at_zero]),
        ("abs", &[x]) => x,
        ("abs_diff", &[x, y]) => x.max(y) - x.min(y),
        ("add_sat", &[x, y]) => x.apply(x.by_type("uadd.sat", "sadd.sat", ""), &[y]),
        ("sub_sat", &[x, y]) => x.apply(x.by_type("usub.sat", "ssub.sat", ""), &[y]),
        ("hadd", &[x, y]) => (x & y) + ((x ^ y) >> 1),
        ("rhadd", &[x, y]) => (x | y) - ((x ^ y) >> 1),
        ("min", &[x, y]) => x.min(y.spread(x.ty())),
        ("max", &[x, y]) => x.max(y.spread(x.ty())),
        ("clamp", &[x, low, high]) => x.max(low.spread(x.ty())).min(high.spread(x.ty())),
        ("clz", &[x]) => x.apply("ctlz", &[defined_at_zero]),
        ("ctz", &[x]) => x.apply("cttz", &[defined_at_zero]),
        ("popcount", &[x]) => x.apply("ctpop", &[]),
        ("rotate", &[x, by]) => x.apply("fshl", &[x, by]),
        ("mul_hi", &[x, y]) => high_product(x, y),
        ("mad_hi", &[x, y, z]) => high_product(x, y) + z,
        ("mad_sat", &[x, y, z]) => super::convert::saturate(wide(x) * wide(y) + wide(z), width, x.is_signed),
        // The result is the implementation's to choose for operands beyond 24 bits.
        ("mul24", &[x, y]) => x * y,
        ("mad24", &[x, y, z]) => x * y + z,
        ("upsample", &[high, low]) => (wide(high) << i64::from(width)) | wide(low),
        _ => return None,
    })
}
