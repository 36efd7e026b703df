//! Each loop's II and how it overlaps with its neighbours, with the reason in words.

use aoclsim_timing::model::{Array, Loop, Region};
use rustc_hash::FxHashMap;

use super::counts::Counters;
use super::graph::{Op, ScopeId};
use super::recurrence::{Critical, Recurrences, Serial};
use super::source::SourceLoop;
use super::unroll::{self, Unrolling};
use super::{Analysis, Notes};

/// Pragmas that choose among implementations that the model does not tell apart.
const UNMODELLED: [&str; 3] = ["max_interleaving", "loop_fuse", "nofusion"];

impl Analysis<'_> {
    /// The hardware's regions, and the source's loops.
    pub fn pipelines(&self, counters: &Counters, arrays: &[Array], notes: &mut Notes) -> (Vec<Region>, Vec<Loop>) {
        let (hardware, depths) = (self.hardware, &self.schedule.depths);
        let mut regions: Vec<Region> = (hardware.scopes.iter().enumerate())
            .map(|(id, scope)| Region {
                parent: scope.parent as u32,
                source: scope.source.map(|index| index as u32),
                entries: counters.entries(id),
                iterations: counters.iterations(id),
                unroll: scope.unroll.clamp(1, u32::MAX.into()) as u32,
                latency: depths[id].saturating_sub(self.children(id).map(|child| depths[child]).sum()),
                ..Region::default()
            })
            .collect();
        hardware
            .graph
            .nodes
            .iter()
            .filter(|node| node.op == Op::Barrier)
            .for_each(|node| regions[node.scope].barriers += 1);

        let mut loops = self.source_loops(notes);
        // Inner loops first, as their parents need to know how long they take to drain.
        let mut periods = vec![1; regions.len()];
        for id in (1..regions.len()).rev() {
            let reason = match self.source.single_work_item {
                true => self.pipeline(id, &mut regions, &mut periods, arrays, notes),
                false => "work-items take turns in it; each one's own iterations do not overlap".to_owned(),
            };
            let described = &mut loops[hardware.scopes[id].source.unwrap_or_default()];
            if regions[id].ii >= described.ii {
                (described.ii, described.latency, described.reason) = (regions[id].ii, depths[id], reason);
            }
        }
        for (index, described) in loops.iter_mut().enumerate() {
            if matches!(hardware.unrollings[index], Some(Unrolling::By(1)))
                && unroll::requested(&self.source.loops[index]) == Some(u64::MAX)
            {
                described.reason += "; not unrolled, as its trip count is not a constant";
                let line = described.line;
                let note =
                    format!("the loop at line {line} cannot be fully unrolled: its trip count is not a constant");
                notes.add(Some(&self.source.loops[index].position), note);
            }
        }
        (regions, loops)
    }

    fn children(&self, parent: ScopeId) -> impl Iterator<Item = ScopeId> {
        let scopes = &self.hardware.scopes;
        let inside = move |&inner: &ScopeId| scopes[inner].nodes.start < scopes[parent].nodes.end;
        (parent + 1..scopes.len()).take_while(inside).filter(move |&inner| scopes[inner].parent == parent)
    }

    fn pragmas(&self, scope: ScopeId) -> &SourceLoop {
        &self.source.loops[self.hardware.scopes[scope].source.unwrap_or_default()]
    }

    fn source_loops(&self, notes: &mut Notes) -> Vec<Loop> {
        let source = self.source;
        for pragma in UNMODELLED {
            if let Some(first) = source.loops.iter().find(|each| each.hint(&format!("aocl.loop.{pragma}")).is_some()) {
                notes.add(
                    Some(&first.position),
                    format!("#pragma {pragma} is accepted, but does not change the timing"),
                );
            }
        }
        for position in self.hardware.oversized.iter().map(|&index| &source.loops[index].position) {
            let line = position.line;
            let note = format!("the loop at line {line} has too many copies to analyse each; its timing is rough");
            notes.add(Some(position), note);
        }
        let describe = |(index, each): (usize, &SourceLoop)| {
            let (unroll, reason) = match self.hardware.unrollings[index] {
                None => (0, "never runs"),
                Some(Unrolling::Full(trips)) => (trips, "fully unrolled by its pragma"),
                Some(Unrolling::Automatic(trips)) => (trips, "fully unrolled by the compiler, as it is short"),
                Some(Unrolling::By(factor)) => (factor, ""),
            };
            Loop {
                file: each.position.file.clone(),
                line: each.position.line,
                nesting: source.nest.around(source.nest.all[index].header).count() as u32 - 1,
                unroll: unroll.min(u32::MAX.into()) as u32,
                reason: reason.to_owned(),
                ..Loop::default()
            }
        };
        source.loops.iter().enumerate().map(describe).collect()
    }

    /// Settles one loop of a single work-item. `periods` gets the least time between two of its passes.
    fn pipeline(
        &self,
        id: ScopeId,
        regions: &mut [Region],
        periods: &mut [u32],
        arrays: &[Array],
        notes: &mut Notes,
    ) -> String {
        let (pragmas, depths) = (self.pragmas(id), &self.schedule.depths);
        let recurrences = Recurrences::new(self.source, self.hardware, self.schedule, id);
        let limits = self.limits(id, &recurrences, arrays).into_iter();
        let free = Critical { ii: 1, reason: "no dependence holds an iteration back".to_owned() };
        let Critical { mut ii, mut reason } =
            limits.fold(free, |worst, limit| if limit.ii > worst.ii { limit } else { worst });
        match pragmas.hint("aocl.loop.ii").map(|wanted| wanted.clamp(1, 1 << 20) as u32) {
            Some(wanted) if wanted > ii => (ii, reason) = (wanted, "set by #pragma ii".to_owned()),
            Some(wanted) if wanted < ii => {
                let note = format!(
                    "the loop at line {} cannot meet #pragma ii {wanted} and has II {ii}: {reason}",
                    pragmas.position.line
                );
                notes.add(Some(&pragmas.position), note);
            }
            _ => {}
        }

        let coalesced = |child: ScopeId| self.is_coalesced(child);
        let serial = match self.unpipelined(id) {
            Some(why) => {
                (ii, reason) = (ii.max(depths[id]), format!("not pipelined, {why}"));
                Serial { children: self.children(id).collect(), span: ii, cause: String::new() }
            }
            None => recurrences.serial(),
        };
        let mut own = serial.span;
        for child in self.children(id) {
            if coalesced(child) {
                regions[child].ii = regions[child].ii.max(ii);
            } else if serial.children.contains(&child) {
                regions[child].serial_drain = Some(depths[child].saturating_sub(periods[child]));
                own = own.saturating_sub(depths[child]);
                (regions[id].serial_latency, periods[id]) = (own, serial.span);
            } else {
                regions[child].gap = self.schedule.latencies.loop_gap();
            }
        }
        let first_serial = serial.children.iter().find(|&&child| !coalesced(child));
        if let Some(&child) = first_serial.filter(|_| !serial.cause.is_empty()) {
            let line = self.pragmas(child).position.line;
            let before = if ii > 1 { format!("{reason}; ") } else { String::new() };
            reason = format!("{before}iterations take turns in the loop at line {line}, because of a {}", serial.cause);
        }
        (regions[id].ii, periods[id]) = (ii, periods[id].max(ii));
        reason
    }

    /// All that sets a lower bound on a loop's II.
    fn limits(&self, id: ScopeId, recurrences: &Recurrences, arrays: &[Array]) -> Vec<Critical> {
        let (graph, pragmas) = (&self.hardware.graph, self.pragmas(id));
        let mut limits: Vec<Critical> = recurrences.critical().into_iter().collect();
        limits.extend(recurrences.exit_latency().map(|(cycles, steps)| {
            let speculated =
                pragmas.hint("aocl.loop.speculated_iterations").map(|count| count.clamp(0, 1 << 20) as u32);
            let ii = cycles.div_ceil(speculated.unwrap_or(self.schedule.latencies.speculated_iterations()) + 1);
            Critical { ii, reason: format!("the exit condition waits for {steps}") }
        }));
        for array in arrays {
            limits.extend(array.contenders.iter().filter(|&&(region, _)| region as usize == id).map(
                |&(_, accesses)| {
                    let reason =
                        format!("{accesses} accesses share the {} ports of a bank of '{}'", array.ports, array.name);
                    Critical { ii: accesses.div_ceil(array.ports), reason }
                },
            ));
        }
        // Calls under a condition are taken to exclude each other.
        let mut calls: FxHashMap<_, (u32, _)> = FxHashMap::default();
        for node in self.hardware.scopes[id].nodes.clone().filter(|&node| graph[node].scope == id) {
            if let (Op::Channel { writes, .. }, &[channel, predicate, ..]) = (&graph[node].op, &graph[node].inputs[..])
            {
                calls.entry((channel, *writes, predicate)).or_insert((0, node)).0 += 1;
            }
        }
        limits.extend(calls.into_values().max().map(|(ii, node)| Critical {
            ii,
            reason: format!("{ii} calls share one channel (line {})", graph.line(node)),
        }));
        limits.extend(pragmas.hint("aocl.loop.max_concurrency").filter(|&count| count > 1).map(|count| Critical {
            ii: u64::from(self.schedule.depths[id]).div_ceil(count as u64) as u32,
            reason: format!("#pragma max_concurrency lets only {count} iterations overlap"),
        }));
        limits
    }

    /// Why a loop runs one iteration at a time, if it does.
    fn unpipelined(&self, id: ScopeId) -> Option<String> {
        let (hardware, pragmas) = (self.hardware, self.pragmas(id));
        if pragmas.hint("aocl.loop.disable_loop_pipelining").is_some()
            || pragmas.hint("aocl.loop.max_concurrency") == Some(1)
        {
            return Some("as its pragma asks".to_owned());
        }
        let varies = |&child: &ScopeId| {
            let scope = &hardware.scopes[child];
            let inside = |node| hardware.graph[node].scope > id;
            let feeds_an_exit = || hardware.graph.ancestry_within(&scope.exits, inside);
            let changes = |node: usize| {
                let node = &hardware.graph[node];
                node.scope == id || node.scope > id && matches!(node.op, Op::Access(_) | Op::Channel { .. })
            };
            scope.trips.is_none() && !self.is_coalesced(child) && feeds_an_exit().into_iter().any(changes)
        };
        let uneven = self.children(id).find(varies).filter(|_| !self.schedule.latencies.pipelines_uneven_nests())?;
        Some(format!("because the trip count of the loop at line {} varies", self.pragmas(uneven).position.line))
    }

    /// Whether a loop is part of its parent: by `loop_coalesce`, or as one copy that stands for a fully unrolled loop.
    fn is_coalesced(&self, scope: ScopeId) -> bool {
        let unrolling = self.hardware.scopes[scope].source.and_then(|index| self.hardware.unrollings[index]);
        matches!(unrolling, Some(Unrolling::Full(_)))
            || self.hardware.loops_around(scope).zip(1..).skip(1).any(|(outer, levels)| {
                self.pragmas(outer).hint("aocl.loop.loop_coalesce").is_some_and(|most| most == 0 || levels <= most)
            })
    }
}
