//! A warp's loads, stores and atomics.

use llvm_sys::LLVMAtomicRMWBinOp;

use super::shapes::{Shape, Shapes};
use super::widen::Widener;
use crate::backend::ssa::copy_instruction;
use crate::ir::{Module, Type, Value, llvm};

/// How the lanes' addresses lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Consecutive,
    Reversed,
    /// A few elements apart, so that loading what lies between beats a gather.
    Spaced(u32),
    Scattered,
}

impl Pattern {
    pub fn of(module: &Module, shapes: &Shapes, access: Value) -> Pattern {
        let (Some(address), Some(ty)) = (access.address(), access.accessed_type()) else { return Pattern::Scattered };
        let size = module.size_of(ty) as i64;
        match shapes.of(address) {
            // A vector packs odd widths more tightly than an array does.
            Shape::Linear(stride) if i64::from(ty.bits()) == 8 * size && stride % size == 0 => match stride / size {
                1 => Pattern::Consecutive,
                -1 => Pattern::Reversed,
                spacing @ 2..=4 => Pattern::Spaced(spacing as u32),
                _ => Pattern::Scattered,
            },
            _ => Pattern::Scattered,
        }
    }
}

impl Widener<'_> {
    pub fn load(&self, load: Value) -> Value {
        let builder = &self.builder;
        let (ty, pointer) = (load.ty().vector(self.shapes.width), load.operand(0));
        let masked = |name, address: Value, mask| {
            like(builder.intrinsic(name, &[ty, address.ty()], &[address, Value::i32(1), mask, ty.zero()]), load)
        };
        match Pattern::of(self.module, self.shapes, load) {
            pattern @ (Pattern::Consecutive | Pattern::Reversed) => {
                let address = self.lowest_address(load, pattern);
                let whole = || Some(like(builder.load_unaligned(ty, address), load));
                let part = |mask| Some(masked("llvm.masked.load", address, self.ordered(mask, pattern)));
                let loaded = match self.mask {
                    // AVX2 has masks only for elements of 32 bits and more.
                    Some(mask) if ty.bits() >= 32 => part(mask),
                    _ => self.whole_or_part(whole, part),
                };
                self.ordered(loaded.expect("a load has a result"), pattern)
            }
            Pattern::Spaced(spacing) if self.mask.is_none() => self.load_spaced(load, spacing),
            _ if self.mask.is_none() && !matches!(ty.bits(), 32 | 64) => self.each_lane(load).unwrap_or(ty.zero()),
            _ => {
                let all = Type::bool().vector(self.shapes.width).constant(1);
                masked("llvm.masked.gather", self.vector(pointer), self.mask.unwrap_or(all))
            }
        }
    }

    pub fn store(&self, store: Value) {
        let builder = &self.builder;
        let pattern = Pattern::of(self.module, self.shapes, store);
        if !matches!(pattern, Pattern::Consecutive | Pattern::Reversed) {
            self.each_lane(store);
            return;
        }
        let (value, address) =
            (self.ordered(self.vector(store.operand(0)), pattern), self.lowest_address(store, pattern));
        let whole = || {
            like(builder.store_unaligned(value, address), store);
            None
        };
        let part = |mask| {
            if value.ty().bits() < 32 {
                return self.each_lane(store);
            }
            let arguments = [value, address, Value::i32(1), self.ordered(mask, pattern)];
            like(builder.intrinsic("llvm.masked.store", &[value.ty(), address.ty()], &arguments), store);
            None
        };
        self.whole_or_part(whole, part);
    }

    /// An atomic whose result is unused.
    pub fn atomic(&self, atomic: Value) {
        let (address, operand) = (atomic.operand(0), atomic.operand(1));
        let adds = llvm!(core::LLVMGetAtomicRMWBinOp(atomic.0)) == LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd;
        if !adds || !self.shapes.is_uniform(address) {
            self.each_lane(atomic);
            return;
        }
        let terms = self.vector(operand);
        let terms = self.mask.map_or(terms, |mask| self.builder.select(mask, terms, terms.ty().zero()));
        let sum = self.builder.intrinsic("llvm.vector.reduce.add", &[terms.ty()], &[terms]);
        copy_instruction(&self.builder, atomic, |old| if old == address { self.scalar(address) } else { sum });
    }

    fn lowest_address(&self, access: Value, pattern: Pattern) -> Value {
        let first = self.scalar(access.address().expect("this is an access"));
        let back = if pattern == Pattern::Reversed { 1 - i64::from(self.shapes.width) } else { 0 };
        self.builder.element_address(access.accessed_type().expect("this is an access"), first, &[Value::i64(back)])
    }

    /// Converts between the order of the lanes and the order in memory.
    fn ordered(&self, vector: Value, pattern: Pattern) -> Value {
        match pattern {
            Pattern::Reversed => self.builder.shuffle(vector, vector, (0..self.shapes.width).rev().map(Some)),
            _ => vector,
        }
    }

    /// Loads from the first lane's element to the last one's, and no further.
    fn load_spaced(&self, load: Value, spacing: u32) -> Value {
        let (builder, width) = (&self.builder, self.shapes.width);
        let (ty, first) = (load.ty().vector(width), self.scalar(load.operand(0)));
        let last_start = (width - 1) * spacing + 1 - width;
        (0..spacing).fold(ty.poison(), |gathered, piece| {
            let start = (piece * width).min(last_start);
            let address = builder.element_address(load.ty(), first, &[Value::i64(start.into())]);
            let pick =
                |lane: u32| (lane * spacing).checked_sub(start).filter(|&at| at < width).map_or(lane, |at| width + at);
            builder.shuffle(gathered, like(builder.load_unaligned(ty, address), load), (0..width).map(pick).map(Some))
        })
    }

    /// Most masks turn out full, as under `if (i < n)`, and masked moves are slow.
    fn whole_or_part(&self, whole: impl Fn() -> Option<Value>, part: impl Fn(Value) -> Option<Value>) -> Option<Value> {
        let Some(mask) = self.mask else { return whole() };
        let builder = &self.builder;
        let [full, partial, after] = [(); 3].map(|()| builder.block().function().append_block(""));
        let bits = self.bits(mask);
        builder.branch(builder.equal(bits, bits.ty().constant(-1)), full, partial);
        let finish = |result: Option<Value>| {
            let from = builder.block();
            builder.jump(after);
            result.zip(Some(from))
        };
        builder.move_to_end(full);
        let first = finish(whole());
        builder.move_to_end(partial);
        let second = finish(part(mask));
        builder.move_to_end(after);
        let ways = first.zip(second)?;
        let result = builder.phi(ways.0.0.ty());
        [ways.0, ways.1].into_iter().for_each(|(value, from)| result.add_incoming(value, from));
        Some(result)
    }
}

/// Gives a new access what is known of the one it stands for.
fn like(access: Value, original: Value) -> Value {
    access.set_metadata("tbaa", original.metadata("tbaa"));
    if original.is_volatile() && access.address().is_some() {
        llvm!(core::LLVMSetVolatile(access.0, 1));
    }
    access
}
