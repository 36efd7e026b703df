//! `aoclsim register`, the one command that changes the system.

use std::path::PathBuf;
use std::{fs, io};

use crate::failure::{Failure, Outcome, print};
use crate::files::read;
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
    let failed = |verb, error: io::Error| {
        let hint = if error.kind() == io::ErrorKind::PermissionDenied { "; run this with sudo" } else { "" };
        Failure::failed(format!("cannot {verb} {}: {error}{hint}", path.display()))
    };
    if !args.remove {
        let entry = read(&Sdk::open()?.vendors().join(FILE_NAME), 1 << 20)?;
        aoclsim_files::write_atomically(&path, &entry).map_err(|error| failed("write", error))?;
        return print(format!("wrote {}\n", path.display()));
    }
    match fs::remove_file(&path) {
        Ok(()) => print(format!("removed {}\n", path.display())),
        Err(_) if !path.exists() => print(format!("there is no {}\n", path.display())),
        Err(error) => Err(failed("remove", error)),
    }
}
