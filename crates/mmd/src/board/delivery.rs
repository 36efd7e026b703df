//! How a host waits, and so when the clock moves and on which thread its handlers run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aoclsim_device::{Event, Goal, Stop};

use super::core::{Core, State};
use crate::link::{Answer, Command, Request};
use crate::{Error, Result, Signal, Wait, Waited, globals};

/// A poll moves the clock by the cost of a call. Each that finds nothing doubles that, up to this.
const LONGEST_POLL_NS: u64 = 1_000_000;

/// How often a jammed board looks whether its host is still waiting.
const VIGIL: Duration = Duration::from_millis(50);

/// A handler that takes longer at exit may be waiting for the thread that exits.
const HANDLER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pacing {
    /// The host says when it waits.
    Waits,
    /// The host sleeps until a handler wakes it, so whatever it submits is settled at once.
    Interrupts,
    /// The host reads status registers, or yields.
    Polls,
}

#[derive(Debug, Default)]
pub(super) struct Polling {
    fruitless: u32,
    /// The first and the latest of an unbroken run of polls that found the board jammed.
    jam: Option<(Instant, Instant)>,
    /// The latest poll, if the board moved in it.
    moved: Option<Instant>,
}

impl Core {
    pub(super) fn pacing(&self, state: &State) -> Pacing {
        match state {
            State { waits_declared: true, .. } => Pacing::Waits,
            State { hears_interrupts: true, .. } if !self.rack.settings.mmd_yield => Pacing::Interrupts,
            _ => Pacing::Polls,
        }
    }

    /// Hands the board work.
    pub(super) fn submit(self: &Arc<Self>, state: &mut State, work: Command) {
        if self.rack.settings.simulated_clock && !state.waits_declared {
            // Nobody else keeps such a host's boards in step.
            state.host_ns = state.host_ns.max(self.rack.reached_ns());
        }
        if self.pacing(state) == Pacing::Interrupts && state.is_running() {
            // Taken anew each time, which tells the clock that this thread is not watching it.
            state.pause = Some(aoclsim_settings::host_clock::pause());
        }
        state.post(work);
        self.submitted(state);
    }

    pub(super) fn submitted(self: &Arc<Self>, state: &mut State) {
        match self.pacing(state) {
            Pacing::Waits => {}
            Pacing::Interrupts => state.post(Command::Settle),
            Pacing::Polls => state.host_ns = state.host_ns.saturating_add(state.description.host.call_ns),
        }
        state.polling = Polling::default();
        self.announce(state);
    }

    /// Rouses whoever sleeps on the board: a waiting thread, or the one that delivers interrupts.
    pub(super) fn announce(self: &Arc<Self>, state: &mut State) {
        let needs_thread = match self.pacing(state) {
            Pacing::Interrupts => state.is_running() || !state.signals.is_empty(),
            Pacing::Polls => !self.rack.settings.mmd_yield && state.handler.is_some() && !state.signals.is_empty(),
            Pacing::Waits => false,
        };
        if needs_thread && state.interrupt_thread.is_none() {
            globals::await_handlers_at_exit();
            let (core, handle) = (self.clone(), state.handle);
            let thread = std::thread::Builder::new().name("aoclsim-irq".to_owned());
            let thread = thread.spawn(move || core.deliver_interrupts(handle));
            state.interrupt_thread =
                thread.inspect_err(|error| tracing::error!("cannot deliver interrupts: {error}")).ok();
        }
        if needs_thread || self.pacing(state) != Pacing::Interrupts {
            state.announcements += 1;
            self.wake_sleepers(state);
        }
    }

    /// Takes in the time and the events that a reply brings.
    pub(super) fn take_in(&self, state: &mut State, host_ns: u64, events: Vec<Event>) {
        let holds = self.pacing(state) == Pacing::Interrupts;
        for event in events {
            if (holds || !state.held.is_empty()) && !matches!(event, Event::Transferred { .. }) {
                state.held.push_back(event);
            } else {
                state.observe(event);
            }
        }
        if !holds {
            while self.release_held(state) {}
        }
        // The time of a held launch is counted when it is released.
        let waited_until = match state.held.iter().find_map(span_of_launch) {
            Some((start_ns, _)) => start_ns,
            None => host_ns,
        };
        // A runtime that declares its waits moves the host's own clocks itself.
        if !state.waits_declared {
            self.rack.waited(state.host_ns, waited_until);
        }
        state.host_ns = state.host_ns.max(host_ns);
    }

    /// Shows the host the held events up to the next interrupt. Returns whether there were any.
    ///
    /// Intel's runtime takes a launch's times in its handler, so two that end under one interrupt would get one time.
    fn release_held(&self, state: &mut State) -> bool {
        let any = !state.held.is_empty();
        while let Some(event) = state.held.pop_front() {
            if let Some((start_ns, end_ns)) = span_of_launch(&event) {
                self.rack.waited(start_ns, end_ns);
            }
            let is_interrupt = matches!(event, Event::Interrupt { .. });
            state.observe(event);
            if is_interrupt {
                break;
            }
        }
        any
    }

    pub(super) fn advance(&self, goal: Goal) -> Result<Stop> {
        match self.ask(Request::Advance(goal))? {
            Ok(Answer::Stopped(stop)) => Ok(stop),
            Ok(other) => unreachable!("{other:?} does not answer an advance"),
            Err(cause) => Err(Error::Failed(cause)),
        }
    }

    pub(super) fn wait(&self, wait: Wait) -> Result<Waited> {
        let state = self.state.lock();
        let (announcements, has_news) = (state.announcements, state.has_undelivered());
        drop(state);
        let goal = Goal::Completions { count: wait.completions, limit_ns: wait.limit_ns };
        let stop = if has_news { Ok(Stop::Goal) } else { self.advance(goal) };
        // Even a board that is beyond repair has failed its launches first.
        if self.deliver() {
            return Ok(Waited::Delivered);
        }
        let outcome = match stop? {
            Stop::Limit => return Ok(Waited::LimitReached),
            Stop::Goal | Stop::Busy | Stop::Watching => return Ok(Waited::Again),
            Stop::Idle => Waited::Idle,
            Stop::Blocked => Waited::Blocked,
        };
        let mut state = self.state.lock();
        let undisturbed = |state: &State| {
            state.announcements == announcements && !state.woken && !state.has_undelivered() && state.openings > 0
        };
        if !wait.patience.is_zero() {
            state = self.sleep_while(state, undisturbed, Some(wait.patience));
        }
        let disturbed = !undisturbed(&state);
        state.woken = false;
        Ok(if disturbed { Waited::Again } else { outcome })
    }

    pub(super) fn yield_now(&self) -> Result<bool> {
        let state = self.state.lock();
        if state.waiting.is_in_handler() {
            return Ok(false);
        }
        let (pacing, running) = (self.pacing(&state), state.is_running());
        let may_come = running || !state.transfers.is_empty() || state.polling.fruitless == 0;
        let must_poll = may_come && state.signals.is_empty();
        drop(state);
        match pacing {
            Pacing::Interrupts => {
                std::thread::yield_now();
                Ok(false)
            }
            Pacing::Waits | Pacing::Polls => {
                if must_poll {
                    self.poll()?;
                }
                Ok(self.deliver())
            }
        }
    }

    /// Moves the clock by a bounded step, for a host that asks without waiting.
    pub(super) fn poll(&self) -> Result<()> {
        let state = self.state.lock();
        let step_ns = state.description.host.call_ns.max(1).saturating_mul(1 << state.polling.fruitless.min(20));
        let limit_ns = state.host_ns.saturating_add(step_ns.min(LONGEST_POLL_NS));
        drop(state);
        let stop = self.advance(Goal::Completions { count: 1, limit_ns })?;
        let host_has_hope = stop == Stop::Blocked && self.another_board_moves();
        let mut state = self.state.lock();
        let Polling { fruitless, jam, .. } = std::mem::take(&mut state.polling);
        state.polling.moved = matches!(stop, Stop::Goal | Stop::Busy | Stop::Limit).then(Instant::now);
        state.polling.fruitless = match stop {
            Stop::Goal => 0,
            Stop::Busy | Stop::Watching => fruitless,
            Stop::Limit | Stop::Idle | Stop::Blocked => fruitless.saturating_add(1),
        };
        if stop == Stop::Blocked && !host_has_hope {
            let (now, patience) = (Instant::now(), self.rack.settings.deadlock_timeout);
            let since = jam.filter(|&(_, latest)| now - latest < patience.max(VIGIL)).map_or(now, |(since, _)| since);
            state.polling.jam = Some((since, now));
            if now - since >= patience {
                state.post(Command::FailBlocked { queued: Vec::new() });
            }
        }
        Ok(())
    }

    /// Whether the host also waits for a board that is getting on, after which it may launch what this one lacks.
    fn another_board_moves(&self) -> bool {
        globals::get().open_boards().iter().filter(|board| !std::ptr::eq(&***board, self)).any(|board| {
            let state = board.state.lock();
            match board.pacing(&state) {
                Pacing::Polls => state.polling.moved.is_some_and(|moved| moved.elapsed() < VIGIL),
                Pacing::Interrupts | Pacing::Waits => state.is_running() && !state.waiting.turns.is_empty(),
            }
        })
    }

    /// Gives a handler that is running on another thread a moment to return.
    pub fn await_handler(&self) {
        let has_returned = |state: &State| state.waiting.deliverer.is_none() || state.waiting.is_in_handler();
        let began = Instant::now();
        // A signal handler may be exiting while its own thread holds the lock.
        while !self.state.try_lock().is_ok_and(|state| has_returned(&state)) && began.elapsed() < HANDLER_PATIENCE {
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// Calls the handler with each pending signal. Returns whether there was any news.
    fn deliver(&self) -> bool {
        let _one_at_a_time = self.begin_delivery();
        let mut delivered = false;
        loop {
            let mut state = self.state.lock();
            while state.signals.is_empty() && self.release_held(&mut state) {}
            delivered |= std::mem::take(&mut state.has_news);
            let Some((signal, late_ns)) = state.signals.pop_front() else { break };
            if late_ns > 0 && self.pacing(&state) == Pacing::Interrupts {
                state = self.sleep_while(state, |state| state.openings > 0, Some(Duration::from_nanos(late_ns)));
            }
            let handler = state.handler.clone().filter(|_| signal != Signal::Interrupt || state.hears_interrupts);
            drop(state);
            handler.inspect(|handler| handler(signal));
            delivered = true;
        }
        delivered
    }

    /// The thread that stands in for the interrupt line, until the opening that had this handle is closed.
    fn deliver_interrupts(&self, handle: i32) {
        let (mut seen, mut stop) = (0, Stop::Goal);
        let mut jammed_since = None;
        loop {
            let mut state = self.state.lock();
            let undisturbed = |state: &State| {
                state.announcements == seen
                    && state.signals.is_empty()
                    && state.held.is_empty()
                    && state.handle == handle
            };
            if undisturbed(&state) || state.waits_declared {
                state.pause = None;
            }
            match stop {
                Stop::Goal | Stop::Busy | Stop::Watching | Stop::Limit => {}
                Stop::Idle => state = self.sleep_while(state, undisturbed, None),
                Stop::Blocked => state = self.sleep_while(state, undisturbed, Some(VIGIL)),
            }
            if state.handle != handle || state.waits_declared || globals::is_exiting() {
                return;
            }
            if stop == Stop::Blocked && undisturbed(&state) {
                drop(state);
                jammed_since = (other_threads_are_waiting() && !self.another_board_moves())
                    .then(|| jammed_since.unwrap_or_else(Instant::now));
                let patience = self.rack.settings.deadlock_timeout.max(VIGIL);
                state = self.state.lock();
                if jammed_since.is_none_or(|since| since.elapsed() < patience) || !undisturbed(&state) {
                    continue;
                }
                state.post(Command::FailBlocked { queued: Vec::new() });
            }
            (seen, jammed_since) = (state.announcements, None);
            let settles = self.pacing(&state) == Pacing::Interrupts;
            drop(state);
            let advanced =
                if settles { self.advance(Goal::Completions { count: 1, limit_ns: u64::MAX }) } else { Ok(Stop::Idle) };
            stop = advanced.inspect_err(|error| tracing::warn!("acl{}: {error}", self.index)).unwrap_or(Stop::Idle);
            if !globals::is_exiting() {
                self.deliver();
            }
        }
    }
}

fn span_of_launch(event: &Event) -> Option<(u64, u64)> {
    match event {
        Event::Finished(finish) => Some((finish.start_ns, finish.end_ns)),
        _ => None,
    }
}

/// Whether no other thread of this process is about to do anything of its own accord, as far as Linux can tell.
///
/// A runtime that does not declare its waits sleeps on a futex. A thread that computes, reads
/// or sleeps for a set time may yet launch the kernel that the others wait for.
fn other_threads_are_waiting() -> bool {
    let Ok(threads) = std::fs::read_dir("/proc/self/task") else { return false };
    // SAFETY: the call takes no arguments.
    let own = unsafe { libc::gettid() }.to_string();
    threads.flatten().filter(|thread| thread.file_name() != *own).all(|thread| {
        let call = std::fs::read_to_string(thread.path().join("syscall")).unwrap_or_default();
        call.split(' ').next().and_then(|number| number.parse().ok()) == Some(libc::SYS_futex)
    })
}
