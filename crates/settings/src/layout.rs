//! Finding the other parts of an installation. They all lie in one directory, wherever that has been moved.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::vars;

/// An executable or library of an installation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Component {
    Cli,
    Compiler,
    Board,
    MmdLibrary,
    OpenClLibrary,
    ClockLibrary,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "cannot find {name} in {}; install aoclsim whole (`cargo build` in a checkout), or set {} to its directory",
    .searched.iter().map(|dir| dir.display().to_string()).collect::<Vec<_>>().join(" or "),
    vars::HOME
)]
pub struct NotInstalled {
    name: &'static str,
    searched: Vec<PathBuf>,
}

impl Component {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Cli => "aoclsim",
            Self::Compiler => "aoclsim-compiler",
            Self::Board => "aoclsim-board",
            Self::MmdLibrary => "libaoclsim_mmd.so",
            Self::OpenClLibrary => "libaoclsim_opencl.so",
            Self::ClockLibrary => "libaoclsim_clock.so",
        }
    }

    /// The component's absolute path: in `AOCLSIM_HOME`, else beside the library or executable that holds this
    /// code, else beside the `aoclsim` on `PATH`.
    pub fn find(self) -> Result<PathBuf, NotInstalled> {
        let home = env::var_os(vars::HOME).filter(|dir| !dir.is_empty()).and_then(|dir| std::path::absolute(dir).ok());
        let near = own_directory().map(cargo_neighbours).unwrap_or_default();
        let mut searched = Vec::new();
        for dir in home.into_iter().chain(near).chain(std::iter::once_with(directory_on_path).flatten()) {
            let path = dir.join(self.file_name());
            if path.is_file() {
                return Ok(path);
            }
            if !searched.contains(&dir) {
                searched.push(dir);
            }
        }
        Err(NotInstalled { name: self.file_name(), searched })
    }
}

/// Cargo puts tests and examples one level below the executables.
fn cargo_neighbours(dir: &Path) -> Vec<PathBuf> {
    let parent = dir.parent().filter(|_| dir.ends_with("deps") || dir.ends_with("examples"));
    std::iter::once(dir).chain(parent).map(Path::to_owned).collect()
}

fn directory_on_path() -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    let mut found = env::split_paths(&path).filter_map(|dir| dir.join(Component::Cli.file_name()).canonicalize().ok());
    Some(found.find(|cli| cli.is_file())?.parent()?.to_owned())
}

/// Asks the kernel rather than `dladdr`, whose answer may be a link, or relative to a directory since left.
fn own_directory() -> Option<&'static Path> {
    static DIRECTORY: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        Some(file_mapped_at(&maps, own_directory as *const () as usize)?.parent()?.to_owned())
    };
    DIRECTORY.get_or_init(find).as_deref()
}

fn file_mapped_at(maps: &[u8], address: usize) -> Option<&Path> {
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range = std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
        let (start, end) = range.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        range.contains(&address).then(|| Path::new(OsStr::from_bytes(path)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_finds_its_own_directory() {
        assert_eq!(own_directory(), env::current_exe().unwrap().parent());
    }

    #[test]
    fn mapped_paths_keep_their_spaces() {
        let maps = b"1000-2000 rw-p 0 00:00 0 \n2000-3000 r-xp 0 08:01 77     /opt/my tools/lib.so\n";
        assert_eq!(file_mapped_at(maps, 0x2fff), Some(Path::new("/opt/my tools/lib.so")));
        assert_eq!(file_mapped_at(maps, 0x1000), None);
    }
}
