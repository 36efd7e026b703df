//! Whether any thread of the host could still submit the work that a jammed board is missing.

use std::cell::Cell;
use std::fs;
use std::sync::{Arc, Weak};

use libc::pid_t;

/// A thread may be parked only for a moment, as on the scheduler's own lock. So it must be seen parked this often.
const SIGHTINGS: u32 = 3;

thread_local! {
    /// The thread's id, for as long as it lives.
    static TOKEN: Arc<pid_t> = Arc::new(thread_id());
    static IS_NOTIFIER: Cell<bool> = const { Cell::new(false) };
}

/// The threads that have used a scheduler.
#[derive(Default)]
pub(super) struct Threads {
    known: Vec<Weak<pid_t>>,
    /// Those that are waiting for a command.
    waiting: Vec<pid_t>,
    /// Counts the host's calls.
    pub calls: u64,
    /// How often in a row all other threads were parked.
    sightings: u32,
}

impl Threads {
    pub fn note_call(&mut self) {
        self.sightings = 0;
        if is_notifier() {
            return;
        }
        self.calls += 1;
        // The token is gone if the thread is calling from its own destructors.
        _ = TOKEN.try_with(|token| {
            if !self.known.iter().any(|known| known.as_ptr() == Arc::as_ptr(token)) {
                self.known.retain(|known| known.strong_count() > 0);
                self.known.push(Arc::downgrade(token));
            }
        });
    }

    pub fn set_waiting(&mut self, waiting: bool) {
        let id = TOKEN.try_with(|token| **token).unwrap_or_else(|_| thread_id());
        self.waiting.retain(|&other| other != id);
        self.waiting.extend(waiting.then_some(id));
    }

    /// Whether they all wait for commands, or else every other thread of the process waits with no timeout for another,
    /// as in a join.
    pub fn all_wait(&mut self) -> bool {
        if self.known.iter().filter_map(Weak::upgrade).all(|id| self.waiting.contains(&id)) {
            return true;
        }
        self.sightings = if self.others_are_parked() { self.sightings + 1 } else { 0 };
        self.sightings >= SIGHTINGS
    }

    fn others_are_parked(&self) -> bool {
        let Ok(tasks) = fs::read_dir("/proc/self/task") else { return false };
        tasks.flatten().all(|task| {
            let id = task.file_name().to_string_lossy().parse().unwrap_or(0);
            let syscall = || fs::read_to_string(task.path().join("syscall")).unwrap_or_default();
            self.waiting.contains(&id) || is_parked(&syscall())
        })
    }
}

fn thread_id() -> pid_t {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::gettid() }
}

/// Whether a thread's `syscall` file shows it in a futex wait with no timeout.
fn is_parked(syscall: &str) -> bool {
    let words: Vec<&str> = syscall.split(' ').collect();
    matches!(words[..], [number, _, _, _, "0x0", ..] if number.parse() == Ok(libc::SYS_futex))
}

/// Marks the calling thread as the one that runs callbacks, which is not one of the host's.
pub(super) fn become_notifier() {
    IS_NOTIFIER.set(true);
}

pub(super) fn is_notifier() -> bool {
    IS_NOTIFIER.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_futex_wait_with_no_timeout_is_parked() {
        let futex = libc::SYS_futex;
        assert!(is_parked(&format!("{futex} 0x7f10 0x109 0x2a 0x0 0x0 0xffffffff 0x7ffd 0x7f20\n")));
        assert!(!is_parked(&format!("{futex} 0x7f10 0x189 0x0 0x7ffd0 0x0 0xffffffff 0x7ffd 0x7f20\n")));
        assert!(!is_parked("running\n"));
    }
}
