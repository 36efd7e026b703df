//! Finding and running clang.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::log::{Error, Result};

/// Debian's place for the clang that matches the LLVM we link.
const INSTALLED: &str = "/usr/lib/llvm-19/bin/clang";

/// A run's address space and its seconds of CPU time, for sources that take without end and print nothing.
const RESOURCE_LIMITS: [(libc::__rlimit_resource_t, u64); 3] =
    [(libc::RLIMIT_AS, 4 << 30), (libc::RLIMIT_CPU, 300), (libc::RLIMIT_CORE, 0)];

/// The most that is kept of its messages.
const MAX_MESSAGE_BYTES: u64 = 1 << 20;

/// The Khronos extensions and the OpenCL C 3.0 features that kernels can use.
const EXTENSIONS: &[&str] = &[
    "cl_khr_fp64",
    "cl_khr_fp16",
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cles_khr_int64",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
];

pub struct Clang {
    program: PathBuf,
}

/// A run of clang, which is killed if it is dropped unfinished.
pub struct Run {
    child: Child,
    messages: File,
}

pub struct Outcome {
    /// `None` if clang found errors.
    pub output: Option<Vec<u8>>,
    pub messages: String,
}

impl Clang {
    pub fn find() -> Result<Clang> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let on_path = std::env::split_paths(&path).map(|directory| directory.join("clang-19"));
        let found = std::iter::once(INSTALLED.into()).chain(on_path).find_map(|program| program.canonicalize().ok());
        let missing = || Error::new("clang 19 is needed to build kernels; on Debian, install the package clang-19");
        Ok(Clang { program: found.ok_or_else(missing)? })
    }

    /// The directory of `opencl-c-base.h`.
    pub fn headers(&self) -> PathBuf {
        self.program.ancestors().nth(2).unwrap_or(&self.program).join("lib/clang/19/include")
    }

    /// Calls the compiler proper, since the driver would cost a second process.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["-cc1", "-triple", "spir64-unknown-unknown", "-x", "cl", "-disable-free", "-ferror-limit", "20"]);
        command.args(["-cl-std=CL1.2", "-fdeclare-opencl-builtins", "-fbracket-depth", "1024"]);
        command.arg(format!("-cl-ext=-all,+{}", EXTENSIONS.join(",+")));
        command.args([
            "-fno-diagnostics-show-line-numbers",
            "-fno-diagnostics-fixit-info",
            "-fcaret-diagnostics-max-lines=1",
        ]);
        command
    }
}

impl Run {
    pub fn start(mut command: Command) -> Result<Run> {
        let confine = || {
            for (resource, most) in RESOURCE_LIMITS {
                // SAFETY: the limit outlives the call, which fails harmlessly where a lower limit is in force.
                unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
            }
            // SAFETY: the call takes no pointers.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            Ok(())
        };
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(confine) };
        let mut start = || {
            let messages = tempfile::tempfile()?;
            let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(messages.try_clone()?).spawn()?;
            Ok(Run { child, messages })
        };
        start().map_err(failure)
    }

    /// clang reads all its input before it writes anything. It is stopped once it has written `most_bytes`.
    pub fn finish(mut self, input: &[u8], most_bytes: u64) -> Result<Outcome> {
        // If clang has already left, its messages say why.
        let _ = self.child.stdin.take().map(|mut stdin| stdin.write_all(input));
        let mut output = Vec::new();
        if let Some(stdout) = self.child.stdout.take() {
            stdout.take(most_bytes).read_to_end(&mut output).map_err(failure)?;
        }
        if output.len() as u64 == most_bytes {
            return Err(Error::new(format_args!("the program expands to more than {} MiB", most_bytes >> 20)));
        }
        let status = self.child.wait().map_err(failure)?;
        if status.code().is_none_or(|code| code > 1) {
            return Err(Error::new(format_args!(
                "clang was stopped ({status}); the source may be nested too deeply, or too large for the memory"
            )));
        }
        let mut messages = Vec::new();
        self.messages
            .rewind()
            .and_then(|()| (&self.messages).take(MAX_MESSAGE_BYTES).read_to_end(&mut messages))
            .map_err(failure)?;
        Ok(Outcome {
            output: status.success().then_some(output),
            messages: String::from_utf8_lossy(&messages).into_owned(),
        })
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn failure(error: io::Error) -> Error {
    Error::new(format_args!("cannot run clang: {error}"))
}
