//! Natural loops.

use super::{Cfg, Dominators};

/// A loop, in the block indexes of its [`Cfg`].
#[derive(Debug)]
pub struct Loop {
    pub header: usize,
    /// The blocks that branch back to the header; `loop-simplify` leaves one.
    pub latches: Vec<usize>,
    /// Sorted, so the header is first. Includes the blocks of inner loops.
    pub blocks: Vec<usize>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
}

impl Loop {
    pub fn contains(&self, block: usize) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    /// The one block that enters the loop; `loop-simplify` sees that there is one.
    pub fn preheader(&self, cfg: &Cfg) -> Option<usize> {
        let mut outside = cfg.predecessors[self.header].iter().copied().filter(|&block| !self.contains(block));
        outside.next().filter(|_| outside.next().is_none())
    }

    /// The edges that leave the loop.
    pub fn exits(&self, cfg: &Cfg) -> Vec<(usize, usize)> {
        let edges = self.blocks.iter().flat_map(|&from| cfg.successors[from].iter().map(move |&to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(to)).collect()
    }
}

/// A function's loops. A cycle with several entries, which only `goto` can make, is not a loop.
#[derive(Debug)]
pub struct Loops {
    /// In the order of their headers, so an outer loop comes before the loops inside it.
    pub all: Vec<Loop>,
    innermost: Vec<Option<usize>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops { all: Vec::new(), innermost: vec![None; cfg.blocks.len()] };
        for header in 0..cfg.blocks.len() {
            let closes = |&from: &usize| from >= header && dominators.dominates(header, from);
            let latches: Vec<usize> = cfg.predecessors[header].iter().copied().filter(closes).collect();
            if latches.is_empty() {
                continue;
            }
            let (id, parent) = (loops.all.len(), loops.innermost[header]);
            loops.innermost[header] = Some(id);
            let (mut blocks, mut pending) = (vec![header], latches.clone());
            while let Some(block) = pending.pop() {
                if loops.innermost[block].replace(id) != Some(id) {
                    blocks.push(block);
                    pending.extend(&cfg.predecessors[block]);
                }
            }
            blocks.sort_unstable();
            if let Some(parent) = parent {
                loops.all[parent].children.push(id);
            }
            loops.all.push(Loop { header, latches, blocks, parent, children: Vec::new() });
        }
        loops
    }

    /// The innermost loop that holds a block.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        self.innermost[block]
    }

    /// The loops that hold a block, innermost first.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.all[id].parent)
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::{Cfg, Loops, Module};

    const NEST: &str = "define void @f(i1 %c) {
        entry: br label %outer
        outer: br i1 %c, label %inner, label %done
        inner: br i1 %c, label %inner, label %latch
        latch: br label %outer
        done: ret void
    }";

    #[test]
    fn nested_loops_and_both_dominator_trees_are_found() {
        let module = Module::parse(NEST.as_bytes()).unwrap();
        let cfg = Cfg::new(module.function("f").unwrap());
        let at = |name: &str| cfg.blocks.iter().position(|block| block.as_value().name() == name).unwrap();
        let (dominators, post) = (cfg.dominators(), cfg.post_dominators());
        assert_eq!(dominators.parent(at("latch")), Some(at("inner")));
        assert!(!dominators.dominates(at("inner"), at("done")));
        assert_eq!(post.parent(at("outer")), Some(at("done")));

        let loops = Loops::new(&cfg, &dominators);
        assert_eq!(loops.around(at("inner")).collect::<Vec<_>>(), [1, 0]);
        assert_eq!(loops.all[0].blocks, [at("outer"), at("inner"), at("latch")]);
        assert_eq!(loops.all[0].preheader(&cfg), Some(at("entry")));
        assert_eq!(loops.all[0].exits(&cfg), [(at("outer"), at("done"))]);
    }
}
