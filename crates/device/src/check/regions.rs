//! The object that an access must stay within.

use std::ffi::{CStr, c_char};
use std::ops::Range;

use aoclsim_aocx::design::ArgKind;
use aoclsim_protocol::check::{AccessFlags, Storage, Variable};

use super::{Access, Written};
use crate::compute::memory::Extent;
use crate::compute::{AddressSpace, Job};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    /// Also a program's own constants, which are as unshared.
    Private,
}

#[derive(Debug, Clone, Copy)]
enum Name {
    Arg(usize),
    /// A constant of the kernel's code.
    Variable(*const c_char),
    /// Found by its address, as the pointer came from memory or from a number.
    Unnamed,
}

#[derive(Debug, Clone, Copy)]
pub struct Region {
    pub start: usize,
    pub len: u64,
    pub space: Space,
    pub read_only: bool,
    /// More than one argument leads here.
    pub aliased: bool,
    device: u64,
    name: Name,
}

impl Region {
    const NOTHING: Self = Self {
        start: 0,
        len: 0,
        space: Space::Global,
        read_only: false,
        aliased: false,
        device: 0,
        name: Name::Unnamed,
    };

    fn of_buffer(extent: Extent, name: Name) -> Self {
        let Extent { host: start, len, read_only, device, .. } = extent;
        Self { start, len, read_only, device, name, ..Self::NOTHING }
    }

    /// The record of written bytes, and this region's offset in it.
    #[inline]
    pub fn written<'a>(&self, memory: &'a AddressSpace) -> Option<(&'a Written, u64)> {
        memory.write_record(self.device)
    }

    /// Says where an address lies in relation to the region.
    pub fn describe(&self, address: usize, job: &Job) -> String {
        let name = match self.name {
            Name::Arg(index) => format!(" `{}`", job.kernel().args[index].name),
            // SAFETY: the name is a C string in the job's library.
            Name::Variable(name) => format!(" `{}`", unsafe { CStr::from_ptr(name) }.to_string_lossy()),
            Name::Unnamed if self.len == 0 => return "through a pointer to no buffer".to_owned(),
            Name::Unnamed if self.space == Space::Global => format!(" at device address {:#x}", self.device),
            Name::Unnamed => String::new(),
        };
        let noun = match self.space {
            Space::Global if self.len == 0 => return format!("through argument{name}, which points to no buffer"),
            Space::Global => "buffer",
            Space::Local => "local memory",
            Space::Private => "variable",
        };
        format!("at offset {} of {noun}{name} ({} bytes)", address.wrapping_sub(self.start) as isize, self.len)
    }
}

/// What went through one pointer argument.
#[derive(Debug, Clone)]
pub struct ArgUse {
    pub index: usize,
    region: Region,
    /// The least ranges that hold all its accesses, and all its stores.
    touched: Range<usize>,
    stored: Range<usize>,
    /// With its work-group.
    pub first_store: Option<(u64, Access, Region)>,
}

pub struct Regions {
    /// By the argument's index.
    args: Vec<ArgUse>,
    local: Region,
}

impl Regions {
    pub fn new(job: &Job, memory: &AddressSpace) -> Self {
        let nowhere = || Range { start: usize::MAX, end: 0 };
        let unused = |index| {
            let region = Region { name: Name::Arg(index), ..Region::NOTHING };
            ArgUse { index, region, touched: nowhere(), stored: nowhere(), first_store: None }
        };
        let mut args: Vec<ArgUse> = (0..job.kernel().args.len()).map(unused).collect();
        let buffers: Vec<_> =
            job.pointer_args().filter_map(|(arg, device)| Some((arg, memory.extent(device)?))).collect();
        for &(arg, extent) in &buffers {
            let aliased = buffers.iter().any(|(other, theirs)| *other != arg && theirs.device == extent.device);
            args[arg].region = Region { aliased, ..Region::of_buffer(extent, Name::Arg(arg)) };
        }
        Self { args, local: Region { space: Space::Local, len: job.local_bytes as u64, ..Region::NOTHING } }
    }

    pub fn set_local_memory(&mut self, job: &Job, start: usize) {
        self.local.start = start;
        for arg in self.args.iter_mut().filter(|arg| job.kernel().args[arg.index].kind == ArgKind::Local) {
            let block = job.local_block(arg.index).expect("a local argument has a block");
            let (start, len) = (start + block.start as usize, block.end - block.start);
            arg.region = Region { start, len, space: Space::Local, ..arg.region };
        }
    }

    /// `None` if nothing is known of where the access may go.
    #[inline]
    pub fn find(
        &self,
        access: &Access,
        variable: Option<&Variable>,
        base: usize,
        memory: &AddressSpace,
    ) -> Option<Region> {
        let Some(variable) = variable else { return self.find_by_address(access, memory) };
        let space = match variable.storage {
            Storage::Argument => return Some(self.args.get(variable.argument as usize)?.region),
            Storage::Local => Space::Local,
            Storage::Private => Space::Private,
        };
        Some(Region { start: base, len: variable.bytes, space, name: Name::Variable(variable.name), ..Region::NOTHING })
    }

    fn find_by_address(&self, access: &Access, memory: &AddressSpace) -> Option<Region> {
        if access.flags.contains(AccessFlags::LOCAL) {
            return Some(self.local);
        }
        let extent = memory.device_address(access.address).and_then(|device| memory.extent(device));
        let buffer = extent.map(|extent| Region { aliased: true, ..Region::of_buffer(extent, Name::Unnamed) });
        buffer.or(access.flags.contains(AccessFlags::GLOBAL).then_some(Region::NOTHING))
    }

    #[inline]
    pub fn note_use(&mut self, access: &Access, region: &Region, group: u64) {
        let (true, Name::Arg(index)) = (region.aliased, region.name) else { return };
        let widen = |range: &mut Range<usize>| {
            *range = range.start.min(access.address)..range.end.max(access.address + access.bytes as usize);
        };
        let arg = &mut self.args[index];
        widen(&mut arg.touched);
        if access.writes() {
            widen(&mut arg.stored);
            arg.first_store.get_or_insert((group, *access, *region));
        }
    }

    /// Pairs in which the first stored to bytes that the second used, though one of them is `restrict`.
    pub fn restrict_violations(&self, job: &Job) -> Vec<(ArgUse, usize)> {
        let is_restrict = |arg: &ArgUse| job.kernel().args[arg.index].is_restrict;
        let clashes = |writer: &ArgUse, other: &ArgUse| {
            let overlap = writer.stored.start.max(other.touched.start) < writer.stored.end.min(other.touched.end);
            writer.index != other.index && overlap && (is_restrict(writer) || is_restrict(other))
        };
        let pair =
            |writer: &ArgUse| Some((writer.clone(), self.args.iter().find(|other| clashes(writer, other))?.index));
        self.args.iter().filter_map(pair).collect()
    }
}
