//! `sum = a + b`.

use aoclsim_runtime::rust::{KernelBuilder, ModelBuilder, RustKernel};
use aoclsim_runtime::{Board, NdRange, Program, Result};

use crate::{FLOAT_BYTES, check_shape};

/// The kernel in OpenCL C. The macro `UNITS` sets its compute units.
pub const SOURCE: &str = include_str!("../cl/vector_add.cl");

const GROUP: usize = 64;

pub fn kernel(compute_units: u32) -> RustKernel {
    let mut builder = KernelBuilder::new("vector_add");
    let (a, b, sum) = (builder.input::<f32>("a"), builder.input::<f32>("b"), builder.output::<f32>("sum"));
    let length = builder.value::<i32>("length");
    let model = ModelBuilder::ndrange().reads(a.offset(), FLOAT_BYTES).reads(b.offset(), FLOAT_BYTES);
    builder.compute_units(compute_units).model(model.writes(sum.offset(), FLOAT_BYTES).build());
    builder.per_group(move |group| {
        let (a, b, sum, length) = (group.get(a), group.get(b), group.get(sum), group.get(length) as usize);
        for i in group.items().map(|item| item.global_id(0)).filter(|&i| i < length) {
            sum.set(i, a.get(i) + b.get(i));
        }
    })
}

/// Adds on the board, with the program's `vector_add`.
pub fn run(board: &Board, program: &Program, a: &[f32], b: &[f32]) -> Result<Vec<f32>> {
    let length = a.len();
    check_shape("b", b.len(), &[length])?;
    let (a, b, sum) = (board.buffer_from(a)?, board.buffer_from(b)?, board.buffer::<f32>(length)?);
    let range = NdRange::new([length.next_multiple_of(GROUP)]).local([GROUP]);
    let queue = board.queue();
    queue.launch(&program.kernel("vector_add")?, range, (&a, &b, &sum, length as i32))?.wait()?;
    queue.read(&sum)
}

pub fn reference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
