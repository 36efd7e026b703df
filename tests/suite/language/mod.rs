//! OpenCL C, its built-in library and the FPGA dialect.

use aoclsim_tests::{Outcome, Scratch, repository, run};

/// Builds one of this folder's hosts, and runs it on the simulated board.
fn host(name: &str, arguments: &[&str]) -> Outcome {
    let scratch = Scratch::new();
    let program = scratch.build_host(&format!("tests/suite/language/{name}.c"));
    run(scratch.aoclsim(["run", "--"]).arg(program).args(arguments)).success()
}

/// Runs a file of kernels that check themselves.
fn checks(name: &str, options: &str, kernels: usize) -> Outcome {
    let source = repository(&format!("tests/suite/language/{name}.cl"));
    host("checks", &[source.to_str().unwrap(), options]).says(&format!("{kernels} kernels ran"))
}

#[test]
fn built_in_functions() {
    checks("builtins", "", 11);
}

#[test]
fn the_fpga_dialect() {
    checks("dialect", "", 12);
}

#[test]
fn overloads_of_built_in_functions() {
    checks("overloads", "-Werror", 1);
}

#[test]
fn opencl_c_2() {
    checks("opencl2", "-cl-std=CL2.0", 2);
}

#[test]
fn subnormal_results_are_flushed_on_request() {
    checks("subnormals", "-cl-denorms-are-zero", 1);
}

#[test]
fn fast_maths_keeps_infinities() {
    assert_eq!(checks("fast_math", "-cl-fast-relaxed-math", 1).stdout, "ran to its end\n");
}

#[test]
fn printf_formats() {
    let expected =
        "-1|   42|ff  |-1099511627776|z|%\n1.50|1.000000e+100|text|no\n1,-2,3,-4|1.0,2.0,3.0|0x1,0xff|-7\n-1|511\n";
    assert_eq!(checks("printf", "", 1).stdout, expected);
}

#[test]
fn every_conversion_is_exact() {
    assert_eq!(host("conversions", &[]).stdout, "1055 conversions, 0 wrong\n");
}

#[test]
fn half_precision_is_within_its_limits() {
    host("accuracy", &["half"]);
}

#[test]
fn single_precision_is_within_its_limits() {
    host("accuracy", &["float"]);
}

#[test]
fn double_precision_is_within_its_limits() {
    host("accuracy", &["double"]);
}
