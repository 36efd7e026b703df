//! Starts a program so that the host's `wait` never sees it and no SIGCHLD tells of it.
//!
//! `wait` overlooks a child that was cloned with no exit signal, until that child calls `exec`. So such a child, the
//! *keeper*, stands between the host and the program. It shares the host's memory, as a fork would cost a large host
//! dearly. That includes the thread-local variables of the thread that made it, so it makes only bare system calls.

use std::arch::asm;
use std::ffi::{CString, OsString, c_char, c_long};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};

const STACK_BYTES: usize = 64 << 10;

/// What is preloaded into the host, such as a simulated clock or a sanitizer, is not meant for the program.
const PRELOAD: &str = "LD_PRELOAD";

/// What the host has to reap when the program has ended, which dropping this does.
pub(super) struct Keeper {
    child: Option<libc::pid_t>,
    /// The child reads it for as long as it lives.
    plan: Option<Box<Plan>>,
}

struct Plan {
    arguments: Strings,
    environment: Strings,
    stdin: RawFd,
    stdout: RawFd,
    /// The keeper waits for the program, rather than leave it to be adopted.
    stays: bool,
    /// The keeper's, and the program's until its `exec`.
    stacks: [*mut u8; 2],
    _memory: Box<[MaybeUninit<u128>]>,
    /// Why the program could not be started.
    errno: AtomicI32,
}

// SAFETY: the pointers lead only to what the plan owns.
unsafe impl Send for Plan {}

/// A list as `execve` takes it.
struct Strings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = OsString>) -> io::Result<Self> {
        let owned = strings.map(|string| CString::new(string.into_vec())).collect::<Result<Vec<_>, _>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { pointers, _owned: owned })
    }
}

impl Keeper {
    /// Neither descriptor may be 0 or 1.
    pub fn start(program: &Path, arguments: &[OsString], stdin: OwnedFd, stdout: OwnedFd) -> io::Result<Self> {
        if is_possible() {
            let variables = std::env::vars_os().filter(|(name, _)| name != PRELOAD);
            let mut memory = Box::<[u128]>::new_uninit_slice(2 * STACK_BYTES / size_of::<u128>());
            let bottom = memory.as_mut_ptr().cast::<u8>();
            let plan = Box::new(Plan {
                arguments: Strings::new(std::iter::once(program.into()).chain(arguments.iter().cloned()))?,
                environment: Strings::new(variables.map(|(name, value)| [name, value].join("=".as_ref())))?,
                stdin: stdin.as_raw_fd(),
                stdout: stdout.as_raw_fd(),
                stays: !orphans_are_reaped(),
                stacks: [1, 2].map(|stack| bottom.wrapping_add(stack * STACK_BYTES)),
                _memory: memory,
                errno: AtomicI32::new(0),
            });
            // SAFETY: the plan is dropped only after the child has been reaped.
            if let Some(child) = unsafe { clone_keeper(&plan) } {
                let stays = plan.stays;
                let mut keeper = Self { child: Some(child), plan: Some(plan) };
                if !stays {
                    keeper.reap()?;
                }
                return Ok(keeper);
            }
        }
        let child = Command::new(program).args(arguments).env_remove(PRELOAD).stdin(stdin).stdout(stdout).spawn()?;
        Ok(Self { child: Some(child.id() as libc::pid_t), plan: None })
    }

    /// Waits for the host's child to end. An error says that the program never started.
    pub fn reap(&mut self) -> io::Result<()> {
        if let Some(child) = self.child.take() {
            // SAFETY: no status is asked for.
            while unsafe { libc::waitpid(child, std::ptr::null_mut(), libc::__WALL) } < 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
        }
        match self.plan.as_ref().map_or(0, |plan| plan.errno.load(Ordering::Relaxed)) {
            0 => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        _ = self.reap();
    }
}

/// Valgrind aborts at such a clone, and only since Linux 5.9 can the keeper close all of the host's files at once.
fn is_possible() -> bool {
    // SAFETY: no descriptor has this number.
    !aoclsim_device::limits::is_under_valgrind()
        && unsafe { libc::syscall(libc::SYS_close_range, u32::MAX, u32::MAX, 0) } == 0
}

/// `aoclsim run` adopts and reaps orphans, whereas a container's first process may not. A keeper that can go at once is
/// better, as tools that add up the memory of processes would count the host's twice.
fn orphans_are_reaped() -> bool {
    let mut adopts = 0;
    // SAFETY: the answer has a place.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &mut adopts) };
    let would_come_back = adopts != 0 || std::process::id() == 1;
    !would_come_back && std::env::var_os(aoclsim_settings::vars::FAULT_FILE).is_some()
}

/// # Safety
/// The plan must outlive the child.
unsafe fn clone_keeper(plan: &Plan) -> Option<libc::pid_t> {
    // SAFETY: the sets are plain data that these calls fill in. The child keeps all signals blocked, so it runs none of
    // the host's handlers. A debugger must not take it for a thread.
    let child = unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let child = clone(libc::CLONE_VM | libc::CLONE_UNTRACED, plan.stacks[0], keep, plan);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        child
    };
    (child > 0).then_some(child as libc::pid_t)
}

/// The keeper's whole life.
unsafe extern "C" fn keep(plan: &Plan) {
    let close_from = |first| [first, u32::MAX as usize, 0];
    // SAFETY: this process has descriptors of its own, the name is a C string, and the second stack is unused.
    unsafe {
        syscall(libc::SYS_prctl, [libc::PR_SET_NAME as usize, c"aoclsim-keeper".as_ptr() as usize, 0]);
        syscall(libc::SYS_prctl, [libc::PR_SET_CHILD_SUBREAPER as usize, plan.stays as usize, 0]);
        syscall(libc::SYS_dup2, [plan.stdin as usize, 0, 0]);
        syscall(libc::SYS_dup2, [plan.stdout as usize, 1, 0]);
        syscall(libc::SYS_close_range, close_from(3));
        let started = clone(libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD, plan.stacks[1], execute, plan);
        if started < 0 {
            plan.errno.store(-started as i32, Ordering::Relaxed);
        }
        syscall(libc::SYS_close_range, close_from(0));
        while plan.stays && syscall(libc::SYS_wait4, [usize::MAX, 0, 0]) > 0 {}
    }
}

unsafe extern "C" fn execute(plan: &Plan) {
    let (arguments, environment) = (plan.arguments.pointers.as_ptr(), plan.environment.pointers.as_ptr());
    // SAFETY: both lists are terminated, and the first argument is the program.
    let error = unsafe { syscall(libc::SYS_execve, [*arguments as usize, arguments as usize, environment as usize]) };
    plan.errno.store(-error as i32, Ordering::Relaxed);
}

/// Returns an error as its negated number, and leaves `errno` alone. A fourth argument is 0.
///
/// # Safety
/// As for that system call.
unsafe fn syscall(number: c_long, [first, second, third]: [usize; 3]) -> c_long {
    let result;
    // SAFETY: as the caller promises.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result, in("rdi") first, in("rsi") second, in("rdx") third, in("r10") 0_usize,
            lateout("rcx") _, lateout("r11") _,
        );
    }
    result
}

/// Runs `main` in a new process, which then exits. The sanitizers would take the C library's `clone` for a fork.
///
/// # Safety
/// `stack` must be the aligned top of memory that the process has to itself, and `plan` must outlive it.
unsafe fn clone(flags: i32, stack: *mut u8, main: unsafe extern "C" fn(&Plan), plan: &Plan) -> c_long {
    let result;
    // SAFETY: as the caller promises. The child never leaves this block.
    unsafe {
        asm!(
            "syscall",
            "test rax, rax",
            "jnz 2f",
            "mov rdi, r13",
            "call r12",
            "mov eax, {exit}",
            "xor edi, edi",
            "syscall",
            "2:",
            exit = const libc::SYS_exit,
            inlateout("rax") libc::SYS_clone => result, in("rdi") flags as usize, in("rsi") stack,
            in("r12") main, in("r13") std::ptr::from_ref(plan),
            lateout("rcx") _, lateout("r11") _,
        );
    }
    result
}
