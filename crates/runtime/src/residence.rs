//! Which boards hold the latest contents of each part of a buffer that several boards use.

use std::ops::Range;

/// A set of boards, by their index in the scheduler.
type Boards = u128;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Residence {
    /// Consecutive parts, each by its end. No board holds a part that was never written.
    parts: Vec<(usize, Boards)>,
}

impl Residence {
    pub fn new(bytes: usize) -> Self {
        Self { parts: vec![(bytes, 0)] }
    }

    /// Makes `board` a holder of `range`. Returns the parts that it must fetch, and from where.
    pub fn share(&mut self, range: Range<usize>, board: usize) -> Vec<(Range<usize>, usize)> {
        let mut missing = Vec::new();
        self.update(range, |part, holders| {
            if holders != 0 && holders & 1 << board == 0 {
                missing.push((part, holders.trailing_zeros() as usize));
            }
            if holders == 0 { 0 } else { holders | 1 << board }
        });
        missing
    }

    /// Makes `board` the only holder of `range`.
    pub fn claim(&mut self, range: Range<usize>, board: usize) {
        self.update(range, |_, _| 1 << board);
    }

    fn update(&mut self, range: Range<usize>, mut change: impl FnMut(Range<usize>, Boards) -> Boards) {
        let mut start = 0;
        for (end, holders) in std::mem::take(&mut self.parts) {
            let inside = range.start.clamp(start, end)..range.end.clamp(start, end);
            let changed = if inside.is_empty() { holders } else { change(inside.clone(), holders) };
            for (end, holders) in [(inside.start, holders), (inside.end, changed), (end, holders)] {
                match self.parts.last_mut() {
                    _ if end == start => {}
                    Some(last) if last.1 == holders => last.0 = end,
                    _ => self.parts.push((end, holders)),
                }
                start = end;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boards_that_write_different_halves_fetch_only_the_other() {
        let mut residence = Residence::new(100);
        residence.claim(0..50, 0);
        residence.claim(50..90, 127);
        assert_eq!(residence.share(0..100, 0), [(50..90, 127)]);
        assert_eq!(residence.share(0..100, 0), []);
        assert_eq!(residence.share(40..60, 1), [(40..50, 0), (50..60, 0)]);
    }

    #[test]
    fn equal_neighbours_merge() {
        let mut residence = Residence::new(100);
        (0..100).for_each(|at| residence.claim(at..at + 1, 2));
        assert_eq!(residence.parts, [(100, 4)]);
    }
}
