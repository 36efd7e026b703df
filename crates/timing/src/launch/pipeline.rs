//! The cycles that a kernel's pipeline needs when memory and channels keep up with it.

use super::locality::Locality;
use crate::KernelModel;
use crate::model::Count;

/// The counters of one or more work-groups.
#[derive(Clone, Copy)]
pub struct Counts<'a> {
    pub counters: &'a [u64],
    pub items: f64,
}

/// A [`Count`] made ready for the hot path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    pub counter: Option<u32>,
    pub factor: f64,
}

impl From<Count> for Rate {
    fn from(count: Count) -> Self {
        Self { counter: count.counter, factor: count.factor() }
    }
}

impl Rate {
    pub fn of(self, counts: Counts) -> f64 {
        let counted = |slot: u32| counts.counters.get(slot as usize).map_or(0.0, |&count| count as f64);
        self.factor * self.counter.map_or(counts.items, counted)
    }
}

/// A region of the model, with what this launch's addresses do to it.
#[derive(Debug, Clone)]
pub struct Stage {
    pub source: Option<u32>,
    pub iterations: Rate,
    pub unroll: f64,
    entries: Rate,
    ii: f64,
    latency: f64,
    barriers: f64,
    gap: f64,
    serial_drain: Option<f64>,
    serial_latency: f64,
    children: Vec<usize>,
    /// The cycles of load/store units that need more than one per request.
    slow_units: Vec<Rate>,
}

impl Stage {
    /// Passes through the hardware. The last pass of an unrolled loop may be partly empty.
    pub fn passes(&self, counts: Counts) -> f64 {
        let (iterations, entries) = (self.iterations.of(counts), self.entries.of(counts));
        if self.unroll == 1.0 || entries == 0.0 {
            return iterations.max(entries);
        }
        let trips = iterations / entries;
        let uniform = trips == (trips as u64) as f64;
        let passes = (trips + (self.unroll - 1.0) * if uniform { 1.0 } else { 0.5 }) / self.unroll;
        entries * (if uniform { (passes as u64) as f64 } else { passes }).max(1.0)
    }

    /// The cycles in which this region's own logic takes no new work.
    fn busy(&self, passes: f64, counts: Counts) -> f64 {
        self.slow_units.iter().fold(passes * self.ii, |busiest, unit| busiest.max(unit.of(counts)))
    }
}

#[derive(Debug, Clone)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    single_work_item: bool,
    simd: f64,
    max_groups: Option<f64>,
    /// For each array whose ports are shared, the cycles that each region's pass takes of them.
    arbiters: Vec<Vec<(usize, f64)>>,
}

impl Pipeline {
    pub fn new(model: &KernelModel, localities: &[Locality]) -> Self {
        let mut stages: Vec<Stage> = Vec::with_capacity(model.regions.len());
        for (index, region) in model.regions.iter().enumerate() {
            if index > 0 {
                stages[region.parent as usize].children.push(index);
            }
            stages.push(Stage {
                source: region.source,
                iterations: region.iterations.into(),
                unroll: region.unroll.max(1).into(),
                entries: region.entries.into(),
                ii: region.ii.into(),
                latency: region.latency.into(),
                barriers: region.barriers.into(),
                gap: region.gap.into(),
                serial_drain: region.serial_drain.map(f64::from),
                serial_latency: region.serial_latency.into(),
                children: Vec::new(),
                slow_units: Vec::new(),
            });
        }
        for (access, locality) in model.accesses.iter().zip(localities).filter(|(_, locality)| locality.cycles > 1.0) {
            let cycles = Rate { counter: access.count.counter, factor: access.count.factor() * locality.cycles };
            let slow = &mut stages[access.region as usize].slow_units;
            match slow.iter_mut().find(|known| known.counter == cycles.counter) {
                Some(known) => known.factor = known.factor.max(cycles.factor),
                None => slow.push(cycles),
            }
        }
        // A single work-item's loops have their ports in their II.
        let arbitrated = model.arrays.iter().filter(|array| !array.contenders.is_empty() && !model.single_work_item);
        let arbiters = arbitrated.map(|array| {
            let turns =
                |&(region, accesses): &(u32, u32)| (region as usize, f64::from(accesses) / f64::from(array.ports));
            array.contenders.iter().map(turns).collect()
        });
        Self {
            stages,
            single_work_item: model.single_work_item,
            simd: model.simd.max(1).into(),
            max_groups: model.max_groups.map(f64::from),
            arbiters: arbiters.collect(),
        }
    }

    /// The cycles for which one group keeps the next out.
    pub fn occupancy(&self, counts: Counts) -> f64 {
        let body = &self.stages[0];
        if self.single_work_item {
            let loops: f64 = body.children.iter().map(|&child| self.loop_cycles(child, counts)).sum();
            return loops.max(body.busy(counts.items, counts));
        }
        // Work-items flow through all regions at once, so the slowest sets the pace.
        let regions = self.stages.iter().map(|stage| stage.busy(stage.passes(counts), counts));
        let arbiters = self.arbiters.iter().map(|turns| {
            turns.iter().map(|&(region, cycles)| self.stages[region].passes(counts) * cycles).sum::<f64>()
        });
        let admission = self.max_groups.map_or(0.0, |groups| self.group_latency(counts, 1.0) / groups);
        regions.chain(arbiters).fold(admission, f64::max)
    }

    /// The cycles that a loop is busy, over all its entries, its inner loops included.
    pub fn loop_cycles(&self, region: usize, counts: Counts) -> f64 {
        let stage = &self.stages[region];
        let passes = stage.passes(counts);
        let (mut overlapped, mut serial) = (stage.busy(passes, counts), passes * stage.serial_latency);
        for &child in &stage.children {
            let (inner, cycles) = (&self.stages[child], self.loop_cycles(child, counts));
            let entries = inner.entries.of(counts);
            match inner.serial_drain {
                Some(drain) => serial += cycles + entries * drain,
                None => overlapped = overlapped.max(cycles + entries * inner.gap),
            }
        }
        overlapped.max(serial)
    }

    /// The cycles from entry to exit of the average of `groups` groups, alone in its compute unit.
    pub fn group_latency(&self, counts: Counts, groups: f64) -> f64 {
        if self.single_work_item {
            return 0.0;
        }
        let vectors = counts.items / self.simd / groups;
        self.span(0, 1.0, vectors, counts, groups) + vectors
    }

    /// A work-item's iterations never overlap, so a loop takes each one's whole latency, however few others share it.
    fn span(&self, region: usize, trips: f64, vectors: f64, counts: Counts, groups: f64) -> f64 {
        let stage = &self.stages[region];
        let mut latency = trips * (stage.latency + stage.barriers * vectors);
        for &child in &stage.children {
            let inner = &self.stages[child];
            let entries = inner.entries.of(counts);
            if entries > 0.0 {
                // The group waits for a loop even if only one of its work-items enters it.
                let visits = trips.min(entries / groups);
                latency += self.span(child, visits * inner.passes(counts) / entries, vectors, counts, groups);
            }
        }
        if region == 0 { latency } else { latency.max(stage.busy(stage.passes(counts), counts) / groups) }
    }

    /// The cycles that one pass of a region adds to the clock of a kernel that uses channels. Inner loops add their own.
    pub fn pace(&self, region: usize) -> f64 {
        let stage = &self.stages[region];
        let unconditional = stage.slow_units.iter().filter(|unit| unit.counter == stage.iterations.counter);
        let own =
            unconditional.fold(stage.ii, |pace, unit| pace.max(unit.factor * stage.unroll / stage.iterations.factor));
        if stage.children.is_empty() || region == 0 {
            return own;
        }
        let inner = stage.children.iter().map(|&child| &self.stages[child]);
        (stage.serial_latency + inner.map(|inner| inner.serial_drain.unwrap_or(inner.gap)).sum::<f64>()).max(1.0)
    }
}
