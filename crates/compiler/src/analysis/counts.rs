//! How often each part of the hardware runs, and the probes that the running code needs for that.
//!
//! Most counts follow from the number of work-items and from constant trip counts. A probe is added only for a loop
//! whose trip count is not known and for a condition that guards a loop or a global access.

use aoclsim_timing::model::Count;

use super::build::{Guard, Hardware, MemoryAccess};
use super::graph::ScopeId;
use super::source::Source;
use super::unroll::is_movable;
use crate::ir::{Builder, Opcode, Type, Value};

pub struct Counters<'a> {
    source: &'a Source<'a>,
    hardware: &'a Hardware,
    simd: u64,
    /// The block that each counter counts.
    blocks: Vec<usize>,
    /// For each scope, its entries and its source iterations.
    scopes: Vec<(Count, Count)>,
}

impl<'a> Counters<'a> {
    pub fn new(source: &'a Source, hardware: &'a Hardware, simd: u32) -> Self {
        let mut counters = Self { source, hardware, simd: simd.into(), blocks: Vec::new(), scopes: Vec::new() };
        // The clock of a concurrent kernel is driven by its counters, so all that takes time needs one.
        let paced = source.kernel.is_concurrent();
        let items = if paced { counters.probe(0, 1) } else { Count::PER_ITEM.scaled(1, simd.into()) };
        counters.scopes.push((items, items));
        let mut copies = vec![0; source.loops.len()];
        hardware.scopes.iter().filter_map(|scope| scope.source).for_each(|index| copies[index] += 1);
        for scope in &hardware.scopes[1..] {
            let entries = counters.guarded(scope.parent, scope.guard);
            let iterations = match scope.trips.filter(|_| !paced) {
                Some(trips) => entries.scaled(trips, 1),
                None => {
                    let index = scope.source.unwrap_or_default();
                    counters.probe(iteration_block(source, index), copies[index])
                }
            };
            counters.scopes.push((entries, iterations));
        }
        counters
    }

    pub fn entries(&self, scope: ScopeId) -> Count {
        self.scopes[scope].0
    }

    pub fn iterations(&self, scope: ScopeId) -> Count {
        self.scopes[scope].1
    }

    pub fn requests(&mut self, access: &MemoryAccess) -> Count {
        if let Some(inner) = access.lifted_from {
            return self.entries(inner);
        }
        self.guarded(self.hardware.graph[access.node].scope, access.guard)
    }

    fn guarded(&mut self, scope: ScopeId, guard: Guard) -> Count {
        match guard {
            Some(block) => self.probe(block, self.hardware.copies[block]),
            None => self.iterations(scope).scaled(1, self.hardware.scopes[scope].built),
        }
    }

    /// The share of a block's runs that falls to one of its copies.
    fn probe(&mut self, block: usize, copies: u64) -> Count {
        let slot = self.blocks.iter().position(|&known| known == block).unwrap_or_else(|| {
            self.blocks.push(block);
            self.blocks.len() - 1
        });
        Count::counter(slot as u32).scaled(1, copies.max(1).saturating_mul(self.simd))
    }

    /// Adds the probes to the kernel, and returns how many there are.
    pub fn insert(self) -> u32 {
        for (slot, &block) in self.blocks.iter().enumerate() {
            let mut instructions = self.source.instructions[block].iter();
            if let Some(&first) = instructions.find(|at| !at.is_phi() && !at.is(Opcode::LLVMAlloca)) {
                Builder::before(first).call_named("aocl.count", Type::void(), &[Value::i32(slot as i64)]);
            }
        }
        self.blocks.len() as u32
    }
}

/// The block that runs once in each iteration: the one after the header, if that only tests whether to go on.
fn iteration_block(source: &Source, index: usize) -> usize {
    let found = &source.nest.all[index];
    let successors = &source.cfg.successors[found.header];
    let only_tests = source.instructions[found.header]
        .iter()
        .all(|&at| at.is_phi() || at.is_terminator() || is_movable(at) || at.is(Opcode::LLVMLoad));
    let mut inside = successors.iter().copied().filter(|&to| found.contains(to));
    match (inside.next(), inside.next()) {
        (Some(body), None) if only_tests && source.nest.innermost(body) == Some(index) => body,
        _ => found.header,
    }
}
