//! The pipeline that the vendor's compiler would build for a kernel.

use serde::{Deserialize, Serialize};

/// The static model of one kernel. It is stored in images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelModel {
    /// The kernel never asks for a work-item id, so its loops are pipelined rather than its work-items.
    pub single_work_item: bool,
    /// The SIMD lanes that were really built.
    pub simd: u32,
    /// How many counters the running code keeps.
    pub counters: u32,
    /// Cycles from entry to exit, with each loop run once.
    pub depth: u32,
    /// Outer loops before the loops in them.
    pub loops: Vec<Loop>,
    pub accesses: Vec<Access>,
    /// What the model ignores or overrides, for the build log.
    pub notes: Vec<String>,
}

impl Default for KernelModel {
    fn default() -> Self {
        let (loops, accesses, notes) = Default::default();
        Self { single_work_item: false, simd: 1, counters: 0, depth: 1, loops, accesses, notes }
    }
}

/// A loop of the source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loop {
    pub file: String,
    pub line: u32,
    /// Cycles between the starts of two iterations.
    pub ii: u32,
    /// Why `ii` is what it is, in words.
    pub reason: String,
    pub counter: u32,
}

/// A load/store unit on global memory.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub argument: u32,
    pub bytes: u32,
    pub writes: bool,
    pub counter: Option<u32>,
}
