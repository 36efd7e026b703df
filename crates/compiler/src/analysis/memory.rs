//! From loads, stores and copies to nodes, leaving out the accesses that the compiler would optimise away.

use aoclsim_timing::model::Operation;

use super::build::{Builder, MemoryAccess};
use super::dependence::may_overlap;
use super::graph::{FALSE, Id, Op, TRUE};
use super::source::{ObjectId, Space};
use crate::ir::{Opcode, Type, Value};

/// How many of the latest loaded or stored values a load can reuse.
const REMEMBERED: usize = 16;

/// Where and when memory is known to hold a value.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    object: ObjectId,
    address: Id,
    bytes: u64,
    predicate: Id,
    segment: usize,
}

impl Builder<'_> {
    pub fn memory_instruction(&mut self, at: Value, opcode: Opcode) -> Id {
        let (Some(pointer), Some(ty)) = (at.address(), at.accessed_type()) else { return FALSE };
        let (object, address) = (self.source.target(pointer), self.value(pointer));
        let bytes = self.source.module.stored_size_of(ty);
        match opcode {
            Opcode::LLVMLoad => match self.known_contents(object, address, ty) {
                Some(value) => value,
                None => self.load(object, address, bytes, at.is_volatile()),
            },
            Opcode::LLVMStore => {
                let value = self.operand(at, 0);
                self.store(object, address, bytes, value, at.is_volatile());
                FALSE
            }
            _ => {
                self.registers.spill(object);
                let inputs = vec![address, self.predicate, self.operand(at, 1)];
                self.access(Operation::Atomic, object, bytes, inputs, true)
            }
        }
    }

    pub fn copy(&mut self, at: Value, fills: bool) -> Id {
        let [to, from, bytes] = [0, 1, 2].map(|index| self.operand(at, index));
        let bytes = self.graph.as_constant(bytes).map_or(1, |bytes| bytes.max(1) as u64);
        let value = if fills { from } else { self.load(self.source.target(at.operand(1)), from, bytes, false) };
        self.store(self.source.target(at.operand(0)), to, bytes, value, false);
        FALSE
    }

    /// A constant place in a struct argument or in a constant table.
    fn known_contents(&mut self, object: ObjectId, address: Id, ty: Type) -> Option<Id> {
        let (source, mut offset) = (self.source, u64::try_from(self.graph.as_constant(address)?).ok()?);
        let variable = source.objects[object].value.filter(|_| !source.written.contains(&object))?;
        if source.objects[object].space == Space::Private && variable.is_argument() {
            let start = source.argument_offset(variable)?.0.checked_add(u32::try_from(offset).ok()?)?;
            return Some(self.argument(start, source.module.stored_size_of(ty) as u32, ty));
        }
        let mut contents = (source.objects[object].space == Space::Rom).then(|| variable.initializer())??;
        while contents.ty().is_array() {
            let size = source.module.size_of(contents.ty().element()).max(1);
            contents = contents.constant_member(u32::try_from(offset / size).ok()?)?;
            offset %= size;
        }
        (contents.ty() == ty && offset == 0).then(|| self.value(contents))
    }

    pub fn load(&mut self, object: ObjectId, address: Id, bytes: u64, volatile: bool) -> Id {
        if let Some(value) = self.read_registers(object, address, bytes) {
            return value;
        }
        let place = self.place(object, address, bytes);
        if let Some(value) = self.recall(place).filter(|_| !volatile) {
            return value;
        }
        let value = self.access(Operation::Load, object, bytes, vec![address, self.predicate], volatile);
        self.remember(place, value);
        value
    }

    pub fn store(&mut self, object: ObjectId, address: Id, bytes: u64, value: Id, volatile: bool) {
        if self.write_registers(object, address, bytes, value) {
            return;
        }
        let place = self.place(object, address, bytes);
        let old = self.recall(place).filter(|_| !volatile);
        // Clang sets a vector's component by loading and storing the whole. Only that component is really stored.
        let parts = if old.is_some() && self.graph[value].op == Op::Pack { self.graph[value].inputs.len() } else { 1 };
        let (of, size) = (parts as u32, bytes / parts as u64);
        for index in 0..of {
            let part = self.graph.part(value, index, of);
            if of == 1 || old.is_none_or(|old| self.graph.part(old, index, of) != part) {
                let at = self.graph.sum((u64::from(index) * size) as i64, &[(address, 1)]);
                self.access(Operation::Store, object, size.max(1), vec![at, self.predicate, part], volatile);
            }
        }
        self.remember(place, value);
    }

    fn place(&self, object: ObjectId, address: Id, bytes: u64) -> Place {
        Place { object, address, bytes, predicate: self.predicate, segment: self.segment }
    }

    fn recall(&self, place: Place) -> Option<Id> {
        self.recent.iter().rev().find(|(known, _)| *known == place).map(|&(_, value)| value)
    }

    fn remember(&mut self, place: Place, value: Id) {
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED));
        self.recent.push((place, value));
    }

    /// The inputs start with the address.
    fn access(&mut self, operation: Operation, object: ObjectId, bytes: u64, inputs: Vec<Id>, volatile: bool) -> Id {
        let (source, address) = (self.source, inputs[0]);
        if operation != Operation::Load {
            let (graph, written) = (&self.graph, (object, address, bytes));
            self.recent.retain(|(at, _)| !may_overlap(source, graph, (at.object, at.address, at.bytes), written));
        }
        // A load whose value cannot change is moved out of the loops in which its address does not.
        let (mut scope, mut lifted_from) = (self.scope(), None);
        let mut movable = operation == Operation::Load && !volatile && self.predicate == TRUE;
        while movable && self.graph[address].scope < scope {
            let around = &self.scopes[scope];
            if around.source.is_some_and(|index| source.is_among(object, &source.loops[index].written)) {
                break;
            }
            (movable, lifted_from, scope) = (around.entered == TRUE, Some(scope), around.parent);
        }
        let node = self.graph.push(Op::Access(self.accesses.len()), inputs, scope);
        let (guard, segment) = (self.guard(), self.segment);
        let access = MemoryAccess { node, object, operation, address, bytes, volatile, guard, segment, lifted_from };
        self.accesses.push(access);
        node
    }
}
