//! The scenarios of `limits.c`, on the default board of 8 GiB.

use aoclsim_tests::{Outcome, Scratch, run};

use super::Scenarios;

static HOST: Scenarios = Scenarios::of("tests/suite/mmd/limits.c");

/// The limits are `ulimit`'s options, in KiB.
fn play(scratch: &Scratch, flags: &[&str], limits: &str, scenario: &str) -> Outcome {
    let mut command = scratch.aoclsim(["run", "--threads", "2"]);
    command.args(flags).args(["--", "bash", "-c", &format!(r#"ulimit {limits} && exec "$@""#), "-"]);
    run(command.args(HOST.words(scratch, scenario)))
}

#[test]
fn a_board_works_under_limits_far_below_its_size() {
    for limits in ["-v 600000", "-f 1000", "-v 600000 -f 80000000"] {
        play(&Scratch::new(), &[], limits, "scattered").exits(1).says("the host succeeded");
    }
}

#[test]
fn a_limit_that_is_too_low_is_named_with_what_it_must_be() {
    let scratch = Scratch::new();
    play(&scratch, &[], "-v 600000", "greedy").exits(1).says("the host succeeded").says("and must be at least");
    play(&scratch, &[], "-f 4", "busy").exits(3).says("native code: `ulimit -f` is 4 KiB, and must be at least");
    let refusal = play(&scratch, &[], "-v 600000 -f 1000", "busy")
        .exits(3)
        .says("or else `ulimit -f` is 1000 KiB, and must be at least 8388608 KiB");
    let (_, advice) = refusal.stderr.split_once("`ulimit -v` is 600000 KiB, and must be at least ").unwrap();
    play(&scratch, &[], &format!("-v {} -f 1000", advice.split(' ').next().unwrap()), "busy").success();
}

#[test]
fn a_trace_that_outgrows_its_room_fails_the_run_and_does_not_pass_for_whole() {
    let scratch = Scratch::new();
    play(&scratch, &["--trace", "t"], "-f 100", "busy").exits(1).says("File too large").says("the trace ends here");
    let summary = run(&mut scratch.aoclsim(["trace", "summary", "t", "--json"])).json();
    assert_eq!(summary["complete"], false);
    play(&scratch, &["--trace", "/dev/full"], "-f unlimited", "busy").exits(3).says("/dev/full: No space left");
}
