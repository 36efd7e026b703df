//! `aoclsim env`.

use std::os::unix::ffi::OsStrExt;

use crate::commands::flags::Flags;
use crate::failure::{Outcome, print};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  eval \"$(aoclsim env)\" && make && ./host
  eval \"$(aoclsim env --board de5net_a7 --boards 2)\"
  aoclsim env --shell fish | source
  aoclsim env --shell plain >> \"$GITHUB_ENV\"")]
pub struct Args {
    /// The syntax to print
    #[arg(long, value_enum, default_value_t = Shell::Sh)]
    shell: Shell,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    #[value(aliases = ["bash", "zsh", "dash", "ksh"])]
    Sh,
    #[value(alias = "tcsh")]
    Csh,
    Fish,
    /// NAME=VALUE, unquoted
    Plain,
}

pub fn run(args: Args) -> Outcome {
    let (variables, _) = args.flags.resolve()?;
    print(variables.iter().flat_map(|(name, value)| args.shell.export(name, value.as_bytes())).collect::<Vec<_>>())
}

impl Shell {
    /// Lines end in `;`, as an unquoted `eval $(…)` joins them.
    fn export(self, name: &str, value: &[u8]) -> Vec<u8> {
        let (start, end) = match self {
            Self::Sh => (format!("export {name}='"), "';\n"),
            Self::Csh => (format!("setenv {name} '"), "';\n"),
            Self::Fish => (format!("set -gx {name} '"), "';\n"),
            Self::Plain => (format!("{name}="), "\n"),
        };
        let mut line = start.into_bytes();
        for &byte in value {
            match (self, byte) {
                (Self::Sh | Self::Csh, b'\'') => line.extend(br"'\''"),
                (Self::Fish, b'\'' | b'\\') | (Self::Csh, b'!' | b'\n') => line.extend([b'\\', byte]),
                _ => line.push(byte),
            }
        }
        line.extend(end.bytes());
        line
    }
}
