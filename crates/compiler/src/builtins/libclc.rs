//! The rarer transcendental functions, which come from libclc.
//!
//! Debian has no libclc for a generic target, but the one for 64-bit PTX uses nothing of that target. Only its scalar
//! functions are used.

use std::ptr::null_mut;

use super::expr::{Expr, per_lane};
use super::mangling::mangle;
use super::{Call, declarations, float_type};
use crate::ir::{Module, Type, Value, c_string, context, llvm, owned_text};

const PATHS: &[&str] = &["/usr/lib/clc/nvptx64--.bc", "/usr/share/clc/nvptx64--.bc", "/usr/lib64/clc/nvptx64--.bc"];

/// Marks the declarations that stand for libclc's functions, whose own names are those of the built-in functions.
const PREFIX: &str = "libclc.";

/// A function that also returns through a pointer is split into two pure ones, with these endings.
pub(super) const FIRST_RESULT: &str = "_value";
pub(super) const SECOND_RESULT: &str = "_integer";

const FUNCTIONS: &[&str] = &[
    "acos",
    "acosh",
    "acospi",
    "asin",
    "asinh",
    "asinpi",
    "atan",
    "atan2",
    "atan2pi",
    "atanh",
    "atanpi",
    "cbrt",
    "cos",
    "cosh",
    "cospi",
    "erf",
    "erfc",
    "exp10",
    "expm1",
    "fmod",
    "hypot",
    "ilogb",
    "lgamma",
    "log10",
    "log1p",
    "logb",
    "pow",
    "pown",
    "powr",
    "remainder",
    "rootn",
    "sin",
    "sinh",
    "sinpi",
    "tan",
    "tanpi",
    "tgamma",
];

const WITH_TWO_RESULTS: &[&str] = &["frexp", "lgamma_r", "remquo"];

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let name = super::float::exact_name(call.name);
    let split = [FIRST_RESULT, SECOND_RESULT].into_iter().find_map(|ending| name.strip_suffix(ending));
    let split = split.filter(|name| WITH_TWO_RESULTS.contains(name));
    let first =
        call.arguments.first().filter(|first| first.is_float() && (split.is_some() || FUNCTIONS.contains(&name)))?;
    // Halves are computed in single precision.
    let precision = float_type(first.width().max(32));
    let returns_float = call.result.scalar().is_float();

    let result = per_lane(&call.spread(), |scalars| {
        let widen = |scalar: &Expr| if scalar.is_float() { scalar.resize(precision.bits()) } else { *scalar }.value;
        let mut values: Vec<Value> = scalars.iter().map(widen).collect();
        let symbol = mangle(split.unwrap_or(name), values.iter().map(|value| value.ty()), split.map(|_| Type::i32()));
        let second = split.map(|_| call.builder.alloca(Type::i32()));
        values.extend(second);
        let returned = if returns_float || second.is_some() { precision } else { Type::i32() };
        let value = call.builder.call_named(&format!("{PREFIX}{symbol}"), returned, &values);
        call.expr(second.filter(|_| !returns_float).map_or(value, |second| call.builder.load(Type::i32(), second)))
    });
    Some(result.resize(call.result.bits()))
}

/// Brings in the bodies of the library's functions that the module calls.
pub(super) fn link(module: &Module) -> Result<(), String> {
    let wanted: Vec<String> =
        declarations(module).into_iter().map(Value::name).filter(|name| name.starts_with(PREFIX)).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let library = open()?;
    llvm!(core::LLVMSetTarget(library.0, llvm!(core::LLVMGetTarget(module.0))));
    llvm!(core::LLVMSetDataLayout(library.0, llvm!(core::LLVMGetDataLayoutStr(module.0))));
    // The linker takes an internal function only if something that it takes needs it.
    for symbol in library.functions().into_iter().chain(library.globals()).filter(|symbol| !symbol.is_declaration()) {
        symbol.make_internal();
    }
    for name in &wanted {
        let function = library.function(&name[PREFIX.len()..]).ok_or_else(|| format!("libclc has no {name}"))?;
        function.set_name(name);
        llvm!(core::LLVMSetLinkage(function.0, llvm_sys::LLVMLinkage::LLVMExternalLinkage));
    }

    let ours: std::collections::HashSet<Value> = module.functions().into_iter().collect();
    if llvm!(linker::LLVMLinkModules2(module.0, library.into_raw())) != 0 {
        return Err("libclc cannot be linked".to_owned());
    }
    for function in
        module.functions().into_iter().filter(|function| !ours.contains(function) && !function.is_declaration())
    {
        function.make_internal();
        crate::frontend::make_plain(function);
        ["target-features", "target-cpu", "no-builtins", "denormal-fp-math"]
            .into_iter()
            .for_each(|name| function.remove_attribute(name));
    }
    Ok(())
}

/// Reads the library's table of functions. The linker reads the bodies that it needs.
fn open() -> Result<Module, String> {
    let missing = "libclc is needed for this kernel's mathematical functions; on Debian, install the package libclc-19";
    let path = PATHS.iter().find(|path| std::path::Path::new(path).exists()).ok_or(missing)?;
    let (mut buffer, mut library, mut message) = (null_mut(), null_mut(), null_mut());
    #[allow(deprecated)] // Its successor ends the process on a damaged file.
    if llvm!(core::LLVMCreateMemoryBufferWithContentsOfFile(c_string(path).as_ptr(), &mut buffer, &mut message)) != 0
        || llvm!(bit_reader::LLVMGetBitcodeModuleInContext(context(), buffer, &mut library, &mut message)) != 0
    {
        return Err(format!("cannot read {path}: {}", owned_text(message)));
    }
    Ok(Module(library))
}
