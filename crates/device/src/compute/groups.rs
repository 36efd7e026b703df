//! Runs the work-groups of an ordinary kernel on the host's threads, and then places them on compute units.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use aoclsim_protocol::native::Entry;

use super::dispatch::{Run, push_run};
use super::fiber::{Fiber, Resumed};
use super::program::Code;
use super::services::Activation;
use super::{Dispatcher, Environment, Execution, Fault, Halt, Job, Printed, RustKernel, Workspace};
use crate::check::Checker;

/// Groups are placed after this many have run, which bounds the memory for their costs.
const WAVE_GROUPS: u64 = 1 << 20;
const FIRST_LIMITED_WAVE_GROUPS: u64 = 64;

/// Waking another thread takes longer than work of this size does.
const BRIEF: Duration = Duration::from_micros(60);

/// Runs launches one after the other.
pub(crate) struct Runner {
    /// One for each thread.
    workers: Vec<Worker>,
    /// For each kernel, the work-items of a launch that was brief.
    brief_items: Vec<u64>,
}

impl Runner {
    pub fn new(threads: usize) -> Self {
        Self { workers: (0..threads).map(|_| Worker::default()).collect(), brief_items: Vec::new() }
    }

    pub fn forget_kernels(&mut self) {
        self.brief_items.clear();
    }

    pub fn run(&mut self, job: &Job, environment: &Environment) -> Execution {
        let mut checker = Checker::for_job(job, environment);
        let mut launch = Tally {
            job,
            environment,
            dispatcher: job.dispatcher(environment.options.placement),
            totals: vec![0; job.counters()],
            printed: Printed::default(),
            done: 0,
            fault: None,
        };
        let in_order = job.kernel().in_order;
        while launch.goes_on() {
            let wave_end = launch.wave_end();
            if in_order && job.compute_units > 1 {
                // Each group may ask for its unit, which depends on the costs of all before it.
                self.run_here(&mut launch, 1, checker.as_mut());
            } else if in_order || checker.is_some() || job.groups == 1 || self.workers.len() == 1 {
                let groups = wave_end - launch.done;
                self.run_here(&mut launch, groups, checker.as_mut());
            } else {
                self.run_anywhere(&mut launch, wave_end);
            }
            launch.check_cycle_limit();
        }
        if let Some(checker) = checker {
            checker.finish();
        }
        let Tally { dispatcher, totals, printed, fault, .. } = launch;
        Execution { fault, ..job.conclude(dispatcher, &totals, 0, printed) }
    }

    fn run_here(&mut self, launch: &mut Tally, groups: u64, checker: Option<&mut Checker>) {
        let (started, unit) = launch.dispatcher.next();
        let batch = Batch { groups: launch.done..launch.done + groups, started, unit, first_failed: None };
        let outcome = self.workers[0].run(launch.job, launch.environment, batch, checker);
        launch.add(outcome);
    }

    /// Runs the groups up to `end`, staying on this thread while they promise to be brief.
    fn run_anywhere(&mut self, launch: &mut Tally, end: u64) {
        let (job, first) = (launch.job, launch.done);
        let items = (end - first) * u64::from(job.range.work_group_size);
        if self.brief_items.len() <= job.index {
            self.brief_items.resize(job.index + 1, 0);
        }
        let began = Instant::now();
        let goes_on = |launch: &Tally| launch.fault.is_none() && launch.done < end;
        if items <= self.brief_items[job.index] {
            while goes_on(launch) && (launch.done == first || began.elapsed() < BRIEF) {
                let groups = (4 * (launch.done - first)).clamp(1, end - launch.done);
                self.run_here(launch, groups, None);
            }
        }
        if goes_on(launch) {
            self.run_everywhere(launch, end);
        }
        self.brief_items[job.index] = if began.elapsed() < BRIEF { items } else { 0 };
    }

    fn run_everywhere(&mut self, launch: &mut Tally, end: u64) {
        let Tally { job, environment, .. } = *launch;
        let (wave, started) = (launch.done..end, launch.dispatcher.next().0);
        let threads = (wave.end - wave.start).min(self.workers.len() as u64);
        let (next, first_failed) = (AtomicU64::new(wave.start), AtomicU64::new(u64::MAX));
        // Batches are long at first, for the caches, and short at the end, so that the threads finish together.
        let batch_end = |start: u64| start + ((wave.end - start) / (4 * threads)).max(1);
        let claim = || {
            let open =
                |start: u64| (start < wave.end.min(first_failed.load(Ordering::Relaxed))).then(|| batch_end(start));
            next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, open).ok().map(|start| start..batch_end(start))
        };
        let workers = &mut self.workers[..threads as usize];
        environment.threads.for_each(workers, |worker| {
            while let Some(groups) = claim() {
                let batch = Batch { groups, started, unit: 0, first_failed: Some(&first_failed) };
                let outcome = worker.run(job, environment, batch, None);
                if outcome.fault.is_some() {
                    first_failed.fetch_min(outcome.groups.end, Ordering::Relaxed);
                }
                worker.outcomes.push(outcome);
            }
        });
        let mut outcomes: Vec<Outcome> = workers.iter_mut().flat_map(|worker| worker.outcomes.drain(..)).collect();
        outcomes.sort_unstable_by_key(|outcome| outcome.groups.start);
        for outcome in outcomes {
            if launch.goes_on() {
                launch.add(outcome);
            }
        }
    }
}

/// A launch so far: its groups from the first up to `done`.
struct Tally<'a> {
    job: &'a Job,
    environment: &'a Environment,
    dispatcher: Dispatcher,
    totals: Vec<u64>,
    printed: Printed,
    done: u64,
    fault: Option<Fault>,
}

impl Tally<'_> {
    fn goes_on(&self) -> bool {
        self.fault.is_none() && self.done < self.job.groups
    }

    /// Where to stop next and place the groups. Under a cycle limit that is often, so that little runs past it.
    fn wave_end(&self) -> u64 {
        let limited = self.environment.options.cycle_limit.is_some();
        let groups = if limited { (self.done / 2).clamp(FIRST_LIMITED_WAVE_GROUPS, WAVE_GROUPS) } else { WAVE_GROUPS };
        self.done.saturating_add(groups).min(self.job.groups)
    }

    fn add(&mut self, outcome: Outcome) {
        outcome.runs.into_iter().for_each(|run| self.dispatcher.place(run));
        add_counts(&mut self.totals, &outcome.totals, 1);
        self.printed.append(outcome.printed);
        self.done = outcome.groups.end;
        self.fault = outcome.fault;
    }

    fn check_cycle_limit(&mut self) {
        let passed = self.environment.options.cycle_limit.filter(|&limit| self.dispatcher.makespan() > limit);
        if let (None, Some(limit)) = (&self.fault, passed) {
            let (halt, subject) = (Halt::CycleLimit { site: None, limit }, self.job.subject(self.done - 1));
            self.fault = Some(halt.explain(&subject, self.job, &self.environment.memory, None));
        }
    }
}

pub(crate) fn add_counts(totals: &mut [u64], counts: &[u64], times: u64) {
    for (total, count) in totals.iter_mut().zip(counts) {
        *total = total.saturating_add(count.saturating_mul(times));
    }
}

/// Consecutive groups for one thread to run.
struct Batch<'a> {
    groups: Range<u64>,
    /// No group starts before this cycle.
    started: u64,
    /// The first group's compute unit. A kernel that can tell one unit from another runs in batches of one.
    unit: u32,
    first_failed: Option<&'a AtomicU64>,
}

impl Batch<'_> {
    /// Calls `run` with each group's linear id and its id, until one fails or the launch is to end.
    #[inline]
    fn for_each(
        &self,
        job: &Job,
        environment: &Environment,
        mut run: impl FnMut(u64, [u32; 3]) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let mut id = job.group_id(self.groups.start);
        let [width, height, _] = job.range.num_groups;
        for group in self.groups.clone() {
            if environment.stopper.is_stopped() {
                return Err(Halt::Stopped { site: None });
            }
            if self.first_failed.is_some_and(|first| first.load(Ordering::Relaxed) < group) {
                return Err(Halt::Superseded);
            }
            run(group, id)?;
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
        Ok(())
    }
}

/// What a [`Batch`] did.
struct Outcome {
    /// The groups that ran to their end. If there is a fault, it is the next one's.
    groups: Range<u64>,
    runs: Vec<Run>,
    totals: Vec<u64>,
    printed: Printed,
    fault: Option<Fault>,
}

/// Turns counts into costs. Most groups count the same as the one before, and then cost only a comparison.
struct Meter<'a> {
    job: &'a Job,
    counts: Vec<u64>,
    /// How many groups in a row have had `counts`.
    repeats: u64,
    measured: u64,
    runs: Vec<Run>,
    totals: Vec<u64>,
}

impl<'a> Meter<'a> {
    fn new(job: &'a Job) -> Self {
        let zeros = vec![0; job.counters()];
        Self { job, counts: zeros.clone(), repeats: 0, measured: 0, runs: Vec::new(), totals: zeros }
    }

    #[inline]
    fn add(&mut self, counts: &[u64]) {
        if counts.iter().zip(&self.counts).any(|(new, old)| new != old) {
            self.settle();
            self.counts.copy_from_slice(counts);
        }
        self.repeats += 1;
    }

    fn settle(&mut self) {
        let groups = std::mem::take(&mut self.repeats);
        if groups > 0 {
            push_run(&mut self.runs, Run { cycles: self.job.timing.group_cycles(&self.counts), groups });
            add_counts(&mut self.totals, &self.counts, groups);
            self.measured += groups;
        }
    }
}

/// One thread's share of a [`Runner`].
#[derive(Default)]
struct Worker {
    workspace: Option<Workspace>,
    outcomes: Vec<Outcome>,
}

impl Worker {
    fn run(&mut self, job: &Job, environment: &Environment, batch: Batch, checker: Option<&mut Checker>) -> Outcome {
        let (mut meter, mut printed) = (Meter::new(job), Printed::default());
        let ended = match job.code() {
            Code::Native(entry, _) => {
                Workspace::prepare(&mut self.workspace, Workspace::THREAD_GUARD, job).and_then(|workspace| {
                    let mut activation = Activation::new(job, workspace, environment);
                    activation.checker = checker.map_or(std::ptr::null_mut(), std::ptr::from_mut);
                    let ended = run_native(*entry, &mut activation, workspace, environment, &batch, &mut meter);
                    printed = activation.printed;
                    ended
                })
            }
            Code::Rust(kernel) => run_rust(kernel, environment, &batch, &mut meter),
        };
        meter.settle();
        let groups = batch.groups.start..batch.groups.start + meter.measured;
        let explain =
            |halt: Halt| halt.explain(&job.subject(groups.end), job, &environment.memory, self.workspace.as_ref());
        Outcome { fault: ended.err().map(explain), groups, runs: meter.runs, totals: meter.totals, printed }
    }
}

fn run_native(
    entry: Entry,
    activation: &mut Activation,
    workspace: &Workspace,
    environment: &Environment,
    batch: &Batch,
    meter: &mut Meter,
) -> Result<(), Halt> {
    activation.started = batch.started;
    activation.context.compute_unit = batch.unit;
    activation.first_failed = batch.first_failed.map_or(std::ptr::null(), std::ptr::from_ref);
    let (job, this) = (meter.job, std::ptr::from_mut(activation));
    // SAFETY: the fiber ends within this function, its frames own nothing, and it alone uses the activation meanwhile.
    let mut fiber = unsafe {
        Fiber::new(workspace, |yielder| {
            (*this).yielder = yielder;
            let ended = batch.for_each(job, environment, |group, id| {
                Activation::run_group(this, entry, group, id);
                meter.add(&(*this).counts);
                Ok(())
            });
            (*this).halt = ended.err();
        })
    };
    match fiber.resume() {
        Resumed::Trapped(trap) => Err(Halt::Trap(trap)),
        Resumed::Returned | Resumed::Suspended => activation.halt.take().map_or(Ok(()), Err),
    }
}

fn run_rust(kernel: &RustKernel, environment: &Environment, batch: &Batch, meter: &mut Meter) -> Result<(), Halt> {
    let job = meter.job;
    let mut frame = kernel.frame(job, &environment.memory, batch.unit);
    batch.for_each(job, environment, |_, id| {
        meter.add(frame.run(id)?);
        Ok(())
    })
}
