//! Turns the records in a kernel's printf buffer into text.

use std::collections::HashMap;
use std::ffi::CString;

use super::{Conversion, Format, Length, Piece};

/// Wider fields are cut to this, so that a format cannot exhaust the host's memory.
const WIDEST_FIELD: usize = 1 << 16;

/// A kernel's strings by id, each parsed if it is a valid format.
#[derive(Debug, Default)]
pub struct Strings(HashMap<u32, (String, Option<Format>)>);

impl Strings {
    pub fn new(strings: impl IntoIterator<Item = (u32, String)>) -> Self {
        Self(strings.into_iter().map(|(id, text)| (id, (text.clone(), Format::parse(&text).ok()))).collect())
    }

    /// Appends the text of `records` to `out`. Returns `None` at a damaged record, keeping the text before it.
    pub fn format(&self, mut records: &[u8], out: &mut Vec<u8>) -> Option<()> {
        while !records.is_empty() {
            let format = self.0.get(&(value(records, 0, 4)? as u32))?.1.as_ref()?;
            for piece in &format.pieces {
                match piece {
                    Piece::Text(text) => out.extend(text.bytes()),
                    Piece::Value(conversion) => self.convert(conversion, records, out)?,
                }
            }
            records = records.get(format.record_bytes as usize..).unwrap_or_default();
        }
        Some(())
    }

    fn convert(&self, conversion: &Conversion, record: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let field = Field::new(conversion);
        let size = conversion.element_bytes;
        for element in 0..conversion.elements {
            if element > 0 {
                out.push(b',');
            }
            let bits = value(record, conversion.offset + element * size, size)?;
            match conversion.specifier {
                'c' => field.pad(&[bits as u8], out),
                's' => {
                    let text = self.0.get(&(bits as u32))?.0.as_bytes();
                    field.pad(&text[..text.len().min(field.precision.unwrap_or(usize::MAX))], out);
                }
                'p' => field.pad(format!("{bits:#x}").as_bytes(), out),
                _ => field.print(Number::new(conversion, bits), out),
            }
        }
        Some(())
    }
}

/// A little-endian value, zero-extended.
fn value(record: &[u8], offset: u32, size: u32) -> Option<u64> {
    let bytes = record.get(offset as usize..)?.get(..size as usize)?;
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// How a value is laid out in the text.
struct Field<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    specifier: char,
}

impl<'a> Field<'a> {
    fn new(conversion: &'a Conversion) -> Self {
        let options = conversion.options.as_str();
        let sizes = options.trim_start_matches(['-', '+', ' ', '#', '0']);
        let number = |text: &str| {
            let digits = text.chars().map_while(|digit| digit.to_digit(10));
            digits.fold(0, |value, digit| (value * 10 + digit as usize).min(WIDEST_FIELD))
        };
        Self {
            flags: &options[..options.len() - sizes.len()],
            width: number(sizes),
            precision: sizes.split_once('.').map(|(_, digits)| number(digits)),
            specifier: conversion.specifier,
        }
    }

    fn pad(&self, text: &[u8], out: &mut Vec<u8>) {
        let padding = vec![b' '; self.width.saturating_sub(text.len())];
        let parts = if self.flags.contains('-') { [text, &padding] } else { [&padding, text] };
        out.extend(parts.concat());
    }

    /// Leaves the digits to the C library, whose rules OpenCL adopts.
    fn print(&self, value: Number, out: &mut Vec<u8>) {
        let length = if matches!(value, Number::Integer(_)) { "ll" } else { "" };
        let format = CString::new(format!("%{}*.*{length}{}", self.flags, self.specifier))
            .expect("flags and specifiers are never NUL");
        // A negative precision counts as none.
        let (width, precision) = (self.width as i32, self.precision.map_or(-1, |digits| digits as i32));
        // The largest double has 309 digits before the point.
        let room = self.width + self.precision.unwrap_or(0) + 330;
        let start = out.len();
        out.resize(start + room, 0);
        let (text, format) = (out[start..].as_mut_ptr().cast(), format.as_ptr());
        // SAFETY: `text` has `room` bytes, and the format takes two ints and one value of the type passed.
        let written = unsafe {
            match value {
                Number::Integer(value) => libc::snprintf(text, room, format, width, precision, value),
                Number::Real(value) => libc::snprintf(text, room, format, width, precision, value),
            }
        };
        out.truncate(start + usize::try_from(written).unwrap_or(0).min(room - 1));
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Real(f64),
}

impl Number {
    fn new(conversion: &Conversion, bits: u64) -> Self {
        if conversion.is_float() {
            return Self::Real(match conversion.element_bytes {
                2 => widen_half(bits as u16),
                4 => f32::from_bits(bits as u32).into(),
                _ => f64::from_bits(bits),
            });
        }
        // A scalar `char` is stored as an `int`.
        let unused = if conversion.length == Length::Char { 56 } else { 64 - 8 * conversion.element_bytes };
        let signed = matches!(conversion.specifier, 'd' | 'i');
        Self::Integer(if signed { (bits << unused) as i64 >> unused } else { (bits << unused >> unused) as i64 })
    }
}

fn widen_half(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let magnitude = match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn record(values: &[&[u8]]) -> Vec<u8> {
        let mut bytes = 0u32.to_le_bytes().to_vec();
        for value in values {
            bytes.resize(bytes.len().next_multiple_of(value.len()), 0xee);
            bytes.extend(*value);
        }
        bytes.resize(bytes.len().next_power_of_two().max(32), 0xee);
        bytes
    }

    fn text(format_string: &str, records: &[u8]) -> Option<String> {
        let strings = [(0, format_string), (1, "word")].map(|(id, text)| (id, text.to_owned()));
        let mut out = Vec::new();
        Strings::new(strings).format(records, &mut out).map(|()| String::from_utf8_lossy(&out).into())
    }

    #[test]
    fn scalars_follow_c() {
        let values: [&[u8]; 8] = [
            &(-7i32).to_le_bytes(),
            &2.5f64.to_le_bytes(),
            &(-2i16).to_le_bytes(),
            &0x1ffu32.to_le_bytes(),
            &u64::MAX.to_le_bytes(),
            &1u32.to_le_bytes(),
            &65u32.to_le_bytes(),
            &0x400u64.to_le_bytes(),
        ];
        assert_eq!(
            text("%+05d|%8.2f|%hd|%#hhx|%lu|%-4.2s|%2c|%p|100%%", &record(&values)).unwrap(),
            "-0007|    2.50|-2|0xff|18446744073709551615|wo  | A|0x400|100%"
        );
    }

    #[test]
    fn vectors_print_each_element() {
        let values: [&[u8]; 7] = [
            &[0xfa],
            &[0x7b],
            &[0x80],
            &1f32.to_le_bytes(),
            &(-0.25f32).to_le_bytes(),
            &0x3e00u16.to_le_bytes(),
            &0xfc00u16.to_le_bytes(),
        ];
        assert_eq!(text("%v3hhd %2.2v2hlf %v2hg", &record(&values)).unwrap(), "-6,123,-128 1.00,-0.25 1.5,-inf");
    }

    #[test]
    fn records_follow_each_other_at_powers_of_two() {
        let five = record(&[&5u64.to_le_bytes()[..]; 5]);
        assert_eq!(text("%ld%ld%ld%ld%ld;", &five.repeat(2)).unwrap(), "55555;55555;");
    }

    #[test]
    fn an_unknown_id_is_damage() {
        assert_eq!(text("%s", &record(&[&9u32.to_le_bytes()])), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_format_overruns_its_record(format_string in "[%.vhl0-9#+dxfgscp-]{0,24}", bytes: [u8; 28]) {
            let printed = text(&format_string, &[&[0; 4][..], &bytes].concat());
            prop_assert!(printed.is_some() || format_string.contains('%'));
        }
    }
}
