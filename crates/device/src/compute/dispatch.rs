//! The dispatcher: which compute unit takes each work-group, and when.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What one compute unit did in a launch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct UnitLoad {
    pub work_groups: u64,
    /// Until its last group left the pipeline.
    pub busy_cycles: u64,
}

/// Consecutive work-groups that each keep their unit for the same number of cycles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Run {
    pub cycles: u64,
    pub groups: u64,
}

/// Appends a run, joining it to the last if their costs are equal.
pub(crate) fn push_run(runs: &mut Vec<Run>, run: Run) {
    match runs.last_mut() {
        Some(last) if last.cycles == run.cycles => last.groups += run.groups,
        _ => runs.push(run),
    }
}

/// Where a launch's work-groups ran.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    units: Vec<UnitLoad>,
    /// Empty unless [`Options::placement`](super::Options::placement) is set.
    runs: Vec<Run>,
    drain: u64,
}

impl Placement {
    pub fn units(&self) -> &[UnitLoad] {
        &self.units
    }

    pub fn work_groups(&self) -> u64 {
        self.units.iter().map(|unit| unit.work_groups).sum()
    }

    /// Until the last unit was done, if memory never stalls the pipeline.
    pub fn cycles(&self) -> u64 {
        self.units.iter().map(|unit| unit.busy_cycles).max().unwrap_or(0)
    }

    /// As a trace holds it, with the times stretched so that the last group ends at `total_cycles`.
    pub fn traced(&self, total_cycles: u64) -> aoclsim_trace::Placement {
        let costs = self.runs.iter().map(|run| (run.cycles, run.groups));
        aoclsim_trace::Placement::new(self.units.len() as u32, self.drain, costs).stretched(self.cycles(), total_cycles)
    }
}

/// Gives each group, in the order of their linear ids, to the unit that frees first; the lowest-numbered wins a tie.
pub(crate) struct Dispatcher {
    /// The cycle at which each unit can take a group, and its number.
    free: BinaryHeap<Reverse<(u64, u32)>>,
    makespan: u64,
    keeps_runs: bool,
    placement: Placement,
}

impl Dispatcher {
    pub fn new(units: u32, drain: u64, keeps_runs: bool) -> Self {
        let units = units.max(1);
        let placement = Placement { units: vec![UnitLoad::default(); units as usize], runs: Vec::new(), drain };
        Self { free: (0..units).map(|unit| Reverse((0, unit))).collect(), makespan: 0, keeps_runs, placement }
    }

    /// The start cycle and the unit of the next group.
    pub fn next(&self) -> (u64, u32) {
        self.free.peek().expect("there is at least one unit").0
    }

    /// The cycle at which the busiest unit has issued its last group.
    pub fn makespan(&self) -> u64 {
        self.makespan
    }

    pub fn placed(&self) -> u64 {
        self.placement.work_groups()
    }

    pub fn place(&mut self, run: Run) {
        if self.keeps_runs {
            push_run(&mut self.placement.runs, run);
        }
        let units = self.placement.units.len() as u64;
        let mut left = run.groups;
        while left > 0 {
            // Once the units are within one group of each other they take turns, so whole rounds go at once.
            let rounds = if self.makespan - self.next().0 < run.cycles { left / units } else { 0 };
            if rounds > 0 {
                let mut free = std::mem::take(&mut self.free).into_vec();
                free.iter_mut().for_each(|Reverse(unit)| *unit = self.occupy(*unit, run.cycles, rounds));
                self.free = free.into();
                left -= rounds * units;
            } else {
                let occupied = self.occupy(self.next(), run.cycles, 1);
                *self.free.peek_mut().expect("there is at least one unit") = Reverse(occupied);
                left -= 1;
            }
        }
    }

    fn occupy(&mut self, (free, unit): (u64, u32), cycles: u64, groups: u64) -> (u64, u32) {
        let free = free.saturating_add(cycles.saturating_mul(groups));
        let load = &mut self.placement.units[unit as usize];
        load.work_groups += groups;
        load.busy_cycles = free.saturating_add(self.placement.drain);
        self.makespan = self.makespan.max(free);
        (free, unit)
    }

    pub fn finish(self) -> Placement {
        self.placement
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(units: u32, runs: &[(u64, u64)]) -> Placement {
        let mut dispatcher = Dispatcher::new(units, 5, true);
        runs.iter().for_each(|&(cycles, groups)| dispatcher.place(Run { cycles, groups }));
        dispatcher.finish()
    }

    #[test]
    fn a_group_goes_to_the_unit_that_frees_first() {
        let placement = placed(2, &[(100, 1), (30, 5)]);
        let groups: Vec<_> = placement
            .traced(placement.cycles())
            .groups()
            .map(|g| (g.compute_unit, g.start_cycle, g.end_cycle))
            .collect();
        assert_eq!(groups, [(0, 0, 105), (1, 0, 35), (1, 30, 65), (1, 60, 95), (1, 90, 125), (0, 100, 135)]);
        assert_eq!(placement.traced(270).groups().last().unwrap().end_cycle, 270);
    }

    #[test]
    fn placing_a_run_at_once_equals_placing_its_groups_singly() {
        let runs = [(7, 3), (100, 2), (3, 500), (50, 41), (1, 1000)];
        let singly: Vec<_> = runs.iter().flat_map(|&(cycles, groups)| (0..groups).map(move |_| (cycles, 1))).collect();
        for units in 1..=7 {
            let placement = placed(units, &runs);
            assert_eq!(placement, placed(units, &singly));
            let mut replayed = vec![UnitLoad::default(); units as usize];
            for group in placement.traced(placement.cycles()).groups() {
                let load = &mut replayed[group.compute_unit as usize];
                *load = UnitLoad { work_groups: load.work_groups + 1, busy_cycles: group.end_cycle };
            }
            assert_eq!(replayed, placement.units(), "a trace's reader follows the same rule");
        }
    }
}
