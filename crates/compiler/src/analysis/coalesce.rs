//! Static coalescing: accesses to adjacent addresses, across unrolled copies and SIMD lanes, become one wide port.

use std::hash::{DefaultHasher, Hash, Hasher};

use aoclsim_timing::model::{Operation, Operator};
use rustc_hash::FxHashMap;

use super::build::{Hardware, MemoryAccess};
use super::graph::{Graph, Op, ScopeId, Terms};
use super::lanes::Lanes;
use super::schedule::Schedule;
use super::source::{ObjectId, Source, Space};

/// Bytes from a group's base address that one access of one lane touches.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub offset: i64,
    /// A bit for each SIMD lane that it serves.
    pub lanes: u32,
    pub access: &'a MemoryAccess,
}

impl Piece<'_> {
    pub fn end(&self) -> i64 {
        self.offset.saturating_add_unsigned(self.access.bytes)
    }
}

/// Accesses of one kind in one stretch of the pipeline whose addresses differ by constants.
pub struct Group<'a> {
    pub object: ObjectId,
    pub operation: Operation,
    pub scope: ScopeId,
    pub terms: Terms,
    /// Sorted by offset.
    pub pieces: Vec<Piece<'a>>,
    /// The SIMD lanes that each need these ports for themselves.
    pub copies: u32,
}

impl<'a> Group<'a> {
    /// Runs of adjacent pieces, each of which is one port. Atomics are never merged.
    pub fn ports(&self) -> impl Iterator<Item = &[Piece<'a>]> {
        self.pieces.chunk_by(|left, right| self.operation != Operation::Atomic && right.offset <= left.end())
    }
}

type OpenGroups = FxHashMap<(ScopeId, Terms, Operation, u64), usize>;

/// In program order.
pub fn groups<'a>(source: &Source, hardware: &'a Hardware, schedule: &Schedule, lanes: &Lanes) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    // For each object, the groups of loads and of other accesses that later accesses may still join.
    let mut open: Vec<[OpenGroups; 2]> = vec![Default::default(); source.objects.len()];
    let (mut segment, shapes) = (0, shapes(&hardware.graph));
    for access in hardware.accesses.iter().filter(|access| schedule.live[access.node]) {
        if std::mem::replace(&mut segment, access.segment) != access.segment {
            open.iter_mut().flatten().for_each(FxHashMap::clear);
        }
        let (offset, terms) = hardware.graph.linear(access.address);
        let writes = access.operation != Operation::Load;
        // Joining a group means moving past the accesses in between, which must be known to be elsewhere.
        for (object, kinds) in open.iter_mut().enumerate().filter(|&(other, _)| source.may_alias(other, access.object))
        {
            for kind in &mut kinds[usize::from(!writes)..] {
                let commutes =
                    |operation: Operation| operation == Operation::Store && access.operation == Operation::Store;
                kind.retain(|(_, known, operation, _), _| {
                    object == access.object && (*known == terms || commutes(*operation))
                });
            }
        }

        let shared = source.objects[access.object].space != Space::Private;
        let stride = if shared && lanes.simd > 1 { lanes.stride(hardware, &terms) } else { Some(0) };
        let stride = stride.filter(|_| access.operation != Operation::Atomic);
        // Global accesses under unrelated conditions stay apart. Copies of one condition, and plain bounds checks, merge.
        let predicate = &hardware.graph[hardware.graph[access.node].inputs[1]];
        let is_plain = !matches!(predicate.op, Op::Binary(Operator::And | Operator::Or, 1) | Op::Select);
        let on_chip = !source.objects[access.object].is_off_chip();
        let shape = if is_plain || on_chip { 0 } else { shapes[hardware.graph[access.node].inputs[1]] };
        let scope = hardware.issuer(access);
        let index = *open[access.object][usize::from(writes)]
            .entry((scope, terms.clone(), access.operation, shape))
            .or_insert_with(|| {
                let copies = if stride.is_none() { lanes.simd } else { 1 };
                groups.push(Group {
                    object: access.object,
                    operation: access.operation,
                    scope,
                    terms,
                    pieces: Vec::new(),
                    copies,
                });
                groups.len() - 1
            });
        let spread = if stride.unwrap_or(0) == 0 { 1 } else { i64::from(lanes.simd) };
        let at = |lane: i64| offset.wrapping_add(lane.wrapping_mul(stride.unwrap_or(0)));
        groups[index].pieces.extend((0..spread).map(|lane| Piece {
            offset: at(lane),
            lanes: if spread == 1 { u32::MAX } else { 1 << lane },
            access,
        }));
    }
    groups.iter_mut().for_each(|group| group.pieces.sort_by_key(|piece| piece.offset));
    groups
}

/// For each node, a hash of its expression without the constant terms and bounds, which differ between unrolled copies.
fn shapes(graph: &Graph) -> Vec<u64> {
    let mut shapes: Vec<u64> = Vec::with_capacity(graph.nodes.len());
    for node in &graph.nodes {
        let mut hasher = DefaultHasher::new();
        match &node.op {
            Op::Sum(_, factors) if factors == &[1] => {
                shapes.push(shapes[node.inputs[0]]);
                continue;
            }
            Op::Sum(_, factors) => factors.hash(&mut hasher),
            Op::Access(_) => {}
            Op::Binary(Operator::Equal, _) => graph.as_constant(node.inputs[1]).hash(&mut hasher),
            op => op.hash(&mut hasher),
        }
        node.inputs.iter().for_each(|&input| shapes[input].hash(&mut hasher));
        shapes.push(hasher.finish());
    }
    shapes
}
