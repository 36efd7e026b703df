//! A kernel's printf: the format, up to the first NUL, and then the record that is printed by it.
#![no_main]

use aoclsim_protocol::printf::Strings;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (format, values) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let strings = [(0, "text".into()), (1, String::from_utf8_lossy(format).into_owned())];
    let record = [&1u32.to_le_bytes(), values, &[0; 256]].concat();
    Strings::new(strings).format(&record, &mut Vec::new());
});
