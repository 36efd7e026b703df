//! The atomic functions of OpenCL C 1.2, of its 64-bit extensions, and of OpenCL C 2.0.

use llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp as Update};

use super::Call;
use super::expr::Expr;
use crate::ir::{Type, llvm};

/// The strongest order serves for any that a kernel asks for, and on x86-64 an update costs the same with it.
const ORDER: LLVMAtomicOrdering = LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent;

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let name = call.name.strip_prefix("atomic_").or_else(|| call.name.strip_prefix("atom_"))?;
    let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
    let (&pointer, operands) = call.arguments.split_first().filter(|(pointer, _)| pointer.ty().is_pointer())?;
    let (builder, stored) = (call.builder, call.params[0].ty());
    let integer = call.expr(Type::int(stored.bits()).zero());

    // Floating-point values are exchanged as their bits.
    let update = |operation, operand: Expr<'a>| {
        let old =
            llvm!(core::LLVMBuildAtomicRMW(builder.0, operation, pointer.value.0, operand.bits().value.0, ORDER, 0));
        call.expr(crate::ir::Value(old)).reinterpret(stored)
    };
    let compare_exchange = |expected: Expr<'a>, desired: Expr<'a>| {
        let (expected, desired) = (expected.bits().value, desired.bits().value);
        let pair =
            llvm!(core::LLVMBuildAtomicCmpXchg(builder.0, pointer.value.0, expected.0, desired.0, ORDER, ORDER, 0));
        let [old, succeeded] = [0, 1].map(|index| call.expr(builder.extract_member(crate::ir::Value(pair), index)));
        (old.reinterpret(stored), succeeded)
    };
    Some(match (name, operands) {
        ("add", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpAdd, value),
        ("sub", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpSub, value),
        ("inc", []) => update(Update::LLVMAtomicRMWBinOpAdd, integer.constant(1)),
        ("dec", []) => update(Update::LLVMAtomicRMWBinOpSub, integer.constant(1)),
        ("and", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpAnd, value),
        ("or", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpOr, value),
        ("xor", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpXor, value),
        ("min", &[value, ..]) if pointer.is_signed => update(Update::LLVMAtomicRMWBinOpMin, value),
        ("min", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpUMin, value),
        ("max", &[value, ..]) if pointer.is_signed => update(Update::LLVMAtomicRMWBinOpMax, value),
        ("max", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpUMax, value),
        ("xchg" | "exchange" | "store", &[value, ..]) => update(Update::LLVMAtomicRMWBinOpXchg, value),
        ("init", &[value]) => call.expr(builder.store(value.value, pointer.value)),
        ("load", _) => update(Update::LLVMAtomicRMWBinOpOr, integer),
        ("flag_test_and_set", _) => update(Update::LLVMAtomicRMWBinOpXchg, integer.constant(1)).differs(0),
        ("flag_clear", _) => update(Update::LLVMAtomicRMWBinOpXchg, integer),
        ("cmpxchg", &[expected, desired]) => compare_exchange(expected, desired).0,
        ("compare_exchange_strong" | "compare_exchange_weak", &[expected, desired, ..]) => {
            let (old, succeeded) = compare_exchange(call.expr(builder.load(stored, expected.value)), desired);
            builder.store(old.value, expected.value);
            succeeded
        }
        _ => return None,
    })
}
