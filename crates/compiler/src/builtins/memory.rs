//! Vector loads and stores, asynchronous copies, and the mathematical functions that return through a pointer.

use super::convert::{Rounding, narrow};
use super::elementary::to_int;
use super::expr::{Expr, per_lane};
use super::mangling::mangle;
use super::work_item::place_in_group;
use super::{Call, call_pure, float_type};
use crate::ir::{Type, Value};

pub(super) fn define<'a>(call: &Call<'a>) -> Option<Expr<'a>> {
    let name = call.name;
    match *call.arguments.as_slice() {
        [offset, pointer] if name.starts_with("vload") => {
            let stored = if name.contains("_half") { call.result.with_scalar(float_type(16)) } else { call.result };
            let load = call.builder.load(stored, vector_address(call, stored, offset, pointer));
            load.set_alignment(stored.bits() / 8);
            let loaded = call.expr(load);
            Some(if name.contains("_half") { loaded.resize(32) } else { loaded })
        }
        [data, offset, pointer] if name.starts_with("vstore") => {
            let rounding = Rounding::of(name).unwrap_or(Rounding::NearestEven);
            let data = if name.contains("_half") { narrow(data, 16, rounding) } else { data };
            call.builder
                .store(data.value, vector_address(call, data.ty(), offset, pointer))
                .set_alignment(data.width() / 8);
            call.done()
        }
        [to, from, count, event] if name == "async_work_group_copy" => {
            copy(call, to, from, count, count.constant(1));
            Some(event)
        }
        [to, from, count, stride, event] if name == "async_work_group_strided_copy" => {
            copy(call, to, from, count, stride);
            Some(event)
        }
        [_, _] if name == "prefetch" => call.done(),
        [ref inputs @ .., pointer] if pointer.ty().is_pointer() && !inputs.is_empty() => {
            let (first, second) = two_results(call, inputs)?;
            call.builder.store(second.value, pointer.value);
            Some(first)
        }
        _ => None,
    }
}

/// Three elements take the room of three, except in the `vloada` and `vstorea` functions.
fn vector_address(call: &Call, stored: Type, offset: Expr, pointer: Expr) -> Value {
    let is_aligned = call.name.contains("a_half");
    let elements = if is_aligned { stored.length().next_power_of_two() } else { stored.length() };
    call.builder.element_address(stored.scalar(), pointer.value, &[(offset * elements as i64).value])
}

/// The work-items share the elements among them, and `wait_group_events` is a barrier.
fn copy<'a>(call: &Call<'a>, to: Expr<'a>, from: Expr<'a>, count: Expr<'a>, stride: Expr<'a>) {
    let builder = call.builder;
    // Vectors of three are copied as vectors of four.
    let element = super::Param { lanes: call.params[0].lanes.next_power_of_two(), ..call.params[0] }.ty();
    let (first, group_size) = place_in_group(call);
    let entry = builder.block();
    let [header, body, exit] = ["copy.cond", "copy.body", "copy.end"].map(|name| entry.function().append_block(name));
    builder.jump(header);

    builder.move_to_end(header);
    let index = call.expr(builder.phi(Type::i64()));
    builder.branch(index.below(count).value, body, exit);

    builder.move_to_end(body);
    let address = |base: Expr| {
        let is_strided = base.ty().space() != Some(crate::ir::space::LOCAL);
        builder.element_address(element, base.value, &[if is_strided { index * stride } else { index }.value])
    };
    builder.store(builder.load(element, address(from)), address(to));
    index.value.add_incoming(first.value, entry);
    index.value.add_incoming((index + group_size).value, body);
    builder.jump(header);
    builder.move_to_end(exit);
}

/// What a function returns, and what it stores through its last argument.
fn two_results<'a>(call: &Call<'a>, inputs: &[Expr<'a>]) -> Option<(Expr<'a>, Expr<'a>)> {
    let pure = |name: &str, arguments: &[Expr<'a>]| {
        per_lane(arguments, |scalars| {
            let values: Vec<Value> = scalars.iter().map(|scalar| scalar.value).collect();
            let result = if name == "ilogb" { Type::i32() } else { values[0].ty() };
            scalars[0].with(call_pure(call.builder, &mangle(name, &values), result, &values))
        })
    };
    let x = inputs[0];
    let int = call.expr(x.ty().with_scalar(Type::i32()).zero()).signed(true);
    Some(match call.name {
        "sincos" => (pure("sin", inputs), pure("cos", inputs)),
        "fract" => {
            let floor = x.apply("floor", &[]);
            let below_one = (x.constant(1).bits() - 1).reinterpret(x.ty());
            let fraction = (x.is_infinite() | x.equals(0)).pick(x.constant(0).copysign(x), (x - floor).min(below_one));
            (fraction, floor)
        }
        "modf" => {
            let whole = x.apply("trunc", &[]);
            (x.is_infinite().pick(x.constant(0), x - whole).copysign(x), whole)
        }
        "frexp" => {
            let exponent = (x.differs(0) & x.abs().below(f64::INFINITY)).pick(pure("ilogb", inputs) + 1, 0);
            (pure("ldexp", &[x, int - exponent]), exponent)
        }
        "lgamma_r" => {
            let floor = x.apply("floor", &[]);
            let is_pole = x.at_most(0) & floor.equals(x);
            let is_negative = x.below(0) & (floor * 0.5).apply("floor", &[]).differs(floor * 0.5);
            (pure("lgamma", inputs), (is_pole | x.is_nan()).pick(int, is_negative.pick(int - 1, 1)))
        }
        "remquo" => {
            // The quotient's low seven bits are those of what is left after taking out 128 divisors at a time.
            let y = *inputs.get(1)?;
            let divisor = y.abs().at_least_single();
            let low = pure("fmod", &[x.abs().at_least_single(), divisor * 128]);
            let quotient = (low / divisor - pure("remainder", &[low, divisor]) / divisor).apply("rint", &[]);
            let bits = quotient.is_nan().pick(int, to_int(quotient) & 127);
            (pure("remainder", inputs), (x.bits() ^ y.bits()).below(0).pick(int - bits, bits))
        }
        _ => return None,
    })
}
