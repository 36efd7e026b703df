//! Handing commands to a board, and retiring them.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::sync::{Arc, Weak};

use aoclsim_mmd::{Completion, Op};
use aoclsim_protocol::csr;

use super::{Client, Slot, State};
use crate::heap::{Allocation, Heap, Placing};
use crate::kernel::PRINTF_BUFFER_BYTES;
use crate::link::{Link, News};
use crate::memory::Access;
use crate::registers::{Block, Registers};
use crate::work::Work;
use crate::{Error, Kernel, Program, Result, Status, host_pipe};

/// A fill is sent as writes of at most this size.
const FILL_BYTES: usize = 8 << 20;

/// What the scheduler knows of one board.
pub(crate) struct Driver {
    pub link: Arc<Link>,
    pub registers: Registers,
    /// The simulated cost of queuing a command.
    pub call_ns: u64,
    pub loaded: Program,
    /// Told whether each ECC error was correctable.
    pub on_ecc_error: Option<Arc<dyn Fn(bool) + Send + Sync>>,
    /// Host pipes into the loaded design, which may have packets that are waiting for room.
    pub pipes: Vec<Weak<host_pipe::Shared>>,
    /// How many designs the board has held.
    pub designs: u64,
    /// In the order of the loaded program's kernels.
    kernels: Vec<KernelState>,
    by_address: HashMap<u32, usize>,
    /// The kernels with launches waiting or started.
    active: Vec<usize>,
    /// Launches of other programs, which wait for the board to fall idle.
    foreign: VecDeque<Slot>,
    transfers: usize,
    /// A thread is waiting in the MMD.
    pub(super) driven: bool,
}

#[derive(Default)]
struct KernelState {
    block: Block,
    /// Launches that need only room in the kernel's queue of starts.
    waiting: VecDeque<Slot>,
    started: VecDeque<Slot>,
    /// The simulator's account of the first started launches, until the registers say that they have finished.
    completions: VecDeque<Completion>,
    printf_buffer: Option<Allocation>,
}

impl Driver {
    pub fn new(link: Arc<Link>) -> Result<Self> {
        let mut registers = Registers::new(link.mmd.clone());
        let rom = registers.read_rom()?;
        let call_ns = link.simulation().map(|simulation| simulation.description()).transpose()?;
        *link.heap.lock() = Heap::new(&rom.memories);
        let loaded = Program::found(rom);
        let mut driver = Self {
            link,
            registers,
            call_ns: call_ns.map_or(0, |board| board.host.call_ns),
            loaded: loaded.clone(),
            on_ecc_error: None,
            pipes: Vec::new(),
            designs: 0,
            kernels: Vec::new(),
            by_address: HashMap::new(),
            active: Vec::new(),
            foreign: VecDeque::new(),
            transfers: 0,
            driven: false,
        };
        driver.adopt(loaded)?;
        Ok(driver)
    }

    /// Whether the board has work that a wait can bring to an end.
    pub fn is_busy(&self) -> bool {
        self.transfers > 0 || !self.active.is_empty()
    }

    /// Programs an idle board.
    pub fn load(&mut self, program: &Program) -> Result<()> {
        program.write_to(&self.link)?;
        self.adopt(program.clone())
    }

    /// Starts afresh with the design that the board now holds.
    pub fn adopt(&mut self, program: Program) -> Result<()> {
        let kernels = &program.autodiscovery().kernels;
        let state = |address| KernelState { block: Block::at(address), ..KernelState::default() };
        self.kernels = kernels.iter().map(|kernel| state(kernel.csr_address)).collect();
        self.by_address = kernels.iter().enumerate().map(|(index, kernel)| (kernel.csr_address, index)).collect();
        self.loaded = program;
        self.pipes.clear();
        self.designs += 1;
        self.registers.start_design(self.loaded.autodiscovery())
    }

    fn has_room(&self, kernel: usize) -> bool {
        let description = &self.loaded.autodiscovery().kernels[kernel];
        let deep = self.registers.counts_finishes() && description.printf_formats.is_empty();
        self.kernels[kernel].started.len() <= if deep { description.launch_depth as usize } else { 0 }
    }

    fn enqueue(&mut self, kernel: usize, slot: Slot) {
        if !self.active.contains(&kernel) {
            self.active.push(kernel);
        }
        self.kernels[kernel].waiting.push_back(slot);
    }
}

/// Names one of a command's transfers to the MMD.
fn op(slot: Slot, transfer: usize) -> Op {
    Op::MIN.saturating_add(transfer << 32 | slot)
}

fn slot_of(op: Op) -> Slot {
    (op.get() - 1) & 0xffff_ffff
}

impl State {
    pub(super) fn kernel_of(&self, slot: Slot) -> Option<&Kernel> {
        match &self.commands[slot].work {
            Work::Launch(launch) => Some(&launch.kernel),
            _ => None,
        }
    }

    /// Acts on a command that waits for no other.
    pub(super) fn issue(&mut self, slot: Slot) {
        let command = &mut self.commands[slot];
        let board = command.board.expect("user events are never ready");
        let driver = &mut self.drivers[board];
        if self.crossings > 0 {
            driver.link.advance_to(command.report.submitted_ns);
        }
        command.issued = true;
        match &command.work {
            Work::Launch(launch) if command.failure.is_none() => match launch.kernel.program().is(&driver.loaded) {
                true => driver.enqueue(launch.kernel.index(), slot),
                false => driver.foreign.push_back(slot),
            },
            _ => {
                let now = driver.link.now();
                (command.report.submitted_ns, command.report.start_ns, command.report.end_ns) = (now, now, now);
                if command.failure.is_none() {
                    let sent = send(&driver.link, board, slot, &mut command.work, &mut command.transfers);
                    command.failure = sent.err();
                }
                driver.transfers += command.transfers;
                if command.transfers == 0 {
                    self.end(slot);
                } else {
                    command.report.start_ns = u64::MAX;
                    self.set_progress(slot, Status::Running);
                }
            }
        }
    }

    /// A kernel runs its launches one after another. So the next command of an in-order queue, if it launches the same
    /// kernel and waits for nothing else, can join them without waiting for this one's interrupt.
    pub(super) fn issue_behind(&mut self, slot: Slot) {
        let command = &self.commands[slot];
        let (Some(next), Some(board), Some(kernel)) = (command.next, command.board, self.kernel_of(slot)) else {
            return;
        };
        let later = &self.commands[next];
        let alone = later.unmet == 1 && later.failure.is_none() && !later.issued;
        if alone
            && command.record.status() > Status::Queued
            && self.kernel_of(next).is_some_and(|other| other.is(kernel))
        {
            let kernel = kernel.index();
            self.commands[next].issued = true;
            self.drivers[board].enqueue(kernel, next);
        }
    }

    /// Starts the launches that have room, after reprogramming the board if only other programs want it.
    pub(super) fn start_launches(&mut self, board: usize) {
        loop {
            for position in 0..self.drivers[board].active.len() {
                let kernel = self.drivers[board].active[position];
                while self.drivers[board].has_room(kernel) {
                    let Some(slot) = self.drivers[board].kernels[kernel].waiting.front().copied() else { break };
                    let started = self.start(board, kernel, slot);
                    let state = &mut self.drivers[board].kernels[kernel];
                    match started {
                        Ok(()) => {
                            state.waiting.pop_front();
                            state.started.push_back(slot);
                            let status = if state.started.len() == 1 { Status::Running } else { Status::Submitted };
                            self.set_progress(slot, status);
                            self.issue_behind(slot);
                        }
                        // It may not end before the launches that it was issued behind.
                        Err(_) if !state.started.is_empty() => break,
                        Err(error) => {
                            state.waiting.pop_front();
                            self.fail(slot, error);
                        }
                    }
                }
            }
            let Driver { active, kernels, .. } = &mut self.drivers[board];
            active.retain(|&kernel| !kernels[kernel].started.is_empty());
            // Commands that are about to be issued may still need the loaded design.
            if self.drivers[board].is_busy() || self.drivers[board].foreign.is_empty() || !self.ready.is_empty() {
                return;
            }
            self.reprogram(board);
        }
    }

    fn reprogram(&mut self, board: usize) {
        let foreign = std::mem::take(&mut self.drivers[board].foreign);
        let kernel = |state: &Self, slot| state.kernel_of(slot).expect("only launches are foreign").clone();
        let program = kernel(self, foreign[0]).program().clone();
        let loaded = self.drivers[board].load(&program);
        for slot in foreign {
            let kernel = kernel(self, slot);
            match &loaded {
                _ if !kernel.program().is(&program) => self.drivers[board].foreign.push_back(slot),
                Ok(()) => self.drivers[board].enqueue(kernel.index(), slot),
                Err(error) => self.fail(slot, error.clone()),
            }
        }
    }

    fn start(&mut self, board: usize, kernel: usize, slot: Slot) -> Result<()> {
        let (driver, command) = (&mut self.drivers[board], &mut self.commands[slot]);
        let Work::Launch(launch) = &command.work else { unreachable!("only launches wait for a kernel") };
        if let Some(failure) = &command.failure {
            return Err(failure.clone());
        }
        for (memory, access) in &launch.memories {
            memory.prepare(0..memory.len(), board, *access)?;
        }
        let state = &mut driver.kernels[kernel];
        let mut with_printf = Vec::new();
        if launch.kernel.prints() {
            let buffer = match state.printf_buffer.take() {
                Some(buffer) => buffer,
                None => Allocation::new(&driver.link, PRINTF_BUFFER_BYTES as usize, &Placing::default(), None)?,
            };
            let address = state.printf_buffer.insert(buffer).address();
            with_printf = [&launch.arguments[..], &address.to_le_bytes(), &PRINTF_BUFFER_BYTES.to_le_bytes()].concat();
        }
        if let Some(simulation) = driver.link.simulation().filter(|_| !launch.local_sizes.is_empty()) {
            simulation.declare_local_sizes(state.block.address, &launch.local_sizes)?;
        }
        command.report.submitted_ns = driver.link.now();
        let arguments = if with_printf.is_empty() { &launch.arguments } else { &with_printf };
        driver.registers.start(&mut state.block, &launch.invocation, arguments)
    }

    /// How many completions can pass before one that the host must act on.
    pub(super) fn quiet_completions(&self, board: usize) -> u32 {
        let driver = &self.drivers[board];
        let (&[kernel], 0) = (&driver.active[..], driver.transfers) else { return 1 };
        let started = &driver.kernels[kernel].started;
        let is_quiet = |&&slot: &&Slot| {
            let command = &self.commands[slot];
            let followed = command.next.is_none_or(|next| self.commands[next].issued);
            followed && command.dependents.is_empty() && command.callbacks.is_empty() && !command.awaited
        };
        (started.iter().take_while(is_quiet).count() + 1).min(started.len()) as u32
    }

    /// Ends the commands that the board has finished.
    pub(super) fn retire(&mut self, board: usize) {
        let News { interrupted, completions, ecc_errors } = self.drivers[board].link.take_news();
        let mut launch_ended = false;
        for completion in completions {
            let driver = &mut self.drivers[board];
            match completion.work {
                aoclsim_mmd::Work::Transfer { op } => self.retire_transfer(board, slot_of(op), completion),
                aoclsim_mmd::Work::Launch { csr_address, .. } => {
                    if let Some(&kernel) = driver.by_address.get(&csr_address) {
                        driver.kernels[kernel].completions.push_back(completion);
                        launch_ended = true;
                    }
                }
            }
        }
        for correctable in ecc_errors {
            match correctable {
                true => tracing::warn!("the board's memory corrected an ECC error"),
                false => tracing::error!("the board's memory had an ECC error that it could not correct"),
            }
            if let Some(handler) = self.drivers[board].on_ecc_error.clone() {
                self.notifier.fire(Box::new(move || handler(correctable)));
            }
        }
        if launch_ended && !interrupted {
            tracing::warn!("a kernel finished without an interrupt; reading its status all the same");
        }
        if launch_ended || interrupted {
            for position in 0..self.drivers[board].active.len() {
                let kernel = self.drivers[board].active[position];
                if let Err(error) = self.serve_kernel(board, kernel) {
                    self.fail_started(board, kernel, &error);
                }
            }
        }
    }

    fn retire_transfer(&mut self, board: usize, slot: Slot, completion: Completion) {
        let Some(command) = self.commands.get_mut(slot).filter(|command| command.transfers > 0) else { return };
        let report = &mut command.report;
        report.start_ns = report.start_ns.min(completion.start_ns.max(report.submitted_ns));
        report.end_ns = report.end_ns.max(completion.end_ns);
        command.failure = command.failure.take().or(completion.fault.map(Error::Board));
        command.transfers -= 1;
        self.drivers[board].transfers -= 1;
        if command.transfers == 0 {
            self.end(slot);
        }
    }

    /// The interrupt handler's work for one kernel.
    fn serve_kernel(&mut self, board: usize, kernel: usize) -> Result<()> {
        let Driver { registers, kernels, .. } = &mut self.drivers[board];
        let status = registers.status(&kernels[kernel].block)?;
        if status.intersects(csr::Status::DONE | csr::Status::STALLED) {
            self.print(board, kernel)?;
        }
        let Driver { registers, kernels, link, .. } = &mut self.drivers[board];
        let block = &kernels[kernel].block;
        if !status.contains(csr::Status::DONE) {
            if status.contains(csr::Status::STALLED) {
                registers.change_status(block, csr::Status::UNSTALL, csr::Status::STALLED)?;
            }
            return Ok(());
        }
        let (finishes, now) = (registers.take_finishes(block)?, link.now());
        for _ in 0..finishes {
            let state = &mut self.drivers[board].kernels[kernel];
            let Some(slot) = state.started.pop_front() else { break };
            let (command, running) = (&mut self.commands[slot], state.started.front().copied());
            let report = &mut command.report;
            (report.start_ns, report.end_ns) = (report.start_ns.max(report.submitted_ns), now);
            if let Some(Completion { work, start_ns, end_ns, cycles, fault }) = state.completions.pop_front() {
                (report.start_ns, report.end_ns, report.cycles) = (start_ns, end_ns, cycles);
                command.failure = fault.map(Error::Fault);
                if let aoclsim_mmd::Work::Launch { sequence, .. } = work {
                    report.launch = Some(sequence as usize);
                }
            }
            self.end(slot);
            if let Some(running) = running {
                self.commands[running].report.start_ns = now;
                self.set_progress(running, Status::Running);
            }
        }
        Ok(())
    }

    /// Empties the printf buffer of the kernel's running launch.
    fn print(&mut self, board: usize, kernel: usize) -> Result<()> {
        let driver = &mut self.drivers[board];
        let state = &driver.kernels[kernel];
        let (Some(buffer), Some(&slot)) = (&state.printf_buffer, state.started.front()) else { return Ok(()) };
        let mut records = vec![0; driver.registers.printed_bytes(&state.block)?.min(PRINTF_BUFFER_BYTES) as usize];
        if records.is_empty() {
            return Ok(());
        }
        driver.link.read_now(buffer.address(), &mut records)?;
        let kernel = self.kernel_of(slot).expect("only launches are started");
        let mut text = Vec::new();
        if kernel.strings().format(&records, &mut text).is_none() {
            tracing::error!("the printf buffer of `{}` is damaged, and the rest of it is dropped", kernel.name());
        }
        match self.client {
            Client::C => print_to_c_stdout(&text),
            Client::Rust => {
                let text = String::from_utf8_lossy(&text);
                print!("{text}");
                _ = std::io::stdout().flush();
                self.commands[slot].report.printed += &text;
            }
        }
        Ok(())
    }

    fn fail_started(&mut self, board: usize, kernel: usize, error: &Error) {
        let state = &mut self.drivers[board].kernels[kernel];
        state.completions.clear();
        for slot in std::mem::take(&mut state.started) {
            self.fail(slot, error.clone());
        }
    }

    /// Fails all that a board has been given, since it will never finish it.
    pub(super) fn abandon(&mut self, board: usize, error: &Error) {
        tracing::error!("{error}");
        for kernel in self.drivers[board].active.clone() {
            self.fail_started(board, kernel, error);
        }
        self.drivers[board].transfers = 0;
        let moving = self.commands.iter().filter(|(_, command)| command.board == Some(board) && command.transfers > 0);
        for slot in moving.map(|(slot, _)| slot).collect::<Vec<_>>() {
            self.fail(slot, error.clone());
        }
    }

    /// Has the board diagnose its deadlock. Launches yet to start fail with it, or each would jam in its turn.
    pub(super) fn declare_deadlock(&mut self, board: usize) {
        let driver = &self.drivers[board];
        let mut queued = Vec::new();
        for (_, command) in &mut self.commands {
            let Work::Launch(launch) = &command.work else { continue };
            if command.board == Some(board) && command.record.status() == Status::Queued {
                let name = launch.kernel.name();
                let fault = Error::Fault(format!("`{name}` was not started: it was queued when the board deadlocked"));
                command.failure.get_or_insert(fault);
                if launch.kernel.program().is(&driver.loaded) {
                    queued.push(launch.kernel.csr_address());
                }
            }
        }
        queued.sort_unstable();
        queued.dedup();
        if let Some(Err(error)) = driver.link.simulation().map(|simulation| simulation.fail_blocked(&queued)) {
            self.abandon(board, &error.into());
        }
    }
}

/// Does the work of any command but a launch. `transfers` counts those that the board has accepted.
fn send(link: &Link, board: usize, slot: Slot, work: &mut Work, transfers: &mut usize) -> Result<()> {
    let mmd = &link.mmd;
    match work {
        Work::Read { from, to, rows } => {
            for (source, target, bytes) in rows.runs() {
                let address = from.prepare(source..source + bytes, board, Access::Read)? + source as u64;
                // SAFETY: whoever submitted the work vouched for the host's memory until it ends.
                unsafe { mmd.read_memory(Some(op(slot, *transfers)), address, to.0.add(target), bytes)? };
                *transfers += 1;
            }
        }
        Work::Write { from, to, rows } => {
            for (source, target, bytes) in rows.runs() {
                let address = to.prepare(target..target + bytes, board, Access::Overwrite)? + target as u64;
                // SAFETY: whoever submitted the work vouched for the host's memory until it ends.
                unsafe { mmd.write_memory(Some(op(slot, *transfers)), address, from.0.add(source), bytes)? };
                *transfers += 1;
            }
        }
        Work::Copy { from, to, rows } => {
            for (source, target, bytes) in rows.runs() {
                let source = from.prepare(source..source + bytes, board, Access::Read)? + source as u64;
                let target = to.prepare(target..target + bytes, board, Access::Overwrite)? + target as u64;
                mmd.copy_memory(Some(op(slot, *transfers)), source, target, bytes)?;
                *transfers += 1;
            }
        }
        Work::Fill { to, range, pattern } => {
            let address = to.prepare(range.clone(), board, Access::Overwrite)?;
            *pattern = pattern.repeat((range.len().min(FILL_BYTES) / pattern.len()).max(1));
            for start in range.clone().step_by(pattern.len()) {
                let (op, bytes) = (op(slot, *transfers), pattern.len().min(range.end - start));
                // SAFETY: the command keeps the pattern until its transfers have ended.
                unsafe { mmd.write_memory(Some(op), address + start as u64, pattern.as_ptr(), bytes)? };
                *transfers += 1;
            }
        }
        Work::Migrate { memories, discard } => {
            for memory in memories {
                memory.prepare(0..memory.len(), board, if *discard { Access::Overwrite } else { Access::Read })?;
            }
        }
        Work::Host(action) => std::mem::replace(action, Box::new(|| ()))(),
        Work::Nothing | Work::Launch(_) => {}
    }
    Ok(())
}

fn print_to_c_stdout(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is the C library's stream, and `text` is valid for its length.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}
