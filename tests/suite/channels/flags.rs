//! Kernels that wait on global memory, for each other or for the host.

use aoclsim_tests::run;

use super::{Kernels, Report};

#[test]
fn a_waiting_kernel_goes_on_when_the_writer_of_its_flag_ends() {
    let kernels = Kernels::new("flags.cl");
    let (waiter, writer) = ("run await flag out", "run raise queue=1 flag 200000");
    for (first, second) in [(waiter, writer), (writer, waiter)] {
        let outcome =
            kernels.run(&format!("buffer flag 1; blank out 1; {first}; {second}; finish; print out")).success();
        assert_ne!(outcome.numbers("out"), [0]);
        let (waiter, writer) = (outcome.span("await"), outcome.span("raise"));
        assert!(waiter.start < writer.end && (0..5000).contains(&(waiter.end - writer.end)), "{waiter:?} {writer:?}");
    }
}

#[test]
fn the_host_transfers_while_a_kernel_waits_for_it() {
    let commands = "buffer flag 1; buffer out 1; run await flag out; print out; set flag 7; finish; print out";
    let outcome = Kernels::new("flags.cl").run(commands).success();
    assert!(outcome.stdout.starts_with("out 0\n"), "{}", outcome.stdout);
    assert_eq!(outcome.numbers("out"), [7]);
}

#[test]
fn two_kernels_take_turns_in_the_same_time_on_every_run() {
    let kernels = Kernels::new("flags.cl");
    let play = |rounds: i64, flags: &[&str]| {
        let commands = format!(
            "buffer a 1; buffer b 1; blank tries 1; run ping a b {rounds}; run pong queue=1 a b tries {rounds}; \
             finish; print b; print tries"
        );
        let outcome = run(&mut kernels.command(flags, &commands)).success();
        assert_eq!(outcome.numbers("b"), [rounds]);
        (outcome.span("ping").end, outcome.numbers("tries"))
    };
    let short = play(100, &["--threads", "1"]);
    assert_eq!(play(100, &["--threads", "2", "--check"]), short);
    // A round is a few trips to memory.
    let round = (play(300, &[]).0 - short.0) / 200;
    assert!((100..5000).contains(&round), "{round}");
}

#[test]
fn items_pass_through_a_ring_in_memory() {
    let commands = "buffer ring 4; buffer head 1; buffer tail 1; buffer sum 1; run drain_ring ring head tail sum 1000; \
                    run fill_ring queue=1 ring head tail 1000; finish; print sum";
    assert_eq!(Kernels::new("flags.cl").run(commands).success().numbers("sum"), [499_500]);
}

#[test]
fn a_kernel_may_wait_on_several_words() {
    let commands = "buffer boxes 4; run await_any boxes 4 9; print boxes; print boxes; set boxes 9; finish";
    let span = Kernels::new("flags.cl").run(commands).success().span("await_any");
    assert!(span.end - span.start > 90_000, "it waits through three transfers: {span:?}");
}

#[test]
fn a_time_out_counts_simulated_time() {
    let kernels = Kernels::new("flags.cl");
    let in_time = |patience: u32| {
        let commands = format!(
            "buffer flag 1; blank out 1; run await_or_give_up flag out {patience}; print flag; \
             run raise queue=1 flag 1000; finish; print out"
        );
        kernels.run(&commands).success().numbers("out")
    };
    assert_eq!([in_time(3), in_time(1_000_000)], [[0], [1]]);
}

#[test]
fn a_service_kernel_answers_channels_until_the_host_stops_it() {
    let commands = "buffer stop 1; blank out 1; run serve stop; run ask queue=7 out 9; print out; set stop 1; finish";
    let outcome = Kernels::new("flags.cl").run(commands).success();
    assert_eq!(outcome.numbers("out"), [81]);
    assert!(outcome.span("serve").end > outcome.span("ask").end);
}

#[test]
fn a_kernel_with_no_end_runs_beside_the_rest_and_is_no_error_at_exit() {
    let kernels = Kernels::new("flags.cl");
    let outcome = kernels.run("buffer beats 1; run run_free beats; print beats; print beats").success();
    assert!(outcome.numbers("beats")[0] > 0 && !outcome.stderr.contains("error"), "{outcome:?}");
    outcome.says("warning: the host has exited, so kernel `run_free` was stopped at");
}

#[test]
fn a_kernel_that_may_never_end_says_where_it_is() {
    let kernels = Kernels::new("flags.cl");
    let waiting = format!("at {} for 1s: the word at offset 0 of `flag` is still 0", kernels.at("awaits the flag"));
    for (launch, warning) in [("await flag flag", waiting.as_str()), ("stuck flag 2", "`stuck` has been running for")] {
        let host = kernels.command(&[], &format!("buffer flag 1; run {launch}; finish"));
        let mut shell = kernels.scratch.command("bash");
        // The host hangs, so it is ended once it has been warned.
        let script = r#": > log; "$@" 2> log & until grep -q Ctrl-C log || ! kill -0 $!; do sleep 0.05; done
                        kill $!; wait; cat log >&2"#;
        shell.args(["-c", script, "-"]);
        run(shell.arg(host.get_program()).args(host.get_args()).env("AOCLSIM_DEADLOCK_TIMEOUT_MS", "1")).says(warning);
    }
}

#[test]
fn kernels_that_only_reread_a_word_keep_their_compute_units() {
    let kernels = Kernels::new("flags.cl");
    let launches = ["bounded", "settling", "chasing", "searching", "updating", "locking", "stealing"];
    let commands = launches.map(|kernel| format!("buffer {kernel} 2; run {kernel} global=2 {kernel} data;")).concat();
    run(&mut kernels.command(&["--trace", "t"], &format!("buffer data 4; {commands} finish"))).success();
    let summary = run(&mut kernels.scratch.aoclsim(["trace", "summary", "t", "--json"])).success().json();
    let units =
        summary["launches"].as_array().unwrap().iter().map(|launch| launch["compute_units"].as_array().unwrap().len());
    assert_eq!(units.collect::<Vec<_>>(), [2; 7]);
}
