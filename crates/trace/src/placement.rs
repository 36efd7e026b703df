//! Where and when each work-group of a launch ran, in a few bytes per group or far fewer.
//!
//! Each group is predicted from those before it: it runs on the next unit, as long after that unit's last group as
//! that one was after its own, and for as long. Only the errors are stored, and equal errors are stored as a run.

use serde::{Deserialize, Serialize};

use crate::varint;

/// The most that the compiler accepts. It bounds what a damaged trace can make a reader allocate.
const MAX_COMPUTE_UNITS: u32 = 1 << 16;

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
    runs: Vec<u8>,
}

impl Placement {
    /// Encodes groups that ran on `compute_units` units.
    pub fn new(compute_units: u32, groups: impl IntoIterator<Item = Group>) -> Self {
        let mut predictor = Predictor::new(compute_units);
        let mut runs = Vec::with_capacity(32);
        let mut last = None;
        let mut count_at = 0;
        for group in groups {
            let errors = predictor.errors(group);
            if last == Some(errors) && runs[count_at] < u8::MAX {
                runs[count_at] += 1;
            } else {
                count_at = runs.len();
                runs.push(0);
                errors.into_iter().for_each(|error| varint::put(&mut runs, error));
                last = Some(errors);
            }
        }
        Self { compute_units, runs }
    }

    pub fn compute_units(&self) -> u32 {
        self.compute_units.clamp(1, MAX_COMPUTE_UNITS)
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> + '_ {
        let mut predictor = Predictor::new(self.compute_units);
        self.runs().flat_map(|(count, errors)| std::iter::repeat_n(errors, count)).map(move |e| predictor.group(e))
    }

    pub fn len(&self) -> u64 {
        self.runs().map(|(count, _)| count as u64).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.runs().next().is_none()
    }

    fn runs(&self) -> impl Iterator<Item = (usize, [u64; 3])> + '_ {
        let mut rest = self.runs.as_slice();
        std::iter::from_fn(move || {
            let count = usize::from(*rest.split_off_first()?) + 1;
            Some((count, [varint::take(&mut rest)?, varint::take(&mut rest)?, varint::take(&mut rest)?]))
        })
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    start: u64,
    gap: u64,
    duration: u64,
}

struct Predictor {
    units: Vec<History>,
    next_unit: usize,
}

impl Predictor {
    fn new(compute_units: u32) -> Self {
        Self { units: vec![History::default(); compute_units.clamp(1, MAX_COMPUTE_UNITS) as usize], next_unit: 0 }
    }

    fn errors(&mut self, group: Group) -> [u64; 3] {
        let unit = (group.compute_unit as usize).min(self.units.len() - 1);
        let skipped =
            if unit >= self.next_unit { unit - self.next_unit } else { unit + self.units.len() - self.next_unit };
        let before = self.units[unit];
        let gap = group.start_cycle.wrapping_sub(before.start);
        let duration = group.end_cycle.saturating_sub(group.start_cycle);
        self.advance(unit, History { start: group.start_cycle, gap, duration });
        [
            skipped as u64,
            varint::zigzag(gap.wrapping_sub(before.gap)),
            varint::zigzag(duration.wrapping_sub(before.duration)),
        ]
    }

    fn group(&mut self, [skipped, gap, duration]: [u64; 3]) -> Group {
        let unit = self.next_unit.wrapping_add(skipped as usize) % self.units.len();
        let before = self.units[unit];
        let gap = before.gap.wrapping_add(varint::unzigzag(gap));
        let duration = before.duration.wrapping_add(varint::unzigzag(duration));
        let start = before.start.wrapping_add(gap);
        self.advance(unit, History { start, gap, duration });
        Group { compute_unit: unit as u32, start_cycle: start, end_cycle: start.saturating_add(duration) }
    }

    fn advance(&mut self, unit: usize, history: History) {
        self.units[unit] = history;
        self.next_unit = if unit + 1 == self.units.len() { 0 } else { unit + 1 };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn regular_dispatch_is_nearly_free() {
        let groups = (0..100_000u64).map(|n| Group {
            compute_unit: (n % 4) as u32,
            start_cycle: n / 4 * 70,
            end_cycle: n / 4 * 70 + 300,
        });
        let placement = Placement::new(4, groups.clone());
        assert!(placement.runs.len() < 2_000, "{} bytes", placement.runs.len());
        assert_eq!(placement.len(), 100_000);
        assert!(placement.groups().eq(groups));
    }

    proptest! {
        #![proptest_config(crate::sample::seeded())]

        #[test]
        fn any_groups_come_back(raw in prop::collection::vec((0..7u32, any::<u64>(), 0..5_000u64), 0..200)) {
            let groups: Vec<_> = raw
                .into_iter()
                .map(|(compute_unit, start_cycle, cycles)| Group {
                    compute_unit,
                    start_cycle,
                    end_cycle: start_cycle.saturating_add(cycles),
                })
                .collect();
            prop_assert_eq!(Placement::new(7, groups.clone()).groups().collect::<Vec<_>>(), groups);
        }
    }
}
