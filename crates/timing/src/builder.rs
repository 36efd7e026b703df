//! Models written by hand, for kernels that the compiler never sees.

use crate::model::{Access, KernelModel, Loop};

/// States the pipeline of a kernel written in Rust.
///
/// Streams belong to the loop declared before them, or run once per work-item if there is none. The n-th loop is
/// driven by counter n, to which the kernel adds one for each iteration of each work-item.
///
/// ```
/// # use aoclsim_timing::ModelBuilder;
/// // Each work-item sums a row of the floats at argument offset 0, and stores one float through offset 8.
/// let model = ModelBuilder::ndrange().depth(200).writes(8, 4).pipelined_loop(1).reads(0, 4).build();
/// assert_eq!(model.counters, 1);
/// ```
#[derive(Debug, Clone)]
pub struct ModelBuilder {
    model: KernelModel,
}

impl ModelBuilder {
    /// A kernel that starts one work-item per cycle.
    pub fn ndrange() -> Self {
        Self { model: KernelModel::default() }
    }

    /// A single-work-item kernel, whose loops run one after the other.
    pub fn task() -> Self {
        Self { model: KernelModel { single_work_item: true, ..KernelModel::default() } }
    }

    pub fn simd(mut self, lanes: u32) -> Self {
        self.model.simd = lanes.max(1);
        self
    }

    /// Cycles from entry to exit.
    pub fn depth(mut self, cycles: u32) -> Self {
        self.model.depth = cycles;
        self
    }

    /// Adds a loop that starts an iteration every `ii` cycles, and its counter.
    pub fn pipelined_loop(mut self, ii: u32) -> Self {
        self.model.loops.push(Loop { ii: ii.max(1), counter: self.model.counters, ..Loop::default() });
        self.model.counters += 1;
        self
    }

    /// Adds a sequential stream of loads through the pointer at byte `argument_offset` of the packed arguments.
    pub fn reads(self, argument_offset: u32, bytes: u32) -> Self {
        self.stream(argument_offset, bytes, false)
    }

    /// Adds a sequential stream of stores; see [`Self::reads`].
    pub fn writes(self, argument_offset: u32, bytes: u32) -> Self {
        self.stream(argument_offset, bytes, true)
    }

    pub fn build(self) -> KernelModel {
        self.model
    }

    fn stream(mut self, argument: u32, bytes: u32, writes: bool) -> Self {
        self.model.accesses.push(Access { argument, bytes, writes, counter: self.model.counters.checked_sub(1) });
        self
    }
}
