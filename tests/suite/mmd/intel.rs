//! Intel's open-source runtime, unmodified, on our MMD.

use std::io::Write;

use aoclsim_tests::{Scratch, run};

use super::compile;

/// The path of a `libalteracl.so` built from intel/fpga-runtime-for-opencl.
const RUNTIME: &str = "INTEL_FPGA_RUNTIME";
/// How many times to run the host.
const RUNS: &str = "INTEL_FPGA_RUNTIME_RUNS";

#[test]
fn intels_runtime_drives_two_boards() {
    let scratch = Scratch::new();
    let host = scratch.build_host("tests/suite/mmd/intel.c");
    let Some(runtime) = std::env::var_os(RUNTIME) else {
        // The test harness would swallow `eprintln!`.
        _ = writeln!(std::io::stderr(), "skipped: set {RUNTIME} to the path of Intel's libalteracl.so");
        return;
    };
    let images = ["sim-kernels/cl/matmul.cl", "tests/suite/mmd/intel.cl"].map(|source| compile(&scratch, source));
    let lines =
        |board: u32| (0..5000).map(move |item| format!("board {board} item {item}: null {:.1}\n", 0.5 * board as f32));
    let printed: String = (0..2).flat_map(lines).collect();
    for round in 0..std::env::var(RUNS).map_or(4, |runs| runs.parse().unwrap()) {
        let mut command = scratch.aoclsim(["run", "--boards", "2", "--", "env"]);
        command.arg([std::ffi::OsStr::new("OCL_ICD_VENDORS="), &runtime].into_iter().collect::<std::ffi::OsString>());
        command
            .args((round % 2 == 1).then_some("RELEASE_ALL=1"))
            .args((round % 4 >= 2).then_some("AOCLSIM_MMD_YIELD=1"));
        let outcome = run(command.arg(&host).args(&images)).success();
        assert!(outcome.stdout == printed && outcome.stderr.is_empty(), "round {round}: {}", outcome.stderr);
    }
}
