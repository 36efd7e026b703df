//! Naming a point by what determines its result, so that a result is reused only while that is unchanged.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use aoclsim_files::has_extension;
use aoclsim_settings::RELEASE;

/// Arguments with these extensions are programs. Any other file may be an output, which changes as the sweep runs.
const PROGRAM_EXTENSIONS: [&str; 5] = ["cl", "aocx", "h", "py", "sh"];
const KERNEL_FOLDERS: [&str; 2] = [".", "device"];

#[derive(Clone)]
pub struct Fingerprint(blake3::Hasher);

impl Fingerprint {
    /// Covers the release, the command, the programs that it names, and the kernel sources and images near them.
    pub fn of_command(command: &[OsString]) -> Self {
        let mut print = Self(blake3::Hasher::new()).with(RELEASE);
        let mut files: Vec<PathBuf> = Vec::new();
        for (index, word) in command.iter().enumerate() {
            print = print.with(word.as_bytes());
            let is_host = index == 0 && word.as_bytes().contains(&b'/');
            if is_host || has_extension(word.as_ref(), &PROGRAM_EXTENSIONS) {
                files.push(word.into());
            }
        }
        let named = KERNEL_FOLDERS.iter().map(Path::new).chain(command.iter().map(Path::new));
        files.extend(named.flat_map(|folder| files_in(folder, &["cl", "h"])));
        // Hosts often load an image from beside themselves, by a fixed name. A script may be making those images.
        if let Some(host) = command.first().map(Path::new).filter(|host| aoclsim_files::starts_with(host, b"\x7fELF")) {
            files.extend(
                host.parent().into_iter().chain([Path::new(".")]).flat_map(|folder| files_in(folder, &["aocx"])),
            );
        }
        files.sort();
        for file in files.iter().filter(|path| path.is_file()).filter_map(|path| File::open(path).ok()) {
            // A file that cannot be read fails its points, which is where the user will look.
            _ = print.0.update_reader(file);
        }
        print
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.0.update(&part.as_ref().len().to_le_bytes()).update(part.as_ref());
        self
    }

    pub fn key(&self) -> String {
        self.0.finalize().to_hex()[..16].to_owned()
    }
}

fn files_in(folder: &Path, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| has_extension(path, extensions))
}
