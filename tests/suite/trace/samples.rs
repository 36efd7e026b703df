//! The sample kernels in Rust and in OpenCL C, against each other and their references.

use aoclsim_runtime::{Board, Program};
use aoclsim_sim_kernels::{matmul, maxpool, vector_add};
use aoclsim_tests::{Scratch, repository, run};

/// A board with the Rust kernels, and one with the OpenCL C ones.
fn both() -> [(Board, Program); 2] {
    let (rust, opencl) = (Board::for_rust().unwrap(), Board::for_opencl().unwrap());
    let defined = rust.define([matmul::kernel(4), maxpool::kernel(4), vector_add::kernel(4)]).unwrap();
    let built = opencl.build(&[matmul::SOURCE, maxpool::SOURCE, vector_add::SOURCE].concat(), "").unwrap();
    [(rust, defined), (opencl, built)]
}

/// Eighths from -2 to 2, so that sums are exact and maxima are often tied.
fn values(count: usize, seed: usize) -> Vec<f32> {
    (0..count).map(|i| ((i + seed).wrapping_mul(2_654_435_761) >> 7) % 33).map(|n| n as f32 / 8.0 - 2.0).collect()
}

#[test]
fn both_forms_match_the_references_at_odd_sizes() {
    let boards = both();
    for (board, program) in &boards {
        for length in [1, 63, 1001] {
            let (a, b) = (values(length, 1), values(length, 2));
            assert_eq!(vector_add::run(board, program, &a, &b).unwrap(), vector_add::reference(&a, &b));
        }
        for (rows, depth, columns) in [(1, 1, 1), (16, 32, 48), (17, 5, 33), (3, 47, 15)] {
            let (a, b, shape) =
                (values(rows * depth, 3), values(depth * columns, 4), matmul::Shape { rows, depth, columns });
            assert_eq!(
                matmul::run(board, program, &a, &b, shape).unwrap(),
                matmul::reference(&a, &b, shape),
                "{shape:?}"
            );
        }
        for [planes, height, width, window, stride, padding] in
            [[1, 1, 1, 1, 1, 0], [2, 16, 16, 2, 2, 0], [3, 19, 37, 3, 2, 1], [1, 9, 70, 5, 1, 2], [2, 7, 5, 2, 3, 3]]
        {
            let shape = maxpool::Shape { planes, height, width, window, stride, padding };
            let mut input = values(planes * height * width, 5);
            input.iter_mut().step_by(23).for_each(|value| *value = f32::NEG_INFINITY);
            input.iter_mut().skip(7).step_by(41).for_each(|value| *value = f32::NAN);
            let [found, expected] =
                [maxpool::run(board, program, &input, shape).unwrap(), maxpool::reference(&input, shape)].map(
                    |pooled| (pooled.values.iter().map(|value| value.to_bits()).collect::<Vec<_>>(), pooled.argmax),
                );
            assert_eq!(found, expected, "{shape:?}");
        }
    }
    let [rust, opencl] = boards.map(|(board, _)| {
        let trace = board.trace().unwrap();
        trace
            .launches()
            .map(|run| (run.kernel.clone(), run.global_size, run.placement.len(), run.simd()))
            .collect::<Vec<_>>()
    });
    assert_eq!(rust, opencl);
}

#[test]
fn the_demo_host_checks_both_kernels_at_an_odd_size() {
    let scratch = Scratch::new();
    let mut command = scratch.aoclsim(["run", "--"]);
    command.arg(scratch.build_host("sim-kernels/host/demo.c")).args(["-n", "45"]);
    let outcome = run(command.args(["matmul", "maxpool"].map(|name| repository(&format!("sim-kernels/cl/{name}.cl")))));
    assert_eq!(outcome.success().stdout.matches("results correct").count(), 2);
}
