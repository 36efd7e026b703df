//! Files past the stated limits, under a cap on memory.

use std::fs::File;

use aoclsim_tests::{Outcome, Scratch, built, run};

fn capped(scratch: &Scratch, arguments: &str) -> Outcome {
    let script = format!("ulimit -v 200000; exec \"$0\" {arguments}");
    run(scratch.command("sh").args(["-c", &script]).arg(built("aoclsim")))
}

/// A file that starts as a trace does, and takes no room on the disk.
fn sparse_trace(scratch: &Scratch, name: &str, bytes: u64) {
    let path = scratch.write(name, b"AOCLTRC\n\x01\0\0\0");
    File::options().write(true).open(path).unwrap().set_len(bytes).unwrap();
}

#[test]
fn an_oversized_file_is_refused_with_its_limit() {
    let scratch = Scratch::new();
    sparse_trace(&scratch, "huge", 5 << 30);
    for (arguments, limit) in [
        ("compile huge", "64 MiB"),
        ("inspect huge", "1024 MiB"),
        ("trace summary huge", "1024 MiB"),
        ("boards ./huge", "256 KiB"),
        ("sweep huge -o out.csv true", "16 MiB"),
        ("aocl library hdl-comp-pkg huge", "1 MiB"),
    ] {
        capped(&scratch, arguments).exits(2).says("huge").says(limit);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let scratch = Scratch::new();
    scratch.write("deep.toml", format!("a = {}", "[".repeat(100_000)));
    scratch.write("deep.xml", "<a>".repeat(50_000));
    capped(&scratch, "boards deep.toml").exits(2).says("deep.toml: line 1");
    capped(&scratch, "boards deep.xml").exits(2).says("over the limit");
    capped(&scratch, "aocl library hdl-comp-pkg deep.xml").exits(2).says("over the limit");
}

#[test]
fn running_out_of_memory_within_the_limits_is_explained() {
    let scratch = Scratch::new();
    sparse_trace(&scratch, "large", 900 << 20);
    capped(&scratch, "trace summary large").exits(1).says("out of memory; raise the limit");
}
