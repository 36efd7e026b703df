//! What differs between work-items, and what that means for SIMD and for barriers.

use super::Notes;
use super::build::Hardware;
use super::graph::{Coordinate, Id, Op, ScopeId, Terms};
use super::source::{Source, Space};

/// When work-items may reach a barrier out of order, the vendor's compiler admits only this many groups.
const GROUPS_WHEN_OUT_OF_ORDER: u32 = 2;

pub struct Lanes {
    pub simd: u32,
    pub max_groups: Option<u32>,
    /// The local and group ids that the kernel uses.
    pub ids: Vec<Id>,
    /// For each node, whether it differs between the work-items of a group.
    pub per_item: Vec<bool>,
    /// Whether it differs between neighbours in the first dimension.
    per_lane: Vec<bool>,
    /// Whether it depends on data rather than on ids, arguments and counters alone.
    pub from_data: Vec<bool>,
}

impl Lanes {
    pub fn new(source: &Source, hardware: &Hardware, notes: &mut Notes) -> Self {
        let graph = &hardware.graph;
        let own_to_an_item = |id: Id| match graph[id].op {
            Op::Access(index) => {
                let access = &hardware.accesses[index];
                source.objects[access.object].space == Space::Private || access.volatile
            }
            Op::Channel { .. } => true,
            _ => false,
        };
        let is_data = |id: Id| matches!(graph[id].op, Op::Access(_) | Op::Channel { .. });
        let differs = |axes: u8| {
            let is_id = |id: Id| matches!(graph[id].op, Op::Coordinate(Coordinate::LocalId, axis) if axis < axes);
            graph.taint(|id| !source.single_work_item && (is_id(id) || own_to_an_item(id)))
        };
        let (per_item, per_lane) = (differs(3), differs(1));
        // A value that is loaded once, such as a size, is as good as an argument.
        let from_data = graph.taint(|id| is_data(id) && (graph[id].scope > 0 || per_item[id]));

        let divergent = |scope: &ScopeId| {
            let scope = &hardware.scopes[*scope];
            per_item[scope.entered] || scope.exits.iter().any(|&exit| per_item[exit])
        };
        let position = |scope: ScopeId| &source.loops[hardware.scopes[scope].source.unwrap_or_default()].position;
        let mut divergent_loops = (1..hardware.scopes.len()).filter(divergent);
        let simd = simd(source, divergent_loops.clone().next().map(|scope| position(scope).line), notes);

        let last_barrier =
            graph.nodes.iter().rposition(|node| node.op == Op::Barrier).filter(|_| !source.single_work_item);
        let reordering = divergent_loops.find(|&scope| {
            let outermost = hardware.loops_around(scope).last().unwrap_or(scope);
            last_barrier > Some(hardware.scopes[outermost].nodes.start)
        });
        if let Some(position) = reordering.map(position) {
            let note = format!(
                "only {GROUPS_WHEN_OUT_OF_ORDER} work-groups run at once in a compute unit, because the loop at line {} \
                 depends on the work-item, so work-items may reach a barrier out of order",
                position.line
            );
            notes.add(Some(position), note);
        }
        let is_id = |&id: &Id| matches!(graph[id].op, Op::Coordinate(Coordinate::LocalId | Coordinate::GroupId, _));
        let ids = (0..graph.nodes.len()).filter(is_id).collect();
        Self { simd, ids, max_groups: reordering.map(|_| GROUPS_WHEN_OUT_OF_ORDER), per_item, per_lane, from_data }
    }

    /// What a sum gains from one work-item to its neighbour, if that is a constant.
    pub fn stride(&self, hardware: &Hardware, terms: &Terms) -> Option<i64> {
        let graph = &hardware.graph;
        terms.iter().filter(|&&(term, _)| self.per_lane[term]).try_fold(0i64, |stride, &(term, factor)| {
            let gain = match graph[term].op {
                Op::Coordinate(Coordinate::LocalId, 0) => 1,
                // A counter that starts from the id and takes equal steps in all work-items.
                Op::Carried if graph.step(term)?.1.iter().all(|&(by, _)| !self.per_lane[by]) => {
                    self.stride(hardware, &graph.linear(graph[term].inputs[0]).1)?
                }
                _ => return None,
            };
            Some(stride.wrapping_add(factor.wrapping_mul(gain)))
        })
    }
}

fn simd(source: &Source, divergent_line: Option<u32>, notes: &mut Notes) -> u32 {
    let kernel = source.kernel;
    let lanes = kernel.requested_simd.max(1);
    let refusal = match (kernel.reqd_work_group_size, divergent_line) {
        _ if lanes == 1 => return 1,
        _ if source.single_work_item => "the kernel has a single work-item".to_owned(),
        _ if !lanes.is_power_of_two() || lanes > 16 => "it must be 2, 4, 8 or 16".to_owned(),
        (None, _) => "it needs reqd_work_group_size".to_owned(),
        (Some([width, ..]), _) if !width.is_multiple_of(lanes) => {
            format!("it does not divide the group's width of {width}")
        }
        _ if !kernel.channel_uses.is_empty() => "the kernel uses channels".to_owned(),
        (_, Some(line)) => format!("the loop at line {line} depends on the work-item"),
        _ => return lanes,
    };
    notes.add(None, format!("num_simd_work_items({lanes}) is not applied, because {refusal}"));
    1
}
