//! The scenarios of `faults.c`.

use std::time::{Duration, Instant};

use aoclsim_tests::{Outcome, Scratch, run};

use super::Scenarios;

static HOST: Scenarios = Scenarios::of("tests/suite/mmd/faults.c");

/// Runs a scenario, and sees its board processes end. Returns the outcome, and the kernels in the trace.
fn play(flags: &[&str], scenario: &str) -> (Outcome, Vec<String>) {
    let scratch = Scratch::new();
    // The board process may outlive a host that is killed, and has more to say then. `cat` waits for that.
    let host = HOST.command(&scratch, &[&["--trace", "t"], flags].concat(), scenario);
    let mut shell = scratch.command("bash");
    shell.args(["-c", r#"set -o pipefail; { "$@" 2>&1 >&3 | cat >&2; } 3>&1; exit $?"#, "-"]);
    let outcome = run(shell.arg(host.get_program()).args(host.get_args()).env("AOCLSIM_DEADLOCK_TIMEOUT_MS", "50"));
    assert!(!outcome.stdout.is_empty(), "{outcome:?}");
    let began = Instant::now();
    for process in outcome.stdout.lines() {
        while std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z")) {
            assert!(began.elapsed() < Duration::from_secs(60), "board process {process} lives on");
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    let summary = run(&mut scratch.aoclsim(["trace", "summary", "t", "--json"])).success().json();
    let launches = summary["launches"].as_array().unwrap();
    (outcome, launches.iter().map(|launch| launch["kernel"].as_str().unwrap().to_owned()).collect())
}

#[test]
fn a_wild_pointer_fails_one_launch() {
    let (outcome, launches) = play(&[], "wild_pointer");
    outcome.exits(1).says("kernel `wild` wrote").says("the host succeeded");
    assert_eq!(launches, ["bump", "wild", "bump"]);
}

#[test]
fn a_killed_board_process_is_replaced() {
    let (outcome, launches) = play(&[], "killed");
    outcome.exits(1).says("the board process was killed").says("launches of `spin` have failed");
    // The trace is readable, but may lack its last moments.
    assert!(launches.is_empty() || launches == ["bump"], "{launches:?}");
}

#[test]
fn a_forked_child_has_boards_of_its_own() {
    play(&[], "forks").0.success().says("a forked child cannot use");
}

/// Runs a scenario with no `aoclsim run` around it, which would adopt the board process.
fn play_alone(scenario: &str) -> Outcome {
    let scratch = Scratch::new();
    run(scratch.command("env").args(HOST.words(&scratch, scenario)))
}

#[test]
fn a_host_that_waits_for_all_its_children_never_meets_the_board_process() {
    play(&[], "waits_for_all_children").0.success();
    play_alone("waits_for_all_children").success();
}

#[test]
fn the_end_of_the_board_process_is_explained_whatever_the_host_does_with_its_children() {
    for scenario in ["ignores_children", "reaps_in_a_handler"] {
        play(&[], scenario).0.exits(1).says("the host succeeded");
        play_alone(scenario).success();
    }
}

#[test]
fn a_host_leaves_no_process_for_another_to_reap() {
    play_alone("adopts_orphans").success();
}

#[test]
fn a_host_may_exit_with_work_queued() {
    let (outcome, launches) = play(&[], "exits_with_work_queued");
    outcome.success().says("the host has exited, so kernel `spin` was stopped at");
    assert_eq!(launches, ["bump", "consume", "spin", "spin"]);
}

#[test]
fn closing_or_resetting_stops_an_endless_kernel() {
    play(&[], "closes_with_work_queued")
        .0
        .success()
        .says("kernel `spin` was stopped at")
        .says("kernel `dally` was stopped at");
}

#[test]
fn a_crashed_host_leaves_its_trace() {
    let (outcome, launches) = play(&[], "crashes");
    outcome.exits(128 + 9);
    assert_eq!(launches, ["bump"]);
}

#[test]
fn ctrl_c_says_where_the_kernel_was() {
    play(&[], "ctrl_c").0.says("kernel `dally` was stopped at");
    play(&[], "ctrl_c_handled").0.success().says("kernel `spin` was stopped at").says("board.cl:14");
}

#[test]
fn a_terminated_job_says_where_the_kernel_was_and_keeps_its_trace() {
    let (outcome, launches) = play(&[], "terminated");
    outcome.says("kernel `dally` was stopped at");
    assert_eq!(launches, ["bump", "dally"]);
}

#[test]
fn exit_lets_a_running_handler_return_first() {
    play(&[], "exits_during_its_handler").0.success();
}

#[test]
fn a_board_is_not_deadlocked_while_its_host_waits_for_another() {
    play(&["--boards", "2"], "waits_for_another_board").0.success();
}

#[test]
fn guards_go_with_the_buffers_that_called_for_them() {
    play(&[], "stops_declaring_buffers").0.success();
}

#[test]
fn a_deadlock_is_diagnosed_for_a_host_that_declares_no_waits() {
    for scenario in ["deadlock_by_interrupt", "deadlock_by_polling"] {
        play(&[], scenario).0.exits(1).says("`consume`").says("the host succeeded");
    }
}

#[test]
fn the_board_process_keeps_none_of_the_hosts_files_and_rests_when_idle() {
    assert_eq!(play(&[], "idles").0.success().stderr, "");
}

#[test]
fn a_host_that_only_looks_at_the_board_writes_no_trace() {
    let scratch = Scratch::new();
    run(&mut HOST.command(&scratch, &["--trace", "t"], "only_looks")).success();
    assert!(!scratch.path("t").exists());
}

#[test]
fn a_running_kernel_sees_the_hosts_writes() {
    play(&[], "flag").0.success();
}

#[test]
fn the_hosts_own_clock_can_count_simulated_time() {
    play(&["--clock", "simulated", "--fmax", "1"], "simulated_clock").0.success();
}

#[test]
fn the_hosts_own_clock_stands_still_while_it_queues_work() {
    play(&["--clock", "simulated"], "reads_the_clock_meanwhile").0.success();
}
