//! A kernel as it was written: its loops with their pragmas, and the objects that it reads and writes.

use aoclsim_aocx::design::Kernel;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Cfg, Dominators, LoopHint, Loops, Module, Opcode, SourcePosition, Type, Value, space};

/// Index into [`Source::objects`].
pub type ObjectId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Global,
    /// A `__constant` argument.
    Constant,
    /// A `__constant` variable, which is on the chip.
    Rom,
    Local,
    Private,
}

/// A variable, or whatever a pointer argument points to.
pub struct Object {
    /// `None` for pointers whose target cannot be traced.
    pub value: Option<Value>,
    pub name: String,
    pub space: Space,
    /// Nothing else refers to the same memory.
    pub distinct: bool,
    pub ty: Option<Type>,
    /// The memory attributes, each with its first integer.
    pub attributes: Vec<(String, Option<i64>)>,
}

impl Object {
    pub fn is_off_chip(&self) -> bool {
        matches!(self.space, Space::Global | Space::Constant)
    }

    pub fn attribute(&self, name: &str) -> Option<Option<i64>> {
        self.attributes.iter().find(|(known, _)| known == name).map(|&(_, value)| value)
    }
}

pub struct SourceLoop {
    pub position: SourcePosition,
    pub hints: Vec<LoopHint>,
    /// Inner loops included.
    pub written: FxHashSet<ObjectId>,
}

impl SourceLoop {
    /// A pragma's first operand, or 0 if it has none.
    pub fn hint(&self, name: &str) -> Option<i64> {
        self.hints.iter().find(|hint| hint.name == name).map(|hint| hint.values.first().copied().unwrap_or(0))
    }
}

pub struct Source<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub function: Value,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub post_dominators: Dominators,
    pub nest: Loops,
    /// In step with `nest.all`.
    pub loops: Vec<SourceLoop>,
    pub instructions: Vec<Vec<Value>>,
    pub objects: Vec<Object>,
    pub written: FxHashSet<ObjectId>,
    pub single_work_item: bool,
    /// The instructions of RTL functions' C models, with each function's latency.
    pub library: FxHashMap<Value, u32>,
    targets: FxHashMap<Value, ObjectId>,
}

impl<'a> Source<'a> {
    pub fn new(module: &'a Module, kernel: &'a Kernel, function: Value) -> Self {
        let cfg = Cfg::new(function);
        let (dominators, post_dominators) = (cfg.dominators(), cfg.post_dominators());
        let nest = Loops::new(&cfg, &dominators);
        let instructions: Vec<Vec<Value>> = cfg.blocks.iter().map(|block| block.instructions()).collect();
        let loops = nest.all.iter().map(|found| {
            let latch = cfg.blocks[found.latches[0]].terminator();
            let inside = || found.blocks.iter().flat_map(|&block| &instructions[block]).find_map(|at| at.position());
            let position = latch.loop_position().or_else(inside).unwrap_or_default();
            SourceLoop { position, hints: latch.loop_hints(), written: FxHashSet::default() }
        });
        let loops = loops.collect();

        let names_an_item = |name: String| {
            matches!(name.as_str(), "aocl.local_id" | "aocl.global_id" | "aocl.group_id" | "aocl.barrier" | "aocl.lane")
        };
        let has_items = kernel.reqd_work_group_size.is_some_and(|size| size != [1; 3])
            || instructions.iter().flatten().filter_map(|at| at.callee_name()).any(names_an_item);
        let single_work_item = kernel.max_global_work_dim == 0 || !has_items;

        let stated = |&at: &Value| Some((at, at.metadata("aocl.library")?.members().get(1)?.as_int()? as u32));
        let library = instructions.iter().flatten().filter_map(stated).collect();

        let (objects, written, targets) = Default::default();
        let mut source = Self {
            module,
            kernel,
            function,
            cfg,
            dominators,
            post_dominators,
            nest,
            loops,
            instructions,
            objects,
            written,
            single_work_item,
            library,
            targets,
        };
        source.find_objects();
        source
    }

    /// What a pointer that the kernel uses points into.
    pub fn target(&self, pointer: Value) -> ObjectId {
        self.targets[&pointer]
    }

    pub fn may_alias(&self, left: ObjectId, right: ObjectId) -> bool {
        let (a, b) = (&self.objects[left], &self.objects[right]);
        let untraced = a.value.is_none() || b.value.is_none();
        left == right || a.space == b.space && (untraced || !a.distinct && !b.distinct)
    }

    /// Whether an object may be one of the others.
    pub fn is_among(&self, object: ObjectId, others: &FxHashSet<ObjectId>) -> bool {
        others.iter().any(|&other| self.may_alias(object, other))
    }

    /// Where a parameter lies in the packed arguments.
    pub fn argument_offset(&self, parameter: Value) -> Option<(u32, u32)> {
        let index = self.function.params().iter().position(|&known| known == parameter)?;
        Some((self.kernel.args.iter().take(index).map(|arg| arg.size).sum(), self.kernel.args.get(index)?.size))
    }

    fn find_objects(&mut self) {
        for block in 0..self.instructions.len() {
            for (pointer, writes) in self.instructions[block].iter().flat_map(|&at| pointers(at)).collect::<Vec<_>>() {
                let object = self.identify(pointer);
                self.targets.insert(pointer, object);
                if writes {
                    self.written.insert(object);
                    for around in self.nest.around(block) {
                        self.loops[around].written.insert(object);
                    }
                }
            }
        }
    }

    fn identify(&mut self, pointer: Value) -> ObjectId {
        let value = trace(pointer);
        let space = match value.unwrap_or(pointer).ty().space() {
            Some(space::PRIVATE) if value.is_some_and(Value::is_global_variable) => Space::Rom,
            Some(space::PRIVATE) => Space::Private,
            Some(space::LOCAL) => Space::Local,
            Some(space::CONSTANT) if value.is_some_and(Value::is_global_variable) => Space::Rom,
            Some(space::CONSTANT) => Space::Constant,
            _ => Space::Global,
        };
        if let Some(known) = self.objects.iter().position(|object| object.value == value && object.space == space) {
            return known;
        }
        let mut object =
            Object { value, name: String::new(), space, distinct: false, ty: None, attributes: Vec::new() };
        if let Some(value) = value {
            match self.function.params().iter().position(|&parameter| parameter == value) {
                Some(index) => {
                    let declared = self.kernel.args.get(index);
                    object.name = declared.map_or_else(|| value.name(), |arg| arg.name.clone());
                    object.ty = self.function.byval_type(index as u32);
                    object.distinct = space != Space::Global || declared.is_some_and(|arg| arg.is_restrict);
                }
                None => {
                    let global = value.is_global_variable();
                    let name = value.name();
                    let prefix = format!("{}.", self.kernel.name);
                    object.name = variable_name(name.strip_prefix(&prefix).unwrap_or(&name));
                    object.ty = Some(if global { value.value_type() } else { value.allocated_type() });
                    object.distinct = true;
                    object.attributes = memory_attributes(value);
                }
            }
        }
        self.objects.push(object);
        self.objects.len() - 1
    }
}

/// The user's name for a value, without the suffixes that the optimiser adds.
pub fn variable_name(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_owned()
}

fn memory_attributes(variable: Value) -> Vec<(String, Option<i64>)> {
    let attribute = |entry: Value| {
        let members = entry.members();
        Some((members.first()?.as_metadata_string()?, members.get(1).and_then(|value| value.as_int())))
    };
    variable.metadata("aocl.memory").map(Value::members).unwrap_or_default().into_iter().filter_map(attribute).collect()
}

/// The pointers through which an instruction reaches memory, and whether it writes there.
fn pointers(instruction: Value) -> Vec<(Value, bool)> {
    if let Some(address) = instruction.address() {
        return vec![(address, !instruction.is(Opcode::LLVMLoad))];
    }
    match instruction.callee_name().as_deref().unwrap_or_default() {
        name if name.starts_with("llvm.memset") => vec![(instruction.operand(0), true)],
        name if name.starts_with("llvm.mem") => vec![(instruction.operand(0), true), (instruction.operand(1), false)],
        name if name.starts_with("aocl.rt.channel") => vec![(instruction.operand(2), name.ends_with("read"))],
        _ => Vec::new(),
    }
}

/// The variable or argument that a pointer comes from. Of several, as with swapped buffers, the first.
fn trace(pointer: Value) -> Option<Value> {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let base = value.pointer_base();
        match base.opcode() {
            _ if !seen.insert(base) => {}
            Some(Opcode::LLVMPHI) => pending.extend(base.operands().into_iter().rev()),
            Some(Opcode::LLVMSelect) => pending.extend([base.operand(2), base.operand(1)]),
            Some(Opcode::LLVMAlloca) => return Some(base),
            None if base.is_argument() || base.is_global_variable() => return Some(base),
            _ => {}
        }
    }
    None
}
