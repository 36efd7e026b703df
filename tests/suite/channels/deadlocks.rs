//! A design that cannot go on is explained, and its events fail.

use aoclsim_tests::run;

use super::{Kernels, Report};

#[test]
fn two_kernels_wait_on_each_other() {
    let kernels = Kernels::new("streams.cl");
    let (left, right) = (kernels.at("left waits"), kernels.at("right waits"));
    let outcome = kernels
        .run("run left; run right queue=1; finish")
        .exits(1)
        .says(&format!("kernel `left` waits at {left} to read channel `pong` (holds 0 of 1; 0 written, 0 read): its writer `right` is waiting too"))
        .says(&format!("kernel `right` waits at {right} to read channel `ping`"));
    assert!(outcome.failed("left") && outcome.failed("right"));
}

#[test]
fn a_consumer_reads_one_item_too_many_and_the_host_tries_again() {
    let commands = "blank sum 1; run produce 9; run consume queue=1 sum 10; finish; \
                    run produce queue=2 3; run consume queue=3 sum 3; finish; print sum";
    let outcome = Kernels::new("streams.cl").run(commands).exits(1);
    assert!(outcome.failed("consume") && !outcome.failed("produce"));
    assert_eq!(outcome.says("9 written, 9 read): its writer `produce` has finished").numbers("sum"), [9]);
}

#[test]
fn a_design_that_works_at_depth_64_jams_at_depth_2() {
    let kernels = Kernels::new("streams.cl");
    let commands = "blank sum 1; run send_packet 64; run receive_packet queue=1 sum; finish; print sum";
    assert_eq!(kernels.run(commands).success().numbers("sum"), [2016]);
    run(kernels.command(&[], commands).env("BUILD_OPTIONS", "-DDEPTH=2"))
        .exits(1)
        .says(&format!("at {} to write channel `body` (holds 2 of 2", kernels.at("body is sent")))
        .says(&format!("at {} to read channel `header`", kernels.at("header is awaited")))
        .says("channel `body` is too shallow");
}

#[test]
fn the_missing_partner_was_never_launched_or_is_queued_behind() {
    let kernels = Kernels::new("streams.cl");
    kernels.run("run produce 5; finish").exits(1).says("its reader `consume` was never launched");
    kernels
        .run("blank sum 1; run produce 5; run consume sum 5; finish")
        .exits(1)
        .says("its reader `consume` is queued behind");
}

#[test]
fn a_host_that_is_slow_to_launch_the_partner_is_not_deadlocked() {
    Kernels::new("streams.cl")
        .run("blank sum 1; run produce 5; sleep 200; run consume queue=1 sum 5; finish")
        .success();
}

#[test]
fn the_wait_is_followed_through_autorun_kernels() {
    let kernels = Kernels::new("streams.cl");
    kernels
        .run("blank out 2; run ask out 1 2; finish")
        .exits(1)
        .says(&format!("autorun kernel `relay[0]` waits at {} to read channel `stages[0]`", kernels.at("relay waits")))
        .says("`stages[3]` (holds 0 of 1; 1 written, 1 read): its writer `relay` is waiting too\n")
        .says("its writer `ask` is waiting too (2 more of its copies");
}

#[test]
fn a_spin_counts_as_blocked() {
    let kernels = Kernels::new("polling.cl");
    kernels
        .run("blank out 2; run merge out 3; run feed_first queue=1 2; finish")
        .exits(1)
        .says(&format!("kernel `merge` spins at {}", kernels.at("merge spins")))
        .says("`feed_first` has finished")
        .says("`feed_second` was never launched");
}

#[test]
fn a_spin_that_rewrites_private_arrays_counts_as_blocked() {
    let kernels = Kernels::new("polling.cl");
    let commands = "buffer sum 1; run gather sum 4; run scatter queue=1 3; finish; print sum";
    let outcome = run(kernels.command(&[], commands).env("AOCLSIM_CYCLE_LIMIT", "1000000")).exits(1);
    assert_eq!(outcome.says(&format!("kernel `gather` spins at {}", kernels.at("gather spins"))).numbers("sum"), [7]);
}

#[test]
fn a_free_running_autorun_kernel_does_not_hide_a_deadlock() {
    Kernels::new("timer.cl").run("blank out 1; run starve out; finish").exits(1).says("no kernel is its writer");
}

#[test]
fn the_cycle_limit_stops_a_spin_that_counts() {
    let kernels = Kernels::new("polling.cl");
    run(kernels.command(&[], "blank out 1; run count_for_ever out; finish").env("AOCLSIM_CYCLE_LIMIT", "40000000"))
        .exits(1)
        .says("cycles to read channel `first` (holds 0 of 1; 0 written, 0 read): its writer `feed_first` was never")
        .says(&format!("was still running at {} after the limit of 40000000 cycles", kernels.at("counts for ever")));
}

#[test]
fn a_blocked_launch_that_passes_the_cycle_limit_holds_up_no_other() {
    let commands = "run left; run produce queue=1 4; run produce queue=1 0; finish";
    let outcome = run(Kernels::new("streams.cl").command(&[], commands).env("AOCLSIM_CYCLE_LIMIT", "200")).exits(1);
    assert!(outcome.failed("left") && !outcome.failed("produce"), "{}", outcome.stdout);
    outcome.says("kernel `left` was still running");
}

#[test]
fn an_index_outside_an_array_of_channels_is_a_fault() {
    let kernels = Kernels::new("streams.cl");
    kernels.run("run pick 1; finish").success();
    kernels.run("run pick 2; finish").exits(1).says(&format!("out of range at {}", kernels.at("lane is picked")));
}
