//! Comparing two traces: what was dispatched must match exactly, and its times within a tolerance.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::words::{count, counted, duration, extent, point, printable};
use crate::{BoardTrace, Run, Trace, Transfer};

/// How far a time may move, in percent, unless the caller says otherwise. A rerun moves none at all.
pub const DEFAULT_TOLERANCE: f64 = 1.0;

const SHOWN: usize = 10;

/// The kinds of difference, causes before their effects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DifferenceKind {
    /// The boards, or whether the run ended.
    Run,
    /// Which kernels were launched, their sizes, units, arguments and outcomes.
    Launch,
    Transfer,
    Order,
    Placement,
    Channel,
    Time,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    pub kind: DifferenceKind,
    pub message: String,
}

/// How a trace differs from the one expected. `Display` leads with the difference that matters most.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// By kind, then in the order of the run.
    pub differences: Vec<Difference>,
}

impl Diff {
    pub fn is_empty(&self) -> bool {
        self.differences.is_empty()
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.differences.split_first() else { return writeln!(f, "The traces match.") };
        writeln!(f, "{}", first.message)?;
        if !rest.is_empty() {
            writeln!(f, "\n{} besides:", counted(rest.len() as u64, "difference"))?;
        }
        rest.iter().take(SHOWN).try_for_each(|difference| writeln!(f, "  {}", difference.message))?;
        if rest.len() > SHOWN { writeln!(f, "  and {} more", count((rest.len() - SHOWN) as u64)) } else { Ok(()) }
    }
}

impl Trace {
    /// How `actual` differs from this trace. Times may be off by `tolerance` percent, in either direction.
    pub fn diff(&self, actual: &Trace, tolerance: f64) -> Diff {
        use DifferenceKind::Run;
        let mut found =
            Comparison { tolerance, prefix: String::new(), differences: Vec::new(), launches: HashMap::new() };
        if self.complete != actual.complete {
            let which = if self.complete { "new" } else { "expected" };
            found.note(Run, format!("the {which} trace is incomplete: its run was cut short"));
        }
        let (expected_boards, actual_boards) = (in_use(self), in_use(actual));
        let numbers = |boards: &[&BoardTrace]| format!("{:?}", boards.iter().map(|b| b.number).collect::<Vec<_>>());
        if found.same(Run, "the boards in use", numbers(&expected_boards), numbers(&actual_boards)) {
            for (old, new) in expected_boards.iter().zip(actual_boards) {
                if expected_boards.len() > 1 {
                    found.prefix = format!("board {}: ", old.number);
                }
                found.board(old, new);
            }
            found.prefix.clear();
        }
        found.channels(self, actual);
        let [old, new] = [self, actual].map(|trace| trace.span()).map(|(start, end)| end - start);
        found.time(|| "the whole run".into(), old, new, duration);
        found.differences.sort_by_key(|difference| difference.kind);
        Diff { differences: found.differences }
    }
}

/// A board that was opened and never used says nothing about dispatch.
fn in_use(trace: &Trace) -> Vec<&BoardTrace> {
    trace.boards.iter().filter(|board| !board.launches.is_empty() || !board.transfers.is_empty()).collect()
}

struct Comparison {
    tolerance: f64,
    prefix: String,
    differences: Vec<Difference>,
    /// How many launches of each kernel have been compared.
    launches: HashMap<String, usize>,
}

/// A launch or transfer that both traces hold, with its start and end in each.
struct Command {
    name: String,
    old: (u64, u64),
    new: (u64, u64),
}

impl Comparison {
    fn note(&mut self, kind: DifferenceKind, message: String) {
        self.differences.push(Difference { kind, message: printable(&format!("{}{message}", self.prefix)) });
    }

    fn same<T: PartialEq + fmt::Display>(&mut self, kind: DifferenceKind, what: &str, old: T, new: T) -> bool {
        if old != new {
            self.note(kind, format!("{what} changed from {old} to {new}"));
        }
        old == new
    }

    fn time(&mut self, what: impl Fn() -> String, old: u64, new: u64, show: fn(u64) -> String) -> bool {
        let within = old.abs_diff(new) as f64 * 100.0 <= old as f64 * self.tolerance;
        if !within {
            let percent = old.abs_diff(new) as f64 * 100.0 / old.max(1) as f64;
            let (way, decimals) = (if new > old { "more" } else { "less" }, if percent < 0.1 { 4 } else { 1 });
            let change = format!("{percent:.decimals$}% {way} (the tolerance is {}%)", self.tolerance);
            self.note(
                DifferenceKind::Time,
                format!("{} took {} instead of {}, {change}", what(), show(new), show(old)),
            );
        }
        within
    }

    fn board(&mut self, old: &BoardTrace, new: &BoardTrace) {
        self.same(DifferenceKind::Run, "the board", &old.board.name, &new.board.name);
        let mut commands = self.launches(&old.launches, &new.launches);
        commands.extend(self.transfers(&old.transfers, &new.transfers));
        self.order(commands);
        let faults = |board: &BoardTrace| board.faults.len();
        self.same(DifferenceKind::Launch, "the number of faults", faults(old), faults(new));
    }

    fn launches(&mut self, old: &[Run], new: &[Run]) -> Vec<Command> {
        let mut commands = Vec::new();
        for (old, new) in old.iter().zip(new).take_while(|(old, new)| old.kernel == new.kernel) {
            let index = self.launches.entry(old.kernel.clone()).and_modify(|index| *index += 1).or_insert(0);
            let name = format!("launch {index} of {}", old.kernel);
            self.launch(&name, old, new);
            commands.push(Command { name, old: (old.start_ns, old.end_ns), new: (new.start_ns, new.end_ns) });
        }
        let after = commands.last().map_or("at the start".into(), |last| format!("after {}", last.name));
        let kernel = |runs: &[Run]| runs.get(commands.len()).map(|run| run.kernel.clone());
        let sorted = |runs: &[Run]| {
            let mut names: Vec<_> = runs.iter().map(|run| run.kernel.clone()).collect();
            names.sort();
            names
        };
        let totals = format!("{} in all, where {} expected", counted(new.len() as u64, "launch"), were(old.len()));
        let message = match (kernel(old), kernel(new)) {
            (None, None) => return commands,
            (Some(missing), None) => format!("a launch of {missing} is missing {after}: {totals}"),
            (None, Some(extra)) => format!("an extra launch of {extra} comes {after}: {totals}"),
            (Some(expected), Some(found)) if sorted(old) == sorted(new) => {
                format!("the order of launches changed: {after}, {found} ran instead of {expected}")
            }
            (Some(expected), Some(found)) => format!("{after}, {found} was launched instead of {expected}: {totals}"),
        };
        self.note(DifferenceKind::Launch, message);
        commands
    }

    fn launch(&mut self, name: &str, old: &Run, new: &Run) {
        let before = self.differences.len();
        let shape = |run: &Run| {
            [
                ("the outcome", run.outcome.to_string()),
                ("the global size", extent(run.global_size, run.work_dim)),
                ("the local size", extent(run.local_size, run.work_dim)),
                ("the global offset", point(run.global_offset, run.work_dim)),
                ("the number of compute units", run.placement.compute_units().to_string()),
                ("the SIMD width", run.simd().to_string()),
                ("the number of arguments", run.args.len().to_string()),
            ]
        };
        for ((what, old), (_, new)) in shape(old).into_iter().zip(shape(new)) {
            self.same(DifferenceKind::Launch, &format!("{name}: {what}"), old, new);
        }
        // Groups of another shape are not the same groups, so their places cannot be compared.
        if self.differences.len() == before && old.placement != new.placement {
            self.placement(name, old, new);
        }
        if old.args != new.args {
            self.args(name, old, new);
        }

        let [old_clock, new_clock] = [old, new].map(|run| run.program.clock_mhz);
        let what = || match old_clock == new_clock {
            true => name.to_owned(),
            false => format!("{name}, at {new_clock:.1} MHz instead of {old_clock:.1},"),
        };
        // The cost of launching can hide a slower pipeline, so the time without it is compared too.
        if self.time(what, old.duration_ns(), new.duration_ns(), duration) {
            let [old, new] = [old, new].map(|run| run.end_ns.saturating_sub(run.run_ns));
            self.time(|| format!("{} once started", what()), old, new, duration);
        }
    }

    fn args(&mut self, name: &str, old: &Run, new: &Run) {
        let described = old.described_args().into_iter().zip(new.described_args());
        for (index, ((was, is), (old, new))) in described.zip(old.args.iter().zip(&new.args)).enumerate() {
            if old != new {
                // Bits can differ where the values read the same, as in two NaNs.
                let (from, to) =
                    if was.value == is.value { (old.describe(""), new.describe("")) } else { (was.value, is.value) };
                let message = format!("{name}: argument {index} ({}) changed from {from} to {to}", was.name);
                self.note(DifferenceKind::Launch, message);
            }
        }
    }

    fn placement(&mut self, name: &str, old: &Run, new: &Run) {
        let kind = DifferenceKind::Placement;
        self.same(kind, &format!("{name}: the number of work-groups run"), old.placement.len(), new.placement.len());
        let mut moved = old.groups().zip(new.groups()).filter(|(old, new)| old.compute_unit != new.compute_unit);
        if let Some((was, is)) = moved.next() {
            let group = point(was.work_group, old.work_dim);
            let (from, to) = (was.compute_unit, is.compute_unit);
            let all = format!("{} of {} moved", count(moved.count() as u64 + 1), count(old.placement.len()));
            self.note(kind, format!("{name}: work-group {group} ran on compute unit {to} instead of {from} ({all})"));
        }
    }

    fn transfers(&mut self, old: &[Transfer], new: &[Transfer]) -> Vec<Command> {
        let kind = DifferenceKind::Transfer;
        let describe = |transfer: &Transfer| {
            let failed = if transfer.failed { ", failed" } else { "" };
            format!("{} {} at {:#x}{failed}", counted(transfer.bytes, "byte"), transfer.direction, transfer.address)
        };
        let mut commands = Vec::new();
        self.same(kind, "the number of transfers", old.len(), new.len());
        // Transfers are recorded as they end, and a change of speed can reorder those that overlap in opposite
        // directions. Each direction keeps its own order.
        let [old, new] = [old, new].map(|transfers| {
            let mut numbered: Vec<_> = transfers.iter().enumerate().collect();
            numbered.sort_by_key(|(_, transfer)| transfer.direction);
            numbered
        });
        for ((index, old), (_, new)) in old.into_iter().zip(new) {
            let (was, is) = (describe(old), describe(new));
            if !self.same(kind, &format!("transfer {index}"), &was, &is) {
                break;
            }
            let name = format!("transfer {index} ({was})");
            let [from, to] = [old, new].map(|transfer| transfer.end_ns.saturating_sub(transfer.start_ns));
            self.time(|| name.clone(), from, to, duration);
            commands.push(Command { name, old: (old.start_ns, old.end_ns), new: (new.start_ns, new.end_ns) });
        }
        commands
    }

    /// Finds two commands that ran one after the other in both traces, but the other way round. One that ends
    /// before it starts, as in a damaged trace, has no place in the order.
    fn order(&mut self, mut commands: Vec<Command>) {
        commands.retain(|command| command.old.0 <= command.old.1 && command.new.0 <= command.new.1);
        commands.sort_by_key(|command| command.old.0);
        let mut by_end: Vec<_> = commands.iter().collect();
        by_end.sort_by_key(|command| command.old.1);
        let mut ended = by_end.into_iter().peekable();
        let mut latest: Option<&Command> = None;
        for command in &commands {
            while let Some(earlier) = ended.next_if(|earlier| earlier.old.1 <= command.old.0) {
                if earlier.old.0 < earlier.old.1 && latest.is_none_or(|latest| earlier.new.0 > latest.new.0) {
                    latest = Some(earlier);
                }
            }
            if let Some(earlier) = latest.filter(|earlier| command.new.1 <= earlier.new.0) {
                let message = format!("the order changed: {} ran before {}, not after it", command.name, earlier.name);
                return self.note(DifferenceKind::Order, message);
            }
        }
    }

    fn channels(&mut self, old: &Trace, new: &Trace) {
        let mut items = BTreeMap::<_, [u64; 2]>::new();
        for (side, trace) in [old, new].into_iter().enumerate() {
            for channel in trace.channel_totals() {
                items.entry((channel.board, channel.name)).or_default()[side] = channel.items;
            }
        }
        // A kernel that writes without blocking sends as many items as time allows, so they count as a time does.
        for ((_, name), [old, new]) in items {
            if old.abs_diff(new) as f64 * 100.0 > old as f64 * self.tolerance {
                self.same(
                    DifferenceKind::Channel,
                    &format!("the items sent on channel {name}"),
                    count(old),
                    count(new),
                );
            }
        }
    }
}

fn were(number: usize) -> String {
    format!("{} {}", count(number as u64), if number == 1 { "was" } else { "were" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Arg, Launch, Outcome, Placement, sample};

    fn first(change: impl FnOnce(&mut Launch)) -> String {
        let diff = sample::trace(|_| {}).diff(&sample::trace(change), DEFAULT_TOLERANCE);
        diff.to_string().lines().next().unwrap().to_owned()
    }

    #[test]
    fn a_rerun_matches() {
        assert_eq!(first(|_| {}), "The traces match.");
    }

    #[test]
    fn the_cause_leads_its_effects() {
        let lead = first(|launch| (launch.local_size, launch.end_ns) = ([4, 4, 1], 14_000));
        assert_eq!(lead, "launch 0 of blur: the local size changed from 8x4 to 4x4");
    }

    #[test]
    fn a_trace_whose_launch_ends_before_it_starts_matches_itself() {
        let trace = sample::trace(|launch| launch.end_ns = 0);
        assert!(trace.diff(&trace, 0.0).is_empty());
    }

    #[test]
    fn each_change_is_put_in_words() {
        assert_eq!(
            first(|launch| launch.args[1] = Arg::Value(5i32.to_le_bytes().into())),
            "launch 0 of blur: argument 1 (radius) changed from 3 to 5"
        );
        assert_eq!(
            first(|launch| launch.placement = Placement::new(4, 20, [(100, 8)])),
            "launch 0 of blur: the number of compute units changed from 2 to 4"
        );
        assert_eq!(
            first(|launch| launch.outcome = Outcome::Faulted),
            "launch 0 of blur: the outcome changed from completed to faulted"
        );
        assert_eq!(
            first(|launch| launch.placement = Placement::new(2, 20, [(400, 1), (50, 7)])),
            "launch 0 of blur: work-group (2, 0) ran on compute unit 1 instead of 0 (3 of 8 moved)"
        );
        assert!(first(|launch| launch.kernel = "edge".into()).starts_with("at the start, edge was launched instead"));
        assert_eq!(
            first(|launch| (launch.start_ns, launch.run_ns, launch.end_ns) = (1_000, 2_000, 4_000)),
            "the order changed: launch 0 of blur ran before transfer 0 (1,024 bytes to the board at 0x400), not after it"
        );
    }

    #[test]
    fn times_get_their_tolerance() {
        let (old, slow) = (sample::trace(|_| {}), sample::trace(|launch| launch.end_ns += 300));
        let lead = &old.diff(&slow, 5.0).differences[0].message;
        assert_eq!(lead, "launch 0 of blur took 3.300 us instead of 3.000 us, 10.0% more (the tolerance is 5%)");
        assert!(old.diff(&slow, 12.0).differences[0].message.contains("once started took 2.300 us"));
        assert!(old.diff(&slow, 15.0).is_empty());
        assert!(!slow.diff(&old, 5.0).is_empty());
    }

    #[test]
    fn missing_work_and_a_cut_trace_are_differences() {
        let whole = sample::trace(|_| {});
        let mut cut = whole.clone();
        cut.boards[0].launches.clear();
        assert!(whole.diff(&cut, 100.0).to_string().starts_with("a launch of blur is missing at the start"));
        assert!(cut.diff(&whole, 100.0).to_string().starts_with("an extra launch of blur"));
        cut.complete = false;
        assert!(whole.diff(&cut, 100.0).to_string().starts_with("the new trace is incomplete"));
    }
}
