//! Max pooling of row-major planes, with the place of each maximum.
//!
//! The first of equal values wins, a NaN beats every number, and padding never wins: a window that covers only
//! padding gives negative infinity at index -1.

use aoclsim_runtime::rust::{KernelBuilder, ModelBuilder, RustKernel};
use aoclsim_runtime::{Board, Error, NdRange, Program, Result};

use crate::{FLOAT_BYTES, check_shape};

/// The kernel in OpenCL C. The macro `UNITS` sets its compute units.
pub const SOURCE: &str = include_str!("../cl/maxpool.cl");

const GROUP: [usize; 3] = [32, 8, 1];
/// The model's counter of the loop over a window.
const WINDOW_LOOP: u32 = 0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub planes: usize,
    pub height: usize,
    pub width: usize,
    /// The side of the square window.
    pub window: usize,
    pub stride: usize,
    /// On each side.
    pub padding: usize,
}

impl Shape {
    /// The height and width of an output plane, or `None` if no window fits or the stride is 0.
    pub fn output(&self) -> Option<[usize; 2]> {
        let side = |size: usize| {
            let padded =
                size.checked_add(self.padding.checked_mul(2)?).filter(|&padded| padded <= i32::MAX as usize)?;
            Some(padded.checked_sub(self.window)?.checked_div(self.stride)? + 1)
        };
        Some([side(self.height)?, side(self.width)?]).filter(|_| self.window > 0 && self.stride <= i32::MAX as usize)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pooled {
    pub values: Vec<f32>,
    /// Where each value is in its input plane, as `y * width + x`.
    pub argmax: Vec<i32>,
}

pub fn kernel(compute_units: u32) -> RustKernel {
    let mut builder = KernelBuilder::new("maxpool");
    let (input, output) = (builder.input::<f32>("input"), builder.output::<f32>("output"));
    let argmax = builder.output::<i32>("argmax");
    let sizes = ["height", "width", "window", "stride", "padding"].map(|name| builder.value::<i32>(name));
    let model = ModelBuilder::ndrange().writes(output.offset(), FLOAT_BYTES).writes(argmax.offset(), FLOAT_BYTES);
    builder.compute_units(compute_units).model(model.pipelined_loop(1).reads(input.offset(), FLOAT_BYTES).build());

    builder.per_item(move |group, item| {
        let [height, width, window, stride, padding] = sizes.map(|size| group.get(size) as usize);
        let [out_height, out_width] = [height, width].map(|size| (size + 2 * padding - window) / stride + 1);
        let [column, row, plane] = [0, 1, 2].map(|dimension| item.global_id(dimension));
        if column >= out_width || row >= out_height {
            return;
        }
        let covered = |at: usize, size: usize| {
            (at * stride).saturating_sub(padding)..(at * stride + window).saturating_sub(padding).min(size)
        };
        let (mut best, mut best_at) = (f32::NEG_INFINITY, -1);
        for y in covered(row, height) {
            for x in covered(column, width) {
                let value = group.get(input).get((plane * height + y) * width + x);
                if best_at < 0 || value > best || (value.is_nan() && !best.is_nan()) {
                    (best, best_at) = (value, (y * width + x) as i32);
                }
                group.count(WINDOW_LOOP, 1);
            }
        }
        let at = (plane * out_height + row) * out_width + column;
        group.get(output).set(at, best);
        group.get(argmax).set(at, best_at);
    })
}

/// Pools on the board, with the program's `maxpool`.
pub fn run(board: &Board, program: &Program, input: &[f32], shape: Shape) -> Result<Pooled> {
    let Shape { planes, height, width, window, stride, padding } = shape;
    check_shape("input", input.len(), &[planes, height, width])?;
    let [out_height, out_width] = shape.output().ok_or_else(|| Error::Usage(format!("no window fits {shape:?}")))?;
    let outputs = planes.saturating_mul(out_height * out_width);
    check_shape("output", outputs, &[planes, out_height, out_width])?;

    let (input, values, argmax) = (board.buffer_from(input)?, board.buffer(outputs)?, board.buffer(outputs)?);
    let range = NdRange::new([out_width.next_multiple_of(GROUP[0]), out_height.next_multiple_of(GROUP[1]), planes]);
    let args = (&input, &values, &argmax, height as i32, width as i32, window as i32, stride as i32, padding as i32);
    let queue = board.queue();
    queue.launch(&program.kernel("maxpool")?, range.local(GROUP), args)?.wait()?;
    Ok(Pooled { values: queue.read(&values)?, argmax: queue.read(&argmax)? })
}

/// # Panics
///
/// If the shape has no [output](Shape::output).
pub fn reference(input: &[f32], shape: Shape) -> Pooled {
    let Shape { height, width, window, stride, padding, .. } = shape;
    let [out_height, out_width] = shape.output().expect("a window fits");
    let mut pooled = Pooled { values: Vec::new(), argmax: Vec::new() };
    for plane in input.chunks(height * width) {
        for at in 0..out_height * out_width {
            let tap = |tap: usize| {
                let y = (at / out_width * stride + tap / window).checked_sub(padding).filter(|&y| y < height)?;
                let x = (at % out_width * stride + tap % window).checked_sub(padding).filter(|&x| x < width)?;
                Some(y * width + x)
            };
            let taps = || (0..window * window).filter_map(tap);
            let largest = taps().map(|index| plane[index]).fold(f32::NEG_INFINITY, f32::max);
            let best = taps().find(|&index| plane[index].is_nan()).or(taps().find(|&index| plane[index] == largest));
            pooled.values.push(best.map_or(f32::NEG_INFINITY, |index| plane[index]));
            pooled.argmax.push(best.map_or(-1, |index| index as i32));
        }
    }
    pooled
}
