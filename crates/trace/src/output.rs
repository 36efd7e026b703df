//! Writing a file so that readers see all of it or none.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Replaces `path` with what `fill` writes, or leaves it as it was. A device or a pipe is written in place.
#[doc(hidden)]
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill_file = |file: &File| {
        let mut out = BufWriter::with_capacity(64 << 10, file);
        fill(&mut out)?;
        out.flush()
    };
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return fill_file(&File::create(path)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(Path::new("/"));
    // Checked first, since the temporary file's error would name a file that the user never asked for.
    fs::metadata(folder)?;
    let partial =
        tempfile::Builder::new().prefix(".aoclsim-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    fill_file(partial.as_file())?;
    partial.persist(&path)?;
    Ok(())
}
