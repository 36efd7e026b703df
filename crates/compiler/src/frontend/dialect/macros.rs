//! The macros in force at each point of the preprocessor's output.
//!
//! Their definitions are kept out of the second run of clang, which would expand a self-referring macro twice.

use std::collections::{BTreeMap, HashMap};

use super::lexer::{is_identifier, words};

/// `#define` lines by the name they define.
#[derive(Default)]
pub struct Macros<'a>(HashMap<&'a str, &'a str>);

impl<'a> Macros<'a> {
    /// Follows a `#define` or `#undef`, and returns false for any other directive.
    pub fn record(&mut self, line: &'a str, directive: &'a str) -> bool {
        let mut words = words(directive);
        match (words.next(), words.next()) {
            (Some("define"), Some(name)) => drop(self.0.insert(name, line)),
            (Some("undef"), Some(name)) => drop(self.0.remove(name)),
            _ => return false,
        }
        true
    }

    /// clang declares some built-in functions only while a feature's macro is defined.
    pub fn selects_built_ins(line: &str) -> bool {
        line.starts_with("#define __opencl_c_")
    }

    /// The definitions that expanding `text` may use.
    pub fn needed_by(&self, text: &'a str) -> Vec<&'a str> {
        let mut needed = BTreeMap::new();
        let mut pending = vec![text];
        while let Some(text) = pending.pop() {
            if text.contains("##") {
                // Pasting can spell any name but those reserved to the compiler.
                needed.extend(self.0.iter().filter(|(name, _)| !name.starts_with("__") && !name.starts_with("cl_")));
            }
            for (&name, &line) in
                words(text).filter(|word| is_identifier(word)).filter_map(|word| self.0.get_key_value(word))
            {
                if needed.insert(name, line).is_none() {
                    pending.push(line);
                }
            }
        }
        needed.into_values().collect()
    }

    /// The name that a `#define` line defines.
    pub fn name(definition: &str) -> &str {
        words(definition).nth(2).unwrap_or_default()
    }
}
