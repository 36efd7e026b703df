//! The `aoclsim` command.

mod commands;
mod failure;

use std::process::ExitCode;

use clap::Parser;

/// A cycle-approximate FPGA board simulator for OpenCL.
#[derive(Parser)]
#[command(name = "aoclsim", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    aoclsim_settings::init_logging();
    Cli::parse().command.run().unwrap_or_else(|failure| failure.report("aoclsim"))
}
