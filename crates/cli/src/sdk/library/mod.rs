//! `aocl library`: libraries of RTL functions, of which we run the C model and time the stated latency.

mod spec;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use aoclsim_aocx::{Image, Recipe, Stage};
use aoclsim_timing::Board;
use aoclsim_toolchain::{Options, Toolchain};

use crate::commands::compile::{finish, read_sources, settings};
use crate::failure::{Failure, Outcome, print};
use crate::files::{default_output, read, read_image, refuse_to_overwrite, write};
use spec::Spec;

const USAGE: &str = "usage: aocl library hdl-comp-pkg FILE.xml [-o FILE.aoco]
       aocl library create [-name NAME | -o FILE.aoclib] FILE.aoco...
       aocl library list FILE.aoclib";

const MAX_SPEC_BYTES: usize = 1 << 20;

pub fn run(args: &[String]) -> Outcome {
    let (mut inputs, mut output, mut name) = (Vec::<PathBuf>::new(), None, None);
    let mut words = args.iter().skip(1);
    while let Some(word) = words.next() {
        let Some(option) = word.strip_prefix('-').map(|option| option.trim_start_matches('-')) else {
            inputs.push(word.into());
            continue;
        };
        let (option, value) = option.split_once('=').map_or((option, None), |(option, value)| (option, Some(value)));
        let mut value = || {
            let value = value.or_else(|| words.next().map(String::as_str));
            value.map(PathBuf::from).ok_or_else(|| Failure::usage(format!("the option `{word}` needs a value")))
        };
        match option {
            "o" => output = Some(value()?),
            "name" => name = Some(value()?.with_added_extension("aoclib")),
            "vendor" | "version" => _ = value()?,
            _ => return Err(Failure::usage(format!("unknown option `{word}`\n{USAGE}"))),
        }
    }
    match (args.first().map(String::as_str), inputs.as_slice()) {
        (Some("hdl-comp-pkg"), [spec]) => {
            let output = output.unwrap_or_else(|| default_output(spec, "aoco"));
            refuse_to_overwrite(&output, &inputs)?;
            package(spec, &output, &Options::default())
        }
        (Some("create"), [first, ..]) => {
            create(&inputs, &output.or(name).unwrap_or_else(|| default_output(first, "aoclib")))
        }
        (Some("list"), [library]) => list(&read_image(library)?.recipe),
        _ => Err(Failure::usage(USAGE)),
    }
}

/// Makes an object of the C models that an RTL specification names.
pub fn package(spec_path: &Path, output: &Path, options: &Options) -> Outcome {
    let spec = Spec::parse(&read(spec_path, MAX_SPEC_BYTES)?)
        .map_err(|problem| Failure::usage(format!("{}: {problem}", spec_path.display())))?;
    let dir = spec_path.parent().unwrap_or(Path::new(""));
    let models: Vec<_> = spec.models.iter().map(|model| dir.join(model)).collect();
    let toolchain = Toolchain::new(settings()?).portable();
    let mut object = finish(toolchain.compile(read_sources(&models)?, Vec::new(), options, &Board::default()))?;
    object.recipe.library_functions = spec.functions;
    write(output, &object.to_aocx()).map(|()| ExitCode::SUCCESS)
}

fn create(inputs: &[PathBuf], output: &Path) -> Outcome {
    refuse_to_overwrite(output, inputs)?;
    let mut recipe = Recipe::default();
    for input in inputs {
        recipe.absorb(read_image(input)?.recipe);
    }
    write(output, &Image { stage: Stage::Library, recipe, build: None }.to_aocx()).map(|()| ExitCode::SUCCESS)
}

fn list(recipe: &Recipe) -> Outcome {
    let functions = recipe.library_functions.iter().map(|f| format!("function {}, latency {}\n", f.name, f.latency));
    print(functions.chain(recipe.files().map(|file| format!("source {}\n", file.path))).collect::<String>())
}
