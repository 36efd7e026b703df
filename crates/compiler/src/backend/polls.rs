//! Lets the device stop a kernel that never ends, without slowing the loops that plainly do end.

use super::markers::POLL;
use super::sites::Sites;
use crate::ir::{Builder, Cfg, Counter, IntPredicate, Loop, LoopHint, Loops, Opcode, Type, Value, llvm};

/// What one iteration counts for when it holds inner loops, which may be long and never poll themselves.
const OUTER_ITERATION: i64 = 64;

pub fn insert(function: Value, sites: &Sites) {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let loops = Loops::new(&cfg, &dominators);
    let endless: Vec<bool> = loops.all.iter().map(|current| !surely_ends(&cfg, current)).collect();

    for (block, code) in cfg.blocks.iter().enumerate() {
        let branch = code.terminator();
        // Edges against the order also find the cycles that `goto` makes, which are not natural loops.
        for &target in cfg.successors[block].iter().filter(|&&target| target <= block) {
            let id = loops.all.iter().position(|current| current.header == target && current.contains(block));
            let nested = id.is_some_and(|id| !loops.all[id].children.is_empty());
            if nested || id.is_none_or(|id| endless[id]) {
                let arguments =
                    [sites.index(branch.loop_position()), Value::i32(if nested { OUTER_ITERATION } else { 1 })];
                Builder::before(branch).call_named(POLL, Type::void(), &arguments);
            }
            // What unrolling was wanted is done. Where the data sets the trips, more would add branches to mispredict.
            let counter = id.and_then(|id| Counter::find(&cfg, &loops.all[id]));
            let is_regular = counter.is_some_and(|counter| !is_loaded(counter.start) && !is_loaded(counter.bound));
            let hint = (!is_regular).then(|| LoopHint::new("llvm.loop.unroll.runtime.disable", &[]));
            branch.set_loop_hints(hint.as_slice());
        }
        // FPGA kernels say `volatile` to do without a cache. It matters here only where a loop may wait on memory.
        if !loops.around(block).any(|id| endless[id]) {
            for access in code.instructions().into_iter().filter(|access| access.is_volatile()) {
                llvm!(core::LLVMSetVolatile(access.0, 0));
            }
        }
    }
}

fn is_loaded(value: Value) -> bool {
    value.is(Opcode::LLVMLoad)
        || ((value.is(Opcode::LLVMSExt) || value.is(Opcode::LLVMZExt)) && is_loaded(value.operand(0)))
}

/// Whether a loop ends within seconds, or else runs off the end of memory and faults.
fn surely_ends(cfg: &Cfg, current: &Loop) -> bool {
    use IntPredicate::*;
    let Some(counter) = Counter::find(cfg, current) else { return false };
    let narrow = counter.phi.ty().bits() <= 32;
    let cannot_pass_its_bound = counter.step.abs() == 1
        && matches!(counter.predicate, LLVMIntSLT | LLVMIntULT | LLVMIntSGT | LLVMIntUGT | LLVMIntNE);
    let steps_through_memory = || {
        let moves = |address: Value| address.is(Opcode::LLVMGetElementPtr) && follows(address, counter.phi, 6);
        let mut code = current.blocks.iter().flat_map(|&block| cfg.blocks[block].instructions());
        code.any(|access| access.address().is_some_and(moves))
    };
    counter.passes().is_some_and(|passes| passes <= u32::MAX.into())
        || (narrow && cannot_pass_its_bound)
        || (counter.phi.ty().bits() >= 32 && steps_through_memory())
}

/// Whether `value` grows with `variable`, looking `depth` operations back.
fn follows(value: Value, variable: Value, depth: u32) -> bool {
    use Opcode::*;
    let passes_on = matches!(
        value.opcode(),
        Some(LLVMGetElementPtr | LLVMAdd | LLVMSub | LLVMOr | LLVMMul | LLVMShl | LLVMSExt | LLVMZExt | LLVMTrunc)
    );
    value == variable
        || (passes_on && depth > 0 && value.operands().into_iter().any(|operand| follows(operand, variable, depth - 1)))
}
