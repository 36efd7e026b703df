//! Follows each pointer back to the argument or variable that it was derived from.

use std::collections::{HashMap, HashSet};

use aoclsim_protocol::check::Storage;

use crate::ir::{Builder, Module, Opcode, Type, Value, context, llvm, space};

/// The values that a pointer may be an offset from, through any phis and selects.
pub fn roots(pointer: Value) -> Vec<Value> {
    let (mut roots, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        let base = pointer.pointer_base();
        match base.opcode() {
            _ if base.is_undefined() || !seen.insert(base) => {}
            Some(Opcode::LLVMPHI) => pending.extend(base.operands()),
            Some(Opcode::LLVMSelect) => pending.extend([base.operand(1), base.operand(2)]),
            _ => roots.push(base),
        }
    }
    roots
}

/// Whether a root is an object whose bounds can be known.
pub fn is_object(root: Value) -> bool {
    root.is_argument() || root.is_global_variable() || root.is(Opcode::LLVMAlloca)
}

pub struct Origins<'a> {
    module: &'a Module,
    function: Value,
    known: HashMap<Value, [Value; 2]>,
}

impl<'a> Origins<'a> {
    pub fn new(module: &'a Module, function: Value) -> Self {
        Self { module, function, known: HashMap::new() }
    }

    /// The `Variable` that describes the pointer's object, and that object's address. Both are null if it is unknown.
    /// Where the object depends on the path taken, so do these.
    pub fn of(&mut self, pointer: Value) -> [Value; 2] {
        let base = match roots(pointer).as_slice() {
            &[root] if is_object(root) => root,
            _ => pointer.pointer_base(),
        };
        if let Some(&origin) = self.known.get(&base) {
            return origin;
        }
        let plain = Type::pointer(space::PRIVATE);
        let origin = match base.opcode() {
            Some(Opcode::LLVMPHI) => {
                let phis = [(); 2].map(|()| Builder::before(base).phi(plain));
                self.known.insert(base, phis);
                for (value, from) in base.incoming() {
                    phis.into_iter().zip(self.of(value)).for_each(|(phi, part)| phi.add_incoming(part, from));
                }
                phis
            }
            Some(Opcode::LLVMSelect) if base.is_instruction() => {
                let (then, otherwise) = (self.of(base.operand(1)), self.of(base.operand(2)));
                [0, 1].map(|part| Builder::before(base).select(base.operand(0), then[part], otherwise[part]))
            }
            _ if is_object(base) => self.describe(base),
            _ => [plain.zero(); 2],
        };
        self.known.insert(base, origin);
        origin
    }

    fn describe(&self, object: Value) -> [Value; 2] {
        let argument = self.function.params().into_iter().position(|param| param == object).map(|index| index as u32);
        let (storage, ty) = match argument {
            Some(index) => match self.function.byval_type(index) {
                Some(structure) => (Storage::Private, structure),
                None => (Storage::Argument, Type::i8()),
            },
            None if object.is(Opcode::LLVMAlloca) => (Storage::Private, object.allocated_type()),
            None if object.ty().space() == Some(space::LOCAL) => (Storage::Local, object.value_type()),
            None => (Storage::Private, object.value_type()),
        };
        let name = source_name(object);
        let text = Value(llvm!(core::LLVMConstStringInContext2(context(), name.as_ptr().cast(), name.len(), 0)));
        let fields = [
            self.constant(text),
            Value::i64(self.module.size_of(ty) as i64),
            Value::i32(storage as i64),
            Value::i32(argument.unwrap_or(0).into()),
        ];
        let variable = llvm!(core::LLVMConstStructInContext(context(), fields.as_ptr().cast_mut().cast(), 4, 0));
        let builder =
            if object.is_instruction() { Builder::after(object) } else { Builder::at_start(self.function.entry()) };
        [self.constant(Value(variable)), builder.to_space(object, space::PRIVATE)]
    }

    fn constant(&self, contents: Value) -> Value {
        let global = Value(llvm!(core::LLVMAddGlobal(self.module.0, contents.ty().0, c"aocl.checked".as_ptr())));
        llvm!(core::LLVMSetInitializer(global.0, contents.0));
        llvm!(core::LLVMSetGlobalConstant(global.0, 1));
        global.set_alignment(8);
        global.make_internal();
        global
    }
}

/// clang names a function's static variables `function.name`, and LLVM's passes add suffixes after a dot.
fn source_name(object: Value) -> String {
    let name = object.name();
    let mut parts = name.split('.').filter(|part| !part.starts_with(|first: char| first.is_ascii_digit()));
    let part = if object.is_global_variable() { parts.next_back() } else { parts.next() };
    part.filter(|part| !part.is_empty()).unwrap_or("(unnamed)").to_owned()
}
