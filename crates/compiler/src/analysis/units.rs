//! The load/store unit that the compiler would build for each port to global memory.

use std::cell::Cell;

use aoclsim_timing::model::{Access, Operation, Operator, Pattern, Unit};

use super::Analysis;
use super::coalesce::{Group, Piece};
use super::counts::Counters;
use super::graph::{Id, Op, ScopeId};
use super::source::Space;

/// How much of an address's computation is searched for what it varies with.
const MAX_ADDRESS_NODES: usize = 256;

impl Analysis<'_> {
    /// Sorted by region. Each `address` and `guard` is still a node.
    pub fn units(&self, groups: &[Group], counters: &mut Counters) -> Vec<Access> {
        let off_chip = groups.iter().filter(|group| self.source.objects[group.object].is_off_chip());
        let ports = off_chip.flat_map(|group| group.ports().map(move |port| (group, port)));
        let mut units: Vec<Access> = ports.map(|(group, port)| self.unit(group, port, counters)).collect();
        units.sort_by_key(|unit| unit.region);
        units
    }

    fn unit(&self, group: &Group, port: &[Piece], counters: &mut Counters) -> Access {
        let (graph, first) = (&self.hardware.graph, port[0]);
        let bytes = port.iter().map(Piece::end).max().unwrap_or(first.offset).abs_diff(first.offset).min(1 << 30);
        let gathered = self.lanes.from_data[first.access.address];
        let (unit, why) = self.kind(group, port, bytes, gathered);
        let merged = match (port.len(), group.copies) {
            (1, 1) => String::new(),
            (_, 1) if bytes == first.access.bytes => String::new(),
            (_, 2..) => "the SIMD lanes' addresses are not adjacent; ".to_owned(),
            (pieces, _) => format!("{pieces} accesses are coalesced; "),
        };
        // The port is used whenever any of its pieces is, and an unconditional one is the surest guide.
        let busiest = port.iter().find(|piece| piece.access.guard.is_none()).unwrap_or(&port[port.len() / 2]);
        let predicate = busiest.access.guard.map(|_| graph[busiest.access.node].inputs[1]);
        let position = graph[first.access.node].origin.and_then(|at| at.position()).unwrap_or_default();
        Access {
            file: position.file,
            line: position.line,
            name: self.source.objects[group.object].name.clone(),
            operation: group.operation,
            unit,
            bytes: bytes as u32,
            copies: group.copies,
            reason: format!("{merged}{why}"),
            region: group.scope as u32,
            count: counters.requests(busiest.access),
            address: first.access.address as u32,
            lanes: port.iter().fold(0, |lanes, piece| lanes | piece.lanes),
            guard: predicate.filter(|&predicate| !self.lanes.from_data[predicate]).map(|id| id as u32),
            offset: first.offset.wrapping_sub(graph.linear(first.access.address).0),
            pattern: if gathered { Pattern::Gathered } else { Pattern::Computed },
        }
    }

    fn kind(&self, group: &Group, port: &[Piece], bytes: u64, gathered: bool) -> (Unit, &'static str) {
        let (source, hardware) = (self.source, self.hardware);
        match group.operation {
            Operation::Atomic => return (Unit::Pipelined, "an atomic reads and writes one word at a time"),
            Operation::Store if source.is_among(group.object, &self.schedule.read) => {
                return (Unit::WriteAcknowledge, "the kernel may also load what it stores");
            }
            Operation::Store => return (Unit::BurstCoalesced, "no load depends on it"),
            Operation::Load => {}
        }
        if source.objects[group.object].space == Space::Constant {
            return (Unit::Constant, "the argument is __constant");
        }
        if port.iter().any(|piece| piece.access.volatile) {
            return (Unit::BurstCoalesced, "a volatile load has no cache");
        }
        if group.scope == 0 && source.single_work_item {
            return (Unit::BurstCoalesced, "it runs once");
        }
        // The strides of the loops, innermost first, and then of the work-items.
        let loops = hardware.loops_around(group.scope).map(|around| hardware.graph.stride(&group.terms, around));
        let items = self.lanes.stride(hardware, &group.terms).map(|by| by.wrapping_mul(self.lanes.simd.into()));
        let strides: Vec<Option<u64>> = loops.chain([items]).map(|stride| stride.map(i64::unsigned_abs)).collect();
        let looped = strides[..strides.len() - 1].contains(&Some(bytes));
        let slides = |(index, stride): (usize, &Option<u64>)| stride > &Some(0) && strides[..index].contains(stride);
        let reuse = match self.reuse(port[0].access.address, group.scope) {
            _ if looped && !self.schedule.latencies.caches_sequences() => None,
            None if strides.iter().enumerate().any(slides) => Some("its windows overlap"),
            _ if gathered && strides[0] != Some(bytes) => Some("the address depends on data"),
            reuse => reuse,
        };
        let prefetches = source.single_work_item && !source.is_among(group.object, &source.written);
        match reuse {
            Some(why) if self.target.load_caches => (Unit::Cached, why),
            Some(_) => (Unit::BurstCoalesced, "caches are turned off"),
            None if prefetches && strides[0] == Some(bytes) => (Unit::Prefetching, "the addresses are sequential"),
            None => (Unit::BurstCoalesced, "the addresses do not seem to repeat"),
        }
    }

    /// Why the compiler would expect an address to recur, if it would.
    fn reuse(&self, address: Id, scope: ScopeId) -> Option<&'static str> {
        let graph = &self.hardware.graph;
        let budget = Cell::new(MAX_ADDRESS_NODES);
        let used = graph.ancestry_within(&[address], |_| budget.replace(budget.get().saturating_sub(1)) > 0);
        let ignores_a_loop =
            self.hardware.loops_around(scope).any(|around| used.iter().all(|&id| graph[id].scope != around));
        if ignores_a_loop || self.lanes.ids.iter().any(|id| !used.contains(id)) {
            return Some("the same addresses are read repeatedly");
        }
        let is_irregular = |&id: &Id| match graph[id].op {
            Op::Binary(Operator::Multiply | Operator::Add, _) => false,
            Op::Binary(..) | Op::Select => graph[id].scope > 0 || self.lanes.per_item[id],
            _ => graph[id].op == Op::Carried && graph.step(id).is_none(),
        };
        used.iter().any(is_irregular).then_some("the addresses are irregular")
    }
}
