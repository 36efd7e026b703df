//! The exponentials, logarithms and powers that kernels call most.
//!
//! Each reduces its argument and sums a Taylor series. They read no table and hardly branch, so they vectorise across
//! work-items as libclc's do not.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_10, LOG2_E, LOG10_E};

use super::Call;
use super::expr::{Expr, Operand};
use super::float::exact_name;
use super::relational::smallest_normal;
use crate::ir::{Builder, Opcode, Type, Value};

/// What the double nearest to ln 2 falls short by.
const LN_2_REST: f64 = 2.3190468138462996e-17;

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let first = call.arguments.first().filter(|first| first.is_float())?;
    let (x, is_double) = (|| first.at_least_single(), first.width() == 64);
    let digits = digits(*first);
    let result = match (exact_name(call.name), call.arguments.as_slice()) {
        ("exp", _) => exp(x()),
        ("exp2", _) => exp2(x(), digits),
        ("log", _) => log(x(), digits),
        ("log2", _) => log2(x(), digits),
        ("tanh", _) => tanh(x()),
        _ if is_double => return None,
        ("exp10", _) => exp2(x().resize(64) * LOG2_10, 30),
        ("log10", _) => log(x().resize(64), 30) * LOG10_E,
        ("pow", &[_, y]) => pow(x().resize(64), y.resize(64)),
        ("pown", &[_, n]) => pow(x().resize(64), n.cast(Opcode::LLVMSIToFP, n.ty().with_scalar(Type::double()))),
        ("powr", &[_, y]) => powr(x().resize(64), y.resize(64)),
        _ => return None,
    };
    Some(result.round_to(first.width()))
}

/// Turns the calls of a power function whose exponent is the constant 2 into one multiplication.
pub(super) fn multiply_out_squares(function: Value) {
    if !super::parse(&function.name()).is_some_and(|signature| matches!(signature.name.as_str(), "pow" | "pown")) {
        return;
    }
    for call in function.users().into_iter().filter(|call| call.operand(1) == 2.like(call.operand(1).ty())) {
        call.replace(Builder::before(call).binary(Opcode::LLVMFMul, call.operand(0), call.operand(0)));
    }
}

pub(super) fn mad<'a>(x: Expr<'a>, y: impl Operand, z: impl Operand) -> Expr<'a> {
    x.apply("fmuladd", &[x.constant(y), x.constant(z)])
}

/// Sums `coefficient(k) * x^k` over as many terms as matter for `digits` bits where `|x|` is at most `bound`.
pub(super) fn series(x: Expr, bound: f64, digits: i32, coefficient: impl Fn(i32) -> f64) -> Expr {
    let matters = |&k: &i32| coefficient(k).abs() * bound.powi(k) > 2f64.powi(-digits);
    let terms: Vec<f64> = (0..).take_while(matters).map(&coefficient).collect();
    let (&last, others) = terms.split_last().expect("the first term matters");
    others.iter().rev().fold(x.constant(last), |sum, &term| mad(sum, x, term))
}

pub(super) fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// The bits of a floating-point number's fraction, and the bias of its exponent.
fn layout(x: Expr) -> (i64, i64) {
    if x.width() == 64 { (52, 1023) } else { (23, 127) }
}

/// The significant bits to compute for a result of this type.
pub(super) fn digits(x: Expr) -> i32 {
    layout(x).0 as i32 + 1
}

/// A constant in two parts, the first of which has only `digits` bits, so that its small multiples are exact.
pub(super) fn split(nearest: f64, rest: f64, digits: u32) -> (f64, f64) {
    let high = f64::from_bits(nearest.to_bits() & !0 << (53 - digits));
    (high, nearest - high + rest)
}

fn split_ln_2(like: Expr) -> (f64, f64) {
    split(LN_2, LN_2_REST, if like.width() == 64 { 40 } else { 15 })
}

/// A small whole number as an `int`. CPUs before AVX-512 convert vectors only to 32 bits.
pub(super) fn to_int(whole: Expr) -> Expr {
    let integer = whole.cast(Opcode::LLVMFPToSI, whole.ty().with_scalar(Type::i32()));
    integer.with(whole.builder.freeze(integer.value)).signed(true)
}

fn power_of_two<'a>(exponent: Expr<'a>, like: Expr<'a>) -> Expr<'a> {
    let (fraction_bits, bias) = layout(like);
    ((exponent + bias).resize(like.width()) << fraction_bits).reinterpret(like.ty())
}

/// Multiplies by two to the `whole` in two steps, which reach both infinity and the subnormal numbers.
fn scale<'a>(x: Expr<'a>, whole: Expr<'a>) -> Expr<'a> {
    let exponent = to_int(whole);
    let half = exponent >> 1;
    x * power_of_two(half, x) * power_of_two(exponent - half, x)
}

/// `e^r - 1` for `|r|` up to half of ln 2.
fn small_expm1(r: Expr, digits: i32) -> Expr {
    mad(r * r, series(r, LN_2 / 2.0, digits - 2, |k| 1.0 / factorial(k + 2)), r)
}

/// Writes `e^x` as `2^n * (1 + excess)`, and returns `n` and `excess`.
fn reduce_exp(x: Expr) -> (Expr, Expr) {
    let n = (x * LOG2_E).apply("rint", &[]);
    let (high, low) = split_ln_2(x);
    (n, small_expm1(mad(n, -low, mad(n, -high, x)), digits(x)))
}

/// Limits an exponent to just beyond where the result is 0 or infinite. The result doubles with each `step`.
fn limit(x: Expr, step: f64) -> Expr {
    let (fraction_bits, bias) = layout(x);
    let bound = (bias + fraction_bits + 2) as f64 * step;
    x.max(-bound).min(bound)
}

fn exp(x: Expr) -> Expr {
    let (n, excess) = reduce_exp(limit(x, LN_2));
    scale(excess + 1, n)
}

fn exp2(x: Expr, digits: i32) -> Expr {
    let x = limit(x, 1.0);
    let n = x.apply("rint", &[]);
    scale(small_expm1((x - n) * LN_2, digits) + 1, n)
}

fn tanh(x: Expr) -> Expr {
    let (n, excess) = reduce_exp(x.abs().min(20) * 2);
    let power = power_of_two(to_int(n), x);
    let expm1 = mad(excess, power, power - 1);
    (expm1 / (expm1 + 2)).copysign(x)
}

/// Writes a positive `x` as `2^n * m` with `m` near 1, and returns `n` and `ln m`.
fn reduce_log(x: Expr, digits: i32) -> (Expr, Expr) {
    let fraction_bits = layout(x).0;
    let is_subnormal = x.below(smallest_normal(x.width()));
    let normal = is_subnormal.pick(x * 2f64.powi(64), x).bits();
    let offset = normal - x.constant(FRAC_1_SQRT_2).bits();
    let exponent = offset >> fraction_bits;
    let f = (normal - (exponent << fraction_bits)).reinterpret(x.ty()) - 1;
    let n = exponent.resize(32).cast(Opcode::LLVMSIToFP, x.ty()) - is_subnormal.pick(x.constant(64), 0);

    // ln m = 2 atanh s, and 2s = f - sf, which leaves the rounding errors in the small terms.
    let s = f / (f + 2);
    let z = s * s;
    let tail = z * series(z, 0.0295, digits - 4, |k| 2.0 / f64::from(2 * k + 3));
    (n, mad(s, tail - f, f))
}

/// The logarithm of 0, of infinity, of a negative number or of NaN.
fn with_special_logs<'a>(x: Expr<'a>, ordinary: Expr<'a>) -> Expr<'a> {
    let special = x.equals(0).pick(x.constant(f64::NEG_INFINITY), x.below(0).pick(x.constant(f64::NAN), x));
    (x.above(0) & x.below(f64::INFINITY)).pick(ordinary, special)
}

fn log(x: Expr, digits: i32) -> Expr {
    let ((n, ln_m), (high, low)) = (reduce_log(x, digits), split_ln_2(x));
    with_special_logs(x, mad(n, high, mad(n, low, ln_m)))
}

fn log2(x: Expr, digits: i32) -> Expr {
    let (n, ln_m) = reduce_log(x, digits);
    with_special_logs(x, mad(ln_m, LOG2_E, n))
}

/// For floats held in doubles, which leaves room for the exponent's own digits.
fn powr<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    exp2(y * log2(x, 36), 30)
}

fn pow<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    let is_whole = |number: Expr<'a>| number.apply("rint", &[]).equals(number);
    let magnitude =
        (y.equals(0) | x.abs().equals(1) & (x.above(0) | !y.is_nan())).pick(x.constant(1), powr(x.abs(), y));
    let signed = (is_whole(y) & !is_whole(y * 0.5)).pick(magnitude.copysign(x), magnitude);
    (x.below(0) & !x.is_infinite() & !is_whole(y)).pick(x.constant(f64::NAN), signed)
}
