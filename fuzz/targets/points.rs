//! A sweep's points.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(aoclsim_sweep::Points::parse(bytes)));
