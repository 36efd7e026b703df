//! Links an object file into a shared object.

use std::io;
use std::process::Command;

use aoclsim_toolchain::child::{Limits, MemoryFile};

/// Where the code generator's own helper calls are found: `memcpy`, `fmaf` without FMA, `half` conversions.
const LIBRARIES: [&str; 3] = ["-l:libm.so.6", "-l:libgcc_s.so.1", "-l:libc.so.6"];

const LIMITS: Limits = Limits { gibibytes: 4, cpu_seconds: 60 };

pub fn shared_object(object: &[u8]) -> Result<Vec<u8>, String> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => "ld.bfd is needed to build kernels; install the package binutils".to_owned(),
        _ => format!("cannot run the linker: {error}"),
    };
    let (input, output) = (MemoryFile::new(object).map_err(failed)?, MemoryFile::new(&[]).map_err(failed)?);
    // Other linkers that go by the name `ld` make their output by renaming a file beside it.
    let mut command = Command::new("ld.bfd");
    command.args(["-shared", "-z", "defs", "-z", "now", "-z", "noexecstack", "-Bsymbolic", "--as-needed"]);
    command.args(["-o", &output.share(), &input.share()]).args(LIBRARIES);
    let linked = LIMITS.confine(&mut command).output().map_err(failed)?;
    if !linked.status.success() {
        let said = String::from_utf8_lossy(&linked.stderr);
        let how = LIMITS.explain(linked.status, &said).unwrap_or_else(|| format!("failed: {}", said.trim()));
        return Err(format!("the linker {how}"));
    }
    output.contents(u64::MAX).map_err(failed)
}
