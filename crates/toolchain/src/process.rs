//! Both ends of the compiler process. It reads a [`Request`] on stdin and writes a [`Response`] on stdout, as JSON.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use crate::{Error, Request, Response};

/// The shell's and the dynamic loader's status for a program that could not start.
const COULD_NOT_START: i32 = 127;

/// The body of the compiler's `main`.
pub fn serve(compile: impl FnOnce(&Request) -> Response) -> ExitCode {
    // SAFETY: neither call takes a pointer.
    unsafe {
        // The parent's thread waits for us, so it ends only if the parent dies.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // A host may ignore this signal, and we would inherit that and never learn how clang ended.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
    let answer = || -> io::Result<()> {
        if io::IsTerminal::is_terminal(&io::stdin()) || std::env::args_os().len() > 1 {
            return Err(io::Error::other("this program is started by aoclsim; use `aoclsim compile`"));
        }
        let request = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
        let mut stdout = io::stdout().lock();
        stdout.write_all(&serde_json::to_vec(&compile(&request))?)?;
        stdout.flush()
    };
    match answer() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("aoclsim-compiler: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Runs in other people's processes, so it uses no pipe, whose breaking would raise SIGPIPE there, and does not
/// rely on the exit status, which is lost where SIGCHLD is ignored.
pub(crate) fn run(compiler: &Path, request: &[u8]) -> Result<Response, Error> {
    let exchange = || -> io::Result<_> {
        let (mut stdin, stdout, stderr) = (memory_file()?, memory_file()?, memory_file()?);
        stdin.write_all(request)?;
        stdin.rewind()?;
        let mut command = Command::new(compiler);
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).env_remove("LD_PRELOAD");
        let status = command.spawn()?.wait().ok();
        Ok((status, contents(stdout)?, contents(stderr)?))
    };
    let (status, stdout, stderr) =
        exchange().map_err(|error| Error::NoCompiler(format!("cannot run {}: {error}", compiler.display())))?;
    let stderr = String::from_utf8_lossy(&stderr);
    match serde_json::from_slice(&stdout) {
        Ok(response) => {
            if !stderr.is_empty() {
                tracing::debug!("the compiler said: {stderr}");
            }
            Ok(response)
        }
        Err(_) => Err(explain(status, stderr.trim())),
    }
}

fn explain(status: Option<ExitStatus>, stderr: &str) -> Error {
    if status.and_then(|status| status.code()) == Some(COULD_NOT_START) || stderr.contains("loading shared libraries") {
        return Error::NoCompiler(stderr.to_owned());
    }
    let how = match status.map(|status| (status, status.signal())) {
        Some((_, Some(libc::SIGKILL))) => "was killed, perhaps for want of memory".to_owned(),
        Some((_, Some(libc::SIGTERM | libc::SIGINT | libc::SIGHUP))) => "was interrupted".to_owned(),
        Some((status, _)) => format!("failed ({status}), which is a bug in aoclsim"),
        None => "ended without an answer".to_owned(),
    };
    Error::CompilerDied(if stderr.is_empty() { how } else { format!("{how}:\n{stderr}") })
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"aoclsim-compiler".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
