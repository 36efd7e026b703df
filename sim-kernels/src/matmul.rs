//! `c = a * b` for row-major matrices of any size, a tile to each work-group.

use aoclsim_runtime::rust::{KernelBuilder, ModelBuilder, RustKernel};
use aoclsim_runtime::{Board, NdRange, Program, Result};

use crate::{FLOAT_BYTES, check_shape};

/// The kernel in OpenCL C. The macros `UNITS`, `SIMD` and `UNROLL` set its hardware; [`run`] expects the default `TILE`.
pub const SOURCE: &str = include_str!("../cl/matmul.cl");

/// The side of a work-group.
pub const TILE: usize = 16;
const SIMD: u32 = 2;
/// The model's counter of the loop over tiles.
const TILE_LOOP: u32 = 0;

/// `a` is `rows` by `depth`, and `b` is `depth` by `columns`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
}

pub fn kernel(compute_units: u32) -> RustKernel {
    let mut builder = KernelBuilder::new("matmul");
    let (a, b, c) = (builder.input::<f32>("a"), builder.input::<f32>("b"), builder.output::<f32>("c"));
    let sizes = ["rows", "depth", "columns"].map(|name| builder.value::<i32>(name));
    let model = ModelBuilder::ndrange().simd(SIMD).writes(c.offset(), FLOAT_BYTES);
    let model = model.pipelined_loop(1).reads(a.offset(), FLOAT_BYTES).reads(b.offset(), FLOAT_BYTES);
    builder.compute_units(compute_units).work_group_size([TILE as u32, TILE as u32, 1]).model(model.build());

    builder.per_group(move |group| {
        let (a, b, c) = (group.get(a), group.get(b), group.get(c));
        let [rows, depth, columns] = sizes.map(|size| group.get(size) as usize);
        let items =
            || group.items().map(|item| [item.local_id(0), item.local_id(1), item.global_id(0), item.global_id(1)]);
        let [mut a_tile, mut b_tile, mut sums] = [[[0.0f32; TILE]; TILE]; 3];
        for base in (0..depth).step_by(TILE) {
            for [x, y, column, row] in items() {
                a_tile[y][x] = if row < rows && base + x < depth { a.get(row * depth + base + x) } else { 0.0 };
                b_tile[y][x] =
                    if column < columns && base + y < depth { b.get((base + y) * columns + column) } else { 0.0 };
            }
            for [x, y, ..] in items() {
                sums[y][x] = (0..TILE).fold(sums[y][x], |sum, k| sum + a_tile[y][k] * b_tile[k][x]);
            }
            group.count(TILE_LOOP, (TILE * TILE) as u64);
        }
        for [x, y, column, row] in items().filter(|&[.., column, row]| row < rows && column < columns) {
            c.set(row * columns + column, sums[y][x]);
        }
    })
}

/// Multiplies on the board, with the program's `matmul`.
pub fn run(board: &Board, program: &Program, a: &[f32], b: &[f32], shape: Shape) -> Result<Vec<f32>> {
    let Shape { rows, depth, columns } = shape;
    check_shape("a", a.len(), &[rows, depth])?;
    check_shape("b", b.len(), &[depth, columns])?;
    check_shape("c", rows * columns, &[rows, columns])?;
    let (a, b, c) = (board.buffer_from(a)?, board.buffer_from(b)?, board.buffer::<f32>(rows * columns)?);
    let range = NdRange::new([columns, rows].map(|size| size.next_multiple_of(TILE))).local([TILE, TILE]);
    let queue = board.queue();
    queue.launch(&program.kernel("matmul")?, range, (&a, &b, &c, rows as i32, depth as i32, columns as i32))?.wait()?;
    queue.read(&c)
}

pub fn reference(a: &[f32], b: &[f32], Shape { rows, depth, columns }: Shape) -> Vec<f32> {
    let element = |at: usize| (0..depth).map(|k| a[at / columns * depth + k] * b[k * columns + at % columns]).sum();
    (0..rows * columns).map(element).collect()
}
