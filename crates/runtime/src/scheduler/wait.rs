//! Waits and polls, which are what moves simulated time.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use aoclsim_mmd::{Wait, Waited};

use super::{Locked, Scheduler, State};
use crate::Error;
use crate::event::Record;

/// How long a call that must return gives a running kernel, in host time. Only one that never ends should need it.
pub(super) const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);

/// How often a thread with nothing to run looks for a deadlock.
const NAP: Duration = Duration::from_millis(20);

/// How long one board may keep a waiter from the others without finishing anything, in host time.
const TURN: Duration = Duration::from_millis(500);

/// The simulated time that a poll lets pass. It grows with each poll in a row, so that a host which sleeps between its
/// polls does not take hours over a long kernel.
const FIRST_POLL_NS: u64 = 5_000;
const LONGEST_POLL_NS: u64 = 50_000_000;

/// A host that never waits is made to once it has queued this many commands, which bounds its memory.
const MOST_PENDING: usize = 1 << 17;

/// How far a caller wants the boards run.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The board that the caller's commands are on.
    pub board: Option<usize>,
    pub limit_ns: u64,
    /// Without one, the caller stays until its goal is met. With one, it also leaves when nothing can move.
    pub timeout: Option<Duration>,
}

impl Run {
    pub const SETTLE: Self = Self { board: None, limit_ns: u64::MAX, timeout: Some(SETTLE_TIMEOUT) };
}

impl Scheduler {
    pub(crate) fn wait(&self, record: &Record) {
        if !record.has_ended() {
            let mut state = self.enter();
            state.threads.waiting += 1;
            self.run_to(&mut state, record, Run { timeout: None, ..Run::SETTLE });
            state.threads.waiting -= 1;
        }
        self.await_callbacks();
    }

    pub(crate) fn poll(&self, record: &Record) {
        if record.has_ended() {
            return;
        }
        let mut state = self.enter();
        let run = state.next_poll();
        self.run_to(&mut state, record, run);
    }

    /// Lets a little time pass on a board, for a host that is waiting on one of its pipes.
    pub(crate) fn poll_board(&self, board: usize) {
        let mut state = self.enter();
        let run = Run { board: Some(board), ..state.next_poll() };
        self.run(&mut state, run, |_| false);
        state.drivers[board].link.advance_to(run.limit_ns);
    }

    /// Runs the boards until these commands have ended or nothing can move.
    pub(crate) fn settle(&self, records: &[Arc<Record>]) {
        let mut state = self.enter();
        records.iter().for_each(|record| self.run_to(&mut state, record, Run::SETTLE));
    }

    /// Runs the boards until every command has ended or nothing can move.
    pub fn settle_all(&self) {
        self.run(&mut self.enter(), Run::SETTLE, |state| state.commands.is_empty());
    }

    /// Locks for adding a command to `board`, which is first brought up to the host's time.
    pub(crate) fn enter_board(&self, board: usize) -> Locked<'_> {
        let mut state = self.enter();
        let run = Run { board: Some(board), ..Run::SETTLE };
        if state.commands.len().is_multiple_of(MOST_PENDING) && !state.commands.is_empty() {
            self.run(&mut state, run, |state| state.commands.len() < MOST_PENDING / 2);
        }
        if state.drivers.len() > 1 {
            let limit_ns = state.catch_up_clock();
            self.run(&mut state, Run { limit_ns, ..run }, |state| state.drivers[board].link.now() >= limit_ns);
        }
        state
    }

    fn run_to(&self, state: &mut Locked, record: &Record, run: Run) {
        if !record.has_ended() {
            let command = &mut state.commands[record.slot];
            command.awaited = true;
            let board = command.board;
            self.run(state, Run { board, ..run }, |_| record.has_ended());
        }
    }

    /// Runs the boards on this thread, one completion at a time, until `goal` holds.
    pub(super) fn run(&self, state: &mut Locked, run: Run, goal: impl Fn(&State) -> bool) {
        // Sets of boards that have had their turn since anything last happened, and those of them that are jammed.
        let (mut passed, mut jammed, mut slow) = (0u128, 0u128, false);
        let (mut activity, mut quiet_since, mut turn_since) = (state.activity, None, None);
        while !goal(state) {
            if std::mem::replace(&mut activity, state.activity) != state.activity {
                (passed, jammed, slow, quiet_since, turn_since) = (0, 0, false, None, None);
            }
            let Some(board) = state.next_board(run.board, passed) else {
                let quiet = quiet_since.get_or_insert_with(Instant::now).elapsed();
                let busy = state.drivers.iter().enumerate().filter(|(_, driver)| driver.is_busy());
                let busy = busy.fold(0u128, |boards, (board, _)| boards | 1 << board);
                match run.timeout {
                    // Another thread is running the board, and a poll has no need to wait its turn.
                    Some(timeout)
                        if quiet >= timeout || (!slow && (busy & !passed == 0 || run.limit_ns != u64::MAX)) =>
                    {
                        return;
                    }
                    None if busy != 0
                        && busy == jammed
                        && quiet >= self.0.deadlock_timeout
                        && state.threads.all_wait() =>
                    {
                        (0..state.drivers.len())
                            .filter(|board| busy >> board & 1 == 1)
                            .for_each(|board| state.declare_deadlock(board));
                        state.activity += 1;
                        state.run_ready();
                    }
                    _ if slow => {}
                    _ => state.sleep(NAP),
                }
                (passed, jammed, slow) = (0, 0, false);
                continue;
            };

            let link = state.drivers[board].link.clone();
            let wait = Wait { limit_ns: run.limit_ns, completions: state.quiet_completions(board), ..Wait::default() };
            state.drivers[board].driven = true;
            let waited = state.unlocked(|| link.wait(wait));
            let undisturbed = state.activity == activity;
            state.drivers[board].driven = false;
            state.retire(board);
            state.feed_pipes(board);
            match waited {
                Ok(Waited::Delivered) => {}
                Ok(Waited::LimitReached) => passed |= 1 << board,
                Ok(Waited::Blocked) => {
                    (passed, jammed) = (passed | 1 << board, jammed | 1 << board);
                    if run.limit_ns != u64::MAX {
                        link.advance_to(run.limit_ns);
                    }
                }
                Ok(Waited::Again) => {
                    quiet_since.get_or_insert_with(Instant::now);
                    if turn_since.get_or_insert_with(Instant::now).elapsed() >= TURN {
                        (passed, slow, turn_since) = (passed | 1 << board, true, None);
                    }
                }
                Ok(Waited::Idle) if undisturbed && state.activity == activity && state.drivers[board].is_busy() => {
                    state.abandon(board, &Error::Board("the board is idle, but never finished its commands".into()));
                }
                Ok(Waited::Idle) => {}
                Err(error) => state.abandon(board, &error),
            }
            state.run_ready();
            state.changed.notify_all();
        }
    }
}

impl State {
    fn next_poll(&mut self) -> Run {
        let step = (0..self.polls.min(200)).fold(FIRST_POLL_NS, |step, _| (step + step / 8).min(LONGEST_POLL_NS));
        self.polls = self.polls.saturating_add(1);
        Run { limit_ns: self.catch_up_clock() + step, ..Run::SETTLE }
    }

    /// Hands the board the packets that its host pipes were holding back, if it now has room.
    fn feed_pipes(&mut self, board: usize) {
        let moved = self.drivers[board].pipes.iter().filter_map(Weak::upgrade).filter(|pipe| pipe.feed()).count();
        self.activity += moved as u64;
    }

    /// Sets the host's clock to the latest of the boards', and returns it.
    pub(crate) fn catch_up_clock(&mut self) -> u64 {
        self.now = self.drivers.iter().map(|driver| driver.link.now()).fold(self.now, u64::max);
        self.now
    }

    pub(super) fn advance_host_clock(&mut self) {
        if let Some(given) = &mut self.host_clock_ns {
            let latest = self.drivers.iter().map(|driver| driver.link.now()).fold(*given, u64::max);
            aoclsim_settings::host_clock::advance(latest - std::mem::replace(given, latest));
        }
    }

    /// The busy board to run next. While no board waits for another that is the caller's own, and otherwise the one
    /// that is furthest behind.
    fn next_board(&self, wanted: Option<usize>, passed: u128) -> Option<usize> {
        let available = |board: &usize| {
            let driver = &self.drivers[*board];
            driver.is_busy() && !driver.driven && passed >> board & 1 == 0
        };
        let wanted = wanted.filter(|_| self.crossings == 0);
        if wanted.is_some_and(|board| self.drivers[board].driven) {
            return None;
        }
        let behind = || (0..self.drivers.len()).filter(available).min_by_key(|&board| self.drivers[board].link.now());
        wanted.filter(available).or_else(behind)
    }
}
