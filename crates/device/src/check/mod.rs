//! `--check`: the state behind the calls that the compiler adds before each access, barrier and `ivdep` iteration.
//!
//! A checked launch runs on one thread, a work-item at a time.

mod findings;
mod ivdep;
mod races;
mod regions;
pub(crate) mod services;
mod shadow;
mod written;

use std::ptr::NonNull;

use aoclsim_protocol::check::{AccessFlags, RETURN_SITE, Variable};
use aoclsim_protocol::native::Context;

pub(crate) use self::findings::Findings;
use self::findings::Kind;
use self::races::{Races, Rival};
use self::regions::{Region, Regions, Space};
pub(crate) use self::written::Written;
use crate::compute::{Code, Environment, Job, coordinates};

/// A larger bad access is left to the guards.
const MOST_DIVERTED_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Copy)]
struct Access {
    site: u32,
    flags: AccessFlags,
    /// The linear local id.
    item: u32,
    address: usize,
    bytes: u64,
}

impl Access {
    fn writes(&self) -> bool {
        self.flags.contains(AccessFlags::WRITES)
    }

    fn reads(&self) -> bool {
        !self.writes() || self.flags.contains(AccessFlags::ATOMIC)
    }
}

struct Finding {
    kind: Kind,
    site: u32,
    text: String,
    times: u64,
}

/// A store to what another work-item has stored. It is a race unless it stores the same bytes, which shows only later.
struct Overwrite {
    access: Access,
    region: Region,
    rival: Rival,
    before: Vec<u8>,
}

/// The checks of one launch. Its findings are reported when it is dropped.
pub(crate) struct Checker {
    job: NonNull<Job>,
    environment: NonNull<Environment>,
    regions: Regions,
    /// Absent for a single work-item.
    races: Option<Races>,
    group: u64,
    /// How many barriers each item of the group has passed.
    barriers_passed: Vec<u64>,
    /// The latest barrier, or return, that any item has reached: its place in that order, its site, and the first item.
    meeting: Option<(u64, u32, u32)>,
    loops: Vec<(u32, ivdep::Loop)>,
    /// The latest access, if it was within bounds.
    latest: Option<(Access, Region)>,
    overwrite: Option<Overwrite>,
    /// Where accesses that are out of bounds go instead: one block for loads and one for stores.
    diverted: [Vec<u128>; 2],
    findings: Vec<Finding>,
}

impl Checker {
    /// The job and the environment must outlive the result.
    pub fn for_job(job: &Job, environment: &Environment) -> Option<Self> {
        let wanted = environment.options.check && matches!(job.code(), Code::Native(..));
        let size = job.range.work_group_size;
        wanted.then(|| Self {
            job: job.into(),
            environment: environment.into(),
            regions: Regions::new(job, &environment.memory),
            races: (size > 1 || job.groups > 1).then(|| Races::new(size)),
            group: 0,
            barriers_passed: vec![0; size as usize],
            meeting: None,
            loops: Vec::new(),
            latest: None,
            overwrite: None,
            diverted: Default::default(),
            findings: Vec::new(),
        })
    }

    pub fn start_group(&mut self, group: u64, context: &Context) {
        self.settle_overwrite();
        self.regions.set_local_memory(self.job(), context.local as usize);
        (self.group, self.meeting) = (group, None);
        self.barriers_passed.fill(0);
        self.races.iter_mut().for_each(Races::start_group);
    }

    pub fn finish(mut self) {
        self.settle_overwrite();
        let job = self.job();
        for (writer, other) in self.regions.restrict_violations(job) {
            let (group, access, region) = writer.first_store.expect("it was written");
            let [writer, other] = [writer.index, other].map(|arg| &job.kernel().args[arg].name);
            let what = self.describe_in(group, &access, &region);
            let text = format!(
                "{what}; `{writer}` and `{other}` reach the same bytes of one buffer, which `restrict` rules out"
            );
            self.findings.push(Finding { kind: Kind::Restrict, site: access.site, text, times: 1 });
        }
    }

    /// Returns the address to use.
    #[inline]
    fn access(&mut self, access: &Access, variable: Option<&Variable>, base: usize) -> usize {
        if self.overwrite.is_some() {
            self.settle_overwrite();
        }
        self.latest = None;
        let memory = &self.environment().memory;
        let Some(region) = self.regions.find(access, variable, base, memory) else { return access.address };
        let offset = access.address.wrapping_sub(region.start) as u64;
        if offset > region.len || access.bytes > region.len - offset {
            return self.divert(access, &region);
        }
        self.latest = Some((*access, region));
        if region.space == Space::Global {
            self.check_global(access, &region, offset);
        }
        let shared =
            region.space != Space::Private && (region.aliased || !access.flags.contains(AccessFlags::NEVER_WRITTEN));
        if let Some(races) = self.races.as_mut().filter(|_| shared) {
            let local = region.space == Space::Local;
            if let Some(rival) =
                races.access(access.item, access.site, access.flags, local, access.address, access.bytes as usize)
            {
                self.race(access, &region, rival);
            }
        }
        access.address
    }

    #[inline]
    fn check_global(&mut self, access: &Access, region: &Region, offset: u64) {
        self.regions.note_use(access, region, self.group);
        if access.writes() && region.read_only {
            self.find(Kind::ReadOnly, access.site, |this| {
                format!("{}, which is CL_MEM_READ_ONLY", this.describe(access, region))
            });
        }
        let Some((written, start)) = region.written(&self.environment().memory) else { return };
        // A copy of a struct takes its padding along.
        let copies = access.flags.contains(AccessFlags::COPY);
        if access.reads()
            && !written.all(start + offset, access.bytes)
            && !(copies && written.any(start + offset, access.bytes))
        {
            self.find(Kind::Uninitialised, access.site, |this| {
                format!("{}, which neither the host nor a kernel has written", this.describe(access, region))
            });
        }
        if access.writes() {
            written.set(start + offset, access.bytes, true);
        }
    }

    #[cold]
    fn divert(&mut self, access: &Access, region: &Region) -> usize {
        if access.bytes > 0 {
            self.find(Kind::OutOfBounds, access.site, |this| this.describe(access, region));
        }
        if access.bytes > MOST_DIVERTED_BYTES {
            return access.address;
        }
        let block = &mut self.diverted[usize::from(access.writes())];
        block.clear();
        block.resize(access.bytes.div_ceil(16) as usize, 0);
        block.as_mut_ptr() as usize
    }

    #[cold]
    fn race(&mut self, access: &Access, region: &Region, rival: Rival) {
        if rival.wrote && !access.reads() {
            self.overwrite =
                Some(Overwrite { access: *access, region: *region, rival, before: contents(access).to_vec() });
        } else {
            self.report_race(access, region, rival);
        }
    }

    fn settle_overwrite(&mut self) {
        if let Some(Overwrite { access, region, rival, before }) = self.overwrite.take()
            && contents(&access) != before
        {
            self.report_race(&access, &region, rival);
        }
    }

    fn report_race(&mut self, access: &Access, region: &Region, rival: Rival) {
        self.find(Kind::Race, access.site, |this| {
            let (other, at) = (this.item_id(rival.group, rival.item), this.job().program.position(rival.site));
            let verb = if rival.wrote { "wrote" } else { "read" };
            let why = if rival.group == this.group { "with no barrier between" } else { "in another work-group" };
            format!("{}, which work-item {other} {verb} at {at}, {why}", this.describe(access, region))
        });
    }

    fn reach_barrier(&mut self, site: u32, item: u32) {
        self.settle_overwrite();
        let Some(passed) = self.barriers_passed.get_mut(item as usize) else { return };
        let turn = std::mem::replace(passed, *passed + 1);
        if let Some(races) = self.races.as_mut().filter(|_| site != RETURN_SITE) {
            races.pass_barrier(item);
        }
        match self.meeting {
            Some((then, there, first)) if then == turn && there != site => {
                let ((site, item), other) =
                    if site == RETURN_SITE { ((there, first), (site, item)) } else { ((site, item), (there, first)) };
                self.find(Kind::Barrier, site, |this| {
                    let position = |site| this.job().program.position(site);
                    let instead = match other.0 {
                        RETURN_SITE => "returned without reaching it".to_owned(),
                        elsewhere => format!("reached the one at {}", position(elsewhere)),
                    };
                    let other = this.item_id(this.group, other.1);
                    format!(
                        "{} reached the barrier at {}, but work-item {other} {instead}",
                        this.subject(this.group, item),
                        position(site)
                    )
                });
            }
            Some((then, ..)) if then >= turn => {}
            _ => self.meeting = Some((turn, site, item)),
        }
    }

    fn ivdep_loop(&mut self, site: u32) -> &mut ivdep::Loop {
        let index = self.loops.iter().position(|&(known, _)| known == site).unwrap_or_else(|| {
            self.loops.push((site, ivdep::Loop::default()));
            self.loops.len() - 1
        });
        &mut self.loops[index].1
    }

    /// Checks the latest access against the promise of a loop around it.
    fn check_carried(&mut self, loop_site: u32, safelen: u32) {
        let Some((access, region)) = self.latest else { return };
        let (state, bytes) = (self.ivdep_loop(loop_site), access.bytes as usize);
        if access.writes() {
            state.store(access.site, access.address, bytes);
        } else if let Some(ivdep::Dependence { store_site, distance }) = state.load(safelen, access.address, bytes) {
            self.find(Kind::Ivdep, access.site, |this| {
                let [store, header] = [store_site, loop_site].map(|site| this.job().program.position(site));
                let earlier = if distance == 1 { "1 iteration".to_owned() } else { format!("{distance} iterations") };
                format!(
                    "{}, which was written at {store}, {earlier} earlier in the loop at {header}",
                    this.describe(&access, &region)
                )
            });
        }
    }

    #[cold]
    fn find(&mut self, kind: Kind, site: u32, text: impl FnOnce(&Self) -> String) {
        match self.findings.iter_mut().find(|finding| (finding.kind, finding.site) == (kind, site)) {
            Some(finding) => finding.times += 1,
            None => {
                let finding = Finding { kind, site, text: text(self), times: 1 };
                // An autorun kernel has no end to wait for.
                let reported = self.job().kernel().autorun;
                if reported {
                    self.report(&finding);
                }
                self.findings.push(Finding { times: u64::from(!reported), ..finding });
            }
        }
    }

    fn report(&self, Finding { kind, site, text, times }: &Finding) {
        let job = self.job();
        self.environment().findings.report(&job.kernel().name, *kind, *site, job.program.position(*site), text, *times);
    }

    fn describe(&self, access: &Access, region: &Region) -> String {
        self.describe_in(self.group, access, region)
    }

    fn describe_in(&self, group: u64, access: &Access, region: &Region) -> String {
        let (job, verb) = (self.job(), if access.writes() { "wrote" } else { "read" });
        let (who, at) = (self.subject(group, access.item), job.program.position(access.site));
        let plural = if access.bytes == 1 { "" } else { "s" };
        format!("{who} at {at} {verb} {} byte{plural} {}", access.bytes, region.describe(access.address, job))
    }

    fn subject(&self, group: u64, item: u32) -> String {
        format!("kernel `{}`, work-item {},", self.job().kernel().name, self.item_id(group, item))
    }

    /// The global id.
    fn item_id(&self, group: u64, item: u32) -> String {
        let (job, range) = (self.job(), self.job().range);
        let (group, local) = (job.group_id(group), coordinates(item.into(), range.local_size));
        let id = |d: usize| u64::from(group[d]) * u64::from(range.local_size[d]) + u64::from(local[d]);
        job.show_id([0, 1, 2].map(|d| range.global_offset[d].wrapping_add(id(d))))
    }

    fn job<'a>(&self) -> &'a Job {
        // SAFETY: it outlives the checker, and so every borrow that this module makes.
        unsafe { self.job.as_ref() }
    }

    fn environment<'a>(&self) -> &'a Environment {
        // SAFETY: as for the job; it changes only between the engine's calls, and no borrow lasts that long.
        unsafe { self.environment.as_ref() }
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        self.findings.iter().for_each(|finding| self.report(finding));
    }
}

fn contents<'a>(access: &Access) -> &'a [u8] {
    // SAFETY: only accesses that were found within bounds are passed, and the kernel is not running meanwhile.
    unsafe { std::slice::from_raw_parts(access.address as *const u8, access.bytes as usize) }
}
