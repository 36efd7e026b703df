//! Recognises counted loops.

use super::{Cfg, IntPredicate, Loop, Opcode, Value};

/// A loop's variable that changes by a constant, and the test of it that keeps the loop going.
pub struct Counter {
    pub phi: Value,
    pub start: Value,
    pub step: i64,
    /// The loop goes on while `predicate` holds between the variable and `bound`.
    pub predicate: IntPredicate,
    pub bound: Value,
    /// Whether the test sees the variable after its step.
    pub tests_next: bool,
}

impl Counter {
    /// Looks at the tests that every iteration passes: the header's and the latch's.
    pub fn find(cfg: &Cfg, current: &Loop) -> Option<Counter> {
        let &[latch] = current.latches.as_slice() else { return None };
        [current.header, latch].into_iter().find_map(|block| Counter::tested_in(cfg, current, block, latch))
    }

    fn tested_in(cfg: &Cfg, current: &Loop, block: usize, latch: usize) -> Option<Counter> {
        let branch = cfg.blocks[block].terminator();
        let test = branch.condition().filter(|_| branch.is(Opcode::LLVMBr))?;
        let stays = |target: usize| cfg.index(branch.successors()[target]).is_some_and(|to| current.contains(to));
        let predicate = match (stays(0), stays(1)) {
            (true, false) => test.int_predicate()?,
            (false, true) => inverse(test.int_predicate()?),
            _ => return None,
        };
        let varies = |value: Value| value.is_instruction() && current.contains(cfg.index_of(value));
        let (tested, predicate, bound) = match (test.operand(0), test.operand(1)) {
            (left, right) if !varies(right) => (left, predicate, right),
            (left, right) if !varies(left) => (right, mirrored(predicate), left),
            _ => return None,
        };
        cfg.blocks[current.header].phis().into_iter().find_map(|phi| {
            let next = phi.incoming_from(cfg.blocks[latch]).filter(|&next| tested == phi || tested == next)?;
            let start = phi.incoming().into_iter().find(|&(_, from)| from != cfg.blocks[latch])?.0;
            let step = match next.opcode()? {
                Opcode::LLVMAdd if next.operand(0) == phi => next.operand(1).as_int()?,
                Opcode::LLVMSub if next.operand(0) == phi => next.operand(1).as_int()?.checked_neg()?,
                _ => return None,
            };
            (step != 0).then_some(Counter { phi, start, step, predicate, bound, tests_next: tested == next })
        })
    }

    /// How often the body runs unless a `break` ends it, if that is a constant.
    pub fn trips(&self) -> Option<u64> {
        Some(self.passes()? + u64::from(self.tests_next))
    }

    /// How often the test passes, if both ends are constants and the variable moves towards its bound.
    pub fn passes(&self) -> Option<u64> {
        use IntPredicate::*;
        let first = self.start.as_int()?.checked_add(if self.tests_next { self.step } else { 0 })?;
        let (bound, step) = (self.bound.as_int()?, self.step.unsigned_abs());
        if matches!(self.predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE) && first.min(bound) < 0 {
            return None;
        }
        let distance = bound.checked_sub(first)?.checked_mul(self.step.signum())?;
        let distance = match (self.predicate, self.step > 0) {
            (LLVMIntSLT | LLVMIntULT, true) | (LLVMIntSGT | LLVMIntUGT, false) => distance,
            (LLVMIntSLE | LLVMIntULE, true) | (LLVMIntSGE, false) => distance.checked_add(1)?,
            (LLVMIntUGE, false) if bound >= -self.step => distance.checked_add(1)?,
            (LLVMIntNE, _) if distance >= 0 && distance.unsigned_abs().is_multiple_of(step) => distance,
            _ => return None,
        };
        Some(distance.max(0).unsigned_abs().div_ceil(step))
    }
}

fn inverse(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        LLVMIntEQ => LLVMIntNE,
        LLVMIntNE => LLVMIntEQ,
        LLVMIntULT => LLVMIntUGE,
        LLVMIntULE => LLVMIntUGT,
        LLVMIntUGT => LLVMIntULE,
        LLVMIntUGE => LLVMIntULT,
        LLVMIntSLT => LLVMIntSGE,
        LLVMIntSLE => LLVMIntSGT,
        LLVMIntSGT => LLVMIntSLE,
        LLVMIntSGE => LLVMIntSLT,
    }
}

/// The same test with its operands exchanged.
fn mirrored(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    match predicate {
        LLVMIntEQ | LLVMIntNE => predicate,
        LLVMIntULT => LLVMIntUGT,
        LLVMIntULE => LLVMIntUGE,
        LLVMIntUGT => LLVMIntULT,
        LLVMIntUGE => LLVMIntULE,
        LLVMIntSLT => LLVMIntSGT,
        LLVMIntSLE => LLVMIntSGE,
        LLVMIntSGT => LLVMIntSLT,
        LLVMIntSGE => LLVMIntSLE,
    }
}
