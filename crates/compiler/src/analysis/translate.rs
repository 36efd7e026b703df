//! From LLVM instructions to nodes.

use aoclsim_timing::model::Operator;

use super::build::Builder;
use super::graph::{Coordinate, FALSE, Id, Op, TRUE};
use super::latency::{Float, Precision, Work};
use super::unroll::is_movable;
use crate::builtins;
use crate::ir::{IntPredicate, Opcode, Type, Value, llvm};

/// How far back a value that has not been built is traced, when a trip count is sought out of context.
const MAX_TRACE_DEPTH: u32 = 32;

impl Builder<'_> {
    pub fn value(&mut self, value: Value) -> Id {
        let id = self.values.get(&value).copied().unwrap_or_else(|| {
            self.trace(value, MAX_TRACE_DEPTH);
            self.values[&value]
        });
        self.visible(id)
    }

    fn trace(&mut self, value: Value, depth: u32) {
        if self.values.contains_key(&value) {
            return;
        }
        if depth > 0 && is_movable(value) {
            value.operands().into_iter().for_each(|operand| self.trace(operand, depth - 1));
            let origin = self.graph.origin;
            self.translate(value);
            self.graph.origin = origin;
        } else {
            let leaf = self.leaf(value);
            self.values.insert(value, leaf);
        }
    }

    /// Addresses on the chip count from the start of their object. Of a float, all that matters is whether it is 0.
    fn leaf(&mut self, value: Value) -> Id {
        let ty = value.ty();
        if let Some(number) = value.as_int() {
            return self.graph.constant(if ty.bits() == 1 { number & 1 } else { number });
        }
        if value.is_constant() {
            let null = value.is_undefined() || value.is_global_variable() || llvm!(core::LLVMIsNull(value.0)) != 0;
            let members =
                (!null && ty.is_vector()).then(|| (0..ty.length() as u32).map(|at| value.constant_member(at)));
            let Some(members) = members.and_then(Iterator::collect::<Option<Vec<_>>>) else {
                return usize::from(!null);
            };
            let parts = members.into_iter().map(|member| self.value(member)).collect();
            return self.graph.pack(parts);
        }
        match self.source.argument_offset(value).filter(|_| value.is_argument()) {
            Some(_) if ty.space() == Some(crate::ir::space::PRIVATE) => FALSE,
            Some((offset, bytes)) => self.argument(offset, bytes, ty),
            None if value.is(Opcode::LLVMAlloca) => FALSE,
            None => self.graph.opaque(Work::Wire, Vec::new()),
        }
    }

    pub fn argument(&mut self, offset: u32, bytes: u32, ty: Type) -> Id {
        let lanes = lanes(ty);
        let bytes = if lanes > 1 { self.source.module.size_of(ty.element()) as u32 } else { bytes.min(8) };
        let parts =
            (0..lanes).map(|lane| self.graph.pure(Op::Argument { offset: offset + lane * bytes, bytes }, vec![]));
        let parts = parts.collect();
        self.graph.pack(parts)
    }

    pub fn translate(&mut self, instruction: Value) {
        self.graph.origin = instruction.is_instruction().then_some(instruction);
        let mut id = self.compute(instruction);
        // A C model takes no time of its own. Its results come after the function's stated latency.
        let library = &self.source.library;
        let is_result = |_: &&u32| instruction.users().iter().any(|user| !library.contains_key(user));
        if let Some(&latency) = library.get(&instruction).filter(is_result) {
            id = self.graph.opaque(Work::Library(latency), vec![id]);
        }
        self.values.insert(instruction, id);
    }

    pub fn operand(&mut self, instruction: Value, index: u32) -> Id {
        self.value(instruction.operand(index))
    }

    fn opaque(&mut self, work: Work, instruction: Value) -> Id {
        let inputs = instruction.operands().into_iter().map(|operand| self.value(operand)).collect();
        self.graph.opaque(work, inputs)
    }

    fn float(&mut self, operation: Float, instruction: Value) -> Id {
        self.opaque(Work::Float(operation, precision(instruction).unwrap_or(Precision::Single)), instruction)
    }

    fn compute(&mut self, at: Value) -> Id {
        use Opcode::*;
        let Some(opcode) = at.opcode() else { return FALSE };
        let operator = match opcode {
            LLVMAdd | LLVMSub => Operator::Add,
            LLVMMul => Operator::Multiply,
            LLVMSDiv => Operator::Divide,
            LLVMUDiv => Operator::DivideUnsigned,
            LLVMSRem => Operator::Remainder,
            LLVMURem => Operator::RemainderUnsigned,
            LLVMAnd => Operator::And,
            LLVMOr => Operator::Or,
            LLVMXor => Operator::Xor,
            LLVMShl => Operator::ShiftLeft,
            LLVMAShr => Operator::ShiftRight,
            LLVMLShr => Operator::ShiftRightUnsigned,
            LLVMICmp => return self.compare(at),
            LLVMFAdd | LLVMFSub => return self.float(Float::Add, at),
            LLVMFMul => return self.float(Float::Multiply, at),
            LLVMFDiv | LLVMFRem => return self.float(Float::Divide, at),
            LLVMFCmp => return self.float(Float::Compare, at),
            LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc | LLVMFPExt => {
                return self.float(Float::Convert, at);
            }
            LLVMTrunc | LLVMZExt | LLVMSExt => return self.resize(at, opcode),
            LLVMBitCast | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr | LLVMFreeze => return self.operand(at, 0),
            LLVMSelect => {
                let [condition, then, otherwise] = [0, 1, 2].map(|index| self.operand(at, index));
                return self.graph.select(condition, then, otherwise);
            }
            LLVMGetElementPtr => {
                let module = self.source.module;
                let (constant, indexes) =
                    self.address_terms.entry(at).or_insert_with(|| module.address_terms(at)).clone();
                let mut parts = vec![(self.operand(at, 0), 1)];
                parts.extend(indexes.into_iter().map(|(index, scale)| (self.value(index), scale)));
                return self.graph.sum(constant, &parts);
            }
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => return self.rearrange(at, opcode),
            LLVMAlloca => return FALSE,
            LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg => return self.memory_instruction(at, opcode),
            LLVMFence => return self.graph.push(Op::Fence, Vec::new(), self.scope()),
            LLVMCall => return self.call(at),
            _ => return self.opaque(Work::Wire, at),
        };
        let (lanes, bits) = (lanes(at.ty()), at.ty().scalar().bits());
        let [left, right] = [0, 1].map(|index| self.operand(at, index));
        let mut part = |lane| {
            let [left, right] = [left, right].map(|whole| self.graph.part(whole, lane, lanes));
            let right = if opcode == LLVMSub { self.graph.sum(0, &[(right, -1)]) } else { right };
            self.graph.binary(operator, bits, left, right)
        };
        if lanes == 1 {
            return part(0);
        }
        let parts = (0..lanes).map(part).collect();
        self.graph.pack(parts)
    }

    fn compare(&mut self, at: Value) -> Id {
        use IntPredicate::*;
        let ty = at.operand(0).ty();
        let Some(predicate) = at.int_predicate().filter(|_| !ty.is_vector()) else { return self.opaque(Work::Add, at) };
        let operator = match predicate {
            LLVMIntEQ | LLVMIntNE => Operator::Equal,
            LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE => Operator::Less,
            _ => Operator::LessUnsigned,
        };
        let swapped = matches!(predicate, LLVMIntSGT | LLVMIntUGT | LLVMIntSLE | LLVMIntULE);
        let [left, right] = [swapped, !swapped].map(|second| self.operand(at, second.into()));
        let result = self.graph.binary(operator, if ty.is_int() { ty.bits() } else { 64 }, left, right);
        let negated = matches!(predicate, LLVMIntNE | LLVMIntSLE | LLVMIntULE | LLVMIntSGE | LLVMIntUGE);
        if negated { self.graph.not(result) } else { result }
    }

    /// Values are held sign-extended, and 32 bits are taken to be enough for any index.
    fn resize(&mut self, at: Value, opcode: Opcode) -> Id {
        let value = self.operand(at, 0);
        if at.ty().is_vector() {
            return value;
        }
        match (opcode, at.operand(0).ty().bits(), at.ty().bits()) {
            (Opcode::LLVMTrunc, _, 1) => self.graph.binary(Operator::And, 8, value, TRUE),
            (Opcode::LLVMTrunc, _, to) if self.graph.as_constant(value).is_some() => {
                self.graph.binary(Operator::Add, to, value, FALSE)
            }
            (Opcode::LLVMSExt, 1, _) => self.graph.sum(0, &[(value, -1)]),
            (Opcode::LLVMZExt, from @ 2..32, to) => {
                let mask = self.graph.constant((1 << from) - 1);
                self.graph.binary(Operator::And, to, value, mask)
            }
            _ => value,
        }
    }

    fn rearrange(&mut self, at: Value, opcode: Opcode) -> Id {
        let (vector, lanes) = (self.operand(at, 0), lanes(at.operand(0).ty()));
        let parts = if opcode == Opcode::LLVMShuffleVector {
            let wholes = [vector, self.operand(at, 1)];
            let mut pick = |lane: u32| self.graph.part(wholes[usize::from(lane >= lanes)], lane % lanes, lanes);
            at.shuffle_mask().into_iter().map(|lane| lane.map_or(FALSE, &mut pick)).collect()
        } else {
            let index = self.operand(at, at.operand_count() - 1);
            let Some(index) = self.graph.as_constant(index) else { return self.opaque(Work::Logic, at) };
            if opcode == Opcode::LLVMExtractElement {
                return self.graph.part(vector, index as u32, lanes);
            }
            let element = self.operand(at, 1);
            (0..lanes)
                .map(|lane| if lane == index as u32 { element } else { self.graph.part(vector, lane, lanes) })
                .collect()
        };
        self.graph.pack(parts)
    }

    fn call(&mut self, at: Value) -> Id {
        let name = at.callee_name().unwrap_or_default();
        if let Some(intrinsic) = name.strip_prefix("aocl.") {
            return self.intrinsic(intrinsic, at);
        }
        let signature = builtins::parse(&name);
        let plain = match &signature {
            Some(signature) => &signature.name,
            None => name.split('.').nth(1).unwrap_or(&name),
        };
        if matches!(plain, "memcpy" | "memmove" | "memset") {
            return self.copy(at, plain == "memset");
        }
        if at.ty().is_void() {
            return FALSE;
        }
        let inputs: Vec<Id> = at.arguments().into_iter().map(|argument| self.value(argument)).collect();
        let precision = precision(at);
        let bits = if at.ty().is_int() { at.ty().bits() } else { 0 };
        match (plain, precision, &inputs[..]) {
            ("fmuladd" | "fma" | "mad", Some(precision), &[left, right, addend]) => {
                let product = self.graph.opaque(Work::Float(Float::Multiply, precision), vec![left, right]);
                self.graph.opaque(Work::Float(Float::Add, precision), vec![product, addend])
            }
            ("min" | "smin" | "umin", None, &[left, right]) if bits > 0 => self.extreme(bits, left, right, false),
            ("max" | "smax" | "umax", None, &[left, right]) if bits > 0 => self.extreme(bits, left, right, true),
            ("clamp", None, &[value, low, high]) if bits > 0 => {
                let raised = self.extreme(bits, value, low, true);
                self.extreme(bits, raised, high, false)
            }
            ("mul24" | "mad24", None, &[left, right, ..]) if bits > 0 => {
                let product = self.graph.binary(Operator::Multiply, bits, left, right);
                self.graph.binary(Operator::Add, bits, product, inputs.get(2).copied().unwrap_or(FALSE))
            }
            _ => {
                let steps = Work::of_function(plain, precision).into_iter();
                steps.fold(inputs, |inputs, work| vec![self.graph.opaque(work, inputs)])[0]
            }
        }
    }

    fn extreme(&mut self, bits: u32, left: Id, right: Id, larger: bool) -> Id {
        let less = self.graph.binary(Operator::Less, bits, left, right);
        if larger { self.graph.select(less, right, left) } else { self.graph.select(less, left, right) }
    }

    fn intrinsic(&mut self, name: &str, at: Value) -> Id {
        let axis = || at.operand(0).as_int().unwrap_or(0).clamp(0, 2) as u8;
        match name {
            "local_id" => self.coordinate(Coordinate::LocalId, axis()),
            "group_id" => self.coordinate(Coordinate::GroupId, axis()),
            "local_size" => self.coordinate(Coordinate::LocalSize, axis()),
            "num_groups" => self.coordinate(Coordinate::NumGroups, axis()),
            "global_offset" => self.coordinate(Coordinate::GlobalOffset, axis()),
            "global_size" => self.in_items(Coordinate::NumGroups, axis()),
            "global_id" => {
                let start = self.in_items(Coordinate::GroupId, axis());
                let [id, offset] =
                    [Coordinate::LocalId, Coordinate::GlobalOffset].map(|of| self.coordinate(of, axis()));
                self.graph.sum(0, &[(start, 1), (id, 1), (offset, 1)])
            }
            "lane" => {
                let id = self.coordinate(Coordinate::LocalId, 0);
                self.graph.opaque(Work::Wire, vec![id])
            }
            "barrier" => self.mark(Op::Barrier, Vec::new()),
            "fence" => self.graph.push(Op::Fence, Vec::new(), self.scope()),
            _ if name.starts_with("rt.channel") => self.channel(at, name.ends_with("write")),
            _ => self.graph.opaque(Work::Wire, Vec::new()),
        }
    }

    fn coordinate(&mut self, coordinate: Coordinate, axis: u8) -> Id {
        let required = self.source.kernel.reqd_work_group_size.map(|size| size[usize::from(axis)]);
        match (coordinate, required) {
            (Coordinate::LocalSize | Coordinate::NumGroups, _) if self.source.single_work_item => TRUE,
            _ if self.source.single_work_item => FALSE,
            (Coordinate::LocalSize, Some(size)) => self.graph.constant(size.into()),
            (Coordinate::LocalId, Some(1)) => FALSE,
            _ => self.graph.pure(Op::Coordinate(coordinate, axis), Vec::new()),
        }
    }

    fn in_items(&mut self, groups: Coordinate, axis: u8) -> Id {
        let [groups, size] = [groups, Coordinate::LocalSize].map(|coordinate| self.coordinate(coordinate, axis));
        self.graph.binary(Operator::Multiply, 64, groups, size)
    }

    /// The item passes through a temporary, which a read fills whole.
    fn channel(&mut self, at: Value, writes: bool) -> Id {
        let (site, item) = (at.operand(1).as_int().unwrap_or(0) as u32, at.operand(2));
        let object = self.source.target(item);
        let bytes = self.source.objects[object].ty.map_or(1, |ty| self.source.module.size_of(ty));
        let (address, mut inputs) = (self.value(item), vec![self.operand(at, 0), self.predicate]);
        if writes {
            inputs.push(self.load(object, address, bytes, false));
        }
        let node = self.graph.push(Op::Channel { site, writes }, inputs, self.scope());
        if !writes {
            // A temporary's old value is dead, so a conditional read must not seem to keep it.
            let predicate = std::mem::replace(&mut self.predicate, TRUE);
            self.store(object, address, bytes, node, false);
            self.predicate = predicate;
        }
        node
    }
}

fn lanes(ty: Type) -> u32 {
    if ty.is_vector() { ty.length() as u32 } else { 1 }
}

/// Of the widest float that an instruction takes or gives.
fn precision(at: Value) -> Option<Precision> {
    let types = at.operands().into_iter().chain([at]).map(|value| value.ty().scalar());
    let bits = types.filter(|ty| ty.is_float()).map(Type::bits).max()?;
    Some(if bits > 32 { Precision::Double } else { Precision::Single })
}
