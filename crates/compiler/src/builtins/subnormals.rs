//! `-cl-denorms-are-zero`, which lets a device flush subnormal results, as an FPGA's floating-point blocks do.
//!
//! Flushing every operation would slow kernels several times over, and the CPU's own mode would outlast a kernel that
//! faults. So a result is flushed where the host can see it: as it is stored to global memory.

use super::expr::Expr;
use super::relational::smallest_normal;
use crate::ir::{Builder, Module, Opcode, Value, space};

pub fn flush_stored_subnormals(module: &Module) {
    for store in module.functions().into_iter().flat_map(Value::instructions) {
        if store.is(Opcode::LLVMStore)
            && store.operand(1).ty().space() == Some(space::GLOBAL)
            && is_result(store.operand(0))
        {
            let builder = Builder::before(store);
            let x = Expr { builder: &builder, value: store.operand(0), is_signed: true };
            store.set_operand(0, x.abs().below(smallest_normal(32)).pick(x.constant(0).copysign(x), x).value);
        }
    }
}

/// A float that arithmetic has just produced. One that is only copied may be the bits of something else.
fn is_result(value: Value) -> bool {
    let computes =
        matches!(value.opcode(), Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul | Opcode::LLVMFDiv));
    value.ty().bits() == 32 && (computes || value.callee_name().is_some_and(|name| name.starts_with("llvm.fmuladd.")))
}
