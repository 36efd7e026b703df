//! A function's control-flow graph by index, and its dominators.

use std::collections::{HashMap, HashSet};

use super::{Block, Value};

/// The reachable blocks of a function in reverse postorder, so the entry is 0. A snapshot: edits outdate it.
pub struct Cfg {
    pub blocks: Vec<Block>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    indexes: HashMap<Block, usize>,
}

impl Cfg {
    pub fn new(function: Value) -> Cfg {
        let blocks = reverse_postorder(function.entry(), |block| block.successors());
        let indexes: HashMap<Block, usize> = blocks.iter().enumerate().map(|(index, &block)| (block, index)).collect();
        let mut successors = vec![Vec::new(); blocks.len()];
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            for to in block.successors().iter().map(|target| indexes[target]) {
                if !successors[from].contains(&to) {
                    successors[from].push(to);
                    predecessors[to].push(from);
                }
            }
        }
        Cfg { blocks, successors, predecessors, indexes }
    }

    /// `None` for an unreachable block.
    pub fn index(&self, block: Block) -> Option<usize> {
        self.indexes.get(&block).copied()
    }

    /// The index of the block that holds a reachable instruction.
    pub fn index_of(&self, instruction: Value) -> usize {
        self.indexes[&instruction.block()]
    }

    pub fn dominators(&self) -> Dominators {
        Dominators::new(0, &self.successors, &self.predecessors)
    }

    /// The root of this tree is an imaginary exit, numbered after the last block. Blocks that cannot reach a return
    /// are not in it.
    pub fn post_dominators(&self) -> Dominators {
        let exit = self.blocks.len();
        let exits: Vec<usize> = (0..exit).filter(|&block| self.successors[block].is_empty()).collect();
        let mut backwards = self.successors.clone();
        exits.iter().for_each(|&block| backwards[block].push(exit));
        backwards.push(Vec::new());
        let mut forwards = self.predecessors.clone();
        forwards.push(exits);
        Dominators::new(exit, &forwards, &backwards)
    }
}

/// Of two sibling branches the first comes first, which keeps the source's order.
fn reverse_postorder<N: Copy + Eq + std::hash::Hash>(root: N, successors: impl Fn(N) -> Vec<N>) -> Vec<N> {
    let mut order = Vec::new();
    let mut seen = HashSet::from([root]);
    let mut stack = vec![(root, successors(root))];
    while let Some((node, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(next) if seen.insert(next) => stack.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// A dominator tree, by the iterative method of Cooper, Harvey and Kennedy.
pub struct Dominators {
    parents: Vec<Option<usize>>,
    /// Each node's position in reverse postorder, where a dominator always comes first.
    ranks: Vec<usize>,
}

impl Dominators {
    pub fn new(root: usize, successors: &[Vec<usize>], predecessors: &[Vec<usize>]) -> Dominators {
        let order = reverse_postorder(root, |node| successors[node].clone());
        let mut tree = Dominators { parents: vec![None; successors.len()], ranks: vec![usize::MAX; successors.len()] };
        order.iter().enumerate().for_each(|(rank, &node)| tree.ranks[node] = rank);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &node in &order[1..] {
                let known =
                    predecessors[node].iter().copied().filter(|&from| from == root || tree.parents[from].is_some());
                let parent = known.reduce(|left, right| tree.common(left, right));
                changed |= std::mem::replace(&mut tree.parents[node], parent) != parent;
            }
        }
        tree
    }

    /// The immediate dominator: `None` for the root, and for nodes outside the tree.
    pub fn parent(&self, node: usize) -> Option<usize> {
        self.parents[node]
    }

    /// Every node dominates itself.
    pub fn dominates(&self, above: usize, mut node: usize) -> bool {
        while self.ranks[node] > self.ranks[above] {
            let Some(parent) = self.parents[node] else { break };
            node = parent;
        }
        node == above
    }

    /// The nearest node that dominates two nodes of the tree.
    pub fn common(&self, mut left: usize, mut right: usize) -> usize {
        while left != right {
            let later = if self.ranks[left] > self.ranks[right] { &mut left } else { &mut right };
            *later = self.parents[*later].expect("both nodes are in the tree");
        }
        left
    }
}
