//! `aoclsim run`.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use aoclsim_settings::vars;

use crate::commands::flags::Flags;
use crate::failure::{Failure, Outcome};
use crate::sdk::{Sdk, Variables};
use crate::supervise::{end_like, supervise};

#[derive(clap::Args)]
#[command(after_help = "\
The exit status is the host's, or 1 if the host succeeded although a kernel faulted or deadlocked.

Examples:
  aoclsim run -- ./host
  aoclsim run --board pac_a10 --fmax 280 --trace run.trace -- ./host input.bin
  aoclsim run --check -- make test")]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    /// The host program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "HOST", value_hint = clap::ValueHint::CommandWithArguments)]
    host: Vec<OsString>,
}

/// The variables under which a host finds the simulated board.
pub fn host_environment() -> Result<Variables, Failure> {
    Ok(Sdk::open()?.variables())
}

pub fn run(args: Args) -> Outcome {
    let (variables, settings) = args.flags.resolve()?;
    if let Some(trace) = &settings.trace {
        check_trace_path(trace)?;
    }
    let trace_state = || settings.trace.as_ref().map(|trace| trace.metadata().and_then(|file| file.modified()).ok());
    let trace_before = trace_state();
    let faults = tempfile::NamedTempFile::with_prefix("aoclsim-faults-")
        .map_err(|error| Failure::failed(format!("cannot make a temporary file: {error}")))?;

    let program = Path::new(&args.host[0]);
    let mut command = Command::new(program);
    command.args(&args.host[1..]).envs(variables).env(vars::FAULT_FILE, faults.path());
    let status = supervise(&mut command).map_err(|error| cannot_start(program, &error))?;

    let reports = std::fs::read(faults.path()).unwrap_or_default();
    drop(faults);
    let first_fault = String::from_utf8_lossy(&reports).lines().next().map(str::to_owned);
    if let Some(fault) = &first_fault {
        // An enclosing `aoclsim run` or sweep wants to know too.
        aoclsim_settings::report_fault(fault);
    }
    if status.success() && trace_before.is_some() && trace_state() == trace_before {
        eprintln!("aoclsim: warning: no trace was written, as {} never opened a board", program.display());
    }
    match (status.code(), first_fault) {
        (Some(0), Some(fault)) => Err(Failure::failed(format!("the host succeeded, but a kernel did not: {fault}"))),
        (Some(code), _) => Ok(ExitCode::from(code as u8)),
        (None, _) => end_like(status),
    }
}

fn check_trace_path(trace: &Path) -> Result<(), Failure> {
    let dir = trace.parent().filter(|dir| !dir.as_os_str().is_empty());
    let problem = match dir {
        Some(dir) if !dir.is_dir() => format!("there is no directory {}", dir.display()),
        _ if trace.is_dir() => "it is a directory".to_owned(),
        _ => return Ok(()),
    };
    Err(Failure::usage(format!("cannot write the trace to {}: {problem}", trace.display())))
}

fn cannot_start(program: &Path, error: &io::Error) -> Failure {
    let shown = program.display();
    let hint = match error.kind() {
        io::ErrorKind::NotFound if program.components().count() == 1 && program.is_file() => {
            format!("; for the file in this directory, write ./{shown}")
        }
        _ => String::new(),
    };
    Failure::usage(format!("cannot run {shown}: {error}{hint}"))
}
