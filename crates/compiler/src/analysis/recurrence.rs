//! Cycles of dependences from one pass of a loop to the next, which set its II.

use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

use super::build::Hardware;
use super::dependence::{self, Carried};
use super::graph::{Id, Op, ScopeId};
use super::latency::TICKS;
use super::schedule::{self, Schedule};
use super::source::Source;

/// Logic of up to this many ticks is squeezed into a feedback path's cycles, at some cost in clock rate.
const SLACK: i64 = 6;
/// A cycle that sweeps of the graph take longer than this to find has too great a distance to matter.
const MAX_SWEEPS: usize = 64;
/// Steps of a dependence that its explanation names.
const MAX_STEPS_NAMED: usize = 4;

/// The slowest cycle within a loop's own logic.
pub struct Critical {
    pub ii: u32,
    pub reason: String,
}

/// Cycles that pass through inner loops, so that those cannot overlap across the outer loop's passes.
#[derive(Default)]
pub struct Serial {
    pub children: BTreeSet<ScopeId>,
    /// Cycles from their first node to their last, each inner loop run once.
    pub span: u32,
    pub cause: String,
}

#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    distance: u32,
    /// Ticks that are forgiven where it closes a feedback path.
    slack: i64,
    /// Index into the memory dependences.
    memory: Option<usize>,
}

/// The dependences among the nodes of one loop, which are numbered from its first.
pub struct Recurrences<'a> {
    source: &'a Source<'a>,
    hardware: &'a Hardware,
    schedule: &'a Schedule,
    scope: ScopeId,
    first: Id,
    memory: Vec<Carried>,
    /// The edges into each node that lie on a cycle.
    edges: Vec<Vec<Edge>>,
    components: Vec<usize>,
}

impl<'a> Recurrences<'a> {
    pub fn new(source: &'a Source, hardware: &'a Hardware, schedule: &'a Schedule, scope: ScopeId) -> Self {
        let (graph, nodes) = (&hardware.graph, hardware.scopes[scope].nodes.clone());
        let first = nodes.start;
        let inside = |id: Id| nodes.contains(&id) && graph[id].scope >= scope && schedule.live[id];
        let shifted: FxHashSet<Id> =
            hardware.scopes[scope].carried.iter().filter_map(|(id, _)| graph.next.get(id)).copied().collect();
        let mut edges: Vec<Vec<Edge>> = vec![Vec::new(); nodes.len()];
        for id in nodes.clone().filter(|&id| inside(id)) {
            let edge = |from: Id| Edge { from: from - first, distance: 0, slack: 0, memory: None };
            // An inner counter's last value is known from its first, without running its loop.
            let counted =
                (graph[id].op == Op::Final).then(|| graph[id].inputs[0]).filter(|&of| graph.step(of).is_some());
            let inputs = schedule.waits_for(hardware, counted.unwrap_or(id));
            edges[id - first].extend(inputs.filter(|&from| inside(from)).map(edge));
            let next = (graph[id].op == Op::Carried).then(|| graph.next.get(&id)).flatten();
            edges[id - first].extend(next.filter(|&&next| inside(next)).map(|&next| {
                let slack = match graph[next].op {
                    Op::Carried => 0,
                    // The first stage of a shift register doubles as the operation's own output register.
                    _ if shifted.contains(&id) => SLACK + i64::from(TICKS),
                    _ => SLACK,
                };
                Edge { distance: 1, slack, ..edge(next) }
            }));
        }
        let memory = dependence::carried(source, hardware, scope);
        for (index, carried) in memory.iter().enumerate().filter(|(_, edge)| inside(edge.from) && inside(edge.to)) {
            let edge =
                Edge { from: carried.from - first, distance: carried.distance, slack: SLACK, memory: Some(index) };
            edges[carried.to - first].push(edge);
        }
        let components = components(&edges);
        for (to, incoming) in edges.iter_mut().enumerate() {
            incoming.retain(|edge| components[edge.from] == components[to]);
        }
        Self { source, hardware, schedule, scope, first, memory, edges, components }
    }

    fn is_own(&self, node: usize) -> bool {
        self.hardware.graph[self.first + node].scope == self.scope
    }

    fn delay(&self, edge: &Edge) -> i64 {
        i64::from(self.schedule.delays[self.first + edge.from].feedback) - edge.slack
    }

    /// `None` if every cycle fits in one clock cycle.
    pub fn critical(&self) -> Option<Critical> {
        let (mut ii, mut worst) = (1, None);
        while let Some(cycle) = self.cycle_slower_than(ii) {
            let ticks: i64 = cycle.iter().map(|(_, edge)| self.delay(edge)).sum();
            let distance: i64 = cycle.iter().map(|(_, edge)| i64::from(edge.distance)).sum();
            let needed = (ticks.max(0) as u64).div_ceil(distance.max(1) as u64 * u64::from(TICKS));
            ii = (needed as i64).max(ii + 1);
            worst = Some((cycle, distance));
        }
        let (cycle, distance) = worst?;
        let across = if distance > 1 { format!(" across {distance} iterations") } else { String::new() };
        let steps =
            describe(self.source, self.hardware, self.schedule, cycle.iter().map(|&(node, _)| self.first + node));
        Some(Critical { ii: ii as u32, reason: format!("{}{across}: {steps}", self.cause(&cycle)) })
    }

    /// Longest paths by Bellman and Ford: the best edges into the nodes form a cycle only if it gains time.
    fn cycle_slower_than(&self, ii: i64) -> Option<Vec<(usize, Edge)>> {
        let nodes: Vec<usize> =
            (0..self.edges.len()).filter(|&at| !self.edges[at].is_empty() && self.is_own(at)).collect();
        let mut times = vec![0i64; self.edges.len()];
        let mut best: Vec<Option<Edge>> = vec![None; self.edges.len()];
        for _ in 0..MAX_SWEEPS {
            let mut changed = false;
            for &node in &nodes {
                for edge in self.edges[node].iter().filter(|edge| self.is_own(edge.from)) {
                    let allowed = i64::from(edge.distance) * ii * i64::from(TICKS);
                    let time = times[edge.from] + self.delay(edge) - allowed;
                    if time > times[node] {
                        (times[node], best[node], changed) = (time, Some(*edge), true);
                    }
                }
            }
            if !changed {
                return None;
            }
            let mut visited_from = vec![None; self.edges.len()];
            for &start in &nodes {
                let mut at = start;
                while let (None, Some(edge)) = (visited_from[at], best[at]) {
                    visited_from[at] = Some(start);
                    at = edge.from;
                }
                if let Some(closing) = best[at].filter(|_| visited_from[at] == Some(start)) {
                    let step =
                        |&(_, edge): &(usize, Edge)| Some((edge.from, best[edge.from]?)).filter(|step| step.0 != at);
                    let mut cycle: Vec<_> = std::iter::successors(Some((at, closing)), step).collect();
                    cycle.sort_unstable_by_key(|&(node, _)| node);
                    return Some(cycle);
                }
            }
        }
        None
    }

    /// What carries a cycle from one pass to the next, and the way out if there is a simple one.
    fn cause(&self, edges: &[(usize, Edge)]) -> String {
        if let Some(carried) = edges.iter().find_map(|(_, edge)| edge.memory).map(|index| &self.memory[index]) {
            let object = &self.source.objects[carried.object];
            return match (carried.aliased, object.name.as_str()) {
                (_, "") => "memory dependence".to_owned(),
                (true, name) => {
                    format!("memory dependence, as '{name}' is not restrict and may alias another argument")
                }
                (false, name) => format!("memory dependence on '{name}'"),
            };
        }
        let variables = &self.hardware.scopes[self.scope].carried;
        let named = |&(node, _): &(usize, Edge)| {
            let index = variables.binary_search_by_key(&(self.first + node), |&(id, _)| id).ok()?;
            Some(&variables[index].1).filter(|name| !name.is_empty())
        };
        edges.iter().find_map(named).map_or("data dependence".to_owned(), |name| format!("data dependence on '{name}'"))
    }

    pub fn serial(&self) -> Serial {
        let mut members: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for node in (0..self.edges.len()).filter(|&node| !self.edges[node].is_empty()) {
            members.entry(self.components[node]).or_default().push(node);
        }
        let mut components: Vec<Vec<usize>> = members.into_values().collect();
        components.sort_unstable();

        let (hardware, mut serial) = (self.hardware, Serial::default());
        let (mut start, mut end) = (u64::MAX, 0);
        for nodes in components {
            let edges = nodes.iter().flat_map(|&node| self.edges[node].iter().map(move |&edge| (node, edge)));
            let carrying: Vec<_> =
                edges.filter(|&(node, edge)| edge.memory.is_some() || edge.distance > 0 && self.is_own(node)).collect();
            if carrying.is_empty() || nodes.iter().all(|&node| self.is_own(node)) {
                continue;
            }
            if serial.cause.is_empty() {
                serial.cause = self.cause(&carrying);
            }
            for id in nodes.iter().map(|node| self.first + node) {
                let mut around = hardware.loops_around(hardware.graph[id].scope);
                let (from, to) = match around.find(|&inner| hardware.scopes[inner].parent == self.scope) {
                    Some(child) => {
                        serial.children.insert(child);
                        (hardware.scopes[child].nodes.start, hardware.scopes[child].nodes.end - 1)
                    }
                    // A variable is not needed until its first use.
                    None if hardware.graph[id].op == Op::Carried => continue,
                    None => (id, id),
                };
                (start, end) = (start.min(self.schedule.starts[from]), end.max(self.schedule.finish(to)));
            }
        }
        serial.span = schedule::cycles(end.saturating_sub(start));
        serial
    }

    /// The cycles from a pass's start until it is known whether there is another, with the slow steps on the way.
    pub fn exit_latency(&self) -> Option<(u32, String)> {
        let (hardware, scope) = (self.hardware, &self.hardware.scopes[self.scope]);
        let mut paths: Vec<(u64, Option<Id>)> = vec![(0, None); scope.nodes.len()];
        let own = |id: &Id| scope.nodes.contains(id) && hardware.graph[*id].scope == self.scope;
        for id in scope.nodes.clone().filter(|id| own(id) && self.schedule.live[*id]) {
            let slowest =
                hardware.graph[id].inputs.iter().copied().filter(own).max_by_key(|from| paths[from - self.first].0);
            // Integer logic is computed ahead, with the counters.
            let delay = Some(self.schedule.delays[id].feedback).filter(|&ticks| ticks >= TICKS).unwrap_or(0);
            paths[id - self.first] = (slowest.map_or(0, |from| paths[from - self.first].0) + u64::from(delay), slowest);
        }
        let exit = scope.exits.iter().copied().filter(own).max_by_key(|exit| paths[exit - self.first].0)?;
        let mut path: Vec<Id> = std::iter::successors(Some(exit), |id| paths[id - self.first].1).collect();
        path.reverse();
        let steps = describe(self.source, hardware, self.schedule, path.into_iter());
        Some((schedule::cycles(paths[exit - self.first].0), steps))
    }
}

/// The slow steps among some nodes, with their lines and cycles. Repeats are counted.
fn describe(source: &Source, hardware: &Hardware, schedule: &Schedule, nodes: impl Iterator<Item = Id>) -> String {
    let mut steps: Vec<(String, u32, u32, u32)> = Vec::new();
    for id in nodes.filter(|&id| schedule.delays[id].feedback > 0) {
        let what = match hardware.graph[id].op {
            Op::Access(index) => {
                let access = &hardware.accesses[index];
                let place = if source.objects[access.object].is_off_chip() { "global" } else { "on-chip" };
                format!("{place} {}", access.operation.name())
            }
            Op::Channel { .. } => "channel call".to_owned(),
            _ => schedule::work(hardware, id).name(),
        };
        let (line, ticks) = (hardware.graph.line(id), schedule.delays[id].feedback);
        match steps.iter_mut().find(|step| step.0 == what && step.1 == line) {
            Some(step) => (step.2, step.3) = (step.2 + 1, step.3.saturating_add(ticks)),
            None => steps.push((what, line, 1, ticks)),
        }
    }
    if steps.iter().any(|step| step.3 >= TICKS) {
        steps.retain(|step| step.3 >= TICKS);
    }
    let mut words: Vec<String> = (steps.iter().take(MAX_STEPS_NAMED))
        .map(|(what, line, times, ticks)| {
            let times = if *times > 1 { format!("{times} x ") } else { String::new() };
            let cycles = schedule::cycles((*ticks).into());
            let place = if *line == 0 { String::new() } else { format!("line {line}, ") };
            format!("{times}{what} ({place}{cycles} cycle{})", if cycles == 1 { "" } else { "s" })
        })
        .collect();
    words.extend((steps.len() > MAX_STEPS_NAMED).then(|| format!("{} more", steps.len() - MAX_STEPS_NAMED)));
    words.join(", ")
}

/// Numbers the strongly connected components, by Kosaraju's two searches.
fn components(incoming: &[Vec<Edge>]) -> Vec<usize> {
    let count = incoming.len();
    let mut outgoing = vec![Vec::new(); count];
    for (to, edges) in incoming.iter().enumerate() {
        edges.iter().for_each(|edge| outgoing[edge.from].push(to));
    }
    let (mut finished, mut seen) = (Vec::with_capacity(count), vec![false; count]);
    for root in 0..count {
        let mut stack = if std::mem::replace(&mut seen[root], true) { Vec::new() } else { vec![root] };
        while let Some(&node) = stack.last() {
            match outgoing[node].pop() {
                Some(next) if !std::mem::replace(&mut seen[next], true) => stack.push(next),
                Some(_) => {}
                None => finished.extend(stack.pop()),
            }
        }
    }
    let mut components = vec![usize::MAX; count];
    for root in finished.into_iter().rev() {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if components[node] == usize::MAX {
                components[node] = root;
                pending.extend(incoming[node].iter().map(|edge| edge.from));
            }
        }
    }
    components
}
