//! The progress and outcome of a command.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::scheduler::{Scheduler, Slot};

/// How far a command has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It waits for other commands.
    Queued,
    /// The board has it, behind an earlier launch of the same kernel.
    Submitted,
    Running,
    Complete,
    Failed,
}

/// A command that has completed. Times are simulated nanoseconds, or the host's on a real card.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    pub queued_ns: u64,
    /// When it was handed to the board.
    pub submitted_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    /// Cycles of the kernel clock, for a launch on a simulated board.
    pub cycles: u64,
    /// A launch's index in the [trace](crate::Board::trace).
    pub launch: Option<usize>,
    /// What the kernel wrote with `printf`.
    pub printed: String,
}

impl Report {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// What outlives a command.
pub(crate) struct Record {
    /// The command's place in the scheduler, until there is an outcome.
    pub slot: Slot,
    progress: AtomicU8,
    /// Set under the scheduler's lock.
    pub outcome: OnceLock<Result<Report>>,
    /// The outcome has been returned to the user.
    pub seen: AtomicBool,
}

impl Record {
    pub fn new(slot: Slot) -> Arc<Self> {
        let progress = AtomicU8::new(Status::Queued as u8);
        Arc::new(Self { slot, progress, outcome: OnceLock::new(), seen: AtomicBool::new(false) })
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// `None` unless the command has completed.
    pub fn end_ns(&self) -> Option<u64> {
        Some(self.outcome.get()?.as_ref().ok()?.end_ns)
    }

    pub fn set_progress(&self, status: Status) {
        self.progress.store(status as u8, Ordering::Relaxed);
    }

    pub fn status(&self) -> Status {
        match self.outcome.get() {
            Some(Ok(_)) => Status::Complete,
            Some(Err(_)) => Status::Failed,
            None => {
                [Status::Queued, Status::Submitted, Status::Running][usize::from(self.progress.load(Ordering::Relaxed))]
            }
        }
    }
}

/// A handle on a queued command. Dropping it does not cancel the command.
#[derive(Clone)]
pub struct Event {
    pub(crate) scheduler: Scheduler,
    pub(crate) record: Arc<Record>,
}

impl Event {
    /// Runs the board until the command has ended.
    pub fn wait(&self) -> Result<Report> {
        self.wait_quietly().cloned()
    }

    /// Lets a little simulated time pass, and says how far the command has come.
    pub fn poll(&self) -> Status {
        self.scheduler.poll(&self.record);
        self.record.status()
    }
}

#[doc(hidden)]
impl Event {
    pub fn wait_quietly(&self) -> Result<&Report> {
        self.scheduler.wait(&self.record);
        self.record.seen.store(true, Ordering::Relaxed);
        self.outcome().expect("a wait lasts until the command has ended")
    }

    pub fn outcome(&self) -> Option<Result<&Report>> {
        self.record.outcome.get().map(|outcome| outcome.as_ref().map_err(Clone::clone))
    }

    /// Calls `callback` on another thread once the command has come as far as `status`, or has failed.
    pub fn on_status(&self, status: Status, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.scheduler.watch(&self.record, status, Box::new(callback))
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Event").field(&self.record.status()).finish()
    }
}
