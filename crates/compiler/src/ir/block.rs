//! Basic blocks, and the edits of the control-flow graph that the C API lacks.

use std::fmt;

use llvm_sys::prelude::LLVMBasicBlockRef;

use super::{Builder, Value, chain, llvm};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub LLVMBasicBlockRef);

impl Block {
    pub fn function(self) -> Value {
        Value(llvm!(core::LLVMGetBasicBlockParent(self.0)))
    }

    pub fn as_value(self) -> Value {
        Value(llvm!(core::LLVMBasicBlockAsValue(self.0)))
    }

    pub fn instructions(self) -> Vec<Value> {
        let first = llvm!(core::LLVMGetFirstInstruction(self.0));
        chain(first, |instruction| llvm!(core::LLVMGetNextInstruction(instruction)), Value)
    }

    fn walk(self) -> impl Iterator<Item = Value> {
        std::iter::successors(Value::from_nullable(llvm!(core::LLVMGetFirstInstruction(self.0))), |at| at.next())
    }

    pub fn phis(self) -> Vec<Value> {
        self.walk().take_while(|instruction| instruction.is_phi()).collect()
    }

    /// The first instruction that is not a phi.
    pub fn body_start(self) -> Option<Value> {
        self.walk().find(|instruction| !instruction.is_phi())
    }

    /// Panics if the block is still being built.
    pub fn terminator(self) -> Value {
        Value::from_nullable(llvm!(core::LLVMGetBasicBlockTerminator(self.0))).expect("the block is terminated")
    }

    pub fn successors(self) -> Vec<Block> {
        self.terminator().successors()
    }

    /// One entry for each edge.
    pub fn predecessors(self) -> Vec<Block> {
        self.as_value().users().into_iter().filter(|user| user.is_terminator()).map(Value::block).collect()
    }

    pub fn move_after(self, other: Block) {
        llvm!(core::LLVMMoveBasicBlockAfter(self.0, other.0));
    }

    pub fn move_before(self, other: Block) {
        llvm!(core::LLVMMoveBasicBlockBefore(self.0, other.0));
    }

    /// Deletes a block whose instructions nothing uses.
    pub fn delete(self) {
        llvm!(core::LLVMDeleteBasicBlock(self.0));
    }

    /// Moves `first` and all that follows it into a new block, which this one then branches to.
    pub fn split_before(self, first: Value) -> Block {
        let tail = self.function().append_block("");
        tail.move_after(self);
        let builder = Builder::at_end(tail);
        for instruction in std::iter::successors(Some(first), |at| at.next()).collect::<Vec<_>>() {
            builder.insert(instruction.detach());
        }
        for successor in tail.successors() {
            successor.rename_predecessor(self, tail);
        }
        Builder::at_end(self).jump(tail);
        tail
    }

    /// Makes the phis expect from `new` what they expected from `old`.
    pub fn rename_predecessor(self, old: Block, new: Block) {
        // The C API cannot change a phi's blocks, so the phi is made anew.
        for phi in self.phis() {
            let incoming = phi.incoming();
            if incoming.iter().any(|&(_, from)| from == old) {
                let renamed = Builder::before(phi).phi(phi.ty());
                for (value, from) in incoming {
                    renamed.add_incoming(value, if from == old { new } else { from });
                }
                phi.replace(renamed);
            }
        }
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "%{}@{:p}", self.as_value().name(), self.0)
    }
}
