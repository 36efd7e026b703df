//! A module for each command.

pub mod compile;
pub mod trace;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile kernels to an .aocx image
    Compile(compile::Args),
    /// Read, query, compare and convert the trace of a run
    Trace(trace::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Compile(args) => compile::run(args),
            Self::Trace(args) => trace::run(args),
        }
    }
}
