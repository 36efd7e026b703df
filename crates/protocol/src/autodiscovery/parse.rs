//! Reading the autodiscovery string.

use std::str::FromStr;

use super::{
    AddressSpace, Arg, Autodiscovery, Category, HostPipe, Kernel, LocalSpace, MAX_BYTES, Memory, MemoryKind,
    PrintfFormat, Qualifiers, VERSION,
};
use crate::printf;

/// Why a string is not an autodiscovery string.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    #[error("the autodiscovery string has {0} bytes, and the limit is {MAX_BYTES}")]
    TooLong(usize),
    #[error("the autodiscovery string has format version {0}, and only version {VERSION} is known")]
    Version(u32),
    #[error("the autodiscovery string lacks {expected} at word {position}")]
    Missing { expected: &'static str, position: usize },
    #[error("the autodiscovery string has `{found}` for {expected} at word {position}")]
    Invalid { expected: &'static str, found: String, position: usize },
}

type Result<T> = std::result::Result<T, ParseError>;

/// The unread tokens of one group.
struct Reader<'a> {
    tokens: &'a [&'a str],
    /// How many tokens of the whole string come before them.
    position: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize, expected: &'static str) -> Result<Self> {
        let missing = ParseError::Missing { expected, position: self.position + self.tokens.len() + 1 };
        let (tokens, rest) = self.tokens.split_at_checked(count).ok_or(missing)?;
        let taken = Self { tokens, position: self.position };
        *self = Self { tokens: rest, position: self.position + count };
        Ok(taken)
    }

    fn value<T>(&mut self, expected: &'static str, convert: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let token = self.take(1, expected)?.tokens[0];
        convert(token).ok_or_else(|| ParseError::Invalid {
            expected,
            found: token.chars().take(40).flat_map(char::escape_debug).collect(),
            position: self.position,
        })
    }

    fn name(&mut self, expected: &'static str) -> Result<String> {
        self.value(expected, |token| Some(printf::unescape(token)))
    }

    fn number<T: FromStr>(&mut self, expected: &'static str) -> Result<T> {
        self.value(expected, |token| token.parse().ok())
    }

    fn flag(&mut self, expected: &'static str) -> Result<bool> {
        Ok(self.number::<u32>(expected)? != 0)
    }

    fn choice<T: Copy>(&mut self, expected: &'static str, choices: &[T]) -> Result<T> {
        self.value(expected, |token| choices.get(token.parse::<usize>().ok()?).copied())
    }

    /// A field that older compilers leave off the end of a group.
    fn optional<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.tokens.is_empty() { Ok(T::default()) } else { read(self) }
    }

    /// A counted group. Whatever the caller leaves unread in it is skipped.
    fn group(&mut self, expected: &'static str) -> Result<Self> {
        let count = self.number(expected)?;
        self.take(count, expected)
    }

    fn list<T>(&mut self, expected: &'static str, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count: usize = self.number(expected)?;
        (0..count).map(|_| read(self)).collect()
    }

    /// `count` entries after the number of tokens in each.
    fn rows<T>(&mut self, count: usize, expected: &'static str, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let fields = self.number(expected)?;
        (0..count).map(|_| read(&mut self.take(fields, expected)?)).collect()
    }

    fn table<T>(&mut self, expected: &'static str, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.number(expected)?;
        self.rows(count, expected, read)
    }
}

impl FromStr for Autodiscovery {
    type Err = ParseError;

    /// Ignores a ROM's padding: all from the first NUL, and any tokens after the last kernel.
    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(ParseError::TooLong(text.len()));
        }
        let text = text.split('\0').next().unwrap_or_default().trim_end_matches(['\r', '\n']);
        let tokens: Vec<_> = text.split(' ').filter(|token| !token.is_empty()).collect();
        let mut input = Reader { tokens: &tokens, position: 0 };
        match input.number("the format version")? {
            VERSION => {}
            other => return Err(ParseError::Version(other)),
        }
        let mut design = device(&mut input.group("the device's description")?)?;
        design.kernels =
            input.list("the number of kernels", |input| kernel(&mut input.group("a kernel")?, design.has_arg_info))?;
        Ok(design)
    }
}

fn device(input: &mut Reader) -> Result<Autodiscovery> {
    let hash = input.name("the design's hash")?;
    let board = input.name("the board's name")?;
    input.value("little-endian byte order", |token| matches!(token, "0" | "?").then_some(()))?;
    Ok(Autodiscovery {
        hash,
        board,
        memories: input.list("the number of memories", |input| memory(&mut input.group("a memory")?))?,
        host_pipes: input.table("the host pipes", host_pipe)?,
        has_arg_info: input.optional(|input| input.flag("whether arguments are named"))?,
        kernels: Vec::new(),
    })
}

fn memory(input: &mut Reader) -> Result<Memory> {
    let name = input.name("a memory's name")?;
    let kinds = [MemoryKind::SharedVirtual, MemoryKind::SharedPhysical, MemoryKind::Device];
    let kind = input.choice("a memory's type", &kinds)?;
    let count: usize = input.number("the number of banks")?;
    let (config_address, interleaved) = match count {
        0 | 1 => (0, true),
        _ => (input.number("the organisation register")?, input.flag("whether banks are interleaved")?),
    };
    let banks =
        input.rows(count, "the banks", |bank| Ok(bank.number("a bank's start")?..bank.number("a bank's end")?))?;
    let allocation_types = input.optional(|input| input.number("a memory's allocation types"))?;
    Ok(Memory { name, kind, banks, config_address, interleaved, allocation_types })
}

fn host_pipe(input: &mut Reader) -> Result<HostPipe> {
    Ok(HostPipe {
        name: input.name("a host pipe's name")?,
        to_device: input.flag("a host pipe's direction")?,
        to_host: input.flag("a host pipe's direction")?,
        width: input.number("a host pipe's width")?,
        max_depth: input.number("a host pipe's depth")?,
    })
}

fn kernel(input: &mut Reader, has_arg_info: bool) -> Result<Kernel> {
    let name = input.name("a kernel's name")?;
    let csr_address = input.number("a kernel's CSR address")?;
    let csr_bytes = input.number("the size of a kernel's registers")?;
    let launch_depth = input.number("a kernel's launch depth")?;
    input.take(2, "a kernel's performance monitor")?;
    Ok(Kernel {
        name,
        csr_address,
        csr_bytes,
        launch_depth,
        workgroup_invariant: input.flag("work-group invariance")?,
        workitem_invariant: input.flag("work-item invariance")?,
        vector_lanes: input.number("a kernel's vector lanes")?,
        profile_words: input.number("a kernel's profile words")?,
        args: input.list("the number of arguments", |input| arg(&mut input.group("an argument")?, has_arg_info))?,
        printf_formats: input.table("the printf formats", |row| {
            Ok(PrintfFormat { id: row.number("a format's id")?, text: row.name("a format")? })
        })?,
        local_spaces: input.table("the local memories", |row| {
            Ok(LocalSpace { id: row.number("a local memory's id")?, static_bytes: row.number("its static size")? })
        })?,
        reqd_work_group_size: {
            let mut size = || input.number("the required work-group size");
            Some([size()?, size()?, size()?]).filter(|size| *size != [0; 3])
        },
        max_work_group_size: input.list("the largest work-group size", |input| input.number("a work-group size"))?,
        max_global_work_dim: input.number("the most dimensions")?,
        uses_global_offset: input.flag("whether the global offset is used")?,
    })
}

fn arg(input: &mut Reader, has_arg_info: bool) -> Result<Arg> {
    let spaces = [AddressSpace::Value, AddressSpace::Local, AddressSpace::Global, AddressSpace::Constant];
    let mut arg = Arg {
        space: input.choice("an argument's address space", &spaces)?,
        category: input.choice("an argument's category", &[Category::Value, Category::MemObject, Category::Sampler])?,
        size: input.number("an argument's size")?,
        alignment: input.number("an argument's alignment")?,
        locations: input.list("an argument's locations", |input| input.name("a memory's name"))?,
        ..Arg::default()
    };
    if arg.space == AddressSpace::Local {
        arg.local_space = input.number("an argument's local memory")?;
        arg.local_bytes = input.number("an argument's local size")?;
    }
    arg.qualifiers = Qualifiers::from_bits_retain(input.number("an argument's qualifiers")?);
    if arg.qualifiers == Qualifiers::PIPE && input.flag("whether the host can reach a pipe")? {
        arg.host_pipe = Some(input.name("a host pipe's name")?);
    }
    if has_arg_info {
        arg.name = input.name("an argument's name")?;
        arg.type_name = Some(input.name("an argument's type")?).filter(|name| name != "0").unwrap_or_default();
        arg.access = input.number("an argument's access qualifier")?;
    }
    Ok(arg)
}
