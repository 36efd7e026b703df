use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

/// The umask narrows it, as for any new file.
const NEW_FILE_MODE: u32 = 0o666;

/// [`write_atomically_with`] these bytes, making the file's directory if need be.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_atomically_with(path, |out| out.write_all(bytes))
}

/// Replaces `path` with what `fill` writes, or leaves it as it was. A link is followed, and a device or a pipe is
/// written in place.
pub fn write_atomically_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let fill_file = |file: &File| {
        let mut out = BufWriter::with_capacity(64 << 10, file);
        fill(&mut out)?;
        out.flush()
    };
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill_file(&File::create(path)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let mut names = tempfile::Builder::new();
    names.prefix(".aoclsim-");
    let partial = if let Some(file) = unnamed_file_in(folder) {
        fill_file(&file)?;
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        let link = |name: &Path| Ok(rustix::fs::linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        names.make_in(folder, link)?.into_temp_path()
    } else {
        // Made by hand, since `tempfile_in` would add to an error a name that the user never asked for.
        let file = names.make_in(folder, |name| File::create_new(name))?;
        fill_file(file.as_file())?;
        // A network file system may report a full disk only now.
        file.as_file().sync_data()?;
        file.into_temp_path()
    };
    if let Some(old) = old {
        _ = fs::set_permissions(&partial, Permissions::from_mode(old.permissions().mode() & 0o777));
    }
    Ok(partial.persist(&path)?)
}

/// A file that vanishes if we are killed while writing it. Network file systems have none.
fn unnamed_file_in(folder: &Path) -> Option<File> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    rustix::fs::open(folder, flags, Mode::from_raw_mode(NEW_FILE_MODE)).ok().map(File::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names_in(folder: &Path) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, b"old").unwrap();
        let error = write_atomically_with(&path, |out| {
            out.write_all(&[0; 1 << 17])?;
            assert_eq!(fs::read(&path).unwrap(), b"old");
            Err(io::ErrorKind::StorageFull.into())
        });
        assert_eq!(error.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!((fs::read(&path).unwrap(), names_in(folder.path())), (b"old".to_vec(), vec!["out".to_owned()]));
    }

    #[test]
    fn readers_see_one_of_many_writers_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/out");
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        write_atomically(path, &[byte; 200_000]).unwrap();
                        let seen = fs::read(path).unwrap();
                        assert!(seen == [seen[0]; 200_000]);
                    }
                });
            }
        });
        assert_eq!(names_in(path.parent().unwrap()), ["out"]);
    }

    #[test]
    fn links_and_permissions_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [path, link] = ["out", "link"].map(|name| folder.path().join(name));
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&path, &link).unwrap();
        write_atomically(&link, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn an_error_names_no_file_of_ours() {
        let error = write_atomically_with("/nonesuch/out".as_ref(), |_| Ok(())).unwrap_err();
        assert_eq!(error.to_string(), "No such file or directory (os error 2)");
    }
}
