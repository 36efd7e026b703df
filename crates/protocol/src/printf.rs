//! The records that `printf` leaves in a kernel's buffer, and the formats that describe them.
//!
//! A kernel that prints takes two more arguments: the buffer's address and its size as a `u32`. A record is the `u32`
//! id of its format, then every element of every value, each aligned to its own size.

mod render;

pub use render::Strings;

/// The size of the buffer that Intel's runtime passes.
pub const BUFFER_BYTES: u32 = 65536;

/// The names that the vendor's compiler gives to the two extra arguments.
pub const BUFFER_ARGUMENTS: [&str; 2] = ["llvm_fpga_printf_buffer_start", "llvm_fpga_printf_buffer_size"];

/// A part of a format.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    /// Printed as it stands; `%%` is already a single `%`.
    Text(String),
    Value(Conversion),
}

/// One conversion specification, and where its value lies in the record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conversion {
    /// The flags, width and precision as written, such as `-08.3`.
    pub options: String,
    /// One of `cdiouxXsfFeEgGaAp`. The value of `s` is the id of another string of the kernel.
    pub specifier: char,
    pub length: Length,
    /// 1 for a scalar.
    pub elements: u32,
    pub element_bytes: u32,
    /// Of the first element, from the start of the record. The others follow with no gaps.
    pub offset: u32,
}

impl Conversion {
    /// The elements are half, single or double precision, as their size says.
    pub fn is_float(&self) -> bool {
        "fFeEgGaA".contains(self.specifier)
    }
}

/// A length modifier.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    None,
    /// `hh`
    Char,
    /// `h`
    Short,
    /// `hl`
    Int,
    /// `l`; or C's `ll`, `z`, `t` or `j`, which many kernels write
    Long,
}

/// A conversion specification that OpenCL C does not have.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`%{specification}` is not a conversion of OpenCL C's printf: {reason}")]
pub struct BadFormat {
    pub specification: String,
    pub reason: &'static str,
}

/// A parsed format.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Format {
    pub pieces: Vec<Piece>,
    /// With its padding: a power of two, and at least 32.
    pub record_bytes: u32,
}

impl Format {
    pub fn parse(format: &str) -> Result<Self, BadFormat> {
        let mut pieces = Vec::new();
        let mut text = String::new();
        let mut used = 4;
        let mut rest = format;
        while let Some((before, after)) = rest.split_once('%') {
            text += before;
            if let Some(after) = after.strip_prefix('%') {
                text.push('%');
                rest = after;
                continue;
            }
            if !text.is_empty() {
                pieces.push(Piece::Text(std::mem::take(&mut text)));
            }
            let (conversion, after) = parse_conversion(after, used)?;
            used = conversion.offset + conversion.elements * conversion.element_bytes;
            pieces.push(Piece::Value(conversion));
            rest = after;
        }
        text += rest;
        if !text.is_empty() {
            pieces.push(Piece::Text(text));
        }
        Ok(Self { pieces, record_bytes: used.next_power_of_two().max(32) })
    }

    /// The conversions, in the order of the call's arguments.
    pub fn conversions(&self) -> impl Iterator<Item = &Conversion> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Text(_) => None,
            Piece::Value(conversion) => Some(conversion),
        })
    }
}

/// Parses what follows a `%`, for a record of which `used` bytes are taken.
fn parse_conversion(text: &str, used: u32) -> Result<(Conversion, &str), BadFormat> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.".contains(c));
    let options = text[..text.len() - rest.len()].to_owned();
    let (vector, rest) = match rest.strip_prefix('v') {
        Some(digits) => {
            let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
            (Some(digits[..digits.len() - rest.len()].parse().unwrap_or(0)), rest)
        }
        None => (None, rest),
    };
    let (length, rest) = [("hh", Length::Char), ("hl", Length::Int), ("h", Length::Short)]
        .into_iter()
        .chain(["ll", "l", "z", "t", "j"].map(|modifier| (modifier, Length::Long)))
        .find_map(|(modifier, length)| Some((length, rest.strip_prefix(modifier)?)))
        .unwrap_or((Length::None, rest));
    let mut chars = rest.chars();
    let specifier = chars.next();
    let rest = chars.as_str();
    let refuse = |reason| BadFormat { specification: text[..text.len() - rest.len()].to_owned(), reason };

    let specifier = specifier.ok_or_else(|| refuse("the format ends in the middle of it"))?;
    if !matches!(vector, None | Some(2 | 3 | 4 | 8 | 16)) {
        return Err(refuse("a vector has 2, 3, 4, 8 or 16 elements"));
    }
    if used > BUFFER_BYTES {
        return Err(refuse("the values before it already fill the printf buffer"));
    }
    let element_bytes = element_bytes(specifier, length, vector.is_some()).map_err(refuse)?;
    let offset = used.next_multiple_of(element_bytes);
    Ok((Conversion { options, specifier, length, elements: vector.unwrap_or(1), element_bytes, offset }, rest))
}

fn element_bytes(specifier: char, length: Length, vector: bool) -> Result<u32, &'static str> {
    if length == Length::Int && !vector {
        return Err("`hl` is only for vectors");
    }
    match specifier {
        'c' | 's' | 'p' if vector => Err("only numbers are printed as vectors"),
        'c' | 's' => Ok(4),
        'p' => Ok(8),
        'd' | 'i' | 'o' | 'u' | 'x' | 'X' => Ok(match length {
            Length::Char if vector => 1,
            Length::Short => 2,
            Length::Long => 8,
            _ => 4,
        }),
        'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => match (length, vector) {
            (Length::Char, _) | (Length::Short, false) => Err("this length is not for floating-point values"),
            (Length::Short, true) => Ok(2),
            (Length::None | Length::Int, true) => Ok(4),
            _ => Ok(8),
        },
        '*' => Err("a width or precision must be written as a number"),
        _ => Err("the conversions are c, d, i, o, u, x, X, s, f, F, e, E, g, G, a, A and p"),
    }
}

/// The characters that cannot stand in an autodiscovery token.
const ESCAPES: [(char, &str); 8] = [
    ('\\', r"\\"),
    (' ', r"\20"),
    ('\t', r"\09"),
    ('\n', r"\0a"),
    ('\x0b', r"\0b"),
    ('\x0c', r"\0c"),
    ('\r', r"\0d"),
    ('\0', r"\00"),
];

/// A format as a token. A token cannot be empty, so an empty format becomes a lone terminator.
pub(crate) fn escape(format: &str) -> String {
    let mut token = String::with_capacity(format.len());
    for c in if format.is_empty() { "\0" } else { format }.chars() {
        match ESCAPES.iter().find(|(plain, _)| *plain == c) {
            Some((_, escaped)) => token += escaped,
            None => token.push(c),
        }
    }
    token
}

pub(crate) fn unescape(token: &str) -> String {
    let mut format = String::with_capacity(token.len());
    let mut rest = token;
    while let Some(first) = rest.chars().next() {
        let escaped = ESCAPES.iter().find_map(|&(plain, escaped)| Some((plain, rest.strip_prefix(escaped)?)));
        let (c, after) = escaped.unwrap_or((first, &rest[first.len_utf8()..]));
        format.push(c);
        rest = after;
    }
    if format == "\0" { String::new() } else { format }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(format: &str) -> (Vec<(u32, u32, u32)>, u32) {
        let format = Format::parse(format).unwrap();
        (format.conversions().map(|c| (c.offset, c.elements, c.element_bytes)).collect(), format.record_bytes)
    }

    #[test]
    fn values_are_aligned_to_their_elements_and_records_to_powers_of_two() {
        assert_eq!(layout("plain"), (vec![], 32));
        assert_eq!(layout("%d %f %s"), (vec![(4, 1, 4), (8, 1, 8), (16, 1, 4)], 32));
        assert_eq!(layout("%v3hhd%hd%hhu%v8hlf"), (vec![(4, 3, 1), (8, 1, 2), (12, 1, 4), (16, 8, 4)], 64));
        assert_eq!(layout("%v2hf %lx %p"), (vec![(4, 2, 2), (8, 1, 8), (16, 1, 8)], 32));
        assert_eq!(layout("%zu %td %jx"), layout("%lu %ld %llx"));
    }

    #[test]
    fn text_and_options_are_kept() {
        let pieces = Format::parse("100%% of %-8.3f\n").unwrap().pieces;
        assert_eq!(pieces[0], Piece::Text("100% of ".into()));
        assert!(matches!(&pieces[1], Piece::Value(value) if value.options == "-8.3" && value.is_float()));
        assert_eq!(pieces[2], Piece::Text("\n".into()));
    }

    #[test]
    fn bad_conversions_are_named() {
        for bad in ["v5d", "hld", "v2s", "hf", "*", "n", "é", "5"] {
            assert_eq!(Format::parse(&format!("a %{bad}")).unwrap_err().specification, bad);
        }
    }

    #[test]
    fn escapes_follow_the_vendors() {
        assert_eq!(escape("a b\\20\n"), r"a\20b\\20\0a");
        assert_eq!(unescape(r"a\20b\\20\0a"), "a b\\20\n");
        assert_eq!(unescape(&escape("")), "");
    }
}
