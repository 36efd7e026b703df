//! Checks that a column's macro can reach the kernels. One that cannot gives a sweep of equal points, silently.

#[derive(Debug, PartialEq, Eq)]
pub enum Doubt {
    Unused,
    /// The source has the macro in this other letter case.
    OtherCase(String),
    /// The source defines it without asking whether it is defined.
    Redefined,
}

pub fn doubt(name: &str, sources: &[&str]) -> Option<Doubt> {
    let code = sources.iter().map(|source| without_comments(source)).collect::<Vec<_>>().join("\n");
    let words: Vec<_> =
        code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
    let follows =
        |name: &str, directives: &[&str]| words.windows(2).any(|pair| pair[1] == name && directives.contains(&pair[0]));
    let is_tested = |name: &str| follows(name, &["ifndef", "ifdef", "defined"]);
    let capitals = name.to_ascii_uppercase();
    if is_tested(name) {
        None
    } else if is_tested(&capitals) || !words.contains(&name) && words.contains(&capitals.as_str()) {
        Some(Doubt::OtherCase(capitals))
    } else if words.contains(&name) {
        follows(name, &["define"]).then_some(Doubt::Redefined)
    } else {
        Some(Doubt::Unused)
    }
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some((before, rest)) = source.split_once('/') {
        code.extend([before, " "]);
        let after = |end| rest[1..].split_once(end).map_or("", |(_, after)| after);
        source = match rest.as_bytes().first() {
            Some(b'/') => after("\n"),
            Some(b'*') => after("*/"),
            _ => rest,
        };
    }
    code + source
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_that_cannot_take_effect_are_found() {
        let source =
            ["#ifndef TILE\n#define TILE 8 // the tile\n#endif\n#define SIMD 4\n", "/* UNITS */ tile = y / GAIN;"];
        assert_eq!(["TILE", "GAIN"].map(|name| doubt(name, &source)), [None, None]);
        assert_eq!(doubt("SIMD", &source), Some(Doubt::Redefined));
        assert_eq!(doubt("UNITS", &source), Some(Doubt::Unused));
        assert_eq!(doubt("tile", &source), Some(Doubt::OtherCase("TILE".into())));
    }
}
