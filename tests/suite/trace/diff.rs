use aoclsim_tests::{built, repository, run};

use super::Bench;

#[test]
fn a_rerun_passes_and_each_change_fails_with_its_cause() {
    const SAME: &str = "32 8 2000 quiet uneven";
    let bench = Bench::new();
    bench.record("--trace golden --fmax 275", "placed.cl", SAME).success();
    for (flags, arguments, code, lead) in [
        ("--fmax 275", SAME, 0, "The traces match."),
        ("--fmax 275", "32 4 2000 quiet uneven", 1, "the local size changed from 8x8 to 4x4"),
        ("--fmax 275 -DUNITS=2", SAME, 1, "the number of compute units changed from 4 to 2"),
        ("--fmax 275", "32 8 2001 quiet uneven", 1, "argument 1 (n) changed from 2000 to 2001"),
        ("--fmax 250", SAME, 1, "at 250.0 MHz instead of 275.0, took"),
    ] {
        bench.record(&format!("--trace new {flags}"), "placed.cl", arguments).success();
        let said = bench.trace("diff golden new").exits(code).stdout;
        assert!(said.lines().next().unwrap().contains(lead), "{said}");
    }
    bench.trace("diff golden new --tolerance 9").exits(1);
    bench.trace("diff golden new --tolerance 11").success();
    bench.trace("diff golden new --tolerance -1").exits(2);
}

#[test]
fn the_makefile_example_accepts_a_run_and_then_holds_to_it() {
    let bench = Bench::new();
    let make = |settings: &[&str]| {
        let mut make = bench.scratch.command("make");
        make.arg("-f").arg(repository("examples/golden-trace/Makefile")).arg("check").args(settings);
        run(make.env("AOCLSIM", built("aoclsim")).env("SAMPLES", repository("sim-kernels")))
    };
    make(&[]).exits(2).says("--accept");
    make(&["AOCLSIM_ACCEPT=1"]).success();
    make(&[]).success();
    assert!(make(&["SIZE=48"]).exits(2).stdout.contains("the global size changed from 64x64 to 48x48"));
}
