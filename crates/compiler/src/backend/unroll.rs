//! Decides which loops to unroll for the CPU. The source's pragmas are for the FPGA, where a body may be copied
//! thousands of times; here that would only cost compile time and instruction cache.

use crate::ir::{Cfg, Counter, LoopHint, Loops, Value};

/// The most instructions that a loop with an unroll pragma may grow to.
const LOOP_BUDGET: u64 = 4000;
/// The most that all such loops may add to one kernel. Inner loops are served first.
const KERNEL_BUDGET: u64 = 12_000;

/// Replaces every loop's hints. Loops left without one are for LLVM's own judgement.
pub fn choose(function: Value) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &cfg.dominators());
    let mut sizes = vec![0; loops.all.len()];
    for (block, code) in cfg.blocks.iter().enumerate() {
        if let Some(id) = loops.innermost(block) {
            sizes[id] += code.instructions().len() as u64;
        }
    }
    let mut left = KERNEL_BUDGET;
    for (id, current) in loops.all.iter().enumerate().rev() {
        let branches: Vec<Value> = current.latches.iter().map(|&latch| cfg.blocks[latch].terminator()).collect();
        let asked = branches.iter().flat_map(|branch| branch.loop_hints()).any(|hint| {
            matches!(hint.name.as_str(), "llvm.loop.unroll.enable" | "llvm.loop.unroll.full" | "llvm.loop.unroll.count")
        });
        let unrolled =
            Counter::find(&cfg, current).and_then(|counter| Some(counter.trips()?.saturating_mul(sizes[id])));
        let unrolled = unrolled.filter(|&size| asked && size <= LOOP_BUDGET.min(sizes[id] + left));
        left -= unrolled.map_or(0, |size| size.saturating_sub(sizes[id]));
        let hints = unrolled.map(|_| LoopHint::new("llvm.loop.unroll.full", &[]));
        branches.iter().for_each(|branch| branch.set_loop_hints(hints.as_slice()));
        if let Some(parent) = current.parent {
            sizes[parent] += unrolled.unwrap_or(sizes[id]);
        }
    }
}
