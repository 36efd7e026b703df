//! A kernel as the dataflow graph that an FPGA would hold: loops unrolled, branches turned into selects.
//!
//! Integer arithmetic is kept as sums of terms, on the assumption that indexes do not overflow, so that two addresses
//! can be compared. A node that does not vary in a loop belongs to the scope outside it.

use aoclsim_timing::model::Operator;
use rustc_hash::{FxHashMap, FxHashSet};

use super::latency::Work;
use crate::ir::Value;

/// Index of a node. A node comes after its inputs.
pub type Id = usize;
/// Index of a hardware loop, in preorder; 0 is the kernel's body.
pub type ScopeId = usize;

pub const FALSE: Id = 0;
pub const TRUE: Id = 1;

/// Longer sums are left as additions: they are accumulations, not addresses.
const MAX_TERMS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Coordinate {
    LocalId,
    GroupId,
    LocalSize,
    NumGroups,
    GlobalOffset,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant, plus each input times its factor.
    Sum(i64, Vec<i64>),
    Argument {
        offset: u32,
        bytes: u32,
    },
    Coordinate(Coordinate, u8),
    Binary(Operator, u32),
    Select,
    /// A vector, or adjacent registers, made of the inputs.
    Pack,
    /// One of a number of equal parts of the input.
    Part {
        index: u32,
        of: u32,
    },
    /// Takes time, and gives a value that the analysis does not follow.
    Opaque(Work),
    /// A loop variable that starts as its input; see [`Graph::next`].
    Carried,
    /// What the input is when its loop ends.
    Final,
    /// Index into [`super::build::Hardware::accesses`].
    Access(usize),
    Channel {
        site: u32,
        writes: bool,
    },
    Fence,
    Barrier,
    Enter,
    Leave,
}

pub struct Node {
    pub op: Op,
    pub inputs: Vec<Id>,
    pub scope: ScopeId,
    pub origin: Option<Value>,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each carried node, its value in the next pass.
    pub next: FxHashMap<Id, Id>,
    /// The instruction that new nodes come from.
    pub origin: Option<Value>,
    known: FxHashMap<(Op, Vec<Id>), Id>,
    /// Apart from the rest, since most of what unrolling computes is constant.
    constants: FxHashMap<i64, Id>,
}

/// A sum's terms, sorted by node.
pub type Terms = Vec<(Id, i64)>;

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn new() -> Self {
        let (nodes, next, known, constants) = Default::default();
        let mut graph = Self { nodes, next, origin: None, known, constants };
        assert_eq!([graph.constant(0), graph.constant(1)], [FALSE, TRUE]);
        graph
    }

    /// Adds a node that is unlike any other.
    pub fn push(&mut self, op: Op, inputs: Vec<Id>, scope: ScopeId) -> Id {
        self.nodes.push(Node { op, inputs, scope, origin: self.origin });
        self.nodes.len() - 1
    }

    /// The innermost of the inputs' scopes, which all lie on one path from the body.
    fn scope_of(&self, inputs: &[Id]) -> ScopeId {
        inputs.iter().map(|&input| self[input].scope).max().unwrap_or(0)
    }

    pub fn opaque(&mut self, work: Work, inputs: Vec<Id>) -> Id {
        let scope = self.scope_of(&inputs);
        self.push(Op::Opaque(work), inputs, scope)
    }

    /// Finds or adds a node that depends on nothing but its inputs.
    pub fn pure(&mut self, op: Op, inputs: Vec<Id>) -> Id {
        let scope = self.scope_of(&inputs);
        self.shared(op, inputs, scope)
    }

    pub fn shared(&mut self, op: Op, inputs: Vec<Id>, scope: ScopeId) -> Id {
        *self.known.entry((op, inputs)).or_insert_with_key(|(op, inputs)| {
            self.nodes.push(Node { op: op.clone(), inputs: inputs.clone(), scope, origin: self.origin });
            self.nodes.len() - 1
        })
    }

    pub fn constant(&mut self, value: i64) -> Id {
        *self.constants.entry(value).or_insert_with(|| {
            self.nodes.push(Node { op: Op::Sum(value, Vec::new()), inputs: Vec::new(), scope: 0, origin: self.origin });
            self.nodes.len() - 1
        })
    }

    pub fn as_constant(&self, id: Id) -> Option<i64> {
        match &self[id].op {
            Op::Sum(constant, factors) if factors.is_empty() => Some(*constant),
            _ => None,
        }
    }

    /// A node as a constant plus terms.
    pub fn linear(&self, id: Id) -> (i64, Terms) {
        let (constant, terms) = self.split(id);
        (constant, terms.collect())
    }

    fn split(&self, id: Id) -> (i64, impl Iterator<Item = (Id, i64)> + '_) {
        let (constant, factors, itself) = match &self[id].op {
            Op::Sum(constant, factors) => (*constant, &factors[..], None),
            _ => (0, &[][..], Some((id, 1))),
        };
        (constant, self[id].inputs.iter().copied().zip(factors.iter().copied()).chain(itself))
    }

    /// `left - right`, if that is a constant.
    pub fn difference(&self, left: Id, right: Id) -> Option<i64> {
        let ((minuend, terms), (subtrahend, same)) = (self.split(left), self.split(right));
        terms.eq(same).then(|| minuend.wrapping_sub(subtrahend))
    }

    /// `constant` plus each part times its factor.
    pub fn sum(&mut self, mut constant: i64, parts: &[(Id, i64)]) -> Id {
        let mut terms = Terms::new();
        for &(part, by) in parts {
            let (offset, inner) = self.split(part);
            constant = constant.wrapping_add(offset.wrapping_mul(by));
            terms.extend(inner.map(|(term, factor)| (term, factor.wrapping_mul(by))));
        }
        terms.sort_unstable();
        terms.dedup_by(|later, first| {
            let same = later.0 == first.0;
            first.1 = first.1.wrapping_add(if same { later.1 } else { 0 });
            same
        });
        terms.retain(|&(_, factor)| factor != 0);
        match terms[..] {
            [] => self.constant(constant),
            [(only, 1)] if constant == 0 => only,
            _ => {
                let (inputs, factors) = terms.into_iter().unzip();
                self.pure(Op::Sum(constant, factors), inputs)
            }
        }
    }

    pub fn binary(&mut self, operator: Operator, bits: u32, left: Id, right: Id) -> Id {
        use Operator::*;
        let ones = if bits == 1 { 1 } else { -1 };
        match (operator, self.as_constant(left), self.as_constant(right)) {
            (_, Some(left), Some(right)) => return self.constant(operator.apply(bits, left, right)),
            (Multiply | And | Or | Xor, Some(_), None) => return self.binary(operator, bits, right, left),
            (Multiply, _, Some(factor)) => return self.sum(0, &[(left, factor)]),
            (ShiftLeft, _, Some(shift @ 0..62)) => return self.sum(0, &[(left, 1 << shift)]),
            (And, _, Some(0)) => return right,
            (Or, _, Some(all)) if all == ones => return right,
            (And, _, Some(all)) if all == ones => return left,
            (Or | Xor | ShiftRight | ShiftRightUnsigned, _, Some(0)) | (Divide | DivideUnsigned, _, Some(1)) => {
                return left;
            }
            (Add, _, constant) if constant.is_some() || self.terms(left) + self.terms(right) <= MAX_TERMS => {
                return self.sum(0, &[(left, 1), (right, 1)]);
            }
            (Equal | Less | LessUnsigned, ..) => {
                if let Some(difference) = self.difference(left, right) {
                    return usize::from(if operator == Equal { difference == 0 } else { difference < 0 });
                }
            }
            _ => {}
        }
        self.pure(Op::Binary(operator, bits), vec![left, right])
    }

    fn terms(&self, id: Id) -> usize {
        if matches!(self[id].op, Op::Sum(..)) { self[id].inputs.len() } else { 1 }
    }

    pub fn and(&mut self, left: Id, right: Id) -> Id {
        self.binary(Operator::And, 1, left, right)
    }

    pub fn or(&mut self, left: Id, right: Id) -> Id {
        self.binary(Operator::Or, 1, left, right)
    }

    pub fn not(&mut self, condition: Id) -> Id {
        self.binary(Operator::Xor, 1, condition, TRUE)
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match self.as_constant(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None if then == otherwise => then,
            None => self.pure(Op::Select, vec![condition, then, otherwise]),
        }
    }

    pub fn pack(&mut self, parts: Vec<Id>) -> Id {
        let of = parts.len() as u32;
        let whole = |(index, &part): (usize, &Id)| {
            (self[part].op == Op::Part { index: index as u32, of }).then(|| self[part].inputs[0])
        };
        let mut wholes = parts.iter().enumerate().map(whole);
        match wholes.next().flatten() {
            _ if of == 1 => parts[0],
            Some(first) if wholes.all(|other| other == Some(first)) => first,
            _ if parts.iter().all(|&part| part == FALSE) => FALSE,
            _ => self.pure(Op::Pack, parts),
        }
    }

    pub fn part(&mut self, whole: Id, index: u32, of: u32) -> Id {
        match &self[whole] {
            _ if of == 1 || whole == FALSE => whole,
            Node { op: Op::Pack, inputs, .. } if inputs.len() == of as usize && index < of => inputs[index as usize],
            _ => self.pure(Op::Part { index, of }, vec![whole]),
        }
    }

    /// If a carried node grows by the same amount in each pass: that amount, as a constant plus terms.
    pub fn step(&self, carried: Id) -> Option<(i64, Terms)> {
        let (constant, mut terms) = self.linear(*self.next.get(&carried)?);
        terms.remove(terms.iter().position(|&term| term == (carried, 1))?);
        terms.iter().all(|&(term, _)| self[term].scope < self[carried].scope).then_some((constant, terms))
    }

    /// What a sum gains in each pass of `scope`, apart from inner loops, if that is a constant.
    pub fn stride(&self, terms: &Terms, scope: ScopeId) -> Option<i64> {
        terms.iter().filter(|&&(term, _)| self[term].scope == scope).try_fold(0i64, |stride, &(term, factor)| {
            let (step, varying) = self.step(term)?;
            varying.is_empty().then(|| stride.wrapping_add(step.wrapping_mul(factor)))
        })
    }

    /// A node's inputs, and for a carried node also its next value.
    pub fn sources(&self, id: Id) -> impl Iterator<Item = Id> + '_ {
        let next = (self[id].op == Op::Carried).then(|| self.next.get(&id).copied()).flatten();
        self[id].inputs.iter().copied().chain(next)
    }

    /// Marks the roots and all that they depend on.
    pub fn ancestry(&self, roots: impl IntoIterator<Item = Id>, follow: impl Fn(Id) -> bool) -> Vec<bool> {
        let mut marked = vec![false; self.nodes.len()];
        let mut pending: Vec<Id> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut marked[id], true) && follow(id) {
                pending.extend(self.sources(id));
            }
        }
        marked
    }

    /// As [`Self::ancestry`], for a small part of a large graph.
    pub fn ancestry_within(&self, roots: &[Id], follow: impl Fn(Id) -> bool) -> FxHashSet<Id> {
        let (mut found, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if found.insert(id) && follow(id) {
                pending.extend(self.sources(id));
            }
        }
        found
    }

    /// Marks the seeds and all that depends on them.
    pub fn taint(&self, seed: impl Fn(Id) -> bool) -> Vec<bool> {
        let mut marked = vec![false; self.nodes.len()];
        let mut carries: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        self.next.iter().for_each(|(&carried, &next)| carries.entry(next).or_default().push(carried));
        let mut from = Some(0);
        while let Some(start) = from.take() {
            for id in start..self.nodes.len() {
                if !marked[id] && (seed(id) || self[id].inputs.iter().any(|&input| marked[input])) {
                    // A shift register is marked from end to end at once, not by a stage in each sweep.
                    let mut pending = vec![id];
                    while let Some(reached) = pending.pop() {
                        marked[reached] = true;
                        from =
                            if reached < id { Some(from.map_or(reached, |from: Id| from.min(reached))) } else { from };
                        pending.extend(carries.get(&reached).into_iter().flatten().filter(|&&later| !marked[later]));
                    }
                }
            }
        }
        marked
    }

    /// The source line of a node, or 0.
    pub fn line(&self, id: Id) -> u32 {
        self[id].origin.and_then(Value::position).map_or(0, |position| position.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sums_are_one_node_and_compare_by_their_constants() {
        let mut graph = Graph::new();
        let x = graph.pure(Op::Coordinate(Coordinate::LocalId, 0), vec![]);
        let above = graph.sum(1, &[(x, 1)]);
        let four = graph.constant(4);
        let scaled = graph.binary(Operator::Multiply, 32, four, above);
        assert_eq!(scaled, graph.sum(4, &[(x, 4)]));
        assert_eq!(graph.binary(Operator::Less, 32, x, above), TRUE);
        assert_eq!(graph.sum(0, &[(above, 1), (x, -1)]), TRUE);
    }
}
