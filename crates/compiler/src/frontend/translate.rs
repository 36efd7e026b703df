//! One source to one module: clang preprocesses it, the dialect is rewritten, and clang compiles the result.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use aoclsim_aocx::File;
use aoclsim_timing::Board;
use aoclsim_toolchain::{Input, SDK_VERSION};

use super::clang::{Clang, Run};
use super::{diagnostics, dialect};
use crate::ir::Module;
use crate::log::{Error, Log, Result};

/// What each run of clang may print, so that a macro which multiplies without end is refused.
const MAX_PREPROCESSED_BYTES: u64 = 32 << 20;
const MAX_IR_BYTES: u64 = 256 << 20;

/// Warnings that clang would keep to itself if it knew that the code came from a macro, or from the rewriter.
const SILENCED_WARNINGS: &[&str] = &[
    "constant-logical-operand",
    "dangling-else",
    "empty-body",
    "gcc-compat",
    "macro-redefined",
    "parentheses-equality",
    "tautological-compare",
    "unused-value",
];

/// Warnings in the vendor's compiler, which is an older clang, that have since become errors.
const FORMER_WARNINGS: &[&str] = &["implicit-int", "int-conversion"];

pub struct Translation {
    pub module: Module,
    /// The user's files that the source included.
    pub includes: Vec<File>,
}

pub fn translate(input: &Input, board: &Board, log: &mut Log) -> Result<Translation> {
    let clang = Clang::find()?;
    // Started now, so that it loads its libraries while the preprocessor works.
    let compiler = Run::start(compiler(&clang, input))?;

    let mut input = input.clone();
    input.source.contents = decode(&input.source.contents);
    let unwritable = |error| Error::new(format_args!("cannot write to {}: {error}", std::env::temp_dir().display()));
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    let overlay = input.write_overlay(scratch.path()).map_err(unwritable)?;
    std::fs::write(scratch.path().join("ihc_apint.h"), integer_header()).map_err(unwritable)?;
    let outcome = Run::start(preprocessor(&clang, &input, board, &overlay, scratch.path()))?
        .finish(&[], MAX_PREPROCESSED_BYTES)?;
    log.append(diagnostics::without_summary(&outcome.messages));

    // Each byte is taken as one character, so text in any encoding passes through unchanged.
    let preprocessed: String = outcome.output.ok_or(Error::LOGGED)?.into_iter().map(char::from).collect();
    let includes = included_files(&preprocessed, &input, &[&clang.headers(), scratch.path()])?;
    let rewritten = dialect::rewrite(&preprocessed, log)?;
    crate::dump_text("rewritten.cl", &rewritten);
    let outcome =
        compiler.finish(&rewritten.chars().map(|character| character as u8).collect::<Vec<_>>(), MAX_IR_BYTES)?;
    log.append(diagnostics::with_original_lines(&outcome.messages, &input));

    let ir: String =
        String::from_utf8_lossy(&outcome.output.ok_or(Error::LOGGED)?).split_inclusive('\n').map(mend).collect();
    crate::dump_text("clang.ll", &ir);
    Ok(Translation { module: Module::parse(ir.as_bytes()).map_err(Error::internal)?, includes })
}

fn preprocessor(clang: &Clang, input: &Input, board: &Board, overlay: &Path, our_headers: &Path) -> Command {
    let mut command = clang.command();
    command.args(["-E", "-dD", "-finclude-default-header", "-Wno-macro-redefined", "-ivfsoverlay"]).arg(overlay);
    command.arg("-internal-isystem").arg(our_headers).arg("-internal-isystem").arg(clang.headers());

    let version = SDK_VERSION.0 * 10 + SDK_VERSION.1;
    // For SPIR, clang's header would announce every extension that there is.
    command.args(["-U__SPIR", "-U__SPIR__", "-U__SPIR64", "-U__SPIR64__", "-D__opencl_c_atomic_scope_device"]);
    command.args(["-U__IMAGE_SUPPORT__", "-D__OPENCL_VERSION__=120", "-DAOCLSIM", "-DCLK_CHANNEL_MEM_FENCE=0x04"]);
    command.args([format!("-DINTELFPGA_CL={version}"), format!("-DALTERA_CL={version}")]);
    command.args(dialect::VENDOR_EXTENSIONS.iter().map(|extension| format!("-D{extension}")));
    for name in std::iter::once(&board.name).chain(&input.options.board) {
        command
            .arg(format!("-DAOCL_BOARD_{}", name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")));
    }
    command.args(user_arguments(input));
    // Like other OpenCL compilers, look in the working directory last.
    command.arg("-I.").arg(if input.source.path.starts_with('-') {
        format!("./{}", input.source.path)
    } else {
        input.source.path.clone()
    });
    command
}

fn compiler(clang: &Clang, input: &Input) -> Command {
    let mut command = clang.command();
    command.args(["-emit-llvm", "-O2", "-disable-llvm-passes", "-disable-llvm-verifier", "-cl-kernel-arg-info"]);
    command.args(["-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=/", "-disable-lifetime-markers"]);
    // Hardware wraps on overflow, loops for ever if told to, and cares nothing for the types behind pointers.
    command.args(["-fwrapv", "-fno-finite-loops", "-relaxed-aliasing", "-no-enable-noundef-analysis"]);
    command.arg("-fexperimental-max-bitint-width=2048");
    command.args(user_arguments(input).filter(|word| !["-D", "-U", "-I"].iter().any(|flag| word.starts_with(flag))));
    command.args(SILENCED_WARNINGS.iter().map(|warning| format!("-Wno-{warning}")));
    if user_arguments(input).all(|word| word != "-Werror") {
        command.args(FORMER_WARNINGS.iter().map(|warning| format!("-Wno-error={warning}")));
    }
    command.args(["-o", "-", "-"]);
    command
}

/// The normal form is the same whatever the user asks of the optimiser.
fn user_arguments(input: &Input) -> impl Iterator<Item = &String> {
    let changes_nothing = ["-cl-opt-disable", "-cl-strict-aliasing", "-cl-denorms-are-zero"];
    input.options.clang_args.iter().filter(move |word| !changes_nothing.contains(&word.as_str()))
}

/// clang reads UTF-8 and single-byte encodings with any line ending. This adds UTF-16, and drops the terminator that
/// hosts count into a source's length and the end-of-file mark of DOS.
fn decode(source: &[u8]) -> Vec<u8> {
    let from_utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).into_bytes()
    };
    let mut text = match source {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => source.to_vec(),
    };
    while text.pop_if(|byte| matches!(byte, 0 | 0x1a)).is_some() {}
    text
}

/// The vendor's header of integer types of every width up to 64 bits.
fn integer_header() -> String {
    let mut header = String::from("#pragma once\ntypedef ap_uint<1> uint1_t;\n");
    for width in 2..=64 {
        header += &match width {
            32 => "typedef int int32_t; typedef uint uint32_t;\n".to_owned(),
            64 => "typedef long int64_t; typedef ulong uint64_t;\n".to_owned(),
            _ => format!("typedef ap_int<{width}> int{width}_t; typedef ap_uint<{width}> uint{width}_t;\n"),
        };
    }
    header
}

/// A line marker with the flag 1 says that a file is being entered.
fn included_files(preprocessed: &str, input: &Input, not_the_users: &[&Path]) -> Result<Vec<File>> {
    let entries = preprocessed.lines().filter(|line| line.ends_with("\" 1") || line.ends_with("\" 1 3"));
    let markers = entries.filter_map(|line| dialect::lexer::line_marker(line.strip_prefix('#')?));
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for marker in markers.filter(|marker| seen.insert(marker.file)) {
        let path = String::from_utf8_lossy(&dialect::unquote(marker.file)).into_owned();
        if matches!(path.as_str(), "<built-in>" | "<command line>")
            || not_the_users.iter().any(|ours| Path::new(&path).starts_with(ours))
        {
            continue;
        }
        match input.read(&path) {
            Ok(file) => files.push(file),
            // A source that was preprocessed before has markers for files that it no longer needs.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::new(format_args!("cannot read {path}: {error}"))),
        }
    }
    Ok(files)
}

/// Edits a line of clang's IR before LLVM reads it. Events and samplers become integers. For SPIR, clang 19 puts the
/// operands of an annotation in another address space than it declares, which is why the IR comes as unverified text.
fn mend(line: &str) -> Cow<'_, str> {
    if line.starts_with("@.args") {
        line.replacen("addrspace(1)", "addrspace(2)", 1).into()
    } else if line.starts_with("@llvm.global.annotations") {
        line.replace("(1) @.args", "(2) @.args").replace("i32, ptr addrspace(1) }", "i32, ptr addrspace(2) }").into()
    } else if line.starts_with("  ") && line.contains("(1) @.args") {
        line.replace("(1) @.args", "(2) @.args").into()
    } else if line.contains("target(\"") {
        line.replace("target(\"spirv.Event\")", "i64").replace("target(\"spirv.Sampler\")", "i32").into()
    } else {
        line.into()
    }
}
