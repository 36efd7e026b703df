//! C's names for the single-precision mathematical functions, such as `ceilf`, which published kernels call.

use std::collections::BTreeMap;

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

/// A macro for each such name that the program calls without declaring it.
pub fn definitions(tokens: &Tokens) -> String {
    let mut macros = BTreeMap::new();
    let mut braces = 0;
    for at in 0..tokens.end() {
        let word = tokens.text(at);
        braces += i32::from(word == "{") - i32::from(word == "}");
        let Some(name) = word.strip_suffix('f').filter(|_| tokens.text(at + 1) == "(") else { continue };
        if let Some(last) = FUNCTIONS.iter().position(|names| names.contains(&name)) {
            let params = &["x", "y", "z"][..=last];
            let floats: Vec<String> = params.iter().map(|param| format!("(float)({param})")).collect();
            let definition = || format!("#define {word}({}) {name}({})\n", params.join(", "), floats.join(", "));
            // A first mention outside any function is the program's own declaration.
            macros.entry(word).or_insert_with(|| if braces > 0 { definition() } else { String::new() });
        }
    }
    macros.into_values().collect()
}
