//! What any reader of the exports relies on. `scripts/test-viewers` opens them in the real viewers.

use super::Bench;

#[test]
fn exports_repeat_and_never_replace_their_trace() {
    let bench = Bench::new();
    bench.record("--trace t --trace-registers", "placed.cl", "32 8 32 quiet matmul").success();
    for command in ["export t --format perfetto", "export t --format csv", "export t --format vcd", "report t"] {
        bench.trace(&format!("{command} -o a")).success();
        bench.trace(&format!("{command} -o b")).success();
        assert!(!bench.read("a").is_empty() && bench.read("a") == bench.read("b"), "{command}");
        bench.trace(&format!("{command} -o t")).exits(2).says("is also an input");
        bench.trace(&format!("{command} -o /dev/full")).exits(1).says("No space left");
    }
    assert_eq!(bench.trace("export t --format csv -o -").stdout.lines().count(), 1 + 16);
}
