//! The autodiscovery string: how a design tells a runtime its memories, kernels and arguments.
//!
//! [`Autodiscovery`] parses with [`str::parse`] and is written with `to_string`. Fields that concern only SYCL designs
//! (device globals, pipe mappings, sidebands and streaming interfaces) are skipped when read, and written as absent.

mod parse;
mod write;

pub use parse::ParseError;

use crate::csr::{interface, v5};

/// The version of the format, the only one that Intel's open-source runtime accepts.
pub const VERSION: u32 = 23;

/// The longest string that is parsed, in bytes.
pub const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Autodiscovery {
    /// 40 hexadecimal digits. Runtimes take two designs with one hash to be the same design.
    pub hash: String,
    pub board: String,
    pub memories: Vec<Memory>,
    pub host_pipes: Vec<HostPipe>,
    /// Arguments carry their names, type names and access qualifiers.
    pub has_arg_info: bool,
    pub kernels: Vec<Kernel>,
}

impl Autodiscovery {
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    /// Gives each kernel a block of registers large enough for its arguments, in order from address 0.
    ///
    /// No block crosses a 4 KiB segment unless it is larger than one: Intel's runtime corrupts such writes.
    pub fn place_kernels(&mut self) {
        let mut next = 0_u32;
        for kernel in &mut self.kernels {
            kernel.csr_bytes = (v5::ARGUMENTS + kernel.argument_bytes()).next_multiple_of(256);
            if next % interface::WINDOW_BYTES + kernel.csr_bytes > interface::WINDOW_BYTES {
                next = next.next_multiple_of(interface::WINDOW_BYTES);
            }
            kernel.csr_address = next;
            next += kernel.csr_bytes;
        }
    }
}

/// A global memory, made of banks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Memory {
    pub name: String,
    pub kind: MemoryKind,
    pub banks: Vec<std::ops::Range<u64>>,
    /// The organisation register's offset in the kernel interface, or 0. Stated only with several banks.
    pub config_address: u64,
    /// Stated only with several banks; one bank reads as interleaved.
    pub interleaved: bool,
    /// The USM allocations that it serves: 1 host, 2 shared, 4 device; 0 if unstated.
    pub allocation_types: u32,
}

impl Memory {
    /// From the start of the lowest bank to the end of the highest.
    pub fn range(&self) -> std::ops::Range<u64> {
        let start = self.banks.iter().map(|bank| bank.start).min().unwrap_or(0);
        start..self.banks.iter().map(|bank| bank.end).max().unwrap_or(0)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MemoryKind {
    SharedVirtual = 0,
    SharedPhysical = 1,
    #[default]
    Device = 2,
}

/// A stream between the host and a kernel.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct HostPipe {
    pub name: String,
    pub to_device: bool,
    pub to_host: bool,
    /// Bytes in an item.
    pub width: u32,
    pub max_depth: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    /// The base of its registers in the CRA space.
    pub csr_address: u32,
    pub csr_bytes: u32,
    /// Starts that can wait behind the running one.
    pub launch_depth: u32,
    /// The runtime may run the whole range as one group.
    pub workgroup_invariant: bool,
    /// The runtime launches once per work-item. Needs `workgroup_invariant`.
    pub workitem_invariant: bool,
    /// The runtime divides the first global and local size by this.
    pub vector_lanes: u32,
    pub profile_words: u32,
    /// With the two that a kernel that prints has at the end.
    pub args: Vec<Arg>,
    pub printf_formats: Vec<PrintfFormat>,
    pub local_spaces: Vec<LocalSpace>,
    pub reqd_work_group_size: Option<[u32; 3]>,
    /// One limit on the product, or one for each dimension.
    pub max_work_group_size: Vec<u32>,
    /// 0 for a kernel that runs only as a task.
    pub max_global_work_dim: u32,
    pub uses_global_offset: bool,
}

impl Kernel {
    /// Each argument with its offset from the first. They are packed with no padding.
    pub fn packed_args(&self) -> impl Iterator<Item = (u32, &Arg)> {
        self.args.iter().scan(0_u32, |next, arg| {
            let offset = *next;
            *next = next.saturating_add(arg.register_bytes());
            Some((offset, arg))
        })
    }

    /// The size of all the arguments in the registers.
    pub fn argument_bytes(&self) -> u32 {
        self.args.iter().map(Arg::register_bytes).fold(0, u32::saturating_add)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arg {
    pub space: AddressSpace,
    pub category: Category,
    /// As the host sees it: 8 for every pointer.
    pub size: u32,
    pub alignment: u32,
    /// The memories that it may point into. None means the first.
    pub locations: Vec<String>,
    /// For a `__local` pointer: the id of its [`LocalSpace`].
    pub local_space: u32,
    /// For a `__local` pointer: the most bytes that it can be given.
    pub local_bytes: u32,
    pub qualifiers: Qualifiers,
    /// For a pipe that the host can reach: the name of its [`HostPipe`].
    pub host_pipe: Option<String>,
    /// This and what follows are empty without [`Autodiscovery::has_arg_info`].
    pub name: String,
    pub type_name: String,
    /// 0 none, 1 read-only, 2 write-only, 3 both.
    pub access: u32,
}

impl Arg {
    /// Its size in the kernel's registers, where a `__local` pointer is a 32-bit offset.
    pub fn register_bytes(&self) -> u32 {
        if self.space == AddressSpace::Local { 4 } else { self.size }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum AddressSpace {
    #[default]
    Value = 0,
    Local = 1,
    Global = 2,
    Constant = 3,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Category {
    #[default]
    Value = 0,
    /// Any pointer, `__local` ones too.
    MemObject = 1,
    Sampler = 2,
}

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Qualifiers: u32 {
        const CONST = 1;
        const RESTRICT = 2;
        const VOLATILE = 4;
        /// Stands alone.
        const PIPE = 8;
    }
}

/// A format of `printf`, or a string that `%s` prints.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PrintfFormat {
    pub id: u32,
    /// With the string's escapes undone.
    pub text: String,
}

/// An address space of local memory. Runtimes place `__local` arguments after its static bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LocalSpace {
    pub id: u32,
    pub static_bytes: u32,
}
