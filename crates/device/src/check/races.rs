//! Finds accesses by two work-items that nothing orders.
//!
//! A *segment* is what one work-item does between two barriers. Segments are numbered group by group, then barrier by
//! barrier, then item by item, so comparing an old access's number with a few bounds tells how it relates to this one.

use aoclsim_protocol::check::AccessFlags;

use super::Access;
use super::shadow::Shadow;

const SITE_BITS: u32 = 20;
const ATOMIC: u64 = 1 << SITE_BITS;
const SEGMENT_SHIFT: u32 = SITE_BITS + 1;

/// An access: its segment, whether it was atomic, and its site. Zero stands for none.
#[derive(Debug, Clone, Copy, Default)]
struct Stamp(u64);

impl Stamp {
    fn segment(self) -> u64 {
        self.0 >> SEGMENT_SHIFT
    }

    fn is_atomic(self) -> bool {
        self.0 & ATOMIC != 0
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    read: Stamp,
}

/// The access that is being made.
#[derive(Clone, Copy)]
struct Now {
    stamp: Stamp,
    writes: bool,
    phase_start: u64,
    /// The segments from 1 to this one are those of other groups that share the memory.
    other_groups: u64,
}

impl Now {
    #[inline(always)]
    fn is_unordered_with(self, old: Stamp) -> bool {
        let then = old.segment();
        then >= self.phase_start && then != self.stamp.segment() || then.wrapping_sub(1) < self.other_groups
    }

    /// Returns an access that races with this one, and whether it wrote.
    #[inline(always)]
    fn record(self, cell: &mut Cell) -> Option<(Stamp, bool)> {
        let races = |old: Stamp| self.is_unordered_with(old) && !(self.stamp.is_atomic() && old.is_atomic());
        let found = if self.writes && races(cell.read) {
            Some((cell.read, false))
        } else {
            races(cell.write).then_some((cell.write, true))
        };
        // Of two accesses the one to keep is another item's, which can still race with this item.
        let kept = if self.writes { &mut cell.write } else { &mut cell.read };
        if !self.is_unordered_with(*kept) || kept.is_atomic() && !self.stamp.is_atomic() {
            *kept = self.stamp;
        }
        found
    }
}

/// The earlier access of a race.
#[derive(Debug, Clone, Copy)]
pub struct Rival {
    pub group: u64,
    pub item: u32,
    pub site: u32,
    pub wrote: bool,
}

pub struct Races {
    shadow: Shadow<Cell>,
    group_size: u64,
    /// The first segment of each group so far.
    group_starts: Vec<u64>,
    /// The last of those.
    group_start: u64,
    /// For each work-item of the running group, the first segment after the last barrier that it passed.
    phase_starts: Vec<u64>,
}

impl Races {
    pub fn new(group_size: u32) -> Self {
        let phase_starts = vec![0; group_size as usize];
        Self {
            shadow: Shadow::default(),
            group_size: group_size.into(),
            group_starts: Vec::new(),
            group_start: 1,
            phase_starts,
        }
    }

    pub fn start_group(&mut self) {
        let start = self.phase_starts.iter().max().unwrap_or(&0) + self.group_size;
        self.group_starts.push(start);
        self.group_start = start;
        self.phase_starts.fill(start);
    }

    pub fn pass_barrier(&mut self, item: u32) {
        self.phase_starts[item as usize] += self.group_size;
    }

    /// Records an access, and returns one that races with it: a read in preference to a write.
    #[inline(always)]
    pub fn access(&mut self, access: &Access, local: bool) -> Option<Rival> {
        let phase_start = self.phase_starts[access.item as usize];
        // A volatile read beside atomics is how OpenCL 1.2 spells an atomic load.
        let volatile_read = access.flags & (AccessFlags::VOLATILE | AccessFlags::WRITES) == AccessFlags::VOLATILE;
        let atomic = if volatile_read || access.flags.contains(AccessFlags::ATOMIC) { ATOMIC } else { 0 };
        let segment = phase_start + u64::from(access.item);
        let now = Now {
            stamp: Stamp(segment << SEGMENT_SHIFT | atomic | u64::from(access.site) & (ATOMIC - 1)),
            writes: access.writes(),
            phase_start,
            other_groups: if local { 0 } else { self.group_start - 1 },
        };
        let found = match self.shadow.exact_cell(access.address, access.bytes as usize) {
            Some(cell) => now.record(cell),
            None => self.record_in_each(now, access),
        };
        found.map(|(stamp, wrote)| self.rival(stamp, wrote))
    }

    #[inline(never)]
    fn record_in_each(&mut self, now: Now, access: &Access) -> Option<(Stamp, bool)> {
        let mut found = None;
        self.shadow.visit(access.address, access.bytes as usize, |cell| {
            found = [found, now.record(cell)].into_iter().flatten().min_by_key(|&(_, wrote)| wrote);
        });
        found
    }

    #[cold]
    fn rival(&self, stamp: Stamp, wrote: bool) -> Rival {
        let group = self.group_starts.partition_point(|&start| start <= stamp.segment()) as u64 - 1;
        Rival { group, item: (stamp.segment() % self.group_size) as u32, site: (stamp.0 & (ATOMIC - 1)) as u32, wrote }
    }
}
