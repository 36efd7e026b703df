//! `aocl library`: libraries of RTL functions, of which we run the C model and time the stated latency.

<<<<<<< Updated upstream
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use aoclsim_aocx::{Image, LibraryFunction, Recipe, Stage};
use aoclsim_timing::Board;
use aoclsim_toolchain::{Options, Toolchain};
use roxmltree::{Document, Node, ParsingOptions};
=======
mod spec;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use aoclsim_aocx::{Image, Recipe, Stage};
use aoclsim_timing::Board;
use aoclsim_toolchain::{Options, Toolchain};
>>>>>>> Stashed changes

use crate::commands::compile::{
    default_output, finish, read, read_image, read_sources, refuse_to_overwrite, settings, write,
};
use crate::failure::{Failure, Outcome, print};
<<<<<<< Updated upstream
=======
use spec::Spec;
>>>>>>> Stashed changes

const USAGE: &str = "usage: aocl library hdl-comp-pkg FILE.xml [-o FILE.aoco]
       aocl library create [-name NAME | -o FILE.aoclib] FILE.aoco...
       aocl library list FILE.aoclib";

const MAX_SPEC_BYTES: usize = 1 << 20;
<<<<<<< Updated upstream
/// The XML parser recurses, so this also bounds its stack.
const MAX_SPEC_NODES: u32 = 20_000;
=======
>>>>>>> Stashed changes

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
<<<<<<< Updated upstream
    let text = String::from_utf8_lossy(&read(spec_path, MAX_SPEC_BYTES)?).into_owned();
    let spec = Spec::parse(&text).map_err(|problem| Failure::usage(format!("{}: {problem}", spec_path.display())))?;
=======
    let spec = Spec::parse(&read(spec_path, MAX_SPEC_BYTES)?)
        .map_err(|problem| Failure::usage(format!("{}: {problem}", spec_path.display())))?;
>>>>>>> Stashed changes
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
<<<<<<< Updated upstream

#[derive(Debug, PartialEq)]
struct Spec {
    functions: Vec<LibraryFunction>,
    /// Relative to the specification. Functions often share one.
    models: Vec<String>,
}

impl Spec {
    fn parse(text: &str) -> Result<Self, String> {
        let limits = ParsingOptions { nodes_limit: MAX_SPEC_NODES, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, limits).map_err(|error| error.to_string())?;
        let mut spec = Self { functions: Vec::new(), models: Vec::new() };
        for function in elements(document.root(), "FUNCTION") {
            let name = function.attribute("name").ok_or("a <FUNCTION> has no name")?;
            let latency = elements(function, "EXPECTED_LATENCY").find_map(|node| node.attribute("value"));
            let latency = latency.and_then(|cycles| cycles.trim().parse().ok()).ok_or_else(|| {
                format!("the function {name} needs an <EXPECTED_LATENCY value=\"N\"/>, with N a number of cycles")
            })?;
            let files = elements(function, "C_MODEL").flat_map(|model| elements(model, "FILE"));
            let models: Vec<_> = files.filter_map(|file| file.attribute("name")).collect();
            if models.is_empty() {
                return Err(format!("the function {name} has no <C_MODEL>, which aoclsim runs in place of the RTL"));
            }
            for model in models.into_iter().map(|model| model.replace('\\', "/")) {
                if !spec.models.contains(&model) {
                    spec.models.push(model);
                }
            }
            spec.functions.push(LibraryFunction { name: name.to_owned(), latency });
        }
        if spec.functions.is_empty() { Err("it describes no <FUNCTION>".to_owned()) } else { Ok(spec) }
    }
}

fn elements<'a, 'input>(within: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    within.descendants().filter(move |node| node.tag_name().name().eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(name: &str, latency: &str, model: &str) -> String {
        format!(
            r#"<FUNCTION name="{name}"><ATTRIBUTES><EXPECTED_LATENCY value="{latency}"/></ATTRIBUTES>{model}</FUNCTION>"#
        )
    }

    #[test]
    fn functions_may_share_a_model() {
        let model = r#"<C_MODEL><FILE name="c\m.cl"/></C_MODEL><REQUIREMENTS><FILE name="a.v"/></REQUIREMENTS>"#;
        let text =
            format!("\u{feff}<RTL_SPEC>\r\n{}{}</RTL_SPEC>", function("a", "3", model), function("b", "12", model));
        let spec = Spec::parse(&text).unwrap();
        assert_eq!(spec.models, ["c/m.cl"]);
        assert_eq!(
            spec.functions.iter().map(|f| (f.name.as_str(), f.latency)).collect::<Vec<_>>(),
            [("a", 3), ("b", 12)]
        );
    }

    #[test]
    fn what_a_function_lacks_is_named() {
        assert!(Spec::parse(&function("f", "2", "")).unwrap_err().contains("f has no <C_MODEL>"));
        assert!(Spec::parse(&function("f", "soon", "")).unwrap_err().contains("f needs an <EXPECTED_LATENCY"));
    }
}
=======
>>>>>>> Stashed changes
