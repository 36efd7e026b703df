//! The load/store unit that the compiler would build for each port to global memory.

use std::collections::HashSet;

use aoclsim_timing::model::{Access, Operation, Pattern, Unit};

use super::Analysis;
use super::coalesce::{Group, Piece};
use super::counts::Counters;
use super::graph::{Coordinate, Id, Op, ScopeId};
use super::source::Space;

/// How much of an address's computation is searched for what it varies with.
const MAX_ADDRESS_NODES: usize = 256;

impl Analysis<'_> {
    /// Sorted by region. Each `address` is still a node.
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
            (_, 2..) => "the SIMD lanes' addresses are not adjacent; ".to_owned(),
            (pieces, _) => format!("{pieces} accesses are coalesced; "),
        };
        // The port is used whenever any of its pieces is, and an unconditional one is the surest guide.
        let busiest = port.iter().find(|piece| piece.access.guard.is_none()).unwrap_or(&port[port.len() / 2]);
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
            offset: first.offset.wrapping_sub(graph.linear(first.access.address).0),
            pattern: if gathered { Pattern::Gathered } else { Pattern::Computed },
        }
    }

    fn kind(&self, group: &Group, port: &[Piece], bytes: u64, gathered: bool) -> (Unit, &'static str) {
        let (source, hardware) = (self.source, self.hardware);
        match group.operation {
            Operation::Atomic => return (Unit::Pipelined, "an atomic reads and writes one word at a time"),
            Operation::Store if source.is_among(group.object, &source.read) => {
                return (Unit::WriteAcknowledge, "the kernel may also load what it stores");
            }
            Operation::Store => return (Unit::BurstCoalesced, "no load depends on it"),
            Operation::Load => {}
        }
        if source.objects[group.object].space == Space::Constant {
            return (Unit::Constant, "the argument is __constant");
        }
        let steps_once = |stride: Option<i64>| stride.map(i64::unsigned_abs) == Some(bytes);
        let streams = match group.scope {
            0 if source.single_work_item => return (Unit::BurstCoalesced, "it runs once"),
            0 => {
                let stride = self.lanes.stride(hardware, &group.terms);
                steps_once(stride.map(|stride| stride.wrapping_mul(self.lanes.simd.into())))
            }
            scope => {
                let levels = if self.schedule.latencies.caches_columns() { 1 } else { usize::MAX };
                let mut loops = hardware.loops_around(scope).take(levels);
                loops.any(|around| steps_once(hardware.graph.stride(&group.terms, around)))
            }
        };
        let repeats = self.repeats(port[0].access.address, group.scope);
        let sequential = streams && !repeats;
        let written = source.is_among(group.object, &source.written);
        match () {
            () if port.iter().any(|piece| piece.access.volatile) => {
                (Unit::BurstCoalesced, "a volatile load has no cache")
            }
            () if sequential && source.single_work_item && !written => {
                (Unit::Prefetching, "the addresses are sequential")
            }
            () if sequential => (Unit::BurstCoalesced, "the addresses are sequential, so a cache would not help"),
            () if !self.target.load_caches => (Unit::BurstCoalesced, "caches are turned off"),
            () if gathered => (Unit::Cached, "the address depends on data"),
            () if repeats => (Unit::Cached, "the same addresses are read repeatedly"),
            () => (Unit::Cached, "the addresses are not provably sequential"),
        }
    }

    /// Whether an address is the same in all passes of some loop around it, or in all work-items.
    fn repeats(&self, address: Id, scope: ScopeId) -> bool {
        let graph = &self.hardware.graph;
        let (mut pending, mut seen) = (vec![address], HashSet::new());
        let (mut scopes, mut has_id) = (HashSet::new(), self.source.single_work_item);
        while let Some(id) = pending.pop().filter(|_| seen.len() < MAX_ADDRESS_NODES) {
            if seen.insert(id) {
                has_id |= matches!(graph[id].op, Op::Coordinate(Coordinate::LocalId | Coordinate::GroupId, _));
                scopes.insert(graph[id].scope);
                pending.extend(graph.sources(id));
            }
        }
        !has_id || self.hardware.loops_around(scope).any(|around| !scopes.contains(&around))
    }
}
