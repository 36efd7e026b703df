//! Which loops the vendor's compiler would unroll.

use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::graph::Id;
use super::source::{Source, SourceLoop};
use crate::ir::{Counter, Opcode, Value};

/// A loop of constant trip count is unrolled unasked if it then has at most this many instructions. This is the
/// threshold of LLVM's own unroller, and it fits the designs measured on the DE5-Net.
const AUTOMATIC_SIZE: u64 = 150;
/// The increment, comparison and branch of a loop, which unrolling removes.
const CONTROL_SIZE: u64 = 3;
/// What a loop that remains adds to the size of the loop around it.
const INNER_LOOP_SIZE: u64 = 8;
/// Trip counts are found by running the exit test, up to this far unless the loop is to be unrolled.
const MAX_TRIPS: u64 = 1 << 10;
const MAX_UNROLLED_TRIPS: u64 = 1 << 17;
/// Instructions that the analysis copies for one kernel. Only the longest shift registers need more.
pub const MAX_INSTRUCTIONS: u64 = 1 << 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unrolling {
    /// By a pragma.
    Full(u64),
    Automatic(u64),
    /// A loop remains, with this many copies of the body.
    By(u64),
}

/// What is known of a loop before its surroundings are.
#[derive(Debug, Clone, Copy, Default)]
pub struct Estimate {
    pub trips: Option<u64>,
    /// Instructions in one iteration, with the inner loops unrolled as they will be.
    pub size: u64,
}

/// The pragma's factor, with `u64::MAX` for a full unroll.
pub fn requested(source: &SourceLoop) -> Option<u64> {
    if source.hint("llvm.loop.unroll.disable").is_some() {
        return Some(1);
    }
    let full = source.hint("llvm.loop.unroll.enable").or(source.hint("llvm.loop.unroll.full")).map(|_| u64::MAX);
    source.hint("llvm.loop.unroll.count").map(|count| count.max(1) as u64).or(full)
}

pub fn decide(source: &SourceLoop, estimate: Estimate) -> Unrolling {
    match (requested(source), estimate.trips) {
        (Some(factor), Some(trips)) if trips <= factor => Unrolling::Full(trips),
        (None, Some(trips)) if trips <= 1 || trips.saturating_mul(estimate.size) <= AUTOMATIC_SIZE => {
            Unrolling::Automatic(trips)
        }
        (None | Some(u64::MAX), _) => Unrolling::By(1),
        (Some(factor), _) => Unrolling::By(factor),
    }
}

/// For each loop of the source.
pub fn estimates(source: &Source) -> Vec<Estimate> {
    let mut scratch = Builder::new(source, &[], &FxHashSet::default());
    // Inner loops first, so that they do not see an outer loop's counter at one of its values.
    let trips = (0..source.loops.len()).rev().map(|index| Estimate { trips: scratch.constant_trips(index), size: 0 });
    let mut estimates: Vec<Estimate> = trips.collect();
    estimates.reverse();

    // The compiler has hoisted what does not vary, and dropped repeated accesses, before it measures a loop.
    let mut homes: FxHashMap<Value, Option<usize>> = FxHashMap::default();
    for (block, instructions) in source.instructions.iter().enumerate() {
        let around: Vec<usize> = source.nest.around(block).collect();
        let mut accessed = FxHashSet::default();
        for &instruction in instructions {
            let innermost = |operands: &[Value]| operands.iter().filter_map(|operand| *homes.get(operand)?).max();
            let home = match instruction.address() {
                Some(address) if !instruction.is_volatile() => innermost(&[address]),
                _ if is_movable(instruction) => innermost(&instruction.operands()),
                _ => around.first().copied(),
            };
            let home = home.and_then(|home| around.iter().copied().find(|&outer| outer <= home));
            // What was loaded may change, even where the access itself can be moved out.
            homes.insert(instruction, if instruction.address().is_some() { around.first().copied() } else { home });
            let is_new =
                instruction.address().is_none_or(|address| accessed.insert((address, instruction.ty().is_void())));
            if let Some(home) = home.filter(|_| is_new) {
                // Indexing a pointer that was itself indexed takes an addition.
                let offset_by =
                    |base: Value| homes.get(&base).copied().flatten().filter(|_| base.is(Opcode::LLVMGetElementPtr));
                let indexes_once = instruction.is(Opcode::LLVMGetElementPtr) && instruction.operand_count() == 2;
                let outer = indexes_once.then(|| offset_by(instruction.operand(0))).flatten();
                estimates[home].size +=
                    weight(instruction) + u64::from(outer.is_some_and(|at| estimates[at].trips != Some(1)));
            }
        }
    }

    for index in (0..estimates.len()).rev() {
        let size = estimates[index].size;
        let unrolled = match decide(&source.loops[index], estimates[index]) {
            Unrolling::Full(trips) | Unrolling::Automatic(trips) => {
                trips.saturating_mul(size.saturating_sub(CONTROL_SIZE))
            }
            Unrolling::By(factor) => {
                factor.saturating_mul(size.saturating_sub(CONTROL_SIZE)).saturating_add(INNER_LOOP_SIZE)
            }
        };
        if let Some(parent) = source.nest.all[index].parent {
            estimates[parent].size = estimates[parent].size.saturating_add(unrolled);
        }
    }
    estimates
}

/// The instructions that remain of one after the compiler has simplified it and split it into scalars.
fn weight(instruction: Value) -> u64 {
    use Opcode::*;
    let ty = instruction.accessed_type().unwrap_or(instruction.ty());
    let lanes = if ty.is_vector() { ty.length() } else { 1 };
    let picks_a_constant =
        |value: Value| value.is(LLVMSelect) && value.operands()[1..].iter().all(|arm| arm.is_constant());
    match instruction.opcode() {
        Some(LLVMPHI | LLVMSExt | LLVMZExt | LLVMTrunc | LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze) => 0,
        Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector) => 0,
        Some(LLVMSIToFP | LLVMUIToFP) if picks_a_constant(instruction.operand(0)) => 0,
        Some(LLVMGetElementPtr) => instruction.users().iter().any(|user| !user.is(LLVMGetElementPtr)).into(),
        Some(LLVMLoad | LLVMStore) => lanes + u64::from(lanes > 1),
        Some(LLVMBr) => instruction.condition().is_some().into(),
        Some(LLVMCall) => match instruction.callee_name().unwrap_or_default() {
            name if name.starts_with("llvm.fmuladd") => 2 * lanes,
            name if name.starts_with("llvm.lifetime") || name.starts_with("llvm.dbg") => 0,
            _ => lanes,
        },
        _ => lanes,
    }
}

/// Whether an instruction's value follows from its operands alone.
pub fn is_movable(instruction: Value) -> bool {
    let is_coordinate = |name: String| name.starts_with("aocl.") && instruction.ty().is_int() && !name.contains(".rt.");
    match instruction.opcode() {
        Some(Opcode::LLVMCall) => instruction.callee_name().is_some_and(is_coordinate),
        None | Some(Opcode::LLVMPHI | Opcode::LLVMAlloca | Opcode::LLVMFence) => false,
        Some(_) => instruction.address().is_none() && !instruction.is_terminator(),
    }
}

impl Builder<'_> {
    /// How often a loop's body runs if no `break` ends it early, if that is a constant here.
    pub fn constant_trips(&mut self, index: usize) -> Option<u64> {
        let source = self.source;
        let found = &source.nest.all[index];
        let (&[latch], preheader) = (&found.latches[..], found.preheader(&source.cfg)?) else { return None };
        let leaves = |block: usize| source.cfg.successors[block].iter().any(|&to| !found.contains(to));
        let tester = [found.header, latch].into_iter().find(|&block| leaves(block))?;
        let branch = Some(source.cfg.blocks[tester].terminator()).filter(|branch| branch.is(Opcode::LLVMBr))?;
        let (condition, stays_if) = (branch.condition()?, found.contains(source.cfg.index(branch.successors()[0])?));

        let (phis, steps) = self.exit_test(index, condition, latch)?;
        let incoming = |from: usize| -> Option<Vec<Value>> {
            phis.iter().map(|phi| phi.incoming_from(source.cfg.blocks[from])).collect()
        };
        let (firsts, nexts) = (incoming(preheader)?, incoming(latch)?);
        let limit = requested(&source.loops[index]).unwrap_or(0).clamp(MAX_TRIPS, MAX_UNROLLED_TRIPS);
        for trips in 0..=limit {
            self.tests_left = self.tests_left.checked_sub(1)?;
            let values: Vec<Id> =
                (if trips == 0 { &firsts } else { &nexts }).iter().map(|&at| self.value(at)).collect();
            self.values.extend(phis.iter().copied().zip(values));
            steps.iter().for_each(|&step| self.translate(step));
            let condition = self.value(condition);
            if (self.graph.as_constant(condition)? != 0) != stays_if {
                return Some(trips + u64::from(tester == latch));
            }
        }
        // The shift register of a three-dimensional stencil can be longer still.
        Counter::find(&source.cfg, found).filter(|_| requested(&source.loops[index]) == Some(u64::MAX))?.trips()
    }

    /// The header's phis that a condition needs, and the instructions from them to it and to their next values.
    fn exit_test(&self, index: usize, condition: Value, latch: usize) -> Option<(Vec<Value>, Vec<Value>)> {
        let (source, found) = (self.source, &self.source.nest.all[index]);
        let (mut needed, mut pending) = (FxHashSet::default(), vec![condition]);
        while let Some(value) = pending.pop() {
            let Some(block) = value.is_instruction().then(|| source.cfg.index(value.block())).flatten() else {
                continue;
            };
            if !found.contains(block) || !needed.insert(value) {
                continue;
            }
            match value.is_phi() {
                true if block == found.header => pending.push(value.incoming_from(source.cfg.blocks[latch])?),
                false if is_movable(value) => pending.extend(value.operands()),
                _ => return None,
            }
        }
        let in_order = found.blocks.iter().flat_map(|&block| &source.instructions[block]).copied();
        Some(in_order.filter(|value| needed.contains(value)).partition(|value| value.is_phi()))
    }
}
