//! What every process of a build is given: limits, and files that need no disk and leave nothing behind.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Command, ExitStatus};

/// What a process may use, so that no source can take a machine's memory or keep it busy for ever.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub gibibytes: u64,
    pub cpu_seconds: u64,
}

/// clang recurses through nested expressions, and the usual 8 MiB ends before its limit on brackets does.
const CHILD_STACK_BYTES: u64 = 64 << 20;

impl Limits {
    /// Binds the process that a command will start.
    pub fn confine(self, command: &mut Command) -> &mut Command {
        let parent = std::process::id();
        let impose = move || {
            self.impose();
            set_soft_limit(libc::RLIMIT_STACK, |limit| limit.rlim_max.min(CHILD_STACK_BYTES));
            // A parent that died before this sends no signal.
            if parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
        };
        // SAFETY: `impose` makes only system calls, which are safe between fork and exec.
        unsafe { command.pre_exec(impose) }
    }

    /// Binds this process, and ends it with the thread that started it. Lower limits stay in force.
    pub(crate) fn impose(self) {
        let limits =
            [(libc::RLIMIT_AS, self.gibibytes << 30), (libc::RLIMIT_CPU, self.cpu_seconds), (libc::RLIMIT_CORE, 0)];
        for (resource, most) in limits {
            set_soft_limit(resource, |limit| limit.rlim_cur.min(most));
        }
        // Each file of an image's source takes a descriptor.
        set_soft_limit(libc::RLIMIT_NOFILE, |limit| limit.rlim_max);
        // SAFETY: the call takes no pointers.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    }

    /// What ended a process, to follow its name, if that was a limit or another process.
    pub fn explain(self, status: ExitStatus, stderr: &str) -> Option<String> {
        const OUT_OF_MEMORY: [&str; 4] =
            ["out of memory", "memory allocation of", "bad_alloc", "failed to map segment"];
        let Self { gibibytes, cpu_seconds } = self;
        Some(match status.signal() {
            Some(libc::SIGKILL) => "was killed, perhaps for want of memory".to_owned(),
            Some(libc::SIGTERM | libc::SIGINT | libc::SIGHUP | libc::SIGQUIT) => "was interrupted".to_owned(),
            Some(libc::SIGXCPU) => {
                format!("ran out of CPU time, of which it may use {cpu_seconds} s, or less under `ulimit -t`")
            }
            Some(libc::SIGXFSZ) => "wrote more than `ulimit -f` allows".to_owned(),
            _ if OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)) => {
                format!("ran out of memory, of which it may use {gibibytes} GiB, or less under `ulimit -v`")
            }
            _ => return None,
        })
    }
}

fn set_soft_limit(resource: libc::__rlimit_resource_t, choose: impl Fn(libc::rlimit) -> u64) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each limit outlives its call.
    unsafe {
        if libc::getrlimit(resource, &mut limit) == 0 {
            libc::setrlimit(resource, &libc::rlimit { rlim_cur: choose(limit), ..limit });
        }
    }
}

/// A file that lives in memory for as long as a process has it open.
#[derive(Debug)]
pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new(contents: &[u8]) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let mut file = match unsafe { libc::memfd_create(c"aoclsim-compiler".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            fd => unsafe { File::from_raw_fd(fd) },
        };
        file.write_all(contents)?;
        file.rewind()?;
        Ok(Self(file))
    }

    /// For one of a child's standard streams.
    pub fn stream(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// Lets the children started from now on inherit the file, and returns its path in them.
    pub fn share(&self) -> String {
        // SAFETY: the descriptor is open, and the call takes no pointers.
        unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_SETFD, 0) };
        format!("/proc/self/fd/{}", self.0.as_raw_fd())
    }

    /// At most the first `most` bytes.
    pub fn contents(&self, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.0).rewind()?;
        (&self.0).take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}
