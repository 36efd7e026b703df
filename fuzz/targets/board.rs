//! Board files and `board_spec.xml`: whatever is accepted can be timed, and survives being written and read again.
#![no_main]

use aoclsim_timing::{Board, Direction};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(board) = Board::from_file_contents(bytes, "fuzzed") else { return };
    let bytes = board.memory_bytes();
    _ = board.typical_clock().ns(1000);
    for interleaved in [false, true] {
        _ = board.bank_of(bytes / 2, interleaved);
        _ = board.transfer(Direction::ToDevice, 0, bytes.min(1 << 20), interleaved);
    }
    let written = board.to_toml();
    assert_eq!(Board::from_toml(&written, "written.toml").expect("what was written can be read").to_toml(), written);
});
