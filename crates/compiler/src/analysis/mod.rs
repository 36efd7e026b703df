//! Works out the pipeline that the vendor's compiler would build for each kernel.
//!
//! The kernel's IR is only read. It is rebuilt as a dataflow graph with the vendor's unrolling applied (`build`), which
//! is scheduled (`schedule`) and searched for what limits it: dependences (`recurrence`), ports (`arrays`) and
//! divergence (`lanes`). The one change to the module is the probes that count at run time (`counts`).

mod arrays;
mod build;
mod coalesce;
mod counts;
mod dependence;
mod graph;
mod lanes;
mod latency;
mod memory;
mod pipelining;
mod recurrence;
mod registers;
mod schedule;
mod source;
mod terms;
#[cfg(test)]
mod tests;
mod translate;
mod units;
mod unroll;

use std::collections::BTreeMap;

use aoclsim_aocx::design::{Design, Kernel};
use aoclsim_timing::model::ChannelCall;
use aoclsim_timing::{Board, KernelModel};
use aoclsim_toolchain::Request;

use crate::ir::{Module, SourcePosition, Value};
use crate::log::Log;
use build::Hardware;
use counts::Counters;
use graph::Op;
use lanes::Lanes;
use latency::TICKS;
use schedule::Schedule;
use source::Source;

/// What the design is compiled for.
pub struct Target<'a> {
    pub board: &'a Board,
    /// Floating-point operations may be reordered.
    pub fp_relaxed: bool,
    /// Rounding may be left out between floating-point operations.
    pub fp_contract: bool,
    pub fmax_mhz: Option<f64>,
    /// False under `-nocaching`.
    pub load_caches: bool,
}

impl<'a> Target<'a> {
    pub fn of(request: &'a Request) -> Self {
        let options = || request.units.iter().map(|unit| &unit.options);
        Self {
            board: &request.board,
            fp_relaxed: options().any(|options| options.fp_relaxed),
            fp_contract: options().any(|options| options.fp_contract),
            fmax_mhz: request.fmax_mhz,
            load_caches: !options().any(|options| options.no_caching),
        }
    }
}

/// Fills in each kernel's model, and adds its counters to the module.
pub fn run(module: &Module, design: &mut Design, target: &Target, log: &mut Log) {
    for kernel in &mut design.kernels {
        if let Some(function) = module.function(&kernel.name) {
            kernel.model = model(module, kernel, function, target, log);
        }
    }
}

/// What the user is told of a kernel's model, each thing once.
#[derive(Default)]
struct Notes(Vec<(String, Option<SourcePosition>)>);

impl Notes {
    /// A note without a position is placed at the kernel.
    fn add(&mut self, position: Option<&SourcePosition>, text: String) {
        if self.0.iter().all(|(known, _)| *known != text) {
            self.0.push((text, position.cloned()));
        }
    }

    fn publish(self, kernel: &Kernel, log: &mut Log) -> Vec<String> {
        let publish = |(text, position): (String, Option<SourcePosition>)| {
            let position = position.unwrap_or_else(|| (&kernel.site).into());
            log.note_once(&position, &format!("in kernel '{}', {text}", kernel.name));
            text
        };
        self.0.into_iter().map(publish).collect()
    }
}

/// What the later steps know of a kernel.
struct Analysis<'a> {
    target: &'a Target<'a>,
    source: &'a Source<'a>,
    hardware: &'a Hardware,
    schedule: &'a Schedule,
    lanes: &'a Lanes,
}

fn model(module: &Module, kernel: &Kernel, function: Value, target: &Target, log: &mut Log) -> KernelModel {
    let mut notes = Notes::default();
    let source = &Source::new(module, kernel, function);
    let mut hardware = Hardware::build(source);
    dependence::lift_invariant_locations(source, &mut hardware);
    let hardware = &hardware;
    let schedule = &Schedule::new(source, hardware, target);
    let lanes = &Lanes::new(source, hardware, &mut notes);
    let analysis = Analysis { target, source, hardware, schedule, lanes };

    let mut counters = Counters::new(source, hardware, lanes.simd);
    let groups = coalesce::groups(source, hardware, schedule, lanes);
    let arrays = arrays::arrays(source, &groups, &mut notes);
    let accesses = analysis.units(&groups, &mut counters);
    let (regions, loops) = analysis.pipelines(&counters, &arrays, &mut notes);
    let mut model = KernelModel {
        single_work_item: source.single_work_item,
        simd: lanes.simd,
        counters: counters.insert(),
        depth: schedule.depths[0],
        max_groups: lanes.max_groups,
        loops,
        regions,
        accesses,
        arrays,
        channel_calls: analysis.channel_calls(),
        terms: Vec::new(),
        notes: notes.publish(kernel, log),
    };
    analysis.export_terms(&mut model);
    model
}

impl Analysis<'_> {
    /// Sorted by site. A call that unrolling has copied gets the stage of its last copy.
    fn channel_calls(&self) -> Vec<ChannelCall> {
        let mut stages = BTreeMap::new();
        for (node, &start) in self.hardware.graph.nodes.iter().zip(&self.schedule.starts) {
            if let Op::Channel { site, .. } = node.op {
                stages.insert(site, schedule::cycles(start.saturating_sub(u64::from(TICKS) - 1)));
            }
        }
        stages.into_iter().map(|(site, stage)| ChannelCall { site, stage }).collect()
    }
}
