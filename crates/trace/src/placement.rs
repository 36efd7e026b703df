//! Where and when each work-group of a launch ran.
//!
//! Only the groups' costs are stored, and equal costs as a run. The rest follows from the dispatcher's rule: each group,
//! in the order of the linear ids, goes to the unit that frees first, and the lowest-numbered wins a tie. So recording
//! a regular launch takes no time for each group. Another rule would need a new format version. The HTML report's
//! `placement.js` decodes the same form.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::varint;

/// The most that the compiler accepts. It bounds what a damaged trace can make a reader allocate.
const MAX_COMPUTE_UNITS: u32 = 1 << 16;

/// A run's length is a byte, which bounds the work that a damaged trace can give a reader.
const LONGEST_RUN: u64 = 256;

/// One work-group's stay on a compute unit. Stays on one unit may overlap, as groups follow each other down its pipeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Group {
    pub compute_unit: u32,
    pub start_cycle: u64,
    pub end_cycle: u64,
}

/// The groups of a launch, in the order of their linear ids (x varies fastest). A failed launch may hold only the first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    compute_units: u32,
    drain: u64,
    /// Times are multiplied by the second and divided by the first, unless the first is 0.
    stretch: (u64, u64),
    /// For each run: its length less one, and how its cost differs from that of the run before.
    runs: Vec<u8>,
}

impl Placement {
    /// `costs` gives the cycles for which a group keeps its unit from taking another, and how many groups in a row cost
    /// that. A group then takes `drain` more cycles to leave the pipeline.
    pub fn new(compute_units: u32, drain: u64, costs: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let (mut runs, mut previous) = (Vec::new(), 0);
        for (cycles, mut groups) in costs {
            while groups > 0 {
                let length = groups.min(LONGEST_RUN);
                runs.push((length - 1) as u8);
                varint::put(&mut runs, varint::zigzag(cycles.wrapping_sub(previous)));
                (previous, groups) = (cycles, groups - length);
            }
        }
        Self { compute_units, drain, stretch: (0, 0), runs }
    }

    /// Spreads stalls evenly, so that what would have happened at cycle `from` happens at cycle `to`.
    pub fn stretched(self, from: u64, to: u64) -> Self {
        Self { stretch: (from, to), ..self }
    }

    pub fn compute_units(&self) -> u32 {
        self.compute_units.clamp(1, MAX_COMPUTE_UNITS)
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> + '_ {
        let mut free: BinaryHeap<_> = (0..self.compute_units()).map(|unit| Reverse((0u64, unit))).collect();
        self.runs().flat_map(|(cycles, groups)| std::iter::repeat_n(cycles, groups)).filter_map(move |cycles| {
            let Reverse((free_at, compute_unit)) = &mut *free.peek_mut()?;
            let start = std::mem::replace(free_at, free_at.saturating_add(cycles));
            let end = free_at.saturating_add(self.drain);
            Some(Group { compute_unit: *compute_unit, start_cycle: self.stretch(start), end_cycle: self.stretch(end) })
        })
    }

    pub fn len(&self) -> u64 {
        self.runs().map(|(_, groups)| groups as u64).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.runs().next().is_none()
    }

    fn stretch(&self, cycle: u64) -> u64 {
        let (from, to) = self.stretch;
        let stretched = (u128::from(cycle) * u128::from(to)).checked_div(from.into());
        stretched.map_or(cycle, |stretched| stretched.try_into().unwrap_or(u64::MAX))
    }

    fn runs(&self) -> impl Iterator<Item = (u64, usize)> + '_ {
        let (mut rest, mut cycles) = (self.runs.as_slice(), 0u64);
        std::iter::from_fn(move || {
            let groups = usize::from(*rest.split_off_first()?) + 1;
            cycles = cycles.wrapping_add(varint::unzigzag(varint::take(&mut rest)?));
            Some((cycles, groups))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn regular_dispatch_is_nearly_free() {
        let placement = Placement::new(4, 230, [(70, 100_000)]);
        assert!(placement.runs.len() < 1_000, "{} bytes", placement.runs.len());
        assert_eq!(placement.len(), 100_000);
        let group =
            |n: u64| Group { compute_unit: (n % 4) as u32, start_cycle: n / 4 * 70, end_cycle: n / 4 * 70 + 300 };
        assert!(placement.groups().eq((0..100_000).map(group)));
    }

    proptest! {
        #![proptest_config(crate::sample::seeded())]

        #[test]
        fn any_costs_come_back(costs in prop::collection::vec((0..1u64 << 40, 0..600u64), 0..20)) {
            let kept: Vec<_> = Placement::new(7, 0, costs.clone()).groups().map(|g| g.end_cycle - g.start_cycle).collect();
            let given = costs.into_iter().flat_map(|(cycles, groups)| (0..groups).map(move |_| cycles));
            prop_assert_eq!(kept, given.collect::<Vec<_>>());
        }
    }
}
