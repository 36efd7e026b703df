//! Runs kernels. Results come from native code on the host's threads, and cycles from the timing model.
//!
//! All times here are cycles of the kernel clock. An [`Engine`] works only while one of its methods is being called.

mod arena;
mod dispatch;
mod fault;
pub(crate) mod fiber;
mod groups;
mod job;
mod library;
pub(crate) mod memory;
mod printed;
mod program;
pub mod rust;
pub(crate) mod services;
#[cfg(test)]
mod tests;
mod threads;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use aoclsim_protocol::invocation::Invocation;
use aoclsim_timing::{Board, Clock, Demand, LoopCycles};

pub(crate) use self::arena::{Mapping, Workspace};
pub(crate) use self::dispatch::{Dispatcher, Run};
pub use self::dispatch::{Placement, UnitLoad};
pub(crate) use self::fault::Halt;
pub use self::fault::{Fault, FaultKind};
use self::groups::Runner;
pub(crate) use self::groups::add_counts;
pub(crate) use self::job::{Job, coordinates, number};
pub use self::memory::AddressSpace;
pub use self::printed::Printed;
pub(crate) use self::program::{Code, Loaded};
pub use self::program::{LoadError, Program};
pub use self::rust::RustKernel;
pub(crate) use self::threads::Threads;
use crate::channels::Network;
pub use crate::channels::{Finished, HostPipe, Progress};
use crate::check::Findings;

/// Ends a warning about a kernel that may never end.
pub(crate) const HOW_TO_STOP: &str = "If it is stuck, Ctrl-C or AOCLSIM_CYCLE_LIMIT stops it.";

/// How an [`Engine`] runs kernels. Nothing here changes a result or a cycle count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Host threads for work-groups; 0 means one for each core.
    pub threads: usize,
    /// The process is the board's own, so the engine may handle its signals and write-protect its memory.
    pub isolated: bool,
    /// Native code was built with `--check`.
    pub check: bool,
    /// A launch that runs for more cycles fails.
    pub cycle_limit: Option<u64>,
    /// The host time after which a kernel that may never end earns a warning.
    pub patience: Option<Duration>,
    /// Keep where each work-group ran, and how full each channel was, for a trace.
    pub placement: bool,
}

/// The hardware that a program is loaded onto.
#[derive(Debug, Clone)]
pub struct Target {
    pub board: Board,
    pub clock: Clock,
    /// Whether the image stripes addresses across the banks.
    pub interleaved: bool,
}

/// A kernel's registers at the moment of its start.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// The caller's name for the launch, returned in [`Finished`].
    pub id: u64,
    /// Index into the design's kernels.
    pub kernel: usize,
    /// Packed, with device addresses.
    pub args: &'a [u8],
    pub range: Invocation,
    /// The sizes of the `__local` arguments, which the registers do not hold. Empty if the runtime did not say.
    pub local_arg_bytes: &'a [u32],
}

/// What a launch did, up to its end or its fault.
#[derive(Debug, Default)]
pub struct Execution {
    /// What it asks of the board when it has the board to itself.
    pub demand: Demand,
    /// From the first work-item's entry to the last one's exit, if memory never stalls the pipeline.
    pub cycles: u64,
    /// The part of `cycles` that was spent waiting on channels.
    pub stall_cycles: u64,
    pub loops: Vec<LoopCycles>,
    pub placement: Placement,
    pub printed: Printed,
    pub fault: Option<Fault>,
}

impl From<Fault> for Execution {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}

/// Stops an engine's kernels from another thread or from a signal handler.
#[derive(Debug, Clone, Default)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    /// Fails every running kernel with a message that says where it was, and every later one until [`Self::resume`].
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn resume(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// What every running kernel of a board shares.
pub(crate) struct Environment {
    pub options: Options,
    pub stopper: Stopper,
    pub memory: AddressSpace,
    pub threads: Threads,
    pub findings: Findings,
    pub warned_of_slow_group: AtomicBool,
}

/// The compute units and channels of one board.
pub struct Engine {
    /// Present while a program is loaded.
    network: Option<Network>,
    runner: Runner,
    /// Boxed, as suspended kernels point to it.
    environment: Box<Environment>,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        if options.isolated {
            fiber::catch_signals();
        }
        let environment = Box::new(Environment {
            options,
            stopper: Stopper::default(),
            memory: AddressSpace::new(options.isolated, options.check),
            threads: Threads::new(options.threads),
            findings: Findings::default(),
            warned_of_slow_group: AtomicBool::new(false),
        });
        Self { runner: Runner::new(environment.threads.count()), environment, network: None }
    }

    pub fn stopper(&self) -> Stopper {
        self.environment.stopper.clone()
    }

    pub fn memory(&mut self) -> &mut AddressSpace {
        &mut self.environment.memory
    }

    /// Replaces the program, unless the new one is refused. Its autorun kernels start at `at_cycle`.
    pub fn load(&mut self, program: Program, target: Target, at_cycle: u64) -> Result<(), LoadError> {
        self.install(Loaded::new(program, target)?, at_cycle)
    }

    fn install(&mut self, loaded: Loaded, at_cycle: u64) -> Result<(), LoadError> {
        let interleaved = loaded.target.interleaved;
        let network = Network::new(Arc::new(loaded), &self.environment, at_cycle)?;
        self.unload();
        self.set_interleaved(interleaved);
        self.network = Some(network);
        Ok(())
    }

    /// Abandons the running launches, and empties the channels.
    pub fn unload(&mut self) {
        if let Some(mut network) = self.network.take() {
            network.let_autorun_finish(true, &self.environment);
        }
        self.runner.forget_kernels();
        self.environment.findings.summarise();
    }

    /// Abandons the running launches, empties the channels, and starts the autorun kernels again.
    pub fn reset(&mut self, at_cycle: u64) {
        if let Some(network) = &mut self.network {
            network.reset(at_cycle, &self.environment);
        }
    }

    /// Changes [`Target::interleaved`] for later launches.
    pub fn set_interleaved(&mut self, interleaved: bool) {
        self.environment.memory.interleaved = interleaved;
    }

    /// Runs a kernel that is not concurrent to its end.
    pub fn run(&mut self, launch: &Launch) -> Execution {
        self.environment.memory.protect();
        let Some(network) = &self.network else { return Fault::no_such_kernel(launch.kernel).into() };
        match Job::new(network.program(), launch, &self.environment.memory) {
            Ok(job) => self.runner.run(&job, &self.environment),
            Err(fault) => fault.into(),
        }
    }

    /// Starts a concurrent kernel. It runs, and ends, in calls of [`Self::advance`].
    pub fn start(&mut self, launch: &Launch, at_cycle: u64) {
        if let Some(network) = &mut self.network {
            network.start(launch, at_cycle, &self.environment);
        }
    }

    /// Runs the concurrent kernels until the first of them ends, or up to the cycle `limit`.
    ///
    /// The caller promises to start nothing before that cycle.
    pub fn advance(&mut self, limit: u64) -> Progress {
        self.environment.memory.protect();
        self.network.as_mut().map_or(Progress::Idle, |network| network.advance(limit, &self.environment))
    }

    /// Hides these device addresses from kernels that wait on memory, as they were written ahead of their time.
    /// Kernels that can now see what they wait for go on at `cycle`.
    pub fn hide_early_writes(&mut self, writes: impl Iterator<Item = Range<u64>>, cycle: u64) {
        let memory = &self.environment.memory;
        let in_host = writes.filter_map(|range| memory.host_range(range));
        if let Some(network) = &mut self.network {
            network.hide_early_writes(in_host.collect(), cycle);
        }
    }

    /// For a host that has nothing else to wait for: warns of the kernels that have waited on memory for long.
    pub fn warn_of_long_waits(&mut self) {
        if let Some((network, patience)) = self.network.as_mut().zip(self.environment.options.patience) {
            network.warn_of_long_waits(patience, &self.environment);
        }
    }

    /// Ends the concurrent launches, and returns their faults, which say where they were.
    pub fn stop(&mut self) -> Vec<Fault> {
        self.network.as_mut().map_or_else(Vec::new, |network| network.abandon(&self.environment))
    }

    /// Fails the launches that [`Self::advance`] found blocked, with a diagnosis.
    ///
    /// `queued` names the kernels that the host has enqueued but that have not started.
    pub fn fail_blocked(&mut self, queued: &[usize]) -> Vec<Finished> {
        self.network.as_mut().map_or_else(Vec::new, |network| network.fail_blocked(queued, &self.environment))
    }

    /// What each channel did since the last call. Idle channels are left out.
    pub fn take_channel_activity(&mut self) -> Vec<aoclsim_trace::Channel> {
        self.network.as_mut().map_or_else(Vec::new, Network::take_activity)
    }

    /// The host's end of the host-accessible pipe argument of this name.
    pub fn host_pipe(&self, name: &str, to_device: bool) -> Option<HostPipe> {
        self.network.as_ref()?.host_pipe(name, to_device)
    }

    /// Offers whole items to a kernel from `cycle` on, and returns the bytes that there was room for.
    pub fn write_host_pipe(&mut self, pipe: HostPipe, bytes: &[u8], cycle: u64) -> usize {
        self.network.as_mut().map_or(0, |network| network.write_host_pipe(pipe, bytes, cycle))
    }

    /// Takes the whole items that a kernel had written by `cycle`, and returns their bytes.
    pub fn read_host_pipe(&mut self, pipe: HostPipe, bytes: &mut [u8], cycle: u64) -> usize {
        self.network.as_mut().map_or(0, |network| network.read_host_pipe(pipe, bytes, cycle))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.unload();
    }
}
