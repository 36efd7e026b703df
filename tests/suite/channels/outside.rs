//! `io` channels, and the output of autorun kernels.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use aoclsim_tests::run;

use super::{Kernels, Report};

fn bytes(values: impl Iterator<Item = i32>) -> Vec<u8> {
    values.flat_map(i32::to_le_bytes).collect()
}

#[test]
fn io_channels_are_files() {
    let kernels = Kernels::new("outside.cl");
    kernels.run("run double_up 1; finish").exits(1).says("its file `port_in` cannot be used: No such file");
    kernels.scratch.write("port_in", bytes(0..10_000));
    kernels.scratch.write("port_out", [9; 100_000]);
    kernels.run("run double_up 6000; run double_up 4000; finish").success();
    assert_eq!(fs::read(kernels.scratch.path("port_out")).unwrap(), bytes((0..10_000).map(|value| 2 * value)));
    kernels.run("run double_up 10001; finish").exits(1).says("its file `port_in` has no more items");
}

#[test]
fn a_design_can_read_what_it_writes() {
    let kernels = Kernels::new("outside.cl");
    kernels.scratch.write("wire_out", bytes(0..3));
    symlink("wire_out", kernels.scratch.path("wire_in")).unwrap();
    let commands = "blank ends 2; run receive ends 9000; run transmit queue=1 9000 100; finish; print ends";
    assert_eq!(kernels.run(commands).success().numbers("ends"), [100, 9099]);
}

#[test]
fn fifos_join_two_processes() {
    let ranks = [(); 2].map(|()| Kernels::new("outside.cl"));
    for (rank, peer) in [(&ranks[0], &ranks[1]), (&ranks[1], &ranks[0])] {
        run(Command::new("mkfifo").arg(rank.scratch.path("wire_out"))).success();
        symlink(rank.scratch.path("wire_out"), peer.scratch.path("wire_in")).unwrap();
    }
    let exchange = |rank: usize| {
        // More than a FIFO holds, so that both must run at once.
        let commands =
            format!("blank ends 2; run transmit 50000 {rank}; run receive queue=1 ends 50000; finish; print ends");
        run(ranks[rank].command(&[], &commands).env("AOCLSIM_DEADLOCK_TIMEOUT_MS", "120000")).success().numbers("ends")
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| exchange(1));
        assert_eq!((exchange(0), other.join().unwrap()), (vec![1, 50_000], vec![0, 49_999]));
    });
    ranks[0].run("blank ends 2; run receive ends 1; finish").exits(1).says("`wire_in` is a FIFO with no writer");
}

#[test]
fn an_autorun_kernel_prints() {
    Kernels::new("outside.cl").run("run whisper 5; run whisper 6; finish").success().says("heard 5\nheard 6\n");
}
