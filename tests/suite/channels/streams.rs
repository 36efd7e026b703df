//! What passes through channels, and when.

use aoclsim_tests::run;

use super::{Kernels, Report};

#[test]
fn a_producer_and_its_consumer_overlap_and_pass_an_item_every_cycle() {
    let kernels = Kernels::new("streams.cl");
    let stream = |n: i64, threads| {
        let commands = format!("blank sum 1; run consume queue=1 sum {n}; run produce {n}; finish; print sum");
        let outcome = run(&mut kernels.command(&["--threads", threads], &commands)).success();
        assert_eq!(outcome.numbers("sum"), [3 * n * (n - 1) / 2]);
        (outcome.span("produce"), outcome.span("consume"))
    };
    let (producer, consumer) = stream(20_000, "1");
    assert!(producer.start < consumer.end && (0..1000).contains(&(consumer.end - producer.end)));
    assert_eq!(stream(20_000, "2"), (producer, consumer.clone()));
    assert_eq!(stream(30_000, "2").1.end - consumer.end, 10_000);
}

#[test]
fn a_slow_consumer_holds_its_producer_back() {
    let commands = "blank sum 1; run dawdle queue=1 sum 10000; run hurry 10000; finish";
    let hurry = Kernels::new("streams.cl").run(commands).success().span("hurry");
    assert!((99_000..150_000).contains(&(hurry.end - hurry.start)), "{hurry:?}");
}

#[test]
fn shallow_channels_written_at_different_stages_keep_the_full_rate() {
    let commands = "buffer in 20000; blank sum 1; run add_pairs sum 20000; run send_pairs queue=1 in 20000; finish";
    let sender = Kernels::new("streams.cl").run(commands).success().span("send_pairs");
    assert!((20_000..60_000).contains(&(sender.end - sender.start)), "{sender:?}");
}

#[test]
fn items_wait_in_a_channel_between_launches() {
    let commands = "blank sum 1; run produce 4; finish; run consume sum 4; finish; print sum";
    assert_eq!(Kernels::new("streams.cl").run(commands).success().numbers("sum"), [18]);
}

#[test]
fn ndrange_kernels_use_channels_in_work_item_order() {
    let commands =
        "blank ids 12; run send_ids global=12 group=3; run store_ids queue=1 global=12 group=4 ids; finish; print ids";
    let expected: Vec<i64> = (0..12).map(|id| id * 10).collect();
    assert_eq!(Kernels::new("streams.cl").run(commands).success().numbers("ids"), expected);
}

#[test]
fn autorun_copies_know_their_ids_and_restart() {
    let outcome = Kernels::new("streams.cl").run("blank out 3; run ask out 3 3; finish; print out").success();
    assert_eq!(outcome.numbers("out"), [123, 1123, 2123]);
}

#[test]
fn an_autorun_kernel_that_waits_for_the_first_launch_is_not_stalled() {
    let kernels = Kernels::new("streams.cl");
    let stalls = |before: &str| -> Vec<u64> {
        let commands = format!("buffer out 3; {before} run ask out 3 3; finish");
        run(&mut kernels.command(&["--trace", "t"], &commands)).success();
        let trace = aoclsim_trace::Trace::open(kernels.scratch.path("t")).unwrap();
        trace.boards[0].channels.iter().map(|channel| channel.read_stall_cycles).collect()
    };
    let prompt = stalls("");
    assert!(prompt.len() == 4 && prompt.iter().all(|&cycles| cycles < 1000), "{prompt:?}");
    assert_eq!(stalls("print out; print out;"), prompt);
}

#[test]
fn a_channel_holds_its_depth_and_depth_zero_holds_one() {
    let outcome = Kernels::new("polling.cl").run("blank held 2; run fill held; finish; print held").success();
    assert_eq!(outcome.numbers("held"), [5, 1]);
}

#[test]
fn a_parked_spin_ends_when_a_running_one_would() {
    let kernels = Kernels::new("polling.cl");
    let commands =
        "blank out 2; run merge out 300; run feed_first queue=1 100; run feed_second queue=2 200; finish; print out";
    let [parked, running] = ["", "-DCOUNT"].map(|options| {
        let outcome = run(kernels.command(&[], commands).env("BUILD_OPTIONS", options)).success();
        assert_eq!(outcome.numbers("out")[0], 200_100);
        outcome.span("feed_second").end - outcome.span("merge").start
    });
    assert_eq!(parked, running);
}

#[test]
fn a_free_running_autorun_counter_counts_cycles() {
    let outcome = Kernels::new("timer.cl").run("blank out 1; run measure out 1003; finish; print out").success();
    assert_eq!(outcome.numbers("out"), [1000]);
}

#[test]
fn pipes_join_the_kernels_that_are_given_them() {
    let commands = "pipe a 4; pipe b 2; blank out 6; run put b 2; run put a 6; run take queue=1 a out 6; finish; print out; \
                    run take b out 3; finish";
    let outcome =
        Kernels::new("pipes.cl").run(commands).exits(1).says("read pipe `to` (holds 0 of 2; 2 written, 2 read)");
    assert_eq!(outcome.numbers("out"), [0, 1, 2, 3, 4, 5]);
}
