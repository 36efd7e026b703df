//! The scenarios of `abi.c`.

use aoclsim_tests::{Outcome, Scratch, run};

use super::Scenarios;

static HOST: Scenarios = Scenarios::of("tests/suite/mmd/abi.c");

#[track_caller]
fn passes(scenario: &str) -> Outcome {
    run(&mut HOST.command(&Scratch::new(), &["--boards", "2"], scenario)).success()
}

#[test]
fn information_is_what_runtimes_require() {
    assert_eq!(passes("information").stderr, "");
}

#[test]
fn kernels_and_arguments_are_found_by_name() {
    passes("look_up").says("no kernel `bmup`");
}

#[test]
fn bad_input_is_refused_and_its_cause_logged() {
    passes("bad_input")
        .says("aoclsim: error: aocl_mmd_program: ")
        .says("aocl_mmd_read: handle 12345 was never returned");
}

#[test]
fn a_board_outlasts_its_openings() {
    assert_eq!(passes("lifetime").stderr, "");
}

#[test]
fn allocations_have_one_address_in_both_processes() {
    passes("allocations");
}

#[test]
fn a_full_printf_buffer_stalls_its_kernel() {
    assert_eq!(passes("printing").stderr, "");
}

#[test]
fn host_channels_stream_by_polling_and_by_interrupt() {
    assert_eq!(passes("host_channels").stderr, "");
}

#[test]
fn handlers_hear_of_transfers_and_injected_faults() {
    assert_eq!(passes("handlers").stderr, "");
}

#[test]
fn kernels_with_channels_cannot_beat_the_banks_between_them() {
    assert_eq!(passes("bandwidth").stderr, "");
}
