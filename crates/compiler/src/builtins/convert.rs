//! `convert_T[_sat][_rounding]`.

use super::expr::Expr;
use super::{Call, float_type};
use crate::ir::{Opcode, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

impl Rounding {
    /// The mode that ends a function's name.
    pub(super) fn of(name: &str) -> Option<Rounding> {
        match name.rsplit('_').next()? {
            "rte" => Some(Rounding::NearestEven),
            "rtz" => Some(Rounding::Zero),
            "rtp" => Some(Rounding::Up),
            "rtn" => Some(Rounding::Down),
            _ => None,
        }
    }
}

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let target = call.name.strip_prefix("convert_")?;
    let &[x] = call.arguments.as_slice() else { return None };
    let (bits, is_signed, rounding) = (call.result.bits(), !target.starts_with('u'), Rounding::of(target));
    Some(match (x.is_float(), call.result.scalar().is_float()) {
        (false, false) if target.contains("_sat") => saturate(x, bits, is_signed),
        (false, false) => x.resize(bits),
        (true, false) => {
            let whole = match rounding.unwrap_or(Rounding::Zero) {
                Rounding::NearestEven => x.apply("rint", &[]),
                Rounding::Zero => x,
                Rounding::Up => x.apply("ceil", &[]),
                Rounding::Down => x.apply("floor", &[]),
            };
            to_integer(whole, call.result, is_signed, target.contains("_sat"))
        }
        (true, true) => narrow(x, bits, rounding.unwrap_or(Rounding::NearestEven)),
        (false, true) => from_integer(x, call.result, rounding.unwrap_or(Rounding::NearestEven)),
    })
}

/// An integer, limited to the range of another integer type and converted to it.
pub(super) fn saturate(mut x: Expr, bits: u32, is_signed: bool) -> Expr {
    let magnitude = |bits, is_signed| bits - u32::from(is_signed);
    if x.is_signed && !is_signed {
        x = x.max(0);
    } else if x.is_signed && bits < x.width() {
        x = x.max(-1 << (bits - 1));
    }
    if magnitude(bits, is_signed) < magnitude(x.width(), x.is_signed) {
        x = x.min((x.constant(1) << i64::from(magnitude(bits, is_signed))) - 1);
    }
    x.resize(bits)
}

pub(super) fn to_integer(x: Expr, to: Type, is_signed: bool, saturates: bool) -> Expr {
    let opcode = if is_signed { Opcode::LLVMFPToSI } else { Opcode::LLVMFPToUI };
    let x = x.at_least_single();
    let converted = x.cast(opcode, to);
    if !saturates {
        // Out of range the value is ours to choose, but it must be a value.
        return converted.with(x.builder.freeze(converted.value));
    }
    // LLVM's saturating intrinsics go lane by lane on x86-64, where these selects stay vectors.
    let magnitude = to.bits() - u32::from(is_signed);
    let (limit, greatest) = (2f64.powi(magnitude as i32), (u64::MAX >> (64 - magnitude)) as i64);
    let low = if is_signed {
        x.at_most(-limit).pick(converted.constant(!greatest), converted)
    } else {
        x.at_most(0).pick(converted.constant(0), converted)
    };
    x.is_nan().pick(converted.constant(0), x.at_least(limit).pick(converted.constant(greatest), low))
}

/// A floating-point number in another width.
pub(super) fn narrow(x: Expr, bits: u32, rounding: Rounding) -> Expr {
    if bits >= x.width() {
        return x.resize(bits);
    }
    let nearest = if (x.width(), bits) == (64, 16) { rounded_to_odd(x) } else { x }.resize(bits);
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let back = nearest.resize(x.width());
    correct(nearest, back.above(x), back.below(x), rounding)
}

/// A double as a float that then rounds to the same half. No CPU before AVX-512 converts in one step.
fn rounded_to_odd(x: Expr) -> Expr {
    let cut = narrow(x, 32, Rounding::Zero);
    (cut.bits() | cut.resize(64).differs(x).signed(false).resize(32)).reinterpret(cut.ty())
}

fn from_integer(x: Expr, to: Type, rounding: Rounding) -> Expr {
    if to.bits() == 16 {
        // Any integer that a float rounds is far beyond the range of a half.
        return narrow(from_integer(x, to.with_scalar(float_type(32)), Rounding::NearestEven), 16, rounding);
    }
    let nearest = x.cast(x.by_type(Opcode::LLVMUIToFP, Opcode::LLVMSIToFP, Opcode::LLVMBitCast), to);
    if rounding == Rounding::NearestEven {
        return nearest;
    }
    let overflows = nearest.at_least(2f64.powi((x.width() - u32::from(x.is_signed)) as i32));
    let back = x.with(to_integer(nearest, x.ty(), x.is_signed, true).value);
    correct(nearest, overflows | back.above(x), back.below(x), rounding)
}

/// Moves the nearest result by one place where it fell on the wrong side of the exact value.
fn correct<'a>(nearest: Expr<'a>, too_high: Expr<'a>, too_low: Expr<'a>, rounding: Rounding) -> Expr<'a> {
    let bits = nearest.bits();
    let negative = bits.below(0);
    let (shrink, grow) = match rounding {
        Rounding::NearestEven => return nearest,
        Rounding::Zero => (negative.pick(too_low, too_high), negative.constant(0)),
        Rounding::Up => (too_low & negative, too_low & !negative),
        Rounding::Down => (too_high & !negative, too_high & negative),
    };
    shrink.pick(bits - 1, grow.pick(bits + 1, bits)).reinterpret(nearest.ty())
}
