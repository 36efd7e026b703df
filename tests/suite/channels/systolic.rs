//! The systolic example against the cycle count that `docs/channels.md` derives for it.

use aoclsim_tests::{Scratch, repository, run};
use serde_json::Value;

const NS_PER_CYCLE: u64 = 4;

fn find<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry[key] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[test]
fn the_array_is_right_and_takes_the_cycles_worked_out_by_hand() {
    let scratch = Scratch::new();
    let host = scratch.build_host("sim-kernels/host/systolic.c");
    run(scratch.aoclsim(["compile", "--fmax", "250", "-o", "a.aocx"]).arg(repository("sim-kernels/cl/systolic.cl")))
        .success();
    let design = run(&mut scratch.aoclsim(["inspect", "a.aocx", "--json"])).success().json();
    let kernel = |name| find(&design["kernels"], "name", name);
    let stage = |name, channel| find(&kernel(name)["channel_calls"], "channel", channel)["stage"].as_u64().unwrap();
    let hops =
        kernel("element")["channel_calls"].as_array().unwrap().iter().filter(|call| call["channel"] == "rightwards");
    let forwarded = hops.map(|call| call["stage"].as_u64().unwrap()).max().unwrap();
    let read = stage("element", "left_edge");
    let latency = (stage("feed_a", "left_edge") + 1)
        + 30 * (forwarded - read + 1)
        + (stage("element", "sums") - read + 1)
        + (kernel("collect")["depth"].as_u64().unwrap() - stage("collect", "sums"));

    for n in [16u64, 64] {
        run(scratch.aoclsim(["run", "--trace", "t", "--"]).arg(&host).args(["a.aocx", &n.to_string()])).success();
        let summary = run(&mut scratch.aoclsim(["trace", "summary", "t", "--json"])).success().json();
        let launch = |name, field: &str| find(&summary["launches"], "kernel", name)[field].as_u64().unwrap();
        let first_cycle_ns = launch("feed_a", "end_ns") - launch("feed_a", "cycles") * NS_PER_CYCLE;
        assert_eq!((launch("collect", "end_ns") - first_cycle_ns) / NS_PER_CYCLE, 1 + n.pow(3) / 256 + latency);
    }
}
