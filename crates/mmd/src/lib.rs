//! The aocl_mmd C ABI and the link to the simulated board.
//!
//! [`Mmd`] is what a runtime sees of one open board, simulated or not, and [`Simulation`] is what only ours can add.

mod api;
mod error;

pub use api::{Completion, Direction, Handler, Mmd, Op, Signal, Simulation, Wait, Waited, Work};
pub use error::{Error, Result};
