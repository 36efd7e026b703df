//! OpenCL C to a timing model and native code.
//!
//! This is the only crate that links LLVM, and it always runs as its own process: see [`main`].

mod advice;
mod analysis;
mod backend;
mod builtins;
mod check;
mod components;
mod frontend;
mod ir;
mod log;
mod spins;
mod undefined;
mod waits;

use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering};

use aoclsim_aocx::design::Design;
use aoclsim_toolchain::{Code, Compiled, Goal, Output, Request, Response};

use crate::ir::Module;
use crate::log::{Error, Log, Result};

/// Names a directory that gets the program's text after each stage.
const DUMP_VARIABLE: &str = "AOCLSIM_DUMP_IR";

/// LLVM recurses deeply, and expects as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Answers one request of `aoclsim_toolchain`.
pub fn main() -> ExitCode {
    aoclsim_toolchain::serve(respond)
}

fn respond(request: &Request) -> Response {
    let mut log = Log::default();
    log.quiet = has_flag(request, "-w");
    let output = build(request, &mut log).inspect_err(|error| log.append(error)).ok();
    Response { log: log.into_text(), output }
}

fn build(request: &Request, log: &mut Log) -> Result<Output> {
    let (mut modules, mut includes) = (Vec::new(), Vec::new());
    for unit in &request.units {
        let translation = frontend::translate(unit, &request.board, log)?;
        modules.push(translation.module);
        includes.push(translation.includes);
    }
    if request.goal == Goal::Syntax {
        return Ok(Output { includes, compiled: None });
    }
    let (module, mut design) = frontend::lower(modules, &request.library_functions, log)?;
    advice::give(&design, request, log);
    analysis::run(&module, &mut design, &analysis::Target::of(request), log);
    components::split_stores(&module).map_err(Error::internal)?;
    spins::instrument(&module, &mut design);
    if has_flag(request, "-cl-denorms-are-zero") {
        builtins::flush_stored_subnormals(&module);
    }
    if request.check {
        check::instrument(&module, &mut design);
    }
    backend::register_sites(&module, &mut design);

    let (tuned, baseline) = emit(module, &design, request.baseline)?;
    Ok(Output { includes, compiled: Some(Compiled { design, tuned, baseline }) })
}

/// Whether every unit was given this option.
fn has_flag(request: &Request, flag: &str) -> bool {
    request.units.iter().all(|unit| unit.options.clang_args.iter().any(|word| word == flag))
}

/// Generates code for this CPU and, if asked, for any x86-64 CPU at the same time.
fn emit(module: Module, design: &Design, with_baseline: bool) -> Result<(Code, Option<Code>)> {
    let emit_for = |module, target| {
        let native = backend::emit(module, design, &target).map_err(Error::new)?;
        Ok(Code { shared_object: native.object, footprints: native.footprints })
    };
    std::thread::scope(|scope| {
        // A module belongs to its thread's LLVM context, so it crosses as bitcode.
        let baseline = with_baseline.then(|| module.bitcode()).map(|bitcode| {
            let work = move || emit_for(Module::parse(&bitcode).map_err(Error::internal)?, backend::Target::baseline());
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
        });
        let baseline =
            baseline.transpose().map_err(|error| Error::new(format_args!("cannot start a thread: {error}")))?;
        let tuned = emit_for(module, backend::Target::host())?;
        let baseline = baseline.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok((tuned, baseline.transpose()?))
    })
}

/// Writes the module to the directory that `AOCLSIM_DUMP_IR` names, if it is set.
fn dump(stage: &str, module: &Module) {
    dump_text(&format!("{stage}.ll"), module);
}

fn dump_text(name: &str, text: &dyn std::fmt::Display) {
    static STAGES: AtomicU32 = AtomicU32::new(0);
    let Some(directory) = std::env::var_os(DUMP_VARIABLE) else { return };
    let path = std::path::Path::new(&directory).join(format!("{:02}-{name}", STAGES.fetch_add(1, Ordering::Relaxed)));
    if let Err(error) = std::fs::create_dir_all(&directory).and_then(|()| std::fs::write(&path, text.to_string())) {
        eprintln!("aoclsim: cannot write {} for {DUMP_VARIABLE}: {error}", path.display());
    }
}
