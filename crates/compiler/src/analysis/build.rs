//! Walks a kernel's control flow to build its [`Graph`].

use std::ops::Range;

use aoclsim_timing::model::{Operation, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{FALSE, Graph, Id, Op, ScopeId, TRUE};
use super::memory::Place;
use super::registers::Registers;
use super::source::{ObjectId, Source, variable_name};
use super::unroll::{self, Estimate, MAX_INSTRUCTIONS, Unrolling};
use crate::ir::{Opcode, Value};

/// When something runs: in every pass of its scope, or else whenever a block of the source does.
pub type Guard = Option<usize>;

/// The kernel's body, or a loop that exists in hardware.
#[derive(Default)]
pub struct Scope {
    pub parent: ScopeId,
    pub source: Option<usize>,
    pub unroll: u64,
    /// The copies of the body in the graph: all of them, or one if that would be too many.
    pub built: u64,
    /// Of the source loop, if every entry runs the same known number.
    pub trips: Option<u64>,
    pub guard: Guard,
    /// Whether the loop is entered, in terms of its parent.
    pub entered: Id,
    /// The conditions on which it is left.
    pub exits: Vec<Id>,
    /// See [`aoclsim_timing::model::Region::remaining`].
    pub remaining: Option<Id>,
    /// The nodes made while it was open. Some of them belong to outer scopes.
    pub nodes: Range<Id>,
    /// Its variables, with their names.
    pub carried: Vec<(Id, String)>,
}

/// A load, store or atomic on RAM or global memory, before coalescing.
pub struct MemoryAccess {
    pub node: Id,
    pub object: ObjectId,
    pub operation: Operation,
    pub address: Id,
    pub bytes: u64,
    pub volatile: bool,
    pub guard: Guard,
    /// The straight-line stretch of the pipeline, between loops and barriers, that holds it.
    pub segment: usize,
    /// The value stays in a register while this loop runs, so memory is accessed once for each entry.
    pub lifted_from: Option<ScopeId>,
}

impl MemoryAccess {
    pub fn extent(&self) -> (ObjectId, Id, u64) {
        (self.object, self.address, self.bytes)
    }
}

/// A kernel as built.
pub struct Hardware {
    pub graph: Graph,
    pub scopes: Vec<Scope>,
    pub accesses: Vec<MemoryAccess>,
    /// How many copies of each source block there are.
    pub copies: Vec<u64>,
    /// What became of each source loop that can run.
    pub unrollings: Vec<Option<Unrolling>>,
    /// Loops whose unrolled bodies were too large to analyse one by one.
    pub oversized: Vec<usize>,
}

impl Hardware {
    pub fn build(source: &Source) -> Self {
        let estimates = unroll::estimates(source);
        // An array is taken to be registers until an index into it proves not to be constant.
        let mut in_ram = FxHashSet::default();
        loop {
            let mut builder = Builder::new(source, &estimates, &in_ram);
            builder.run_blocks(None, TRUE, Mode::Unrolled);
            if builder.registers.spilled.is_empty() {
                builder.scopes[0].nodes = 0..builder.graph.nodes.len();
                let Builder { graph, scopes, accesses, copies, unrollings, oversized, .. } = builder;
                return Self { graph, scopes, accesses, copies, unrollings, oversized };
            }
            in_ram.extend(builder.registers.spilled);
        }
    }

    /// A scope, then those around it, without the body.
    pub fn loops_around(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + '_ {
        std::iter::successors(Some(scope), |&inner| Some(self.scopes[inner].parent)).take_while(|&scope| scope != 0)
    }

    /// The scope whose passes make an access's requests.
    pub fn issuer(&self, access: &MemoryAccess) -> ScopeId {
        access.lifted_from.map_or(self.graph[access.node].scope, |inner| self.scopes[inner].parent)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Straight-line code, in which an exit makes the rest conditional.
    Unrolled,
    /// The body of a hardware loop, whose own control logic sees to exits.
    Looping,
}

pub struct Builder<'a> {
    pub source: &'a Source<'a>,
    pub graph: Graph,
    /// The latest node for each value of the source.
    pub values: FxHashMap<Value, Id>,
    /// What [`crate::ir::Module::address_terms`] gave, as each copy of a body asks again.
    pub address_terms: FxHashMap<Value, (i64, Vec<(Value, i64)>)>,
    /// How many more exit tests may be run in search of trip counts.
    pub tests_left: u64,
    pub registers: Registers,
    pub scopes: Vec<Scope>,
    /// The scopes being built, the body first.
    pub open: Vec<ScopeId>,
    pub accesses: Vec<MemoryAccess>,
    pub recent: Vec<(Place, Id)>,
    pub segment: usize,
    /// Of the block being translated, within the innermost scope.
    pub predicate: Id,
    estimates: &'a [Estimate],
    /// For each block, the edges into it that are waiting for it, with their predicates.
    arrivals: Vec<Vec<(usize, Id)>>,
    predicates: Vec<Id>,
    /// The first block that ran under each predicate.
    guards: FxHashMap<(ScopeId, Id), usize>,
    copies: Vec<u64>,
    unrollings: Vec<Option<Unrolling>>,
    oversized: Vec<usize>,
    instructions: u64,
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a Source<'a>, estimates: &'a [Estimate], in_ram: &FxHashSet<ObjectId>) -> Self {
        let blocks = source.cfg.blocks.len();
        Self {
            source,
            graph: Graph::new(),
            values: FxHashMap::default(),
            address_terms: FxHashMap::default(),
            tests_left: MAX_INSTRUCTIONS,
            registers: Registers::new(source, in_ram),
            scopes: vec![Scope { unroll: 1, built: 1, entered: TRUE, ..Scope::default() }],
            open: vec![0],
            accesses: Vec::new(),
            recent: Vec::new(),
            segment: 0,
            predicate: TRUE,
            estimates,
            arrivals: vec![Vec::new(); blocks],
            predicates: vec![TRUE; blocks],
            guards: FxHashMap::default(),
            copies: vec![0; blocks],
            unrollings: vec![None; source.loops.len()],
            oversized: Vec::new(),
            instructions: 0,
        }
    }

    pub fn scope(&self) -> ScopeId {
        self.open[self.open.len() - 1]
    }

    pub fn guard(&self) -> Guard {
        self.guards.get(&(self.scope(), self.predicate)).copied().filter(|_| self.predicate != TRUE)
    }

    /// A node as seen from the open scope: a value from a loop that has ended is its final one.
    pub fn visible(&mut self, mut id: Id) -> Id {
        while !self.open.contains(&self.graph[id].scope) {
            id = self.graph.shared(Op::Final, vec![id], self.scopes[self.graph[id].scope].parent);
        }
        id
    }

    /// Adds a node that ends one straight-line stretch and starts the next.
    pub fn mark(&mut self, op: Op, inputs: Vec<Id>) -> Id {
        self.segment += 1;
        self.graph.push(op, inputs, self.scope())
    }

    /// Runs the kernel's body, or one iteration of a loop whose header's phis have been set.
    fn run_blocks(&mut self, level: Option<usize>, predicate: Id, mode: Mode) {
        let source = self.source;
        let all: Vec<usize>;
        let blocks = match level {
            Some(index) => &source.nest.all[index].blocks,
            None => {
                all = (0..source.cfg.blocks.len()).collect();
                &all
            }
        };
        self.run_block(blocks[0], predicate, level, mode);
        for &block in &blocks[1..] {
            let innermost = source.nest.innermost(block);
            let heads_a_child =
                |&inner: &usize| source.nest.all[inner].header == block && source.nest.all[inner].parent == level;
            let child = innermost.filter(heads_a_child);
            if innermost != level && child.is_none() {
                continue;
            }
            let mut arrivals = std::mem::take(&mut self.arrivals[block]);
            if arrivals.is_empty() {
                continue;
            }
            arrivals.iter_mut().for_each(|(_, predicate)| *predicate = self.visible(*predicate));
            let predicate = self.merge(block, &arrivals, level, mode);
            self.set_phis(block, &arrivals);
            match child {
                Some(child) => self.run_loop(child, predicate),
                None => self.run_block(block, predicate, level, mode),
            }
        }
    }

    /// A block's predicate. Where branches have all joined again, it is what it was before they parted.
    fn merge(&mut self, block: usize, arrivals: &[(usize, Id)], level: Option<usize>, mode: Mode) -> Id {
        let source = self.source;
        let latches = level.map_or(&[][..], |index| &source.nest.all[index].latches);
        if mode == Mode::Looping && latches.iter().all(|&latch| source.dominators.dominates(block, latch)) {
            return TRUE;
        }
        let mut above = std::iter::successors(source.dominators.parent(block), |&at| source.dominators.parent(at));
        match above.find(|&at| source.nest.innermost(at) == level) {
            Some(fork) if source.post_dominators.dominates(block, fork) => self.predicates[fork],
            _ => arrivals.iter().fold(FALSE, |any, &(_, predicate)| self.graph.or(any, predicate)),
        }
    }

    fn set_phis(&mut self, block: usize, arrivals: &[(usize, Id)]) {
        let source = self.source;
        let phis = source.instructions[block].iter().copied().take_while(|at| at.is_phi());
        let mut chosen = Vec::new();
        for phi in phis {
            self.graph.origin = Some(phi);
            let mut result = None;
            for &(from, predicate) in arrivals.iter().rev() {
                let Some(value) = phi.incoming_from(source.cfg.blocks[from]) else { continue };
                let value = self.value(value);
                result = Some(result.map_or(value, |otherwise| self.graph.select(predicate, value, otherwise)));
            }
            chosen.push((phi, result.unwrap_or(FALSE)));
        }
        self.values.extend(chosen);
    }

    fn run_block(&mut self, block: usize, predicate: Id, level: Option<usize>, mode: Mode) {
        let source = self.source;
        (self.predicate, self.predicates[block]) = (predicate, predicate);
        self.guards.entry((self.scope(), predicate)).or_insert(block);
        self.copies[block] += 1;
        self.instructions += source.instructions[block].len() as u64;
        let Some((&branch, body)) = source.instructions[block].split_last() else { return };
        body.iter().filter(|at| !at.is_phi()).for_each(|&instruction| self.translate(instruction));

        self.graph.origin = Some(branch);
        let edges = self.edges(branch);
        let leaves =
            |to: usize| mode == Mode::Looping && level.is_some_and(|index| !source.nest.all[index].contains(to));
        let staying = edges.iter().filter(|&&(to, _)| !leaves(to)).count();
        for (to, condition) in edges {
            let taken = if staying == 1 && !leaves(to) { predicate } else { self.graph.and(predicate, condition) };
            // Only `goto` makes a cycle that is no loop. Its blocks are built once.
            let closes_a_loop = source.nest.around(block).any(|index| source.nest.all[index].header == to);
            if taken != FALSE && (to > block || closes_a_loop) {
                self.arrivals[to].push((block, taken));
                if leaves(to) {
                    let scope = self.scope();
                    self.scopes[scope].exits.push(taken);
                }
            }
        }
    }

    /// A terminator's targets, each with the condition for going there.
    fn edges(&mut self, branch: Value) -> Vec<(usize, Id)> {
        let targets: Vec<usize> = branch.successors().into_iter().filter_map(|to| self.source.cfg.index(to)).collect();
        let Some(decider) = branch.condition() else { return targets.into_iter().map(|to| (to, TRUE)).collect() };
        let (value, bits) = (self.value(decider), decider.ty().bits());
        if branch.is(Opcode::LLVMBr) {
            return vec![(targets[0], value), (targets[1], self.graph.not(value))];
        }
        let mut edges = Vec::new();
        let mut any = FALSE;
        for (index, &to) in targets.iter().enumerate().skip(1) {
            let case = self.value(branch.operand(2 * index as u32));
            let matches = self.graph.binary(Operator::Equal, bits, value, case);
            any = self.graph.or(any, matches);
            edges.push((to, matches));
        }
        edges.push((targets[0], self.graph.not(any)));
        edges
    }

    /// The header's phis hold their first values.
    fn run_loop(&mut self, index: usize, predicate: Id) {
        let source = self.source;
        let header = source.nest.all[index].header;
        let phis: Vec<Value> = source.instructions[header].iter().copied().take_while(|at| at.is_phi()).collect();
        let firsts: Vec<(Value, Id)> = phis.iter().map(|&phi| (phi, self.value(phi))).collect();
        let mut estimate = self.estimates[index];
        if estimate.trips.is_none() && source.nest.all[index].parent.is_some() {
            // The bounds may be those of an unrolled loop's counter.
            estimate.trips = self.constant_trips(index);
            self.values.extend(firsts.iter().copied());
        }
        let unrolling = unroll::decide(&source.loops[index], estimate);
        self.unrollings[index] =
            self.unrollings[index].filter(|known| matches!(known, Unrolling::By(_))).or(Some(unrolling));
        let (Unrolling::Full(copies) | Unrolling::Automatic(copies) | Unrolling::By(copies)) = unrolling;
        let fits =
            copies <= 1 || copies.saturating_mul(estimate.size).saturating_add(self.instructions) <= MAX_INSTRUCTIONS;
        if !fits && !self.oversized.contains(&index) {
            self.oversized.push(index);
        }
        if fits && !matches!(unrolling, Unrolling::By(_)) {
            let mut predicate = Some(predicate);
            for _ in 0..=copies {
                let Some(continuing) = predicate else { break };
                predicate = self.run_iteration(index, continuing, Mode::Unrolled);
            }
            return;
        }

        self.predicate = predicate;
        let single_exit = source.nest.all[index].exits(&source.cfg).len() == 1;
        let (guard, trips) = (self.guard(), estimate.trips.filter(|_| single_exit));
        let scope =
            Scope { parent: self.scope(), source: Some(index), unroll: copies, trips, guard, ..Scope::default() };
        self.run_hardware_loop(Scope { entered: predicate, built: if fits { copies } else { 1 }, ..scope }, &firsts);
    }

    /// Returns the predicate of the next iteration, with the header's phis set for it.
    fn run_iteration(&mut self, index: usize, predicate: Id, mode: Mode) -> Option<Id> {
        self.run_blocks(Some(index), predicate, mode);
        let header = self.source.nest.all[index].header;
        let arrivals = std::mem::take(&mut self.arrivals[header]);
        let again = arrivals.iter().map(|&(_, predicate)| predicate).reduce(|any, other| self.graph.or(any, other))?;
        self.set_phis(header, &arrivals);
        Some(again)
    }

    fn run_hardware_loop(&mut self, scope: Scope, firsts: &[(Value, Id)]) {
        let (source, id) = (self.source, self.scopes.len());
        let (index, entered) = (scope.source.unwrap_or_default(), scope.entered);
        let passes = scope.trips.map(|trips| trips.div_ceil(scope.unroll));
        self.scopes.push(scope);
        self.open.push(id);
        let start = self.mark(Op::Enter, vec![entered]);
        for &(phi, first) in firsts {
            self.graph.origin = Some(phi);
            let carried = self.carry(id, first, variable_name(&phi.name()));
            self.values.insert(phi, carried);
        }
        let variables: Vec<Id> = self.scopes[id].carried.iter().map(|&(carried, _)| carried).collect();

        for _ in 0..self.scopes[id].built {
            self.run_iteration(index, TRUE, Mode::Looping);
        }
        for (&(phi, _), &carried) in firsts.iter().zip(&variables) {
            let next = self.value(phi);
            self.graph.next.insert(carried, next);
        }
        // The loop ends at its header's test, when its variables hold what they started the pass with.
        self.values.extend(firsts.iter().map(|&(phi, _)| phi).zip(variables));
        self.close_registers(id);
        self.scopes[id].remaining = self.remaining(id, passes);
        let exits = self.scopes[id].exits.clone();
        self.scopes[id].nodes = start..self.mark(Op::Leave, exits) + 1;
        self.open.pop();

        let exits = source.nest.all[index].exits(&source.cfg);
        for &(from, to) in &exits {
            let taken = self.arrivals[to].iter().find(|edge| edge.0 == from).map(|edge| edge.1);
            self.arrivals[to].retain(|edge| edge.0 != from);
            let taken = if exits.len() == 1 { Some(TRUE) } else { taken.map(|taken| self.visible(taken)) };
            let edge = taken.map(|taken| (from, self.graph.and(entered, taken)));
            self.arrivals[to].extend(edge);
        }
    }

    /// Adds a variable to a loop.
    pub fn carry(&mut self, scope: ScopeId, first: Id, name: String) -> Id {
        let carried = self.graph.push(Op::Carried, vec![first], scope);
        self.scopes[scope].carried.push((carried, name));
        carried
    }

    /// A countdown if the passes are known, else the distance between the sides of the first exit's comparison.
    fn remaining(&mut self, scope: ScopeId, passes: Option<u64>) -> Option<Id> {
        if let Some(passes) = passes {
            let first = self.graph.constant(passes as i64);
            let left = self.carry(scope, first, String::new());
            let next = self.graph.sum(-1, &[(left, 1)]);
            self.graph.next.insert(left, next);
            return Some(left);
        }
        let (mut condition, mut exits_if) = (*self.scopes[scope].exits.first()?, true);
        loop {
            let node = &self.graph[condition];
            let (&left, &right) = (node.inputs.first()?, node.inputs.get(1)?);
            match node.op {
                Op::Binary(Operator::Less | Operator::LessUnsigned, _) if exits_if => {
                    return Some(self.graph.sum(1, &[(left, 1), (right, -1)]));
                }
                Op::Binary(Operator::Less | Operator::LessUnsigned | Operator::Equal, _) => {
                    return Some(self.graph.sum(0, &[(right, 1), (left, -1)]));
                }
                Op::Binary(Operator::Xor, 1) => exits_if = !exits_if,
                Op::Binary(Operator::And | Operator::Or, 1) | Op::Select => {}
                _ => return None,
            }
            condition = left;
        }
    }
}
