//! The autodiscovery string: whatever parses can be laid out, and survives being written and read again.
#![no_main]

use aoclsim_protocol::autodiscovery::Autodiscovery;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(parsed) = text.parse::<Autodiscovery>() else { return };
    for kernel in &parsed.kernels {
        _ = (kernel.packed_args().count(), kernel.argument_bytes());
    }
    let written = parsed.to_string();
    assert_eq!(written.parse::<Autodiscovery>().expect("what was written can be read").to_string(), written);
});
