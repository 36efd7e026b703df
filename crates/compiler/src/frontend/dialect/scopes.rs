//! Declarations that the vendor's compiler accepts where OpenCL C does not: `__local` and `__constant` variables
//! outside a kernel's outermost block.

use std::ops::Range;

use super::lexer::Tokens;
use super::types::declared_name;

/// From OpenCL C 2.0 on, any function `has_statics`, and those are left as they are.
pub fn rewrite(tokens: &mut Tokens, has_statics: bool) {
    let (mut braces, mut parentheses) = (0u32, 0u32);
    let mut in_kernel = false;
    let mut statement = 0;
    for at in 0..tokens.end() {
        let misplaced = braces > u32::from(in_kernel) && parentheses == 0;
        match tokens.text(at) {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "kernel" | "__kernel" if braces == 0 => in_kernel = true,
            "local" | "__local" if misplaced => local(tokens, statement, at),
            "constant" | "__constant" if misplaced && let Some(mut declaration) = variables(tokens, statement) => {
                match declaration.find(|&word| tokens.text(word) == "static") {
                    Some(_) if has_statics => continue,
                    Some(keyword) => tokens.replace(keyword, ""),
                    None => {}
                }
                tokens.replace(at, "const");
            }
            mark @ ("{" | "}" | ";") => {
                braces = (braces + u32::from(mark == "{")).saturating_sub(u32::from(mark == "}"));
                in_kernel &= braces > 0;
                statement = at + 1;
            }
            _ => {}
        }
    }
}

/// The extent of the statement at `start`, if it declares variables and none is a pointer.
fn variables(tokens: &Tokens, start: usize) -> Option<Range<usize>> {
    let end = tokens.find(start, &[";"]);
    let mut declaration =
        tokens.outline(start..end).into_iter().map(|at| tokens.text(at)).take_while(|&word| word != "=");
    (tokens.text(end) == ";" && !declaration.any(|word| matches!(word, "*" | "(" | "typedef" | "extern")))
        .then_some(start..end)
}

/// Turns the declaration into that of a type, and each variable into a pointer to storage from `__aocl_local`.
fn local(tokens: &mut Tokens, start: usize, keyword: usize) {
    let Some(declaration) = variables(tokens, start) else { return };
    if tokens.find(keyword, &["=", ";"]) != declaration.end {
        return;
    }
    tokens.insert_before(start, "typedef ");
    let scope = declaration.end..tokens.find(declaration.end, &[]);
    // A type's annotations never reach the IR, so the pointer carries them.
    let groups = (start..declaration.end).filter(|&at| tokens.is_attribute(at));
    let groups = groups.map(|at| tokens.spell(at..=tokens.closing(at + 1)));
    let annotations: String = groups.filter(|group| group.contains("\"aocl.")).collect();
    for declarator in tokens.items(declaration.clone()) {
        let Some(at) = declared_name(tokens, declarator) else { continue };
        let name = tokens.text(at);
        let (ty, pointer) = (format!("__type_of_{name}"), format!("__local_{name}"));
        tokens.replace(at, &ty);
        let storage = format!("__aocl_local(\"{name}\", sizeof({ty}), __alignof__({ty}))");
        tokens.insert_after(declaration.end, &format!(" {ty} *{pointer} {annotations} = ({ty} *){storage};"));
        for used in scope.clone() {
            if tokens.text(used) == name && !matches!(tokens.previous(used), "." | "->") {
                tokens.replace(used, format!("(*{pointer})"));
            }
        }
    }
}
