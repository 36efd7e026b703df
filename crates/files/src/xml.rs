use roxmltree::{Document, Node, ParsingOptions};

/// Real board and library specifications have a few hundred nodes, a few levels deep.
const MAX_NODES: u32 = 10_000;
const MAX_DEPTH: usize = 64;
/// The parser recurses once per level, and the caller's stack may be small.
const PARSER_STACK_BYTES: usize = 64 << 20;

/// Parses XML within limits on its size and depth, and gives its root element to `read`.
pub fn read_xml<T>(text: &str, read: impl FnOnce(Node) -> Result<T, String>) -> Result<T, String> {
    // Some board packages have blank lines before the declaration. Disguising it keeps the line numbers.
    let text = text.replacen("<?xml ", "<?pre ", 1);
    let parse = || {
        let limits = ParsingOptions { nodes_limit: MAX_NODES, ..ParsingOptions::default() };
        Document::parse_with_options(&text, limits).map_err(|error| match error {
            roxmltree::Error::NodesLimitReached => format!("it is over the limit of {MAX_NODES} XML nodes"),
            _ => format!("it is not valid XML: {error}"),
        })
    };
    let document = std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, parse);
        let parser = parser.map_err(|error| format!("cannot start the XML parser: {error}"))?;
        parser.join().map_err(|_| "the XML parser failed".to_owned())?
    })?;
    if document.descendants().any(|node| node.ancestors().nth(MAX_DEPTH + 1).is_some()) {
        return Err(format!("it is over the limit of {MAX_DEPTH} levels of XML elements"));
    }
    read(document.root_element())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_nesting_is_refused() {
        let nest = |depth| read_xml(&("<a>".repeat(depth) + &"</a>".repeat(depth)), |_| Ok(()));
        assert_eq!(nest(MAX_DEPTH), Ok(()));
        assert_eq!(nest(MAX_DEPTH + 1).unwrap_err(), "it is over the limit of 64 levels of XML elements");
        assert_eq!(nest(100_000).unwrap_err(), "it is over the limit of 10000 XML nodes");
    }
}
