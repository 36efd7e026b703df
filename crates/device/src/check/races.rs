//! Finds accesses by two work-items that nothing orders.
//!
//! A *segment* is what one work-item does between two barriers. Segments are numbered group by group, then barrier by
//! barrier, then item by item, so comparing an old access's number with a few bounds tells how it relates to this one.

use aoclsim_protocol::check::AccessFlags;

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
    /// For each work-item of the running group, the first segment after the last barrier that it passed.
    phase_starts: Vec<u64>,
}

impl Races {
    pub fn new(group_size: u32) -> Self {
        let phase_starts = vec![0; group_size as usize];
        Self { shadow: Shadow::default(), group_size: group_size.into(), group_starts: Vec::new(), phase_starts }
    }

    pub fn start_group(&mut self) {
        let start = self.phase_starts.iter().max().unwrap_or(&0) + self.group_size;
        self.group_starts.push(start);
        self.phase_starts.fill(start);
    }

    pub fn pass_barrier(&mut self, item: u32) {
        self.phase_starts[item as usize] += self.group_size;
    }

    /// Records an access, and returns one that races with it: a read in preference to a write.
    #[inline]
    pub fn access(
        &mut self,
        item: u32,
        site: u32,
        flags: AccessFlags,
        local: bool,
        address: usize,
        bytes: usize,
    ) -> Option<Rival> {
        let (phase_start, group_start) = (self.phase_starts[item as usize], *self.group_starts.last()?);
        let segment = phase_start + u64::from(item);
        let unordered = |old: Stamp| match old.segment() {
            then if then >= phase_start => then != segment,
            then => !local && then < group_start && then != 0,
        };
        let writes = flags.contains(AccessFlags::WRITES);
        // A volatile read beside atomics is how OpenCL 1.2 spells an atomic load.
        let atomic = flags.contains(AccessFlags::ATOMIC) || !writes && flags.contains(AccessFlags::VOLATILE);
        let races = |old: Stamp| unordered(old) && !(atomic && old.is_atomic());
        let now = Stamp(segment << SEGMENT_SHIFT | if atomic { ATOMIC } else { 0 } | u64::from(site) & (ATOMIC - 1));

        let (mut reader, mut writer) = (None, None);
        self.shadow.visit(address, bytes, |cell| {
            if races(cell.write) {
                writer = Some(cell.write);
            }
            if writes && races(cell.read) {
                reader = Some(cell.read);
            }
            // Of two accesses the one to keep is another item's, which can still race with this item.
            let kept = if writes { &mut cell.write } else { &mut cell.read };
            if !unordered(*kept) || kept.is_atomic() && !atomic {
                *kept = now;
            }
        });
        reader.map(|stamp| self.rival(stamp, false)).or_else(|| Some(self.rival(writer?, true)))
    }

    #[cold]
    fn rival(&self, stamp: Stamp, wrote: bool) -> Rival {
        let group = self.group_starts.partition_point(|&start| start <= stamp.segment()) as u64 - 1;
        Rival { group, item: (stamp.segment() % self.group_size) as u32, site: (stamp.0 & (ATOMIC - 1)) as u32, wrote }
    }
}
