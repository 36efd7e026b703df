//! The parts of a kernel that only some of a warp's lanes may run.
//!
//! Such blocks are *masked*. Those that lead to the same unmasked block form a chain, which the warp walks from one
//! end to the other, passing over each block that no lane has reached.

use std::collections::HashMap;

use super::flow::Flow;
use super::shapes::Shapes;

pub struct Regions {
    /// By block.
    pub masked: Vec<bool>,
    /// For a masked block: the next in its chain, or the unmasked block at the end.
    pub next: HashMap<usize, usize>,
}

impl Regions {
    pub fn new(flow: &Flow, shapes: &Shapes) -> Regions {
        let blocks = flow.cfg.blocks.len();
        let mut masked = vec![false; blocks];
        let mut pending: Vec<usize> = (0..blocks).filter(|&block| shapes.parts[block]).collect();
        while let Some(block) = pending.pop() {
            let whole_loop =
                flow.headed_by(block).filter(|_| masked[block]).map(|id| flow.loops.all[id].blocks.clone());
            for reached in flow.between(block).into_iter().chain(whole_loop.unwrap_or_default()) {
                if !std::mem::replace(&mut masked[reached], true) {
                    pending.push(reached);
                }
            }
        }

        let mut next = HashMap::new();
        let mut chain_starts: HashMap<usize, usize> = HashMap::new();
        for &block in flow.order.iter().rev().filter(|&&block| masked[block]) {
            let mut onwards = std::iter::successors(Some(block), |&at| flow.meeting_point(at));
            let end = onwards.find(|&at| !masked[at]).expect("all lanes reach the return");
            next.insert(block, chain_starts.insert(end, block).unwrap_or(end));
        }
        Regions { masked, next }
    }
}
