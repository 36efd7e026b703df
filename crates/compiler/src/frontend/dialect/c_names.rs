//! C's ways of calling mathematical functions, which published kernels use: names such as `ceilf`, and arguments of
//! any type, as in `pow(2, 28)`.

use std::collections::{BTreeMap, BTreeSet};

use super::lexer::Tokens;

/// The functions of one number, of two, and of three.
const FUNCTIONS: [&[&str]; 3] = [
    &[
        "acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc", "exp",
        "exp10", "exp2", "expm1", "fabs", "floor", "lgamma", "log", "log10", "log1p", "log2", "rint", "round", "rsqrt",
        "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
    ],
    &["atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot", "nextafter", "pow", "remainder"],
    &["fma"],
];

/// Those that also take integers, by their number of arguments as above.
const COMMON: [&[&str]; 3] = [&[], &["max", "min"], &["clamp"]];

const PARAMS: [&str; 3] = ["x", "y", "z"];

/// The function that one of clang's errors finds no single overload of.
pub fn ambiguous_callee(message: &str) -> Option<&str> {
    message.split_once("error: call to '")?.1.strip_suffix("' is ambiguous")
}

/// For each function that clang's messages call ambiguous, a macro that gives its arguments one type.
pub fn resolve_ambiguous_calls(messages: &str) -> String {
    let define = |name: &str| {
        let params =
            |table: [&[&str]; 3]| Some(&PARAMS[..=table.iter().position(|names| names.contains(&exact_name(name)))?]);
        let (params, least) = params(FUNCTIONS).zip(Some(" + 0.0f")).or(params(COMMON).zip(Some("")))?;
        let common = format!("__typeof__(({}){least})", params.join(") + ("));
        let converted: Vec<String> = params.iter().map(|param| format!("({common})({param})")).collect();
        Some(format!("#define {name}({}) {name}({})\n", params.join(", "), converted.join(", ")))
    };
    messages.lines().filter_map(ambiguous_callee).collect::<BTreeSet<_>>().into_iter().filter_map(define).collect()
}

fn exact_name(name: &str) -> &str {
    name.trim_start_matches("native_").trim_start_matches("half_")
}

/// A macro for each name such as `ceilf` that the program calls without declaring it.
pub fn definitions(tokens: &Tokens) -> String {
    let mut macros = BTreeMap::new();
    let mut braces = 0;
    for at in 0..tokens.end() {
        let word = tokens.text(at);
        braces += i32::from(word == "{") - i32::from(word == "}");
        let Some(name) = word.strip_suffix('f').filter(|_| tokens.text(at + 1) == "(") else { continue };
        if let Some(last) = FUNCTIONS.iter().position(|names| names.contains(&name)) {
            let params = &PARAMS[..=last];
            let floats: Vec<String> = params.iter().map(|param| format!("(float)({param})")).collect();
            let definition = || format!("#define {word}({}) {name}({})\n", params.join(", "), floats.join(", "));
            // A first mention outside any function is the program's own declaration.
            macros.entry(word).or_insert_with(|| if braces > 0 { definition() } else { String::new() });
        }
    }
    macros.into_values().collect()
}
