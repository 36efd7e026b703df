//! A module for each command.

pub mod compile;

use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile kernels to an .aocx image
    Compile(compile::Args),
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::Compile(args) => compile::run(args),
        }
    }
}
