//! Work-item functions, barriers and fences, in terms of the `aocl.*` intrinsics.

use super::expr::Expr;
use super::{Call, call_pure};
use crate::ir::{Type, Value};

/// What clang calls to turn a sampler's flags into a sampler.
pub const MAKE_SAMPLER: &str = "__translate_sampler_initializer";

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let query = |name: &str, ty, arguments: &[Value]| {
        call.expr(call_pure(call.builder, &format!("aocl.{name}"), ty, arguments))
    };
    let along = |name: &str, dimension| query(name, Type::i64(), &[Value::i32(dimension)]);
    // `beyond` is the answer for a dimension that does not exist.
    let by_dimension = |wanted: Expr<'a>, beyond, value: &dyn Fn(i64) -> Expr<'a>| {
        (0..3).fold(call.expr(Value::i64(beyond)), |otherwise, at| wanted.equals(at).pick(value(at), otherwise))
    };
    let global_id = |at| along("global_id", at) - along("global_offset", at);
    Some(match (call.name, call.arguments.as_slice()) {
        ("get_global_id" | "get_local_id" | "get_group_id" | "get_global_offset", &[dimension]) => {
            by_dimension(dimension, 0, &|at| along(&call.name["get_".len()..], at))
        }
        ("get_global_size" | "get_local_size" | "get_num_groups", &[dimension]) => {
            by_dimension(dimension, 1, &|at| along(&call.name["get_".len()..], at))
        }
        ("get_enqueued_local_size", &[dimension]) => by_dimension(dimension, 1, &|at| along("local_size", at)),
        ("get_compute_id", &[dimension]) => {
            by_dimension(dimension, 0, &|at| query("compute_id", Type::i32(), &[Value::i32(at)]).resize(64))
        }
        ("get_global_linear_id", []) => {
            (global_id(2) * along("global_size", 1) + global_id(1)) * along("global_size", 0) + global_id(0)
        }
        ("get_local_linear_id", []) => place_in_group(call).0,
        ("get_work_dim", []) => query("work_dim", Type::i32(), &[]),
        ("aoclsim_compute_unit", []) => query("compute_unit", Type::i32(), &[]),
        ("aoclsim_lane", []) => query("lane", Type::i32(), &[]),
        ("barrier" | "work_group_barrier" | "wait_group_events", _) => {
            let barrier = call.builder.call_named("aocl.barrier", Type::void(), &[]);
            barrier.callee()?.add_attribute("convergent");
            call.done()?
        }
        ("mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence", &[flags, ..]) => {
            call.expr(call.builder.call_named("aocl.fence", Type::void(), &[flags.value]))
        }
        // Fencing both local and global memory is right for any pointer.
        ("get_fence", _) => call.expr(Value::i32(3)),
        (MAKE_SAMPLER, &[flags]) => flags,
        _ => return None,
    })
}

/// The work-item's linear id in its group, and the group's size.
pub(super) fn place_in_group<'a>(call: &Call<'a>) -> (Expr<'a>, Expr<'a>) {
    let along = |name, at| call.expr(call_pure(call.builder, name, Type::i64(), &[Value::i32(at)]));
    let ([x, y, z], [width, height, depth]) =
        ([0, 1, 2].map(|at| along("aocl.local_id", at)), [0, 1, 2].map(|at| along("aocl.local_size", at)));
    ((z * height + y) * width + x, width * height * depth)
}
