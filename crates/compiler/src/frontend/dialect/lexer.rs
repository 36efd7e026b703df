//! Splits the preprocessor's output into tokens that can be edited and put back together.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use super::macros::Macros;
use crate::log::{Error, Result};

/// Tokens in a preprocessed source, enough for a table of four million numbers.
const MAX_TOKENS: usize = 1 << 23;

/// Many times what the rewriter needs for a well-formed program.
const READS_PER_TOKEN: usize = 512;

/// A line of a file, which is named as in a line marker: quoted and escaped.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u32,
}

impl Place<'_> {
    /// The directive that makes the following text start at this place.
    pub fn marker(self) -> String {
        format!("\n# {} {}\n", self.line, self.file)
    }
}

#[derive(Debug)]
pub struct Token<'a> {
    /// The original spelling, which edits leave alone.
    pub text: &'a str,
    pub place: Place<'a>,
    /// White space and directives since the previous token.
    pub lead: Cow<'a, str>,
    /// Boxed, since few tokens have one and a table of weights has millions of tokens.
    edit: Option<Box<Edit>>,
}

#[derive(Debug, Default)]
struct Edit {
    before: String,
    replacement: Option<String>,
    after: String,
}

/// A `#pragma` line, taken out of the text.
#[derive(Debug)]
pub struct Pragma<'a> {
    pub text: &'a str,
    pub place: Place<'a>,
    /// The token that follows.
    pub next: usize,
    /// The `#define` lines that its words need, since the preprocessor expands nothing in a pragma.
    pub definitions: Vec<&'a str>,
}

/// The tokens of a program. The last one is empty, and carries the text after the final real token.
#[derive(Debug)]
pub struct Tokens<'a> {
    pub all: Vec<Token<'a>>,
    /// How many more times a token may be read. Declarations that never end would otherwise take quadratic time.
    reads_left: Cell<usize>,
}

pub fn split(text: &str) -> Result<(Tokens<'_>, Vec<Pragma<'_>>)> {
    let (mut tokens, mut pragmas) = (Vec::new(), Vec::new());
    let mut macros = Macros::default();
    let mut place = Place { file: "\"\"", line: 1 };
    let mut lead = String::new();
    for line in text.split('\n') {
        let directive = line.trim_start().strip_prefix('#');
        if let Some(marked) = directive.and_then(line_marker) {
            place = marked;
            lead.extend([line, "\n"]);
            continue;
        }
        if let Some(text) = directive.and_then(|directive| directive.strip_prefix("pragma")) {
            pragmas.push(Pragma { text: text.trim(), place, next: tokens.len(), definitions: macros.needed_by(text) });
        } else if directive.is_some_and(|directive| macros.record(line, directive)) {
            lead.push_str(if Macros::selects_built_ins(line) { line } else { "" });
        } else {
            let mut end = 0;
            for range in spans(line) {
                let space = &line[end..range.start];
                let lead = if lead.is_empty() { space.into() } else { (std::mem::take(&mut lead) + space).into() };
                end = range.end;
                tokens.push(Token { text: &line[range], place, lead, edit: None });
                if tokens.len() > MAX_TOKENS {
                    return Err(Error::new(format_args!("the source expands to more than {MAX_TOKENS} tokens")));
                }
            }
        }
        lead.push('\n');
        place.line = place.line.saturating_add(1);
    }
    tokens.push(Token { text: "", place, lead: lead.into(), edit: None });
    Ok((Tokens { reads_left: Cell::new(tokens.len() * READS_PER_TOKEN), all: tokens }, pragmas))
}

/// Reads `12 "file" flags`, the text after the `#` of a line marker.
pub fn line_marker(directive: &str) -> Option<Place<'_>> {
    let (line, rest) = directive.strip_prefix(' ')?.split_once(' ')?;
    let line = line.parse().ok()?;
    Some(Place { file: words(rest).next().filter(|file| file.starts_with('"'))?, line })
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| is_word_character(first) && !first.is_ascii_digit())
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '$')
        || !(character.is_ascii() || character.is_whitespace())
}

/// The tokens of one line: words, numbers, literals, `->`, and single punctuation marks.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    spans(line).map(|range| &line[range])
}

pub fn spans(line: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + line[at..].find(|character: char| !character.is_whitespace())?;
        let rest = &line[start..];
        let first = rest.chars().next()?;
        let length = match first {
            '"' | '\'' => literal_length(rest),
            '-' if rest.starts_with("->") => 2,
            _ if is_word_character(first) => rest.find(|next| !is_word_character(next)).unwrap_or(rest.len()),
            _ => 1,
        };
        at = start + length;
        Some(start..at)
    })
}

/// An unterminated literal runs to the end of the line.
fn literal_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut at = 1;
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(bytes.len())
}

impl<'a> Tokens<'a> {
    /// The index of the empty token at the end.
    pub fn end(&self) -> usize {
        self.all.len() - 1
    }

    /// Empty outside the program, so that looking ahead or behind needs no care.
    pub fn text(&self, at: usize) -> &'a str {
        self.reads_left.update(|left| left.saturating_sub(1));
        self.all.get(at).filter(|_| !self.is_exhausted()).map_or("", |token| token.text)
    }

    /// Once this holds every token reads as empty, so the passes wind down, and their edits are not to be trusted.
    pub fn is_exhausted(&self) -> bool {
        self.reads_left.get() == 0
    }

    pub fn previous(&self, at: usize) -> &'a str {
        self.text(at.wrapping_sub(1))
    }

    pub fn replace(&mut self, at: usize, with: impl Into<String>) {
        self.all[at].edit.get_or_insert_default().replacement = Some(with.into());
    }

    pub fn remove(&mut self, range: Range<usize>) {
        range.for_each(|at| self.replace(at, ""));
    }

    pub fn insert_before(&mut self, at: usize, text: &str) {
        self.all[at].edit.get_or_insert_default().before.push_str(text);
    }

    pub fn insert_after(&mut self, at: usize, text: &str) {
        self.all[at].edit.get_or_insert_default().after.push_str(text);
    }

    /// The first token from `start` that is one of `stops` outside any brackets, or that closes a bracket opened
    /// before `start`; else the end.
    pub fn find(&self, start: usize, stops: &[&str]) -> usize {
        let mut depth = 0;
        for at in start..self.end() {
            match self.text(at) {
                text if depth == 0 && stops.contains(&text) => return at,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth == 0 => return at,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
        }
        self.end()
    }

    /// The bracket that closes the one at `open`.
    pub fn closing(&self, open: usize) -> usize {
        self.find(open + 1, &[])
    }

    /// The parts of `range` between commas outside any brackets.
    pub fn items(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut items = Vec::new();
        let mut start = range.start;
        while start < range.end {
            let end = self.find(start, &[",", ";"]).min(range.end);
            items.push(start..end);
            start = end + 1;
        }
        items
    }

    pub fn is_attribute(&self, at: usize) -> bool {
        matches!(self.text(at), "__attribute__" | "__attribute") && self.text(at + 1) == "("
    }

    /// The first token from `at` that is not part of an attribute.
    pub fn skip_attributes(&self, mut at: usize) -> usize {
        while self.is_attribute(at) {
            at = (self.closing(at + 1) + 1).min(self.end());
        }
        at
    }

    /// The tokens of `range` that are outside attributes and brackets. The brackets themselves are included.
    pub fn outline(&self, range: Range<usize>) -> Vec<usize> {
        let mut outline = Vec::new();
        let mut at = self.skip_attributes(range.start);
        while at < range.end {
            outline.push(at);
            let opens = matches!(self.text(at), "(" | "[" | "{");
            at = if opens { self.closing(at).max(at + 1) } else { self.skip_attributes(at + 1) };
        }
        outline
    }

    /// The edited text of some tokens, on one line.
    pub fn spell(&self, tokens: impl IntoIterator<Item = usize>) -> String {
        let mut text = String::new();
        for token in tokens.into_iter().map(|at| &self.all[at]) {
            text.push_str(if token.lead.is_empty() { "" } else { " " });
            token.write(&mut text);
        }
        text
    }

    pub fn join(&self) -> String {
        let mut text = String::new();
        for token in &self.all {
            text.push_str(&token.lead);
            token.write(&mut text);
        }
        text
    }
}

impl Token<'_> {
    fn write(&self, text: &mut String) {
        match &self.edit {
            Some(edit) => text.extend([&edit.before, edit.replacement.as_deref().unwrap_or(self.text), &edit.after]),
            None => text.push_str(self.text),
        }
    }
}
