//! When each node runs: every operation starts as soon as it can, and loops and barriers run in turn.

use aoclsim_timing::model::{Operation, Operator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;
use super::build::Hardware;
use super::graph::{FALSE, Id, Op};
use super::latency::{Delay, Float, Latencies, Precision, TICKS, Work};
use super::source::{Object, ObjectId, Source, Space};

/// A private array of up to this many bytes is built from registers and multiplexers, whatever its indexes.
const MULTIPLEXED_BYTES: u64 = 64;

/// As measured on Stratix V.
const FUSED_LEVEL_TICKS: u32 = 2 * TICKS;

pub struct Schedule {
    pub latencies: Latencies,
    /// See [`super::dependence::orderings`].
    pub after: FxHashMap<Id, Vec<Id>>,
    pub live: Vec<bool>,
    /// The objects that the live accesses read.
    pub read: FxHashSet<ObjectId>,
    pub delays: Vec<Delay>,
    /// In ticks from the kernel's entry, with each loop run once.
    pub starts: Vec<u64>,
    /// For each scope, the cycles of one pass, inner loops included.
    pub depths: Vec<u32>,
}

pub fn is_multiplexed(source: &Source, object: &Object) -> bool {
    let small = object.ty.is_some_and(|ty| source.module.size_of(ty) <= MULTIPLEXED_BYTES);
    object.attribute("register").is_some() || object.space == Space::Private && small && object.attributes.is_empty()
}

impl Schedule {
    pub fn new(source: &Source, hardware: &Hardware, target: &Target) -> Self {
        let graph = &hardware.graph;
        let has_effect = |&id: &Id| match graph[id].op {
            Op::Access(index) => {
                hardware.accesses[index].operation != Operation::Load || hardware.accesses[index].volatile
            }
            Op::Channel { .. } | Op::Fence | Op::Barrier | Op::Enter | Op::Leave => true,
            _ => false,
        };
        let live = graph.ancestry((0..graph.nodes.len()).filter(has_effect), |_| true);
        let loads = hardware.accesses.iter().filter(|access| live[access.node] && access.operation != Operation::Store);
        let mut schedule = Self {
            latencies: Latencies::new(target),
            after: super::dependence::orderings(source, hardware),
            read: loads.map(|access| access.object).collect(),
            live,
            delays: Vec::new(),
            starts: vec![0; graph.nodes.len()],
            depths: vec![0; hardware.scopes.len()],
        };
        schedule.delays = (0..graph.nodes.len()).map(|id| schedule.delay(source, hardware, id)).collect();
        schedule.balance_chains(source, hardware, target);
        schedule.place(hardware);
        schedule
    }

    pub fn finish(&self, id: Id) -> u64 {
        self.starts[id] + u64::from(self.delays[id].depth)
    }

    pub fn waits_for<'a>(&'a self, hardware: &'a Hardware, id: Id) -> impl Iterator<Item = Id> + 'a {
        hardware.graph[id].inputs.iter().chain(self.after.get(&id).into_iter().flatten()).copied()
    }

    fn delay(&self, source: &Source, hardware: &Hardware, id: Id) -> Delay {
        let modelled = hardware.graph[id].origin.is_some_and(|origin| source.library.contains_key(&origin));
        match hardware.graph[id].op {
            Op::Opaque(work @ Work::Library(_)) => self.latencies.work(work),
            _ if modelled => Delay::default(),
            Op::Access(index) => {
                let access = &hardware.accesses[index];
                let (object, writes) = (&source.objects[access.object], access.operation == Operation::Store);
                match object.space {
                    _ if access.lifted_from.is_some() => Delay::default(),
                    // A store that a load may depend on is not done until the memory has confirmed it.
                    Space::Global if source.is_among(access.object, &self.read) => {
                        Delay { depth: self.latencies.global(false).depth, ..self.latencies.global(writes) }
                    }
                    Space::Global => self.latencies.global(writes),
                    Space::Constant | Space::Rom => self.latencies.constant_cache(),
                    _ if is_multiplexed(source, object) => self.latencies.work(Work::Logic),
                    _ => self.latencies.ram(writes),
                }
            }
            Op::Channel { .. } => self.latencies.channel(),
            _ => self.latencies.work(work(hardware, id)),
        }
    }

    /// The compiler turns a chain of one associative operation into a tree, with a loop's variable joining last.
    fn balance_chains(&mut self, source: &Source, hardware: &Hardware, target: &Target) {
        let graph = &hardware.graph;
        let live = || (0..graph.nodes.len()).filter(|&id| self.live[id]);
        let mut uses = vec![0u32; graph.nodes.len()];
        live().flat_map(|id| graph.sources(id)).for_each(|input| uses[input] += 1);
        let kind = |id: Id| match graph[id].op {
            Op::Sum(..) => Some(Op::Binary(Operator::Add, 0)),
            Op::Binary(operator @ (Operator::Add | Operator::And | Operator::Or | Operator::Xor), _) => {
                Some(Op::Binary(operator, 0))
            }
            Op::Opaque(Work::Float(Float::Add | Float::Multiply, _)) if target.fp_relaxed => Some(graph[id].op.clone()),
            _ => None,
        };

        let mut leaves = vec![2u32; graph.nodes.len()];
        // The root of the chain that each node feeds, one link at a time.
        let mut joins: FxHashMap<Id, Id> = FxHashMap::default();
        let mut linked = vec![false; graph.nodes.len()];
        for id in live() {
            let own = kind(id);
            let mut count = 0u32;
            for &input in &graph[id].inputs {
                linked[input] |=
                    own.is_some() && uses[input] == 1 && kind(input) == own && graph[input].scope == graph[id].scope;
                count = count.saturating_add(if linked[input] { leaves[input] } else { 1 });
                if linked[input] || graph[input].op == Op::Carried && work(hardware, id) == FLOAT_ADD {
                    joins.insert(input, id);
                }
            }
            leaves[id] = if own.is_some() { count.max(2) } else { 2 };
        }
        for (id, delay) in self.delays.iter_mut().enumerate() {
            // Without rounding between them, the later levels of a tree of soft adders are plain fixed-point ones.
            let fused = target.fp_contract && !self.latencies.has_hard_floats();
            let level = if fused { delay.depth.min(FUSED_LEVEL_TICKS) } else { delay.depth };
            delay.depth = delay.depth.saturating_add(level.saturating_mul((leaves[id] - 1).ilog2()));
            if linked[id] {
                *delay = Delay::default();
            }
        }

        // A DSP block accumulates floats in one cycle, if the sum starts at 0 and every pass adds to it.
        if source.single_work_item && self.latencies.has_hard_floats() {
            for (&carried, &next) in graph.next.iter().filter(|&(&carried, _)| graph[carried].inputs[0] == FALSE) {
                let root = std::iter::successors(joins.get(&carried), |link| joins.get(link)).last();
                if root == Some(&next) {
                    self.delays[next].feedback = TICKS;
                }
            }
        }
    }

    fn place(&mut self, hardware: &Hardware) {
        let graph = &hardware.graph;
        let control = u64::from(self.latencies.control() * TICKS);
        // Where the present stretch starts, and how far its operations reach.
        let (mut floor, mut horizon) = (0u64, 0u64);
        let mut open = 0;
        for id in (0..graph.nodes.len()).filter(|&id| self.live[id]) {
            let node = &graph[id];
            if matches!(node.op, Op::Enter | Op::Leave | Op::Barrier) {
                floor = horizon.next_multiple_of(TICKS.into()) + if node.op == Op::Enter { 0 } else { control };
                (horizon, self.starts[id]) = (floor, floor);
                match node.op {
                    Op::Enter => open = node.scope,
                    Op::Leave => {
                        self.depths[open] = cycles(floor - self.starts[hardware.scopes[open].nodes.start]);
                        open = hardware.scopes[open].parent;
                    }
                    _ => {}
                }
            } else if node.scope == open {
                self.starts[id] = self.waits_for(hardware, id).map(|input| self.finish(input)).fold(floor, u64::max);
                horizon = horizon.max(self.finish(id));
            }
        }
        self.depths[0] = cycles(horizon).max(1);
    }
}

const FLOAT_ADD: Work = Work::Float(Float::Add, Precision::Single);

/// Rounded up.
pub fn cycles(ticks: u64) -> u32 {
    u32::try_from(ticks.div_ceil(TICKS.into())).unwrap_or(u32::MAX)
}

/// What a node that is no access computes with.
pub fn work(hardware: &Hardware, id: Id) -> Work {
    use Operator::*;
    let graph = &hardware.graph;
    let node = &graph[id];
    match &node.op {
        Op::Opaque(work) => *work,
        Op::Sum(_, factors) if factors.is_empty() => Work::Wire,
        // A few shifts and adds make a sparse constant factor.
        Op::Sum(_, factors) if factors.iter().any(|factor| factor.unsigned_abs().count_ones() > 3) => Work::Multiply,
        Op::Sum(..) | Op::Binary(Add | Equal | Less | LessUnsigned, _) => Work::Add,
        Op::Binary(Multiply, _) => Work::Multiply,
        Op::Binary(Divide | DivideUnsigned | Remainder | RemainderUnsigned, _) => {
            match graph.as_constant(node.inputs[1]) {
                Some(divisor) if divisor.unsigned_abs().is_power_of_two() => Work::Logic,
                Some(_) => Work::Multiply,
                None => Work::Divide,
            }
        }
        Op::Binary(ShiftLeft | ShiftRight | ShiftRightUnsigned | And, _)
            if graph.as_constant(node.inputs[1]).is_some() =>
        {
            Work::Wire
        }
        Op::Binary(..) | Op::Select => Work::Logic,
        _ => Work::Wire,
    }
}
