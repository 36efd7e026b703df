//! The timing of one launch.

use crate::{BankDemand, Board, Bound, Clock, Demand, KernelModel};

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

/// Turns a launch's counts into time.
#[derive(Debug, Clone)]
pub struct LaunchTiming {
    board: Board,
    model: KernelModel,
    clock: Clock,
    group_items: u64,
    items: u64,
    paces: Vec<u64>,
}

impl LaunchTiming {
    pub fn new(launch: &Launch) -> Self {
        let product = |size: [u32; 3]| size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        let mut paces = vec![1 << PACE_FRACTION_BITS; launch.model.counters as usize];
        for pipelined in &launch.model.loops {
            paces[pipelined.counter as usize] *= u64::from(pipelined.ii);
        }
        let (board, model) = (launch.board.clone(), launch.model.clone());
        let (group_items, items) = (product(launch.local_size), product(launch.global_size));
        Self { board, model, clock: launch.clock, group_items, items, paces }
    }

    /// The cycles for which a group with these counts keeps the next one out of its compute unit; at least 1.
    ///
    /// Groups overlap in the pipeline, so a unit is busy for the sum of these, and then for [`Self::drain_cycles`].
    pub fn group_cycles(&self, counts: &[u64]) -> u64 {
        let loops = self.model.loops.iter().map(|each| counts[each.counter as usize] * u64::from(each.ii));
        let busiest = if self.model.single_work_item { loops.sum() } else { loops.max().unwrap_or(0) };
        busiest.max(self.group_items).div_ceil(self.model.simd.into())
    }

    /// The cycles from the last work-item's entry to its exit.
    pub fn drain_cycles(&self) -> u64 {
        self.model.depth.into()
    }

    /// For a kernel that uses channels: the cycles, in fixed point, that one count of each counter takes.
    pub fn paces(&self) -> &[u64] {
        &self.paces
    }

    /// The cycles between an iteration's issue and its channel call at `site`.
    pub fn channel_stage(&self, _site: u32) -> u64 {
        0
    }

    /// The launch with the board to itself.
    ///
    /// `totals` sums the counts of all groups. `makespan` is the cycle at which the busiest unit had issued its last
    /// group, without the drain. For a kernel that uses channels that is its final clock, of which `channel_stalls`
    /// cycles were spent waiting; other kernels pass 0.
    pub fn demand(&self, totals: &[u64], makespan: u64, channel_stalls: u64) -> Demand {
        let memory = &self.board.memories[0];
        let bytes = |writes: bool| -> u64 {
            let accesses = self.model.accesses.iter().filter(|access| access.writes == writes);
            accesses.map(|a| a.counter.map_or(self.items, |slot| totals[slot as usize]) * u64::from(a.bytes)).sum()
        };
        let [read_bytes, written_bytes] = [false, true].map(|writes| bytes(writes) / u64::from(memory.banks));
        let busy_ns = ((read_bytes + written_bytes) as f64 / f64::from(memory.word_bytes) * memory.word_ns()) as u64;
        let banks = (0..memory.banks).map(|bank| BankDemand { bank, busy_ns, read_bytes, written_bytes }).collect();
        let cycles = makespan + self.drain_cycles();
        let duration_ns = self.clock.ns(cycles).max(busy_ns);
        let pipeline_ns = self.clock.ns(cycles.saturating_sub(channel_stalls));
        let bound = match () {
            () if duration_ns < self.board.host.launch_ns => Bound::Launch,
            () if busy_ns == duration_ns => Bound::Bank,
            () if channel_stalls > cycles / 2 => Bound::Channel,
            () => Bound::Pipeline,
        };
        Demand { duration_ns, pipeline_ns, banks, bound }
    }

    /// Where the cycles went, for each loop that exists in hardware.
    pub fn loop_cycles(&self, totals: &[u64]) -> Vec<LoopCycles> {
        let loops = self.model.loops.iter().enumerate();
        loops
            .map(|(index, each)| {
                let iterations = totals[each.counter as usize] / u64::from(self.model.simd);
                LoopCycles { index, iterations, cycles: iterations * u64::from(each.ii) }
            })
            .collect()
    }
}
