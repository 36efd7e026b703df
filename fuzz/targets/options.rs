//! Build options: the spelling that an image stores parses to the same options.
#![no_main]

use aoclsim_toolchain::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Options::parse(text) {
        Ok(options) => assert_eq!(Options::from_words(&options.words), Ok(options)),
        Err(error) => _ = error.to_string(),
    }
});
