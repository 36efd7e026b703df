//! The timing of one launch.

mod banks;
mod cache;
mod locality;
mod pipeline;
mod sample;
#[cfg(test)]
mod tests;
mod walker;

use banks::{Banks, Load, Traffic};
use pipeline::{Counts, Pipeline, Rate};

use crate::model::{ChannelCall, Operation};
use crate::{Board, Bound, Clock, Demand, KernelModel};

/// Fractional bits of [`LaunchTiming::paces`].
pub const PACE_FRACTION_BITS: u32 = 10;

/// The board's memory as it is when a launch starts. Addresses that depend on data are sampled from it.
pub trait DeviceMemory {
    /// Fills `bytes` from a device address, or returns false.
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool;
}

impl<F: Fn(u64, &mut [u8]) -> bool> DeviceMemory for F {
    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self(address, bytes)
    }
}

/// What is known of a launch before it runs. Unused dimensions have size 1.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub board: &'a Board,
    pub model: &'a KernelModel,
    pub clock: Clock,
    /// Whether the image stripes addresses across the banks.
    pub interleaved: bool,
    pub compute_units: u32,
    /// In work-items, whatever the SIMD width.
    pub global_size: [u32; 3],
    pub local_size: [u32; 3],
    pub global_offset: [u64; 3],
    /// Packed as in the kernel's registers, pointers being device addresses.
    pub args: &'a [u8],
    pub memory: &'a dyn DeviceMemory,
}

impl Launch<'_> {
    fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.global_size[axis].div_ceil(self.local_size[axis].max(1)).max(1).into())
    }
}

/// The time that a launch spent in one loop of the source, inner loops included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LoopCycles {
    /// Index into [`KernelModel::loops`].
    pub index: usize,
    /// Iterations of the hardware loop, after unrolling and SIMD.
    pub iterations: u64,
    /// Summed over the compute units.
    pub cycles: u64,
}

/// A load/store unit, waiting for its counts.
#[derive(Debug, Clone, Copy)]
struct Port {
    region: usize,
    rate: Rate,
    /// For one count.
    traffic: Traffic,
}

/// Turns a launch's counts into time.
#[derive(Debug, Clone)]
pub struct LaunchTiming {
    pipeline: Pipeline,
    ports: Vec<Port>,
    memories: Vec<Banks>,
    clock: Clock,
    launch_ns: u64,
    depth: u64,
    group_items: f64,
    groups: f64,
    /// What every group costs, if the kernel has no counters.
    fixed_group_cycles: Option<u64>,
    channel_calls: Vec<ChannelCall>,
    paces: Vec<u64>,
}

impl LaunchTiming {
    /// Call it before the kernel runs, as it samples the kernel's input.
    pub fn new(launch: &Launch) -> Self {
        let model = launch.model;
        let localities = sample::localities(launch);
        let groups: f64 = launch.groups().iter().map(|&groups| groups as f64).product();
        let compute_units = f64::from(launch.compute_units.max(1)).min(groups);
        let mut ports = Vec::with_capacity(localities.len());
        for (access, &locality) in model.accesses.iter().zip(&localities) {
            let directions: &[bool] = match access.operation {
                Operation::Load => &[false],
                Operation::Store => &[true],
                Operation::Atomic => &[false, true],
            };
            let copies = f64::from(access.copies.max(1));
            ports.extend(directions.iter().map(|&writes| Port {
                region: access.region as usize,
                rate: access.count.into(),
                traffic: Traffic {
                    requests: copies * locality.lane_factor.unwrap_or(1.0),
                    copies,
                    units: copies * compute_units,
                    writes,
                    locality,
                },
            }));
        }
        let mut timing = Self {
            pipeline: Pipeline::new(model, &localities),
            ports,
            memories: Banks::of(launch.board, launch.interleaved),
            clock: launch.clock,
            launch_ns: launch.board.host.launch_ns,
            depth: model.depth.into(),
            group_items: launch.local_size.iter().map(|&size| f64::from(size)).product(),
            groups,
            fixed_group_cycles: None,
            channel_calls: model.channel_calls.clone(),
            paces: Vec::new(),
        };
        if model.counters == 0 {
            timing.fixed_group_cycles = Some(timing.group_cycles(&[]));
        }
        timing.paces = timing.find_paces(model.counters);
        timing
    }

    /// The cycles for which a group with these counts keeps the next one out of its compute unit; at least 1.
    ///
    /// Groups overlap in the pipeline, so a unit is busy for the sum of these, and then for [`Self::drain_cycles`].
    #[inline]
    pub fn group_cycles(&self, counts: &[u64]) -> u64 {
        self.fixed_group_cycles.unwrap_or_else(|| {
            let cycles = self.pipeline.occupancy(Counts { counters: counts, items: self.group_items });
            ((cycles + 0.5) as u64).max(1)
        })
    }

    /// The cycles from the last work-item's entry to its exit.
    pub fn drain_cycles(&self) -> u64 {
        self.depth
    }

    /// For a kernel that uses channels: the cycles, in fixed point, that one count of each counter takes.
    pub fn paces(&self) -> &[u64] {
        &self.paces
    }

    /// The cycles between an iteration's issue and its channel call at `site`.
    pub fn channel_stage(&self, site: u32) -> u64 {
        let found = self.channel_calls.binary_search_by_key(&site, |call| call.site);
        found.map_or(0, |index| self.channel_calls[index].stage.into())
    }

    /// The launch with the board to itself.
    ///
    /// `totals` sums the counts of all groups. `makespan` is the cycle at which the busiest unit had issued its last
    /// group, without the drain. For a kernel that uses channels that is its final clock, of which `channel_stalls`
    /// cycles were spent waiting; other kernels pass 0.
    pub fn demand(&self, totals: &[u64], makespan: u64, channel_stalls: u64) -> Demand {
        let counts = self.totals(totals);
        let load = self.load(|port| self.effective_requests(port, counts));
        let memory_ns = self.memory_ns(&load);
        let latency = self.pipeline.group_latency(counts, self.groups) as u64;
        let cycles = makespan.saturating_add(self.depth).max(latency);
        let running_ns = self.clock.ns(cycles);

        let (duration_ns, free_cycles) = if self.channel_calls.is_empty() {
            let streaming_ns = soft_max(self.clock.ns(makespan) as f64, memory_ns) as u64;
            (running_ns.max(streaming_ns.saturating_add(self.clock.ns(self.depth))), cycles)
        } else {
            // Memory has slowed the clock already, through the paces.
            let unstalled = (self.pipeline.occupancy(counts) as u64).saturating_add(self.depth);
            (running_ns.max(memory_ns as u64), unstalled.min(cycles.saturating_sub(channel_stalls)))
        };
        let pipeline_ns = self.clock.ns(free_cycles);
        let bound = if duration_ns < self.launch_ns {
            Bound::Launch
        } else if channel_stalls > cycles / 8 && memory_ns < 0.9 * duration_ns as f64 {
            Bound::Channel
        } else if memory_ns > pipeline_ns as f64 {
            Bound::Bank
        } else {
            Bound::Pipeline
        };
        Demand { duration_ns, pipeline_ns, banks: load.banks, bound }
    }

    /// Where the cycles went, for each loop that exists in hardware.
    pub fn loop_cycles(&self, totals: &[u64]) -> Vec<LoopCycles> {
        let counts = self.totals(totals);
        let mut loops: Vec<LoopCycles> = Vec::new();
        for (region, stage) in self.pipeline.stages.iter().enumerate() {
            let Some(index) = stage.source.map(|index| index as usize) else { continue };
            let (iterations, cycles) = (stage.passes(counts) as u64, self.pipeline.loop_cycles(region, counts) as u64);
            match loops.iter_mut().find(|known| known.index == index) {
                Some(known) => {
                    known.iterations = known.iterations.saturating_add(iterations);
                    known.cycles = known.cycles.saturating_add(cycles);
                }
                None => loops.push(LoopCycles { index, iterations, cycles }),
            }
        }
        loops
    }

    fn totals<'a>(&self, counters: &'a [u64]) -> Counts<'a> {
        Counts { counters, items: self.group_items * self.groups }
    }

    /// A guard that the samples could not see thins out the requests, so fewer of them share each word.
    fn effective_requests(&self, port: &Port, counts: Counts) -> f64 {
        let (requests, locality) = (port.rate.of(counts), &port.traffic.locality);
        let stage = &self.pipeline.stages[port.region];
        if locality.lane_factor.is_some() || port.rate.counter == stage.iterations.counter || locality.words >= 1.0 {
            return requests;
        }
        (requests / locality.words).min(stage.passes(counts)).max(requests)
    }

    fn load(&self, count: impl Fn(&Port) -> f64 + Clone) -> Load {
        let traffic = move |port: &Port| Traffic { requests: port.traffic.requests * count(port), ..port.traffic };
        banks::load(&self.memories, self.ports.iter().map(traffic))
    }

    fn memory_ns(&self, load: &Load) -> f64 {
        load.bank_ns.max(load.interconnect_cycles * 1000.0 / self.clock.mhz())
    }

    /// Each region's counter carries the pace of that region, or of the memory that every one of its passes uses.
    fn find_paces(&self, counters: u32) -> Vec<u64> {
        let mut paces = vec![0; counters as usize];
        for (region, stage) in self.pipeline.stages.iter().enumerate() {
            let Some(pace) = stage.iterations.counter.and_then(|slot| paces.get_mut(slot as usize)) else { continue };
            let every_pass = |port: &Port| port.region == region && port.rate.counter == stage.iterations.counter;
            let memory_ns = match self.channel_calls.is_empty() {
                true => 0.0,
                false => self.memory_ns(&self.load(|port| if every_pass(port) { port.rate.factor } else { 0.0 })),
            };
            let own = self.pipeline.pace(region) * stage.iterations.factor / stage.unroll;
            let cycles = own.max(memory_ns * self.clock.mhz() / 1000.0);
            // The copies of a loop in an unrolled one share a counter, and each has its part of every count.
            *pace = ((cycles * f64::from(1 << PACE_FRACTION_BITS) + 0.5) as u64).max(1).saturating_add(*pace);
        }
        paces
    }
}

/// The larger of two times, and up to 4% more when they are close: the queues between a pipeline and its memory are
/// too short for each to hide all of the other's hiccups. This is the 16-norm, which needs only square roots.
fn soft_max(a: f64, b: f64) -> f64 {
    let (larger, ratio) = (a.max(b), a.min(b) / a.max(b).max(f64::MIN_POSITIVE));
    let power = (0..4).fold(ratio, |value, _| value * value);
    larger * (0..4).fold(1.0 + power, |value, _| value.sqrt())
}
