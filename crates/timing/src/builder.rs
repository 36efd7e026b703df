//! Models written by hand, for kernels that the compiler never sees.

use crate::model::{Access, Count, KernelModel, Loop, Operation, Pattern, Region, Term};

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
        let (ii, index) = (ii.max(1), self.model.counters);
        let reason = "stated by the kernel's author".to_owned();
        self.model.loops.push(Loop { ii, unroll: 1, latency: ii, reason, ..Loop::default() });
        let iterations = Count::counter(index);
        self.model.regions.push(Region { source: Some(index), iterations, ii, latency: ii, ..Region::default() });
        self.model.counters += 1;
        self
    }

    /// Adds a sequential stream of loads through the pointer at byte `argument_offset` of the packed arguments.
    pub fn reads(self, argument_offset: u32, bytes: u32) -> Self {
        self.stream(argument_offset, bytes, Operation::Load)
    }

    /// Adds a sequential stream of stores; see [`Self::reads`].
    pub fn writes(self, argument_offset: u32, bytes: u32) -> Self {
        self.stream(argument_offset, bytes, Operation::Store)
    }

    pub fn build(mut self) -> KernelModel {
        let model = &mut self.model;
        for region in &mut model.regions {
            region.entries.per = model.simd.into();
            region.iterations.per = model.simd.into();
        }
        for access in &mut model.accesses {
            access.count = model.regions[access.region as usize].iterations;
            access.bytes = access.bytes.saturating_mul(model.simd);
        }
        model.regions[0].latency = model.depth;
        model.regions[0].terms = 0..model.terms.len() as u32;
        self.model
    }

    fn stream(mut self, offset: u32, bytes: u32, operation: Operation) -> Self {
        let (region, address) = (self.model.counters, self.model.terms.len() as u32);
        self.model.terms.push(Term::Argument { offset, bytes: 8 });
        let stream = Access { copies: 1, pattern: Pattern::Stream, ..Access::default() };
        self.model.accesses.push(Access { operation, bytes, region, address, ..stream });
        self
    }
}
