use std::collections::BTreeSet;

use super::Bench;

#[test]
fn every_work_item_sees_itself_where_the_trace_puts_it() {
    let bench = Bench::new();
    for kernel in ["matmul", "uneven"] {
        let seen = bench.record("--trace t", "placed.cl", &format!("40 8 40 print {kernel}")).success().stdout;
        let seen: BTreeSet<_> = seen.lines().map(String::from).collect();

        let table = bench.trace("export t --format csv --items -o -").success().stdout;
        let rows: Vec<Vec<_>> = table.lines().map(|line| line.split(',').collect()).collect();
        let columns = ["item_x", "item_y", "compute_unit", "lane"]
            .map(|name| rows[0].iter().position(|&title| title == name).unwrap());
        let placed: BTreeSet<_> = rows[1..].iter().map(|row| columns.map(|column| row[column]).join(",")).collect();
        assert!(seen.len() == 1600 && seen == placed, "{kernel}: {:?}", seen.symmetric_difference(&placed).next());

        for (x, y) in [(0, 0), (13, 2), (39, 39)] {
            let found = bench.trace(&format!("locate t --kernel {kernel} --item {x},{y} --json")).success().json();
            assert!(seen.contains(&format!("{x},{y},{},{}", found["compute_unit"], found["lane"])));
            assert_eq!(found["work_group"], serde_json::json!([x / 8, y / 8, 0]));
            assert_eq!(found["lane"], if kernel == "matmul" { x % 4 } else { 0 });
            assert!(found["start_cycle"].as_u64() < found["end_cycle"].as_u64());
        }
    }
}

#[test]
fn the_unit_with_the_heavy_group_takes_fewer() {
    let bench = Bench::new();
    bench.record("--trace t", "placed.cl", "64 8 200 quiet uneven").success();
    let taken = [0, 1, 2, 3].map(|unit| {
        let listing = bench.trace(&format!("locate t --kernel uneven --unit {unit} --json")).success().json();
        listing["work_groups"].as_array().unwrap().len()
    });
    assert_eq!(taken.iter().sum::<usize>(), 64);
    assert!(taken[1..].iter().all(|&others| others >= taken[0] + 5), "{taken:?}");
}

#[test]
fn a_query_that_misses_says_what_there_is() {
    let bench = Bench::new();
    bench.record("--trace t", "placed.cl", "16 8 8 quiet matmul").success();
    bench.trace("locate t --kernel matmull --item 0").exits(2).says("its kernels are matmul");
    bench.trace("locate t --kernel matmul --item 3,16").exits(2).says("in dimension 1 its global ids run from 0 to 15");
    bench.trace("locate t --kernel matmul --item -1").exits(2).says("whole numbers");
    bench.trace("locate t --kernel matmul --item 0 --launch 1").exits(2).says("has 1 launch");
    bench.trace("locate t --kernel matmul --unit 4").exits(2).says("has 4 compute units");
}
