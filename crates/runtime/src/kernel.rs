//! Kernels, and how arguments are laid out in their registers.

use std::fmt;
use std::sync::{Arc, Weak};

use antidote::Mutex;
use aoclsim_protocol::autodiscovery::{self, AddressSpace, Qualifiers};
use aoclsim_protocol::csr::ALLOCATION_GRANULE;
use aoclsim_protocol::invocation::Invocation;
use aoclsim_protocol::printf::{self, BUFFER_ARGUMENTS};

use crate::heap::{Allocation, Placing};
use crate::memory::{Access, Memory};
use crate::range::{Limits, MAX_WORK_GROUP_SIZE, Shape};
use crate::work::Launch;
use crate::{Board, Error, Program, Result};

/// The most that a launch's `__local` arguments may ask for together.
pub const LOCAL_MEMORY_BYTES: u64 = 1 << 20;

/// The size of the buffer that each kernel prints into: the least that OpenCL allows a full-profile device.
pub const PRINTF_BUFFER_BYTES: u32 = 1 << 20;

/// A kernel of a [`Program`]. It holds no arguments, so threads can share it.
#[derive(Clone)]
pub struct Kernel {
    program: Program,
    index: usize,
}

/// What is worked out once from a kernel's autodiscovery entry.
pub(crate) struct Interface {
    limits: Limits,
    strings: printf::Strings,
    /// One for each board, while launches are queued there. They run one after another, so they can share it.
    printf_buffers: Mutex<Vec<Weak<Allocation>>>,
}

impl Interface {
    pub fn new(kernel: &autodiscovery::Kernel) -> Self {
        let required_group = kernel.reqd_work_group_size.map(|size| size.map(|side| side as usize));
        let product = |sides: [usize; 3]| sides.into_iter().fold(1, usize::saturating_mul);
        let (max_sides, max_group) = match (required_group, &kernel.max_work_group_size[..]) {
            _ if kernel.max_global_work_dim == 0 => ([1; 3], 1),
            (Some(sides), _) => (sides, product(sides)),
            (None, &[x, y, z]) => {
                let sides = [x, y, z].map(|side| side as usize);
                (sides, product(sides))
            }
            // The vendor's compiler says "no limit" with the largest int.
            (None, &[total]) if total < i32::MAX as u32 => ([total as usize; 3], total as usize),
            _ => ([MAX_WORK_GROUP_SIZE; 3], MAX_WORK_GROUP_SIZE),
        };
        let limits = Limits {
            required_group,
            max_sides,
            max_group,
            max_dimensions: kernel.max_global_work_dim as usize,
            takes_offset: kernel.uses_global_offset,
            lanes: kernel.vector_lanes.max(1) as usize,
        };
        Self {
            limits,
            strings: printf::Strings::new(kernel.printf_formats.iter().map(|format| (format.id, format.text.clone()))),
            printf_buffers: Mutex::default(),
        }
    }
}

/// The value of one argument.
pub enum Argument<'a> {
    Bytes(&'a [u8]),
    Memory(Memory),
    /// A pointer as the board sees it: null, or into shared memory.
    Address(u64),
    /// The size of a `__local` block.
    Local(usize),
}

impl Kernel {
    pub fn name(&self) -> &str {
        &self.description().name
    }

    /// The base of the kernel's registers in the board's CRA space.
    pub fn csr_address(&self) -> u32 {
        self.description().csr_address
    }

    pub(crate) fn new(program: Program, index: usize) -> Self {
        Self { program, index }
    }

    pub(crate) fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.index == other.index && self.program.is(&other.program)
    }

    fn prints(&self) -> bool {
        !self.description().printf_formats.is_empty()
    }

    pub(crate) fn strings(&self) -> &printf::Strings {
        &self.program.interface(self.index).strings
    }

    fn description(&self) -> &autodiscovery::Kernel {
        &self.program.autodiscovery().kernels[self.index]
    }
}

#[doc(hidden)]
impl Kernel {
    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn limits(&self) -> &Limits {
        &self.program.interface(self.index).limits
    }

    /// The arguments that the source declares.
    pub fn parameters(&self) -> &[autodiscovery::Arg] {
        let all = &self.description().args;
        &all[..all.len().saturating_sub(if self.prints() { BUFFER_ARGUMENTS.len() } else { 0 })]
    }

    /// The size of the `__local` variables that the kernel declares.
    pub fn static_local_bytes(&self) -> u64 {
        self.description().local_spaces.iter().map(|space| u64::from(space.static_bytes)).sum()
    }

    /// Lays out a launch on `board`, with one argument for each parameter. Its buffers take their places there.
    pub fn bind<'a>(
        &self,
        board: &Board,
        shape: &Shape,
        arguments: impl ExactSizeIterator<Item = Argument<'a>>,
    ) -> Result<Launch> {
        let (description, parameters) = (self.description(), self.parameters());
        if arguments.len() != parameters.len() {
            return Err(Error::Argument(format!(
                "{self:?} takes {} arguments, not {}",
                parameters.len(),
                arguments.len()
            )));
        }
        let mut launch = Launch {
            kernel: self.clone(),
            invocation: self.invocation(shape)?,
            arguments: Vec::with_capacity(description.argument_bytes() as usize),
            memories: Vec::new(),
            uses_shared_memory: false,
            printf_buffer: None,
            local_sizes: Vec::new(),
        };
        let mut local_ends = Vec::new();
        for (index, (argument, parameter)) in arguments.zip(parameters).enumerate() {
            let is_pointer = matches!(parameter.space, AddressSpace::Global | AddressSpace::Constant);
            match argument {
                Argument::Bytes(bytes)
                    if parameter.space == AddressSpace::Value && bytes.len() == parameter.size as usize =>
                {
                    launch.arguments.extend(bytes);
                }
                Argument::Address(address) if is_pointer => {
                    launch.arguments.extend(address.to_le_bytes());
                    launch.uses_shared_memory |= address != 0;
                }
                Argument::Memory(memory) if is_pointer => {
                    let location = parameter.locations.first().map(String::as_str);
                    launch.arguments.extend(memory.place(board, location)?.to_le_bytes());
                    let constant =
                        parameter.space == AddressSpace::Constant || parameter.qualifiers.contains(Qualifiers::CONST);
                    let access = if constant || memory.is_read_only() { Access::Read } else { Access::Modify };
                    launch.memories.push((memory, access));
                }
                Argument::Local(bytes) if parameter.space == AddressSpace::Local && bytes > 0 => {
                    let total =
                        launch.local_sizes.iter().fold(bytes as u64, |sum, &size| sum.saturating_add(size.into()));
                    if total > LOCAL_MEMORY_BYTES {
                        return Err(Error::LocalMemory { bytes: total, limit: LOCAL_MEMORY_BYTES });
                    }
                    launch.local_sizes.push(bytes as u32);
                    let offset = self.place_local(&mut local_ends, parameter.local_space, bytes as u64);
                    launch.arguments.extend((offset as u32).to_le_bytes());
                }
                argument => return Err(self.mismatch(index, &argument)),
            }
        }
        if self.prints() {
            let buffer = board.with_room(|| self.printf_buffer(board)).map_err(|cause| {
                Error::Board(format!("`{}` calls printf, which needs a buffer, but {cause}", self.name()))
            })?;
            launch.arguments.extend(buffer.address().to_le_bytes());
            launch.arguments.extend(PRINTF_BUFFER_BYTES.to_le_bytes());
            launch.printf_buffer = Some(buffer);
        }
        Ok(launch)
    }

    fn printf_buffer(&self, board: &Board) -> Result<Arc<Allocation>> {
        let mut buffers = self.program.interface(self.index).printf_buffers.lock();
        buffers.retain(|buffer| buffer.strong_count() > 0);
        let mut in_use = buffers.iter().filter_map(Weak::upgrade);
        if let Some(buffer) = in_use.find(|buffer| Arc::ptr_eq(&buffer.link, board.link())) {
            return Ok(buffer);
        }
        let buffer = Arc::new(Allocation::new(board.link(), PRINTF_BUFFER_BYTES as usize, &Placing::default(), None)?);
        buffers.push(Arc::downgrade(&buffer));
        Ok(buffer)
    }

    fn invocation(&self, shape: &Shape) -> Result<Invocation> {
        if self.description().workitem_invariant && shape.global != [1; 3] {
            let name = self.name();
            return Err(Error::Usage(format!(
                "`{name}` ignores its work-item ids, so launch it once for each as a task"
            )));
        }
        let lanes = self.limits().lanes as u32;
        let [global, local] = [shape.global, shape.local].map(|[x, y, z]| [x / lanes, y, z]);
        Ok(Invocation::new(shape.dimensions, global, local, shape.offset))
    }

    /// The offset of the next block in a space of local memory. `ends` holds how far each space is taken.
    fn place_local(&self, ends: &mut Vec<(u32, u64)>, space: u32, bytes: u64) -> u64 {
        let declared = self.description().local_spaces.iter().find(|declared| declared.id == space);
        let taken = ends.iter().rev().find(|(id, _)| *id == space).map(|&(_, end)| end);
        let taken = taken.or(declared.map(|space| space.static_bytes.into())).unwrap_or(0);
        let offset = taken.next_multiple_of(ALLOCATION_GRANULE);
        ends.push((space, offset + bytes));
        offset
    }

    fn mismatch(&self, index: usize, argument: &Argument) -> Error {
        let parameter = &self.parameters()[index];
        let wanted = match parameter.space {
            AddressSpace::Value => format!("a value of {} bytes", parameter.size),
            AddressSpace::Local => "local memory of at least a byte".into(),
            AddressSpace::Global | AddressSpace::Constant => "a buffer".into(),
        };
        let given = match argument {
            Argument::Bytes(bytes) => format!("a value of {} bytes", bytes.len()),
            Argument::Memory(_) | Argument::Address(_) => "a buffer".into(),
            Argument::Local(bytes) => format!("{bytes} bytes of local memory"),
        };
        Error::Argument(format!("argument {index} of {self:?} must be {wanted}, not {given}"))
    }
}

/// The kernel's signature.
impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> =
            self.parameters().iter().map(|arg| format!("{} {}", arg.type_name, arg.name)).collect();
        write!(formatter, "{}({})", self.name(), parameters.join(", "))
    }
}
