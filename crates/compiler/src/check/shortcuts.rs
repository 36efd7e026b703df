//! Settles most checks in the kernel itself, with a comparison in place of a call.

use std::mem::offset_of;

use aoclsim_aocx::design::Kernel;
use aoclsim_protocol::check::{AccessFlags, Trusted};

use crate::ir::{Builder, IntPredicate, Module, Opcode, Type, Value, space};

/// Memory in which an access cannot be wrong.
#[derive(Clone, Copy)]
pub enum Shortcut {
    /// All of a variable that no other work-item can write meanwhile.
    Variable { bytes: u64 },
    /// What the device says of an argument: the offsets of a start and a length in its table of [`Trusted`].
    Argument { start: usize, bytes: usize },
}

impl Shortcut {
    /// For an access whose pointer can only come from `root`.
    pub fn find(module: &Module, function: Value, kernel: &Kernel, root: Value, flags: AccessFlags) -> Option<Self> {
        let shared = root.ty().space() == Some(space::LOCAL) && kernel.max_global_work_dim > 0 && !kernel.autorun;
        if flags.contains(AccessFlags::CARRIED) || shared && !flags.contains(AccessFlags::NEVER_WRITTEN) {
            return None;
        }
        let ty = match function.params().into_iter().position(|param| param == root) {
            Some(index) => match function.byval_type(index as u32) {
                Some(structure) => structure,
                None => return Some(Self::argument(index, flags)),
            },
            None if root.is(Opcode::LLVMAlloca) => root.allocated_type(),
            None if root.is_global_variable() => root.value_type(),
            None => return None,
        };
        Some(Self::Variable { bytes: module.size_of(ty) })
    }

    fn argument(index: usize, flags: AccessFlags) -> Self {
        let entry = index * size_of::<Trusted>();
        let input = flags.contains(AccessFlags::NEVER_WRITTEN);
        let bytes = if input { offset_of!(Trusted, input_bytes) } else { offset_of!(Trusted, bytes) };
        Self::Argument { start: entry + offset_of!(Trusted, start), bytes: entry + bytes }
    }

    /// Makes a call of `check_access` happen only for an access outside this memory. `table` is the device's.
    pub fn apply(self, call: Value, table: Value) {
        let builder = Builder::before(call);
        let number = |pointer| builder.cast(Opcode::LLVMPtrToInt, pointer, Type::i64());
        let field = |offset: usize| builder.load(Type::i64(), builder.offset(table, Value::i64(offset as i64)));
        let (address, accessed, base) = (call.operand(3), call.operand(4), call.operand(6));
        let (start, bytes) = match self {
            Self::Variable { bytes } => (number(base), Value::i64(bytes as i64)),
            Self::Argument { start, bytes } => (field(start), field(bytes)),
        };
        let offset = builder.sub(number(address), start);
        let above = |left, right| builder.compare(IntPredicate::LLVMIntUGT, left, right);
        let outside = builder.or(above(accessed, bytes), above(offset, builder.sub(bytes, accessed)));

        let before = call.block();
        let asking = before.split_before(call);
        let after = asking.split_before(call.next().expect("the access follows its check"));
        before.terminator().erase();
        Builder::at_end(before).branch(outside, asking, after).mark_first_target_rare();
        let chosen = Builder::at_start(after).phi(call.ty());
        call.replace_uses(chosen);
        chosen.add_incoming(address, before);
        chosen.add_incoming(call, asking);
    }
}
