//! Board descriptions, and pure functions from a kernel's model and counts to cycles.

use serde::{Deserialize, Serialize};

/// What the compiler's analysis knows of the hardware that a kernel would become.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelModel {
    /// How many counters the running code keeps for each work-group.
    pub counters: u32,
    /// Work-items that enter one compute unit's pipeline in the same cycle.
    pub simd: u32,
}
