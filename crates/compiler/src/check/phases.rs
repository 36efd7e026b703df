//! Which instructions different work-items of a group may run with no barrier between them.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{Cfg, Value};

/// For each reachable instruction, the barriers that may be the last before it. Number 0 is the kernel's start.
pub struct Phases(HashMap<Value, BTreeSet<usize>>);

impl Phases {
    /// Keeps only the instructions that are `wanted`.
    pub fn new(function: Value, wanted: impl Fn(Value) -> bool) -> Self {
        let cfg = Cfg::new(function);
        let is_barrier = |instruction: &Value| instruction.calls("aocl.barrier");
        let barriers = cfg.blocks.iter().flat_map(|block| block.instructions()).filter(is_barrier);
        let mut pending: Vec<(usize, Value)> =
            barriers.filter_map(Value::next).zip(1..).map(|(at, phase)| (phase, at)).collect();
        pending.extend(function.entry().body_start().map(|first| (0, first)));

        let (mut phases, mut entered) = (HashMap::<Value, BTreeSet<usize>>::new(), BTreeSet::new());
        while let Some((phase, first)) = pending.pop() {
            for instruction in std::iter::successors(Some(first), |at| at.next()).take_while(|at| !is_barrier(at)) {
                if wanted(instruction) {
                    phases.entry(instruction).or_default().insert(phase);
                }
                let successors = if instruction.is_terminator() { instruction.successors() } else { Vec::new() };
                let fresh = successors.into_iter().filter(|&block| entered.insert((phase, cfg.index(block))));
                pending.extend(fresh.filter_map(|block| Some((phase, block.body_start()?))));
            }
        }
        Self(phases)
    }

    /// This holds for a group whose work-items agree on their barriers, which is checked too.
    pub fn overlap(&self, left: Value, right: Value) -> bool {
        self.0.get(&left).zip(self.0.get(&right)).is_some_and(|(left, right)| !left.is_disjoint(right))
    }
}
