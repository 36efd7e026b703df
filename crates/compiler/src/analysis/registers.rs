//! Arrays whose indexes are all constant after unrolling, which become registers. Shift registers are among them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::graph::{FALSE, Id, ScopeId};
use super::source::{ObjectId, Source, Space};
use crate::ir::{Module, Type};

/// An access to more registers than this at once leaves its array in RAM.
const MAX_CELLS_PER_ACCESS: u64 = 1 << 16;

/// An object and the index of one of its registers.
type Cell = (ObjectId, u64);

pub struct Registers {
    /// For each object that is held in registers, the bytes of one.
    cell_bytes: Vec<Option<u64>>,
    /// Each register's value, and the scope that was open when it got it.
    values: FxHashMap<Cell, (Id, ScopeId)>,
    /// The loop variables that stand for registers, for each open scope.
    carried: FxHashMap<ScopeId, Vec<(Cell, Id)>>,
    /// Objects that turned out to need RAM.
    pub spilled: FxHashSet<ObjectId>,
}

impl Registers {
    pub fn new(source: &Source, in_ram: &FxHashSet<ObjectId>) -> Self {
        let cell_bytes = source.objects.iter().enumerate().map(|(id, object)| {
            let unshared = object.space == Space::Private || object.space == Space::Local && source.single_work_item;
            let wants_ram = object.attributes.iter().any(|(name, _)| name != "register");
            object.ty.filter(|_| unshared && !wants_ram && !in_ram.contains(&id)).map(|ty| smallest(source.module, ty))
        });
        let (values, carried, spilled) = Default::default();
        Self { cell_bytes: cell_bytes.collect(), values, carried, spilled }
    }

    pub fn spill(&mut self, object: ObjectId) {
        if self.cell_bytes[object].take().is_some() {
            self.spilled.insert(object);
        }
    }
}

/// The bytes of the smallest scalar in a type.
fn smallest(module: &Module, ty: Type) -> u64 {
    ty.scalars().into_iter().map(|scalar| module.size_of(scalar)).min().unwrap_or(1).max(1)
}

impl Builder<'_> {
    /// `None` if the object is not in registers.
    pub fn read_registers(&mut self, object: ObjectId, address: Id, bytes: u64) -> Option<Id> {
        let parts = self.cells(object, address, bytes)?.map(|index| self.read_cell((object, index))).collect();
        Some(self.graph.pack(parts))
    }

    /// False if the object is not in registers.
    pub fn write_registers(&mut self, object: ObjectId, address: Id, bytes: u64, value: Id) -> bool {
        let Some(cells) = self.cells(object, address, bytes) else { return false };
        let of = (cells.end - cells.start) as u32;
        for (index, cell) in (0..).zip(cells) {
            let mut part = self.graph.part(value, index, of);
            if self.graph.as_constant(self.predicate).is_none() {
                let kept = self.read_cell((object, cell));
                part = self.graph.select(self.predicate, part, kept);
            }
            self.registers.values.insert((object, cell), (part, self.scope()));
        }
        true
    }

    /// Feeds the registers' values at the end of a loop back to its start.
    pub fn close_registers(&mut self, scope: ScopeId) {
        for (cell, carried) in self.registers.carried.remove(&scope).unwrap_or_default() {
            let next = self.visible(self.registers.values[&cell].0);
            self.graph.next.insert(carried, next);
        }
    }

    fn cells(&mut self, object: ObjectId, address: Id, bytes: u64) -> Option<std::ops::Range<u64>> {
        let size = self.registers.cell_bytes[object]?;
        let count = bytes.div_ceil(size).max(1);
        let offset = self.graph.as_constant(address).filter(|_| count <= MAX_CELLS_PER_ACCESS);
        if offset.is_none() {
            self.registers.spill(object);
        }
        // A stray index is the kernel's own affair; it only must not wrap around.
        offset.map(|offset| offset as u64 % (1 << 62) / size).map(|first| first..first + count)
    }

    /// A register that a loop may write becomes one of that loop's variables when it is first read there.
    fn read_cell(&mut self, cell: Cell) -> Id {
        let (value, set_in) = self.registers.values.get(&cell).copied().unwrap_or((FALSE, 0));
        let mut value = self.visible(value);
        let source = self.source;
        for scope in self.open.clone().into_iter().filter(|&scope| scope > set_in) {
            if self.scopes[scope].source.is_some_and(|index| source.loops[index].written.contains(&cell.0)) {
                value = self.carry(scope, value, source.objects[cell.0].name.clone());
                self.registers.carried.entry(scope).or_default().push((cell, value));
                self.registers.values.insert(cell, (value, scope));
            }
        }
        value
    }
}
