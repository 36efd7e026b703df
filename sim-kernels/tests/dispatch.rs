//! The Rust kernels on a board in this process, with neither clang nor a second executable.

use aoclsim_runtime::Board;
use aoclsim_sim_kernels::{matmul, maxpool, vector_add};

#[test]
fn matmul_of_known_matrices() {
    let board = Board::for_rust().unwrap();
    let program = board.define([matmul::kernel(1)]).unwrap();
    let shape = matmul::Shape { rows: 2, depth: 3, columns: 1 };
    let product = matmul::run(&board, &program, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[1.0, 10.0, 100.0], shape);
    assert_eq!(product.unwrap(), [321.0, 654.0]);
}

#[test]
fn maxpool_of_a_known_plane() {
    let board = Board::for_rust().unwrap();
    let program = board.define([maxpool::kernel(1)]).unwrap();
    let shape = maxpool::Shape { planes: 1, height: 3, width: 3, window: 2, stride: 2, padding: 1 };
    let pooled = maxpool::run(&board, &program, &[-1.0, 7.0, 7.0, 2.0, 0.0, 9.0, 3.0, 8.0, 1.0], shape).unwrap();
    assert_eq!((pooled.values, pooled.argmax), (vec![-1.0, 7.0, 3.0, 9.0], vec![0, 1, 6, 5]));
}

#[test]
fn wrong_shapes_are_refused() {
    let board = Board::for_rust().unwrap();
    let program = board.define([vector_add::kernel(1), maxpool::kernel(1)]).unwrap();
    assert!(vector_add::run(&board, &program, &[1.0], &[1.0, 2.0]).unwrap_err().to_string().contains("has 2 elements"));
    let shape = maxpool::Shape { planes: 1, height: 1, width: 1, window: 2, stride: 1, padding: 0 };
    assert!(maxpool::run(&board, &program, &[1.0], shape).unwrap_err().to_string().contains("no window fits"));
}

#[test]
fn four_units_share_matmul_evenly_and_finish_sooner() {
    let [one, four] = [1, 4].map(|units| {
        let board = Board::for_rust().unwrap();
        let program = board.define([matmul::kernel(units)]).unwrap();
        let shape = matmul::Shape { rows: 64, depth: 64, columns: 64 };
        matmul::run(&board, &program, &[1.0; 64 * 64], &[2.0; 64 * 64], shape).unwrap();
        board.trace().unwrap().launch("matmul", 0).unwrap().clone()
    });
    assert_eq!(four.compute_units().iter().map(|unit| unit.work_groups).collect::<Vec<_>>(), [4; 4]);
    assert!(four.cycles < one.cycles, "{} cycles on four units, {} on one", four.cycles, one.cycles);
}

/// After a deliberate change, accept the new trace with `AOCLSIM_ACCEPT=1 cargo test`.
#[test]
fn matmul_is_dispatched_as_before() {
    let board = Board::for_rust().unwrap();
    let program = board.define([matmul::kernel(4)]).unwrap();
    let shape = matmul::Shape { rows: 80, depth: 96, columns: 48 };
    matmul::run(&board, &program, &[1.0; 80 * 96], &[2.0; 96 * 48], shape).unwrap();
    // The timing model has tests of its own, so this one leaves it room to be refined.
    board.trace().unwrap().assert_golden_within("tests/golden/matmul.trace", 50.0);
}
