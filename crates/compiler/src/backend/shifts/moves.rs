//! Works out what a loop nest does that only moves elements about within private arrays, by running it.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Cfg, IntPredicate, Loop, Module, Opcode, Value};

/// Enough for a register of a million elements, which is about as much as an FPGA holds.
const MOST_STEPS: usize = 12_000_000;
const MOST_ELEMENTS: i64 = 1 << 22;

/// What an element holds once the nest has run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// What lay at this offset of the same array before.
    Element(i64),
    /// A value from outside the nest.
    Invariant(Value),
}

pub struct Moves {
    pub array: Value,
    pub element_bytes: i64,
    pub sources: Vec<Source>,
}

/// The edge by which the nest is left, and the arrays it changes. `None` if it does anything else.
pub fn trace(module: &Module, cfg: &Cfg, nest: &Loop) -> Option<((Block, Block), Vec<Moves>)> {
    let code: FxHashMap<usize, Vec<Value>> =
        nest.blocks.iter().map(|&at| (at, cfg.blocks[at].instructions())).collect();
    let inside = |user: Value| cfg.index(user.block()).is_some_and(|block| nest.contains(block));
    let is_private = |instruction: &Value| instruction.users().into_iter().all(inside);
    if !code.values().flatten().all(|instruction| is_understood(*instruction) && is_private(instruction)) {
        return None;
    }
    // Running a nest that only fills an array would be a waste of time.
    code.values().flatten().find(|reader| reader.is(Opcode::LLVMLoad) || reader.is(Opcode::LLVMCall))?;

    let mut machine = Machine { module, values: FxHashMap::default(), arrays: Vec::new() };
    let (mut from, mut block, mut steps) = (nest.preheader(cfg)?, nest.header, 0);
    while let Some(instructions) = code.get(&block) {
        steps += instructions.len();
        if steps > MOST_STEPS {
            return None;
        }
        let phis = instructions.iter().take_while(|phi| phi.is_phi());
        let arriving = phis.map(|&phi| Some((phi, machine.get(phi.incoming_from(cfg.blocks[from])?))));
        let arriving: Vec<_> = arriving.collect::<Option<_>>()?;
        let (&branch, body) = instructions[arriving.len()..].split_last()?;
        machine.values.extend(arriving);
        body.iter().try_for_each(|&instruction| machine.run(instruction))?;
        let taken = branch.condition().map_or(Some(0), |condition| Some(usize::from(machine.int(condition)? == 0)))?;
        (from, block) = (block, cfg.index(branch.successors()[taken])?);
    }
    Some(((cfg.blocks[from], cfg.blocks[block]), machine.arrays))
}

fn is_understood(instruction: Value) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMLoad | LLVMStore) => instruction.address().is_some_and(|at| at.pointer_base().is(LLVMAlloca)),
        Some(LLVMCall) => instruction.callee_name().is_some_and(|name| name.starts_with("llvm.memcpy")),
        opcode => matches!(
            opcode,
            Some(
                LLVMPHI
                    | LLVMBr
                    | LLVMICmp
                    | LLVMSelect
                    | LLVMGetElementPtr
                    | LLVMAdd
                    | LLVMSub
                    | LLVMMul
                    | LLVMShl
                    | LLVMSExt
                    | LLVMZExt
                    | LLVMTrunc
            )
        ),
    }
}

#[derive(Clone, Copy)]
enum Known {
    /// Sign-extended.
    Int(i64),
    /// An array and an offset.
    Pointer(Value, i64),
    /// What an array held at an offset before the nest.
    Element(Value, i64),
    Invariant(Value),
}

struct Machine<'a> {
    module: &'a Module,
    values: FxHashMap<Value, Known>,
    arrays: Vec<Moves>,
}

impl Machine<'_> {
    fn get(&self, value: Value) -> Known {
        let outside = || match value.opcode() {
            Some(Opcode::LLVMAlloca) => Some(Known::Pointer(value, 0)),
            Some(Opcode::LLVMGetElementPtr) => self.address(value),
            _ => value.as_int().map(Known::Int),
        };
        self.values.get(&value).copied().or_else(outside).unwrap_or(Known::Invariant(value))
    }

    fn int(&self, value: Value) -> Option<i64> {
        if let Known::Int(number) = self.get(value) { Some(number) } else { None }
    }

    fn unsigned(&self, value: Value) -> Option<u64> {
        Some(self.int(value)? as u64 & (u64::MAX >> 64u32.checked_sub(value.ty().bits())?))
    }

    fn address(&self, address: Value) -> Option<Known> {
        let Known::Pointer(array, offset) = self.get(address.operand(0)) else { return None };
        let (constant, terms) = self.module.address_terms(address);
        let add = |sum: i64, (index, scale): (Value, i64)| sum.checked_add(self.int(index)?.checked_mul(scale)?);
        Some(Known::Pointer(array, terms.into_iter().try_fold(offset.checked_add(constant)?, add)?))
    }

    fn run(&mut self, instruction: Value) -> Option<()> {
        let operand = |index| instruction.operand(index);
        let size = || Some(self.module.size_of(instruction.accessed_type()?) as i64);
        let result = match instruction.opcode()? {
            Opcode::LLVMLoad => self.read(operand(0), size()?)?,
            Opcode::LLVMStore => {
                let stored = match self.get(operand(0)) {
                    Known::Int(number) => Known::Invariant(operand(0).ty().constant(number)),
                    other => other,
                };
                return self.write(operand(1), size()?, stored);
            }
            Opcode::LLVMCall => {
                let bytes = self.int(operand(2))?;
                let element = self.read(operand(1), bytes)?;
                return self.write(operand(0), bytes, element);
            }
            Opcode::LLVMGetElementPtr => self.address(instruction)?,
            Opcode::LLVMSelect => self.get(operand(if self.int(operand(0))? != 0 { 1 } else { 2 })),
            _ => {
                let unused_bits = 64u32.checked_sub(instruction.ty().bits())?;
                Known::Int((self.compute(instruction)? << unused_bits) >> unused_bits)
            }
        };
        self.values.insert(instruction, result);
        Some(())
    }

    fn compute(&self, instruction: Value) -> Option<i64> {
        use IntPredicate::*;
        let int = |index| self.int(instruction.operand(index));
        let unsigned = |index| self.unsigned(instruction.operand(index));
        Some(match instruction.opcode()? {
            Opcode::LLVMAdd => int(0)?.wrapping_add(int(1)?),
            Opcode::LLVMSub => int(0)?.wrapping_sub(int(1)?),
            Opcode::LLVMMul => int(0)?.wrapping_mul(int(1)?),
            Opcode::LLVMShl => int(0)?.checked_shl(int(1)?.try_into().ok()?)?,
            Opcode::LLVMSExt | Opcode::LLVMTrunc => int(0)?,
            Opcode::LLVMZExt => unsigned(0)? as i64,
            _ => i64::from(match instruction.int_predicate()? {
                LLVMIntEQ => int(0)? == int(1)?,
                LLVMIntNE => int(0)? != int(1)?,
                LLVMIntSLT => int(0)? < int(1)?,
                LLVMIntSLE => int(0)? <= int(1)?,
                LLVMIntSGT => int(0)? > int(1)?,
                LLVMIntSGE => int(0)? >= int(1)?,
                LLVMIntULT => unsigned(0)? < unsigned(1)?,
                LLVMIntULE => unsigned(0)? <= unsigned(1)?,
                LLVMIntUGT => unsigned(0)? > unsigned(1)?,
                LLVMIntUGE => unsigned(0)? >= unsigned(1)?,
            }),
        })
    }

    fn read(&mut self, pointer: Value, bytes: i64) -> Option<Known> {
        let (array, source) = self.element(pointer, bytes)?;
        Some(match *source {
            Source::Element(offset) => Known::Element(array, offset),
            Source::Invariant(value) => Known::Invariant(value),
        })
    }

    fn write(&mut self, pointer: Value, bytes: i64, stored: Known) -> Option<()> {
        let (array, source) = self.element(pointer, bytes)?;
        *source = match stored {
            Known::Element(from, offset) if from == array => Source::Element(offset),
            Known::Invariant(value) => Source::Invariant(value),
            _ => return None,
        };
        Some(())
    }

    /// The element at a pointer, provided that all accesses divide its array in the same way.
    fn element(&mut self, pointer: Value, bytes: i64) -> Option<(Value, &mut Source)> {
        let Known::Pointer(array, offset) = self.get(pointer) else { return None };
        if !self.arrays.iter().any(|moves| moves.array == array) {
            let total = self.module.size_of(array.allocated_type()) as i64;
            let count = total.checked_div(bytes).filter(|&count| count * bytes == total && count <= MOST_ELEMENTS)?;
            let sources = (0..count).map(|index| Source::Element(index * bytes)).collect();
            self.arrays.push(Moves { array, element_bytes: bytes, sources });
        }
        let moves = self.arrays.iter_mut().find(|moves| moves.array == array)?;
        let index =
            usize::try_from(offset / bytes).ok().filter(|_| moves.element_bytes == bytes && offset % bytes == 0)?;
        Some((array, moves.sources.get_mut(index)?))
    }
}
