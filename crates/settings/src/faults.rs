//! How `aoclsim run` learns that a kernel failed, in whichever of the host's processes that happened.

use std::fs::OpenOptions;
use std::io::Write;

use crate::vars;

/// Tells the enclosing `aoclsim run`, if there is one, that a kernel faulted, deadlocked or failed a check.
///
/// Prints nothing: the diagnosis is the caller's to log.
pub fn report_fault(summary: &str) {
    let Some(path) = std::env::var_os(vars::FAULT_FILE) else { return };
    let line = format!("{}\n", summary.lines().next().unwrap_or_default());
    // The file is never created here: once it is gone, nobody is listening.
    if let Err(error) = OpenOptions::new().append(true).open(path).and_then(|mut file| file.write_all(line.as_bytes()))
    {
        tracing::debug!("cannot report a fault to `aoclsim run`: {error}");
    }
}
