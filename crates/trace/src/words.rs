//! Quantities and records as people read them.

use std::fmt;

use crate::{Arg, Bound, Direction, Outcome};

/// `1,234,567`.
pub fn count(value: u64) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 launch`, `2 launches`, `3 work-groups`.
pub fn counted(value: u64, noun: &str) -> String {
    let ending = match value {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(value))
}

/// Four significant digits of a time.
pub fn duration(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "us", "ms", "s"])
}

pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (value as f64, 0);
    while value >= step && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = if unit == 0 { 0 } else { 3usize.saturating_sub(value.log10() as usize) };
    format!("{value:.decimals$} {}", units[unit])
}

/// `64x32`: as many dimensions as the launch has.
pub fn extent<T: ToString>(size: [T; 3], work_dim: u32) -> String {
    size[..work_dim.clamp(1, 3) as usize].iter().map(T::to_string).collect::<Vec<_>>().join("x")
}

/// `(3, 1)`.
pub fn point<T: ToString>(id: [T; 3], work_dim: u32) -> String {
    format!("({})", id[..work_dim.clamp(1, 3) as usize].iter().map(T::to_string).collect::<Vec<_>>().join(", "))
}

/// A user's text, with no character that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Lines of aligned columns. `left` says which columns hold text rather than numbers.
pub fn table(indent: &str, left: &[usize], rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    // Formatting refuses widths past 16 bits, and a longer cell gains nothing from alignment.
    let widths: Vec<_> = (0..columns).map(|column| width(column).unwrap_or(0).min(200)).collect();
    let mut text = String::new();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if left.contains(&column) { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        });
        text += &format!("{indent}{}\n", cells.collect::<Vec<_>>().join("  ").trim_end());
    }
    text
}

impl Arg {
    /// The value, read as the OpenCL C type that the kernel declares.
    pub fn describe(&self, type_name: &str) -> String {
        match self {
            Arg::Value(bytes) => number(bytes, type_name).unwrap_or_else(|| {
                format!("bytes {}", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
            }),
            Arg::Buffer { address, bytes: Some(bytes) } => format!("{} bytes at {address:#x}", count(*bytes)),
            Arg::Buffer { address, bytes: None } => format!("a buffer at {address:#x}"),
            Arg::Shared { offset, bytes } => format!("offset {offset} in {} shared bytes", count(*bytes)),
            Arg::Local { bytes } => format!("{} local bytes", count(*bytes)),
            Arg::Null => "NULL".into(),
        }
    }
}

fn number(bytes: &[u8], type_name: &str) -> Option<String> {
    let type_name = type_name.trim_start_matches("const ").replace("unsigned ", "u");
    let scalar = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = type_name[scalar.len()..].parse().unwrap_or(1);
    macro_rules! lanes_of {
        ($type:ty) => {
            bytes.as_chunks().0.iter().take(lanes).map(|lane| format!("{:?}", <$type>::from_le_bytes(*lane))).collect()
        };
    }
    let values: Vec<String> = match scalar {
        "char" => lanes_of!(i8),
        "uchar" | "bool" => lanes_of!(u8),
        "short" => lanes_of!(i16),
        "ushort" => lanes_of!(u16),
        "int" => lanes_of!(i32),
        "uint" => lanes_of!(u32),
        "long" => lanes_of!(i64),
        "ulong" => lanes_of!(u64),
        "float" => lanes_of!(f32),
        "double" => lanes_of!(f64),
        _ => return None,
    };
    match values.as_slice() {
        [] => None,
        [one] => Some(one.clone()),
        several => Some(format!("({})", several.join(", "))),
    }
}

impl Bound {
    /// The name in JSON and CSV.
    pub fn name(self) -> &'static str {
        match self {
            Bound::Pipeline => "pipeline",
            Bound::Bank => "bank",
            Bound::Channel => "channel",
            Bound::Launch => "launch",
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Bound::Pipeline => "its pipeline",
            Bound::Bank => "memory bandwidth",
            Bound::Channel => "a channel",
            Bound::Launch => "the cost of launching",
        })
    }
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Direction::ToBoard => "to the board",
            Direction::ToHost => "to the host",
            Direction::OnBoard => "within the board",
        })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Outcome::Completed => "completed",
            Outcome::Faulted => "faulted",
            Outcome::Deadlocked => "deadlocked",
            Outcome::Unfinished => "never finished",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities() {
        assert_eq!([0, 999, 1_000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!([7, 1_500, 123_456_789, 2_000_000_000].map(duration), ["7 ns", "1.500 us", "123.5 ms", "2.000 s"]);
        assert_eq!([12, 1 << 20].map(size), ["12 B", "1.000 MiB"]);
    }

    #[test]
    fn arguments_are_shown_by_their_type() {
        let value = |bytes: &[u8], type_name| Arg::Value(bytes.to_vec()).describe(type_name);
        assert_eq!(value(&(-3i32).to_le_bytes(), "int"), "-3");
        assert_eq!(value(&[255; 4], "unsigned int"), "4294967295");
        assert_eq!(value(&0.5f32.to_le_bytes(), "float"), "0.5");
        assert_eq!(value(&[1, 0, 2, 0, 3, 0, 9, 9], "short3"), "(1, 2, 3)");
        assert_eq!(value(&[1, 171], "struct pair"), "bytes 01ab");
    }
}
