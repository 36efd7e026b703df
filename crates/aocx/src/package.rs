//! The vendor's container: a little-endian ELF32 file that is nothing but named sections.

use std::borrow::Cow;

use object::elf::{self, FileHeader32, SectionHeader32};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, pod};

use crate::{Error, MAX_IMAGE_BYTES, bitstream};

/// The names of the sections.
pub mod section {
    pub const AUTODISCOVERY: &str = ".acl.autodiscovery";
    pub const BOARD: &str = ".acl.board";
    pub const COMPILE_OPTIONS: &str = ".acl.compileoptions";
    pub const EMULATOR_OBJECT: &str = ".acl.emulator_object.linux";
    pub const FPGA_BIN: &str = ".acl.fpga.bin";
    pub const RAND_HASH: &str = ".acl.rand_hash";
    pub const SIMULATOR_OBJECT: &str = ".acl.simulator_object";
    pub const VERSION: &str = ".acl.version";
}

const HEADER_BYTES: usize = size_of::<FileHeader32<LittleEndian>>();
const SECTION_HEADER_BYTES: usize = size_of::<SectionHeader32<LittleEndian>>();
/// As the vendor's tools align sections.
const ALIGNMENT: usize = 128;
const MAX_SECTIONS: usize = 4096;

/// The sections of an .aocx, whoever built it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Package<'a> {
    sections: Vec<(Cow<'a, str>, &'a [u8])>,
}

impl<'a> Package<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        const ELF32_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x01\x01";
        if bytes.len() > MAX_IMAGE_BYTES {
            return Err(Error::TooLarge(bytes.len() as u64));
        }
        if !bytes.starts_with(ELF32_LITTLE_ENDIAN) {
            return Err(Error::foreign(bytes));
        }
        let reach = |expected: u64| match bytes.len() as u64 {
            actual if actual < expected => Err(Error::Truncated { actual, expected }),
            _ => Ok(()),
        };
        reach(HEADER_BYTES as u64)?;
        let endian = LittleEndian;
        let header = FileHeader32::<LittleEndian>::parse(bytes).map_err(Error::damaged)?;
        reach(u64::from(header.e_shoff(endian)) + u64::from(header.e_shnum(endian)) * SECTION_HEADER_BYTES as u64)?;
        let headers = header.section_headers(endian, bytes).map_err(Error::damaged)?;
        if headers.len() > MAX_SECTIONS {
            return Err(Error::damaged(format!("it claims more than {MAX_SECTIONS} sections")));
        }
        for (offset, size) in headers.iter().filter_map(|section| section.file_range(endian)) {
            reach(offset + size)?;
        }
        let table = header.sections(endian, bytes).map_err(Error::damaged)?;
        let mut sections = Vec::new();
        for section in table.iter().filter(|section| section.sh_type(endian) == elf::SHT_PROGBITS) {
            let name = table.section_name(endian, section).map_err(Error::damaged)?;
            let name = std::str::from_utf8(name).map_err(|_| Error::damaged("a section's name is not text"))?;
            sections.push((name.into(), section.data(endian, bytes).map_err(Error::damaged)?));
        }
        Ok(Self { sections })
    }

    /// Names and contents, in the file's order.
    pub fn sections(&self) -> impl Iterator<Item = (&str, &'a [u8])> {
        self.sections.iter().map(|(name, data)| (name.as_ref(), *data))
    }

    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.sections().find(|(other, _)| *other == name).map(|(_, data)| data)
    }

    /// A section that holds text, without the padding that the vendor's tools may add.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        let text = self.section(name)?.split(|&byte| byte == 0).next()?;
        std::str::from_utf8(text).ok().map(str::trim)
    }

    pub fn board(&self) -> Option<&'a str> {
        self.text(section::BOARD)
    }

    pub fn autodiscovery(&self) -> Option<&'a str> {
        self.text(section::AUTODISCOVERY)
    }

    pub fn fpga_bin(&self) -> Option<&'a [u8]> {
        self.section(section::FPGA_BIN)
    }

    /// Whether aoclsim built this package.
    pub fn is_ours(&self) -> bool {
        self.fpga_bin().is_some_and(bitstream::is_ours)
    }

    /// Adds a section, or replaces the one of that name.
    pub fn set(&mut self, name: impl Into<Cow<'a, str>>, data: &'a [u8]) {
        let name = name.into();
        match self.sections.iter_mut().find(|(other, _)| *other == name) {
            Some(section) => section.1 = data,
            None => self.sections.push((name, data)),
        }
    }

    /// Why a package that is not ours cannot run.
    pub(crate) fn refusal(&self) -> Error {
        if !self.sections().any(|(name, _)| name.starts_with(".acl.")) {
            return Error::Foreign("a 32-bit ELF file without the .acl sections");
        }
        if self.text(section::VERSION).is_some_and(|version| version.contains("aoclsim")) {
            return Error::damaged(format!("its section {} is missing or overwritten", section::FPGA_BIN));
        }
        let has = |name| self.section(name).is_some();
        let holds = match () {
            () if has(section::EMULATOR_OBJECT) => "code for the vendor's emulator",
            () if has(section::SIMULATOR_OBJECT) => "a model for the vendor's RTL simulator",
            () if has(section::FPGA_BIN) || has(".acl.core.rbf") || has(".acl.gbs.gz") => "an FPGA bitstream",
            () => "an intermediate form of the kernels",
        };
        let shown = |text: &str| text.chars().filter(|c| !c.is_control()).take(80).collect::<String>();
        let version = self.text(section::VERSION).map(|version| format!(" (version {})", shown(version)));
        let board = self.board().map(|board| format!(" for the board {}", shown(board)));
        Error::Vendor { details: version.into_iter().chain(board).collect(), holds }
    }

    /// The ELF file, laid out as the vendor's tools do: no type, no program headers.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut names = b"\0.shstrtab\0".to_vec();
        let mut file = vec![0; HEADER_BYTES];
        let mut headers = vec![0; SECTION_HEADER_BYTES];
        let mut append = |name_offset: usize, kind: u32, data: &[u8]| {
            file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
            let fields = [name_offset, kind as usize, 0, 0, file.len(), data.len(), 0, 0, ALIGNMENT, 0];
            headers.extend(fields.into_iter().flat_map(|field| (field as u32).to_le_bytes()));
            file.extend_from_slice(data);
        };
        for (name, data) in self.sections() {
            append(names.len(), SHT_PROGBITS, data);
            names.extend(name.bytes().chain([0]));
        }
        append(1, SHT_STRTAB, &names);
        file.resize(file.len().next_multiple_of(4), 0);

        let (table_offset, count) = (file.len() as u32, (headers.len() / SECTION_HEADER_BYTES) as u16);
        file[..7].copy_from_slice(b"\x7fELF\x01\x01\x01");
        let (header, _) = pod::from_bytes_mut::<FileHeader32<LittleEndian>>(&mut file).expect("the header has room");
        header.e_machine.set(LittleEndian, elf::EM_X86_64);
        header.e_version.set(LittleEndian, 1);
        header.e_shoff.set(LittleEndian, table_offset);
        header.e_ehsize.set(LittleEndian, HEADER_BYTES as u16);
        header.e_shentsize.set(LittleEndian, SECTION_HEADER_BYTES as u16);
        header.e_shnum.set(LittleEndian, count);
        header.e_shstrndx.set(LittleEndian, elf::SymbolSection(count - 1));
        file.extend(headers);
        file
    }
}

const SHT_PROGBITS: u32 = 1;
const SHT_STRTAB: u32 = 3;
