//! Callbacks, and the thread that runs them. It is started by the first callback, so most hosts never have it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::wait::Run;
use super::{Scheduler, Shared, State, threads};
use crate::event::Record;
use crate::{Error, Result, Status};

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// How long the host must leave the boards alone before the thread runs them for the callbacks' sake.
const NEGLECT: Duration = Duration::from_millis(100);

/// How long a wait that has ended stays for callbacks that are due. They may need a lock that the waiter holds.
const COURTESY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Notifier {
    sender: Option<Sender<Callback>>,
    /// Callbacks whose commands have not come far enough.
    watched: u64,
    /// Counts those that no longer are.
    fired: u64,
    /// Callbacks that are due and have not returned.
    due: Arc<AtomicUsize>,
    /// The host's time at its last flush.
    flushed_ns: u64,
}

impl Notifier {
    pub fn is_idle(&self) -> bool {
        self.due.load(Ordering::Acquire) == 0
    }

    pub fn fire(&mut self, callback: Callback) {
        self.due.fetch_add(1, Ordering::Relaxed);
        self.sender.as_ref().and_then(|sender| sender.send(callback).ok()).expect("the thread outlives its callbacks");
    }

    pub fn fire_watched(&mut self, callback: Callback) {
        self.watched -= 1;
        self.fired += 1;
        self.fire(callback);
    }
}

impl Scheduler {
    pub(crate) fn start_notifier(&self, state: &mut State) -> Result<()> {
        if state.notifier.sender.is_none() {
            let (sender, receiver) = crossbeam_channel::unbounded();
            let (shared, due) = (Arc::downgrade(&self.0), state.notifier.due.clone());
            (std::thread::Builder::new().name("aoclsim-notify".into()))
                .spawn(move || notify(&shared, &receiver, &due))
                .map_err(|error| Error::Board(format!("cannot start the thread that runs callbacks: {error}")))?;
            state.notifier.sender = Some(sender);
        }
        Ok(())
    }

    pub(crate) fn watch(&self, record: &Record, status: Status, callback: Callback) -> Result<()> {
        let mut state = self.enter();
        self.start_notifier(&mut state)?;
        if record.status() >= status {
            state.notifier.fire(callback);
            drop(state);
            self.await_callbacks();
            return Ok(());
        }
        let command = &mut state.commands[record.slot];
        command.callbacks.push((status, callback));
        let queued_ns = command.report.queued_ns;
        state.notifier.watched += 1;
        if state.notifier.watched == 1 {
            // Wakes the thread, which sleeps without a timeout while nothing is watched.
            state.notifier.fire(Box::new(|| ()));
        }
        if state.notifier.flushed_ns > queued_ns {
            drop(state);
            self.serve_callbacks();
        }
        Ok(())
    }

    /// Commands go to their boards as they are queued, so a flush matters only to callbacks. It counts as a wait for
    /// them, which keeps simulated times independent of when the notifier happens to run.
    pub fn flush(&self) {
        let mut state = self.enter();
        state.notifier.flushed_ns = state.now;
        drop(state);
        self.serve_callbacks();
    }

    pub(super) fn serve_callbacks(&self) {
        let mut state = self.lock();
        // Callbacks that are set meanwhile are not this caller's to wait for.
        let enough = state.notifier.fired + state.notifier.watched;
        self.run(&mut state, Run::SETTLE, |state| state.notifier.fired >= enough);
        drop(state);
        self.await_callbacks();
    }

    /// Many hosts take it for granted that a command's callbacks have run when a wait for it returns.
    pub(super) fn await_callbacks(&self) {
        let mut state = self.lock();
        let mut since = None;
        while !state.notifier.is_idle() && !threads::is_notifier() {
            let Some(left) = COURTESY.checked_sub(since.get_or_insert_with(Instant::now).elapsed()) else { return };
            state.sleep(left);
        }
    }
}

fn notify(shared: &Weak<Shared>, callbacks: &Receiver<Callback>, due: &AtomicUsize) {
    threads::become_notifier();
    // The count of the host's calls when callbacks were last seen watched, and when it was found to stand still.
    let (mut watching, mut neglected) = (None, None);
    loop {
        let received = match watching {
            None => callbacks.recv().ok(),
            Some(_) if watching == neglected => callbacks.try_recv().ok(),
            Some(_) => callbacks.recv_timeout(NEGLECT).ok(),
        };
        let idle = received.is_none();
        if let Some(callback) = received {
            callback();
            due.fetch_sub(1, Ordering::Release);
        }
        let Some(scheduler) = shared.upgrade().map(Scheduler) else { return };
        let mut state = scheduler.lock();
        let calls = state.threads.calls;
        if idle && watching == Some(calls) {
            neglected = watching;
            state.threads.set_waiting(true);
            scheduler.run(&mut state, Run::WAIT, |state| {
                state.notifier.watched == 0 || !callbacks.is_empty() || state.threads.calls != calls
            });
            state.threads.set_waiting(false);
        }
        watching = (state.notifier.watched > 0).then_some(state.threads.calls);
    }
}
