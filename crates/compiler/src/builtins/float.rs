//! The mathematical and common functions that are a few instructions.

use std::f64::consts::PI;

use super::Call;
use super::expr::Expr;
use crate::ir::Opcode;

const DIRECT: &[&str] = &[
    "ceil",
    "floor",
    "trunc",
    "rint",
    "round",
    "fabs",
    "sqrt",
    "copysign",
    "fma",
    "mad",
    "fmin",
    "fmax",
    "min",
    "max",
    "clamp",
    "rsqrt",
    "recip",
    "divide",
    "fdim",
    "maxmag",
    "minmag",
    "degrees",
    "radians",
    "mix",
    "step",
    "smoothstep",
    "sign",
    "nan",
    "nextafter",
    "ldexp",
];

/// The name of the function that a `native_` or `half_` one approximates. Here both are as exact as it is.
pub(super) fn exact_name(name: &str) -> &str {
    name.strip_prefix("native_").or_else(|| name.strip_prefix("half_")).unwrap_or(name)
}

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let name = exact_name(call.name);
    if !call.result.scalar().is_float() || !DIRECT.contains(&name) {
        return None;
    }
    Some(match (name, call.spread().as_slice()) {
        ("ceil" | "floor" | "trunc" | "rint" | "round" | "fabs" | "sqrt", &[x]) => x.apply(name, &[]),
        ("copysign", &[x, y]) => x.copysign(y),
        ("fma", &[x, y, z]) => x.apply("fma", &[y, z]),
        ("mad", &[x, y, z]) => x.apply("fmuladd", &[y, z]),
        ("fmin", &[x, y]) => fmin(x, y),
        ("fmax", &[x, y]) => fmax(x, y),
        ("min", &[x, y]) => x.min(y),
        ("max", &[x, y]) => x.max(y),
        ("clamp", &[x, low, high]) => fmin(fmax(x, low), high),
        ("rsqrt", &[x]) => {
            let root = x.at_least_single().apply("sqrt", &[]);
            (root.constant(1) / root).resize(x.width())
        }
        ("recip", &[x]) => x.constant(1) / x,
        ("divide", &[x, y]) => x / y,
        ("fdim", &[x, y]) => x.at_most(y).pick(x.constant(0), x - y),
        ("maxmag", &[x, y]) => x.abs().above(y.abs()).pick(x, y.abs().above(x.abs()).pick(y, fmax(x, y))),
        ("minmag", &[x, y]) => x.abs().below(y.abs()).pick(x, y.abs().below(x.abs()).pick(y, fmin(x, y))),
        ("degrees", &[x]) => x * (180.0 / PI),
        ("radians", &[x]) => x * (PI / 180.0),
        ("mix", &[x, y, share]) => x + (y - x) * share,
        ("step", &[edge, x]) => x.below(edge).pick(x.constant(0), 1),
        ("smoothstep", &[low, high, x]) => {
            let t = fmin(fmax((x - low) / (high - low), x.constant(0)), x.constant(1));
            t * t * (t.constant(3) - t * 2)
        }
        ("sign", &[x]) => x.is_nan().pick(x.constant(0), x.equals(0).pick(x, x.constant(1).copysign(x))),
        ("nan", &[code]) => {
            let quiet = call.expr(call.result.zero()).constant(f64::NAN).bits();
            (quiet | code.resize(call.result.bits())).reinterpret(call.result)
        }
        ("nextafter", &[x, towards]) => next_after(x, towards),
        ("ldexp", &[x, exponent]) => scale(x, exponent),
        _ => return None,
    })
}

fn fmin<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    x.apply("minnum", &[y])
}

fn fmax<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    x.apply("maxnum", &[y])
}

fn next_after<'a>(x: Expr<'a>, towards: Expr<'a>) -> Expr<'a> {
    let grows = x.below(towards) ^ x.below(0);
    let moved = (x.bits() + grows.pick(x.bits().constant(1), -1)).reinterpret(x.ty());
    let smallest = x.bits().constant(1).reinterpret(x.ty()).copysign(towards);
    let ordinary = x.equals(towards).pick(towards, x.equals(0).pick(smallest, moved));
    (x.is_nan() | towards.is_nan()).pick(x + towards, ordinary)
}

/// `x` times a power of two, rounded once even where the result is subnormal.
fn scale<'a>(x: Expr<'a>, exponent: Expr<'a>) -> Expr<'a> {
    let double = x.resize(64);
    let power = |exponent: Expr<'a>| ((exponent.resize(64) + 1023) << 52).cast(Opcode::LLVMBitCast, double.ty());
    if x.width() < 64 {
        return (double * power(exponent.max(-400).min(400))).resize(x.width());
    }
    // Steps down stop 53 bits short of the subnormals, so that only the last product can lose bits that matter.
    let (mut result, mut left) = (x, exponent);
    for _ in 0..2 {
        let step = left.above(1023).pick(left.constant(1023), left.below(-1022).pick(left.constant(-1022 + 53), 0));
        (result, left) = (result * power(step), left - step);
    }
    result * power(left.max(-1022).min(1023))
}
