//! `aoclsim register`, the one command that changes the system.

use std::fs;
use std::path::PathBuf;

use crate::commands::compile::{read, write};
use crate::failure::{Failure, Outcome, print};
use crate::sdk::Sdk;

const FILE_NAME: &str = "aoclsim.icd";

#[derive(clap::Args)]
#[command(after_help = "\
`aoclsim run` and `aoclsim env` need no registration.

Examples:
  sudo aoclsim register
  sudo aoclsim register --remove")]
pub struct Args {
    /// Undo the registration
    #[arg(long)]
    remove: bool,
    /// Where OpenCL's loader looks for drivers
    #[arg(long, value_name = "DIR", default_value = "/etc/OpenCL/vendors")]
    dir: PathBuf,
}

pub fn run(args: Args) -> Outcome {
    let path = args.dir.join(FILE_NAME);
    if !args.remove {
        write(&path, &read(&Sdk::open()?.vendors().join(FILE_NAME), 1 << 20)?)?;
        return print(format!("wrote {}\n", path.display()));
    }
    match fs::remove_file(&path) {
        Ok(()) => print(format!("removed {}\n", path.display())),
        Err(_) if !path.exists() => print(format!("there is no {}\n", path.display())),
        Err(error) => Err(Failure::failed(format!("cannot remove {}: {error}", path.display()))),
    }
}
