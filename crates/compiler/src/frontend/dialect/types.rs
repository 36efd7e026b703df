//! The dialect's type keywords: `ap_int<N>`, `channel` and `pipe`.
//!
//! A channel of `T` becomes a constant array of one `T`. Its name then decays to a pointer, which can be passed to a
//! function and tells the item's type.

use std::collections::HashSet;
use std::ops::Range;

use super::lexer::{Tokens, is_identifier};

/// Which of the dialect's connections a program declares.
#[derive(Debug, Default)]
pub struct Declared {
    pub channels: bool,
    pub pipes: bool,
}

pub fn rewrite_integers(tokens: &mut Tokens) {
    for at in 0..tokens.end() {
        let keyword = match (tokens.text(at), tokens.text(at + 1)) {
            ("ap_int", "<") => "_BitInt",
            ("ap_uint", "<") => "unsigned _BitInt",
            _ => continue,
        };
        let close = tokens.find(at + 2, &[">", ";"]);
        if tokens.text(close) == ">" {
            tokens.replace(at, keyword);
            tokens.replace(at + 1, "(");
            tokens.replace(close, ") ");
        }
    }
}

pub fn rewrite_connections(tokens: &mut Tokens) -> Declared {
    let mut declared = Declared::default();
    let mut channels = HashSet::new();
    let mut type_names = HashSet::new();
    // For each open bracket, the token that starts its current item.
    let mut items = vec![0];
    for at in 0..tokens.end() {
        let word = tokens.text(at);
        match word {
            "(" | "[" | "{" => items.push(at + 1),
            ")" | "]" | "}" if items.len() > 1 => drop(items.pop()),
            "," | ";" => *items.last_mut().expect("the outermost level stays") = at + 1,
            "typedef" => {
                let end = tokens.find(at, &[";"]);
                type_names.extend(
                    tokens
                        .items(at..end)
                        .into_iter()
                        .filter_map(|item| declared_name(tokens, item))
                        .map(|name| tokens.text(name)),
                );
            }
            // Only as a keyword can either word be followed by a type, so both stay usable as names.
            "channel" | "pipe" if precedes_type(tokens, at) && !type_names.contains(word) => {
                match (word, items.as_slice()) {
                    ("channel", [_]) => channel(tokens, at, &mut channels),
                    ("channel", [_, _]) => channel_parameter(tokens, at),
                    ("pipe", &[_, start]) => pipe_parameter(tokens, start, at),
                    _ => continue,
                }
                declared.channels |= word == "channel";
                declared.pipes |= word == "pipe";
            }
            _ => {}
        }
    }
    declared
}

fn precedes_type(tokens: &Tokens, at: usize) -> bool {
    is_identifier(tokens.text(tokens.skip_attributes(at + 1)))
        && !matches!(tokens.previous(at), "struct" | "union" | "enum")
}

/// The name in a declarator that has no parentheses.
pub fn declared_name(tokens: &Tokens, declarator: Range<usize>) -> Option<usize> {
    let outline = tokens.outline(declarator);
    outline.into_iter().take_while(|&at| tokens.text(at) != "=").filter(|&at| is_identifier(tokens.text(at))).last()
}

fn channel<'a>(tokens: &mut Tokens<'a>, at: usize, defined: &mut HashSet<&'a str>) {
    let declarators = tokens.items(at + 1..tokens.find(at, &[";"]));
    let is_extern = tokens.previous(at) == "extern";
    let names: Vec<&str> = declarators
        .iter()
        .filter_map(|item| declared_name(tokens, item.clone()))
        .map(|name| tokens.text(name))
        .collect();
    // C lets a variable without an initialiser be declared again, as a header without a guard does.
    let repeated = names.iter().all(|name| defined.contains(name));
    let storage = if repeated && !is_extern { "extern " } else { "" };
    // Weak, so that the units of a program share a channel that each of them declares.
    let linkage = if tokens.previous(at) == "static" { "unused" } else { "weak" };
    tokens.replace(at, format!("{storage}__attribute__(({linkage}, annotate(\"aocl.channel\"))) __constant"));
    if !is_extern {
        defined.extend(names);
    }
    for declarator in declarators {
        make_array(tokens, declarator.clone());
        if !repeated && !is_extern {
            tokens.insert_before(declarator.end, " = {}");
        }
    }
}

fn channel_parameter(tokens: &mut Tokens, at: usize) {
    tokens.replace(at, "__constant");
    make_array(tokens, at + 1..tokens.find(at, &[","]));
}

fn make_array(tokens: &mut Tokens, declarator: Range<usize>) {
    if let Some(&last) = tokens.outline(declarator).last() {
        tokens.insert_after(last, "[1]");
    }
}

/// `read_only pipe T name` becomes an annotated `__global T *name`.
fn pipe_parameter(tokens: &mut Tokens, start: usize, at: usize) {
    let end = tokens.find(at, &[","]);
    let mut writes = false;
    let mut words = Vec::new();
    for word in tokens.outline(start..end) {
        match tokens.text(word).trim_start_matches("__") {
            access @ ("read_only" | "write_only") => {
                writes = access == "write_only";
                tokens.replace(word, "");
            }
            "(" if word > at => words.extend(word..tokens.closing(word)),
            _ if word > at => words.push(word),
            _ => {}
        }
    }
    // A prototype may leave the name out.
    let Some(&last) = words.last() else { return };
    let named = words.len() > 1 && is_identifier(tokens.text(last));
    let item = tokens.spell(words[..words.len() - usize::from(named)].iter().copied());
    tokens.replace(
        at,
        format!("__attribute__((annotate(\"aocl.pipe\", sizeof({item}), {}))) __global", u8::from(writes)),
    );
    if named { tokens.insert_before(last, "*") } else { tokens.insert_after(last, "*") }
}
