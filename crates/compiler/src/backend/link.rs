//! Links an object file into a shared object.

use std::fs;
use std::process::Command;

/// Where the code generator's own helper calls are found: `memcpy`, `fmaf` without FMA, `half` conversions.
const LIBRARIES: [&str; 3] = ["-l:libm.so.6", "-l:libgcc_s.so.1", "-l:libc.so.6"];

pub fn shared_object(object: &[u8]) -> Result<Vec<u8>, String> {
    let failed = |error: std::io::Error| format!("cannot use the temporary folder (set TMPDIR to another): {error}");
    let folder = tempfile::tempdir().map_err(failed)?;
    fs::write(folder.path().join("kernels.o"), object).map_err(failed)?;
    let linked = Command::new("ld")
        .current_dir(folder.path())
        .args(["-shared", "-z", "defs", "-z", "now", "-z", "noexecstack", "-Bsymbolic", "--as-needed"])
        .args(["-o", "kernels.so", "kernels.o"])
        .args(LIBRARIES)
        .output()
        .map_err(|error| format!("cannot run ld (install the package binutils): {error}"))?;
    if !linked.status.success() {
        return Err(format!("ld failed: {}", String::from_utf8_lossy(&linked.stderr).trim()));
    }
    fs::read(folder.path().join("kernels.so")).map_err(failed)
}
