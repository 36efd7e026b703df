//! Declarations that the vendor's compiler accepts where OpenCL C does not: `__local` and `__constant` variables
//! outside a kernel's outermost block.

use std::ops::Range;

use super::lexer::{Tokens, is_identifier};
use super::types::declared_name;

/// A `__local` variable that has become an expression.
pub struct Local<'a> {
    pub name: &'a str,
    pub scope: Range<usize>,
    pub expression: String,
}

/// From OpenCL C 2.0 on, any function `has_statics`, and those are left as they are.
pub fn rewrite<'a>(tokens: &mut Tokens<'a>, has_statics: bool) -> Vec<Local<'a>> {
    let mut locals = Vec::new();
    let (mut braces, mut parentheses) = (0u32, 0u32);
    let mut in_kernel = false;
    let mut statement = 0;
    for at in 0..tokens.end() {
        let misplaced = braces > u32::from(in_kernel) && parentheses == 0;
        match tokens.text(at) {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "kernel" | "__kernel" if braces == 0 => in_kernel = true,
            "local" | "__local" if misplaced => local(tokens, statement, at, &mut locals),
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
    locals
}

/// The extent of the statement at `start`, if it declares variables and none is a pointer.
fn variables(tokens: &Tokens, start: usize) -> Option<Range<usize>> {
    let end = tokens.find(start, &[";"]);
    let mut declaration =
        tokens.outline(start..end).into_iter().map(|at| tokens.text(at)).take_while(|&word| word != "=");
    (tokens.text(end) == ";" && !declaration.any(|word| matches!(word, "*" | "(" | "typedef" | "extern")))
        .then_some(start..end)
}

/// Turns the declaration into that of a type, and each use of a variable into a call of `__aocl_local`, which a
/// jump past the declaration cannot miss.
fn local<'a>(tokens: &mut Tokens<'a>, start: usize, keyword: usize, locals: &mut Vec<Local<'a>>) {
    let Some(declaration) = variables(tokens, start) else { return };
    if tokens.find(keyword, &["=", ";"]) != declaration.end {
        return;
    }
    tokens.insert_before(start, "typedef ");
    let scope = declaration.end..tokens.find(declaration.end, &[]);
    // A type's annotations never reach the IR, so a pointer carries them.
    let groups = (start..declaration.end).filter(|&at| tokens.is_attribute(at));
    let groups = groups.map(|at| tokens.spell(at..=tokens.closing(at + 1)));
    let annotations: String = groups.filter(|group| group.contains("\"aocl.")).collect();
    for declarator in tokens.items(declaration.clone()) {
        let Some(at) = declared_name(tokens, declarator) else { continue };
        let name = tokens.text(at);
        let ty = format!("__type_of_{name}_{at}");
        tokens.replace(at, &ty);
        let address = format!("({ty} *)__aocl_local(\"{name}\", {at}, sizeof({ty}), __alignof__({ty}))");
        if !annotations.is_empty() {
            tokens.insert_after(declaration.end, &format!(" {ty} *__local_{at} {annotations} = {address};"));
        }
        let local = Local { name, scope: scope.clone(), expression: format!("(*{address})") };
        replace_uses(tokens, &local);
        locals.push(local);
    }
}

/// A declaration that hides the variable is known by the type's name before it. With any other, clang finds an error.
fn replace_uses(tokens: &mut Tokens, local: &Local) {
    let mut at = local.scope.start;
    while at < local.scope.end {
        if tokens.text(at) == local.name {
            match tokens.previous(at) {
                "." | "->" | "goto" | "struct" | "union" | "enum" => {}
                word if is_identifier(word) && !matches!(word, "return" | "sizeof" | "else" | "do" | "vec_step") => {
                    at = tokens.find(at, &[]);
                    // What a `for` declares lasts through its body.
                    if tokens.text(at) == ")" {
                        let end = tokens.find(at + 1, &["{", ";"]);
                        at = if tokens.text(end) == "{" { tokens.closing(end) } else { end };
                    }
                }
                _ => tokens.replace(at, &local.expression),
            }
        }
        at += 1;
    }
}
