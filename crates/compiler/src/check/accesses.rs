//! Everything in a kernel that reads or writes memory.

use aoclsim_aocx::design::Design;
use aoclsim_protocol::check::AccessFlags;

use crate::ir::{Module, Opcode, Value};

#[derive(Debug, Clone, Copy)]
pub struct Access {
    pub instruction: Value,
    /// Which of its operands is the address.
    pub operand: u32,
    pub bytes: Value,
    pub flags: AccessFlags,
}

impl Access {
    pub fn address(&self) -> Value {
        self.instruction.operand(self.operand)
    }

    pub fn writes(&self) -> bool {
        self.flags.contains(AccessFlags::WRITES)
    }

    /// Whether it is at a fixed place within a private variable, or in a `printf` record.
    pub fn is_plainly_safe(&self, module: &Module) -> bool {
        let base = self.address().pointer_base();
        if base.calls("aocl.rt.printf_reserve") {
            return true;
        }
        let end = fixed_offset(module, self.address())
            .zip(self.bytes.as_int())
            .and_then(|(offset, bytes)| u64::try_from(offset).ok()?.checked_add(u64::try_from(bytes).ok()?));
        base.is(Opcode::LLVMAlloca) && end.is_some_and(|end| end <= module.size_of(base.allocated_type()))
    }
}

/// The accesses of the design's kernel number `kernel`, in order. Of a copy, the read comes first.
pub fn accesses(module: &Module, function: Value, design: &Design, kernel: usize) -> Vec<Access> {
    let mut found = Vec::new();
    for instruction in function.instructions() {
        let mut add = |operand, bytes, flags| found.push(Access { instruction, operand, bytes, flags });
        if let Some(ty) = instruction.accessed_type() {
            let bytes = Value::i64(module.stored_size_of(ty) as i64);
            let mut flags = AccessFlags::empty();
            flags.set(AccessFlags::VOLATILE, instruction.is_volatile());
            flags.set(AccessFlags::COPY, ty.is_struct() || ty.is_array());
            match instruction.opcode() {
                Some(Opcode::LLVMLoad) => add(0, bytes, flags),
                Some(Opcode::LLVMStore) => add(1, bytes, flags | AccessFlags::WRITES),
                _ => add(0, bytes, flags | AccessFlags::WRITES | AccessFlags::ATOMIC),
            }
        } else if let Some(callee) = instruction.callee_name() {
            let copies = callee.starts_with("llvm.memcpy") || callee.starts_with("llvm.memmove");
            if copies {
                add(1, instruction.operand(2), AccessFlags::COPY);
            }
            if copies || callee.starts_with("llvm.memset") {
                add(0, instruction.operand(2), AccessFlags::COPY | AccessFlags::WRITES);
            } else if let Some((bytes, sends)) = channel_item(instruction, &callee, design, kernel) {
                add(
                    2,
                    Value::i64(bytes.into()),
                    if sends { AccessFlags::COPY } else { AccessFlags::COPY | AccessFlags::WRITES },
                );
            }
        }
    }
    found
}

/// The size of the item that a channel call moves, and whether the call sends it.
fn channel_item(call: Value, callee: &str, design: &Design, kernel: usize) -> Option<(u32, bool)> {
    let site = callee.starts_with("aocl.rt.channel_").then(|| call.operand(1).as_int())??;
    let kernel = &design.kernels[kernel];
    let used = kernel.channel_uses.iter().find(|used| i64::from(used.site) == site)?;
    let bytes = match used.pipe {
        Some(arg) => kernel.args[arg as usize].pipe?.item_bytes,
        None => design.channels[used.channel as usize].item_bytes,
    };
    Some((bytes, used.writes))
}

fn fixed_offset(module: &Module, address: Value) -> Option<i64> {
    match address.opcode() {
        Some(Opcode::LLVMAddrSpaceCast) => fixed_offset(module, address.operand(0)),
        Some(Opcode::LLVMGetElementPtr) => {
            let (bytes, terms) = module.address_terms(address);
            fixed_offset(module, address.operand(0)).filter(|_| terms.is_empty())?.checked_add(bytes)
        }
        _ => Some(0),
    }
}
