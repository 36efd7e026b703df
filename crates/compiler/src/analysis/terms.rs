//! Copies the nodes that compute addresses and trip counts into the model.

use aoclsim_timing::KernelModel;
use aoclsim_timing::model::{Operation, Term, TermId};
use rustc_hash::FxHashMap;

use super::Analysis;
use super::graph::{Coordinate, Id, Op};

impl Analysis<'_> {
    /// Turns the accesses' addresses and guards from nodes into terms, and gives each region its terms.
    pub fn export_terms(&self, model: &mut KernelModel) {
        let (hardware, graph) = (self.hardware, &self.hardware.graph);
        let followed = |id: Id| match graph[id].op {
            Op::Sum(..) | Op::Binary(..) | Op::Select | Op::Carried | Op::Final => true,
            Op::Access(index) => {
                let access = &hardware.accesses[index];
                access.operation == Operation::Load
                    && access.bytes <= 8
                    && self.source.objects[access.object].is_off_chip()
            }
            _ => false,
        };
        let mut walked = vec![false; hardware.scopes.len()];
        let mut roots: Vec<Id> = (model.accesses.iter())
            .flat_map(|access| access.guard.into_iter().chain([access.address]))
            .map(|id| id as Id)
            .collect();
        model
            .accesses
            .iter()
            .flat_map(|access| hardware.loops_around(access.region as usize))
            .for_each(|at| walked[at] = true);
        // A loop's final values need its trip count, which may need another loop's.
        let needed = loop {
            roots.extend(
                (0..walked.len()).filter(|&scope| walked[scope]).filter_map(|scope| hardware.scopes[scope].remaining),
            );
            let needed = graph.ancestry(roots.iter().copied(), followed);
            let mut unwalked = |&id: &Id| needed[id] && !std::mem::replace(&mut walked[graph[id].scope], true);
            if (0..needed.len()).filter(&mut unwalked).count() == 0 {
                break needed;
            }
        };

        // An induction's step uses only outer nodes, so it can come first in its loop.
        let steps: FxHashMap<Id, _> =
            (0..needed.len()).filter(|&id| needed[id]).filter_map(|id| Some((id, graph.step(id)?))).collect();
        let mut order: Vec<(usize, Id, bool)> =
            (0..needed.len()).filter(|&id| needed[id]).map(|id| (graph[id].scope, id, false)).collect();
        order.extend(steps.keys().map(|&id| (graph[id].scope, id, true)));
        order.sort_unstable_by_key(|&(scope, id, is_step)| (scope, !is_step, id));
        let numbers: FxHashMap<(Id, bool), TermId> =
            order.iter().zip(0..).map(|(&(_, id, is_step), at)| ((id, is_step), at)).collect();
        let term = |id: Id| numbers[&(id, false)];
        let sum = |(constant, terms): &(i64, Vec<(Id, i64)>)| {
            Term::Sum(*constant, terms.iter().map(|&(id, factor)| (term(id), factor)).collect())
        };

        let convert = |&(_, id, is_step): &(usize, Id, bool)| {
            let input = |index: usize| term(graph[id].inputs[index]);
            match graph[id].op {
                _ if is_step => sum(&steps[&id]),
                Op::Sum(..) => sum(&graph.linear(id)),
                Op::Argument { offset, bytes } => Term::Argument { offset, bytes },
                Op::Coordinate(Coordinate::LocalId, axis) => Term::LocalId(axis),
                Op::Coordinate(Coordinate::GroupId, axis) => Term::GroupId(axis),
                Op::Coordinate(Coordinate::LocalSize, axis) => Term::LocalSize(axis),
                Op::Coordinate(Coordinate::NumGroups, axis) => Term::NumGroups(axis),
                Op::Coordinate(Coordinate::GlobalOffset, axis) => Term::GlobalOffset(axis),
                Op::Binary(operator, bits) => Term::Binary { operator, bits, left: input(0), right: input(1) },
                Op::Select => Term::Select { condition: input(0), then: input(1), otherwise: input(2) },
                Op::Carried if steps.contains_key(&id) => {
                    Term::Induction { first: input(0), step: numbers[&(id, true)] }
                }
                Op::Carried => {
                    Term::Carried { first: input(0), next: graph.next.get(&id).map_or(input(0), |&next| term(next)) }
                }
                Op::Final => Term::Final { region: graph[graph[id].inputs[0]].scope as u32, value: input(0) },
                Op::Access(index) if followed(id) => {
                    Term::Load { address: input(0), bytes: hardware.accesses[index].bytes as u32 }
                }
                _ => Term::Unknown { per_item: self.lanes.per_item[id] },
            }
        };
        model.terms = order.iter().map(convert).collect();
        for (scope, region) in model.regions.iter_mut().enumerate() {
            let before = |scope: usize| order.partition_point(|entry| entry.0 < scope) as TermId;
            region.terms = before(scope)..before(scope + 1);
            region.remaining = hardware.scopes[scope].remaining.filter(|_| walked[scope]).map(term);
        }
        for access in &mut model.accesses {
            access.address = term(access.address as Id);
            access.guard = access.guard.map(|guard| term(guard as Id));
        }
    }
}
