//! The order that memory and channels impose, within a pass and from one pass to the next.

use aoclsim_timing::model::{Operation, Operator};
use rustc_hash::FxHashMap;

use super::build::{Hardware, MemoryAccess};
use super::graph::{Graph, Id, Op, ScopeId};
use super::source::{ObjectId, Source};

/// Each access is compared with only this many others, the nearest, which bounds the work on huge unrolled bodies.
const NEIGHBOURS: usize = 48;

/// `to` must wait for `from` of `distance` passes earlier.
pub struct Carried {
    pub from: Id,
    pub to: Id,
    pub distance: u32,
    pub object: ObjectId,
    /// The two use different pointers, so `restrict` would remove the dependence.
    pub aliased: bool,
}

fn writes(access: &MemoryAccess) -> bool {
    access.operation != Operation::Load
}

/// Keeps a location in a register for the length of a loop that uses no other part of its object, as `sum[i] += …` does.
pub fn lift_invariant_locations(source: &Source, hardware: &mut Hardware) {
    for scope in 1..hardware.scopes.len() {
        let inside = within(hardware, scope);
        let mut locations: FxHashMap<ObjectId, Option<(Id, u64)>> = FxHashMap::default();
        for access in &hardware.accesses[inside.clone()] {
            let graph = &hardware.graph;
            let fixed = graph[access.node].scope == scope && graph[access.address].scope < scope;
            let location =
                (fixed && !access.volatile && access.guard.is_none()).then_some((access.address, access.bytes));
            let known = locations.entry(access.object).or_insert(location);
            *known = known.filter(|&known| Some(known) == location);
        }
        let has_barrier = hardware.scopes[scope].nodes.clone().any(|id| hardware.graph[id].op == Op::Barrier);
        for access in hardware.accesses[inside].iter_mut().filter(|access| access.lifted_from.is_none()) {
            let shared =
                locations.keys().any(|&other| other != access.object && source.may_alias(other, access.object));
            if locations[&access.object].is_some() && !shared && !has_barrier {
                access.lifted_from = Some(scope);
            }
        }
    }
}

/// The accesses that were built while a scope was open.
fn within(hardware: &Hardware, scope: ScopeId) -> std::ops::Range<usize> {
    let nodes = &hardware.scopes[scope].nodes;
    let before = |id: Id| hardware.accesses.partition_point(|access| access.node < id);
    before(nodes.start)..before(nodes.end)
}

/// Whether two accesses of one pass, each an object, an address and a size, may touch the same byte.
pub fn may_overlap(source: &Source, graph: &Graph, a: (ObjectId, Id, u64), b: (ObjectId, Id, u64)) -> bool {
    if a.0 != b.0 {
        return source.may_alias(a.0, b.0);
    }
    graph.difference(b.1, a.1).map(i128::from).is_none_or(|gap| gap < i128::from(a.2) && -gap < i128::from(b.2))
}

/// For each node that has any, the earlier nodes of the same pass that it must follow although it takes no value from them.
pub fn orderings(source: &Source, hardware: &Hardware) -> FxHashMap<Id, Vec<Id>> {
    let mut after: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    let mut stores: Vec<Vec<&MemoryAccess>> = vec![Vec::new(); source.objects.len()];
    let mut loads = stores.clone();
    for access in &hardware.accesses {
        // On the chip a store may issue in the same cycle as the load that it follows.
        let waits_for_loads = writes(access) && source.objects[access.object].is_off_chip();
        for object in (0..source.objects.len()).filter(|&object| source.may_alias(object, access.object)) {
            let earlier = [&stores[object][..], if waits_for_loads { &loads[object] } else { &[] }];
            let nearest = earlier.into_iter().filter_map(|list| {
                let mut near = list.iter().rev().take(NEIGHBOURS);
                near.find(|other| may_overlap(source, &hardware.graph, other.extent(), access.extent()))
            });
            // Stores follow each other through one port, without waiting for a reply.
            let blocking =
                nearest.filter(|other| other.operation != Operation::Store || access.operation != Operation::Store);
            blocking.for_each(|other| after.entry(access.node).or_default().push(other.node));
        }
        (if writes(access) { &mut stores } else { &mut loads })[access.object].push(access);
    }

    // Channel calls keep their order on one channel, and across a fence.
    let (mut latest, mut since_fence, mut fence) = (FxHashMap::default(), Vec::new(), None);
    for (id, node) in hardware.graph.nodes.iter().enumerate() {
        match node.op {
            Op::Channel { .. } => {
                after.entry(id).or_default().extend(latest.insert(node.inputs[0], id).into_iter().chain(fence));
                since_fence.push(id);
            }
            Op::Fence => {
                since_fence.extend(fence.replace(id));
                after.insert(id, std::mem::take(&mut since_fence));
            }
            _ => {}
        }
    }
    after
}

/// The dependences through memory between the passes of a single work-item's loop, less those that `ivdep` waives.
pub fn carried(source: &Source, hardware: &Hardware, scope: ScopeId) -> Vec<Carried> {
    let Some(pragmas) = hardware.scopes[scope].source.map(|index| &source.loops[index]) else { return Vec::new() };
    let mut by_object: Vec<[Vec<&MemoryAccess>; 2]> = (0..source.objects.len()).map(|_| Default::default()).collect();
    for access in hardware.accesses[within(hardware, scope)].iter().filter(|at| hardware.graph[at.node].scope >= scope)
    {
        if access.operation != Operation::Store {
            by_object[access.object][0].push(access);
        }
        if writes(access) {
            by_object[access.object][1].push(access);
        }
    }
    // In iterations of the source, with 0 for no limit.
    let waived = |object: ObjectId| {
        let named = source.objects[object].value.map(|value| format!("aocl.loop.ivdep.{}", value.name()));
        pragmas.hint("aocl.loop.ivdep").or_else(|| pragmas.hint(&named?))
    };

    let mut found = Vec::new();
    for (object, [_, stores]) in by_object.iter().enumerate() {
        for (other, [loads, _]) in by_object.iter().enumerate().filter(|&(other, _)| source.may_alias(object, other)) {
            let least = match waived(object).or(waived(other)) {
                Some(..=0) => continue,
                Some(safe) => (safe as u64 / hardware.scopes[scope].unroll).clamp(1, 1 << 20) as u32,
                None => 1,
            };
            for store in stores.iter().rev().take(NEIGHBOURS) {
                for load in loads.iter().take(NEIGHBOURS) {
                    let mut add = |from: &MemoryAccess, to: &MemoryAccess| {
                        if let Some(distance) = distance(hardware, scope, from, to) {
                            let (distance, aliased) = (distance.max(least), object != other);
                            found.push(Carried { from: from.node, to: to.node, distance, object, aliased });
                        }
                    };
                    add(store, load);
                    if source.objects[object].is_off_chip() && store.node < load.node {
                        add(load, store);
                    }
                }
            }
        }
    }
    found
}

/// The fewest passes after which `to` may touch what `from` did.
fn distance(hardware: &Hardware, scope: ScopeId, from: &MemoryAccess, to: &MemoryAccess) -> Option<u32> {
    let graph = &hardware.graph;
    let ((at_from, terms), (at_to, same)) = (graph.linear(from.address), graph.linear(to.address));
    if from.object != to.object || terms != same {
        return Some(1);
    }
    let gap = i128::from(at_from) - i128::from(at_to);
    let overlaps = |gap: i128| gap < i128::from(to.bytes) && -gap < i128::from(from.bytes);
    let nested = terms.iter().any(|&(term, _)| graph[term].scope > scope);
    match graph.stride(&terms, scope).filter(|_| !nested).map(i128::from) {
        Some(0) => overlaps(gap).then_some(1),
        Some(stride) => {
            let near = (gap / stride).max(1);
            (near..=near + 1).find(|passes| overlaps(gap - passes * stride)).map(|passes| passes.min(1 << 20) as u32)
        }
        // Each pass has a row of its own, unless the two are offset from each other.
        None if (overlaps(gap) || !nested) && terms.iter().any(|&(term, _)| advances(hardware, scope, term)) => {
            let regular = |&(term, _): &(Id, i64)| graph[term].scope != scope || advances(hardware, scope, term);
            (!terms.iter().all(regular)).then_some(1)
        }
        None => Some(1),
    }
}

/// Whether a term is an induction variable of a scope, or one times something fixed, so that it never repeats.
fn advances(hardware: &Hardware, scope: ScopeId, mut term: Id) -> bool {
    let graph = &hardware.graph;
    while matches!(graph[term].op, Op::Sum(..) | Op::Binary(Operator::Multiply, _)) {
        let mut varying = graph[term].inputs.iter().filter(|&&input| graph[input].scope >= scope);
        let (Some(&only), None) = (varying.next(), varying.next()) else { return false };
        term = only;
    }
    graph[term].scope == scope && graph.step(term).is_some()
}
