//! Whether any thread of the host could still submit the work that a jammed board is missing.

use std::cell::Cell;
use std::fs;
use std::sync::{Arc, Weak};

thread_local! {
    /// Lives as long as the thread does.
    static TOKEN: Arc<()> = Arc::new(());
    static IS_NOTIFIER: Cell<bool> = const { Cell::new(false) };
}

/// The threads that have used a scheduler.
#[derive(Default)]
pub(super) struct Threads {
    known: Vec<Weak<()>>,
    /// How many are waiting for a command.
    pub waiting: usize,
}

impl Threads {
    pub fn note_current(&mut self) {
        // The token is gone if the thread is calling from its own destructors.
        _ = TOKEN.try_with(|token| {
            if !self.known.iter().any(|known| known.as_ptr() == Arc::as_ptr(token)) && !is_notifier() {
                self.known.retain(|known| known.strong_count() > 0);
                self.known.push(Arc::downgrade(token));
            }
        });
    }

    /// Whether every one of them is waiting: for a command, or with no timeout for another thread, as in a join.
    pub fn all_wait(&self) -> bool {
        self.known.iter().filter(|known| known.strong_count() > 0).count() <= self.waiting || self.others_are_parked()
    }

    fn others_are_parked(&self) -> bool {
        let Ok(tasks) = fs::read_dir("/proc/self/task") else { return false };
        let awake = tasks.flatten().filter(|task| {
            let read = |file| fs::read_to_string(task.path().join(file)).unwrap_or_default();
            !read("comm").starts_with("aoclsim") && !is_parked(&read("syscall"))
        });
        // Those that wait for a command wake now and then.
        awake.count() <= self.waiting
    }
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
