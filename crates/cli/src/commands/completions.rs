//! `aoclsim completions`.

use clap::CommandFactory;

use crate::failure::{Outcome, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(aoclsim completions bash)
  aoclsim completions fish > ~/.config/fish/completions/aoclsim.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "aoclsim", &mut script);
    print(script)
}
