//! Arithmetic notation for writing the bodies of built-in functions. Every operation works on scalars and vectors,
//! and picks its instruction by the type and signedness of its left side, as C would.

use std::ops;

use llvm_sys::LLVMRealPredicate as FloatPredicate;

use super::float_type;
use crate::ir::{Builder, IntPredicate, Opcode, Type, Value, llvm};

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub builder: &'a Builder,
    pub value: Value,
    pub is_signed: bool,
}

/// The right side of an operation: an expression, or a number that takes the type of the left side.
pub trait Operand {
    fn like(self, ty: Type) -> Value;
}

impl Operand for Expr<'_> {
    fn like(self, _: Type) -> Value {
        self.value
    }
}

impl Operand for i64 {
    fn like(self, ty: Type) -> Value {
        if ty.scalar().is_float() { (self as f64).like(ty) } else { ty.constant(self) }
    }
}

impl Operand for f64 {
    fn like(self, ty: Type) -> Value {
        Value(llvm!(core::LLVMConstReal(ty.0, self)))
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident = $unsigned:ident | $signed:ident | $float:ident;)*) => {$(
        impl<'a, R: Operand> ops::$trait<R> for Expr<'a> {
            type Output = Expr<'a>;

            fn $method(self, right: R) -> Expr<'a> {
                let opcode = self.by_type(Opcode::$unsigned, Opcode::$signed, Opcode::$float);
                self.with(self.builder.binary(opcode, self.value, right.like(self.ty())))
            }
        }
    )*};
}

operators! {
    Add::add = LLVMAdd | LLVMAdd | LLVMFAdd;
    Sub::sub = LLVMSub | LLVMSub | LLVMFSub;
    Mul::mul = LLVMMul | LLVMMul | LLVMFMul;
    Div::div = LLVMUDiv | LLVMSDiv | LLVMFDiv;
    BitAnd::bitand = LLVMAnd | LLVMAnd | LLVMAnd;
    BitOr::bitor = LLVMOr | LLVMOr | LLVMOr;
    BitXor::bitxor = LLVMXor | LLVMXor | LLVMXor;
    Shl::shl = LLVMShl | LLVMShl | LLVMShl;
    Shr::shr = LLVMLShr | LLVMAShr | LLVMAShr;
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.with(self.builder.not(self.value))
    }
}

macro_rules! comparisons {
    ($($method:ident = $unsigned:ident | $signed:ident | $float:ident;)*) => {$(
        pub fn $method(self, right: impl Operand) -> Self {
            let right = right.like(self.ty());
            self.with(if self.is_float() {
                self.builder.compare_floats(FloatPredicate::$float, self.value, right)
            } else {
                let predicate = if self.is_signed { IntPredicate::$signed } else { IntPredicate::$unsigned };
                self.builder.compare(predicate, self.value, right)
            })
        }
    )*};
}

impl<'a> Expr<'a> {
    comparisons! {
        equals = LLVMIntEQ | LLVMIntEQ | LLVMRealOEQ;
        differs = LLVMIntNE | LLVMIntNE | LLVMRealUNE;
        below = LLVMIntULT | LLVMIntSLT | LLVMRealOLT;
        at_most = LLVMIntULE | LLVMIntSLE | LLVMRealOLE;
        above = LLVMIntUGT | LLVMIntSGT | LLVMRealOGT;
        at_least = LLVMIntUGE | LLVMIntSGE | LLVMRealOGE;
    }

    pub fn with(self, value: Value) -> Self {
        Expr { value, ..self }
    }

    pub fn ty(self) -> Type {
        self.value.ty()
    }

    pub fn width(self) -> u32 {
        self.ty().bits()
    }

    pub fn is_float(self) -> bool {
        self.ty().scalar().is_float()
    }

    pub fn by_type<T>(self, unsigned: T, signed: T, float: T) -> T {
        match (self.is_float(), self.is_signed) {
            (true, _) => float,
            (false, true) => signed,
            (false, false) => unsigned,
        }
    }

    pub fn signed(self, is_signed: bool) -> Self {
        Expr { is_signed, ..self }
    }

    /// A constant of this expression's type.
    pub fn constant(self, number: impl Operand) -> Self {
        self.with(number.like(self.ty()))
    }

    /// Of a condition: `then` where it holds.
    pub fn pick(self, then: Self, otherwise: impl Operand) -> Self {
        then.with(self.builder.select(self.value, then.value, otherwise.like(then.ty())))
    }

    /// An intrinsic that is overloaded on this type, such as `fabs`.
    pub fn apply(self, intrinsic: &str, others: &[Self]) -> Self {
        let arguments: Vec<Value> = std::iter::once(self.value).chain(others.iter().map(|other| other.value)).collect();
        self.with(self.builder.intrinsic(&format!("llvm.{intrinsic}"), &[self.ty()], &arguments))
    }

    pub fn abs(self) -> Self {
        if self.is_float() { self.apply("fabs", &[]) } else { self.below(0).pick(self.constant(0) - self, self) }
    }

    /// For floating-point numbers, OpenCL's `min`: not defined for NaN, and so one instruction.
    pub fn min(self, other: impl Operand) -> Self {
        let other = self.constant(other);
        if self.is_float() {
            other.below(self).pick(other, self)
        } else {
            self.apply(self.by_type("umin", "smin", ""), &[other])
        }
    }

    pub fn max(self, other: impl Operand) -> Self {
        let other = self.constant(other);
        if self.is_float() {
            self.below(other).pick(other, self)
        } else {
            self.apply(self.by_type("umax", "smax", ""), &[other])
        }
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.apply("copysign", &[sign])
    }

    pub fn is_nan(self) -> Self {
        self.differs(self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().equals(f64::INFINITY)
    }

    /// The same kind of number with elements of another width, rounded to nearest or cut.
    pub fn resize(self, bits: u32) -> Self {
        let to = self.ty().with_scalar(if self.is_float() { float_type(bits) } else { Type::int(bits) });
        let opcode = match bits < self.width() {
            true => self.by_type(Opcode::LLVMTrunc, Opcode::LLVMTrunc, Opcode::LLVMFPTrunc),
            false => self.by_type(Opcode::LLVMZExt, Opcode::LLVMSExt, Opcode::LLVMFPExt),
        };
        self.cast(opcode, to)
    }

    /// Halves are computed in single precision, so that they are rounded only once.
    pub fn at_least_single(self) -> Self {
        self.resize(self.width().max(32))
    }

    /// Rounds to nearest by way of single precision, since CPUs have no instruction from double to half.
    pub fn round_to(self, bits: u32) -> Self {
        self.resize(bits.max(32)).resize(bits)
    }

    pub fn cast(self, opcode: Opcode, to: Type) -> Self {
        self.with(self.builder.cast(opcode, self.value, to))
    }

    /// The bit pattern, as a signed integer.
    pub fn bits(self) -> Self {
        self.reinterpret(self.ty().with_scalar(Type::int(self.width()))).signed(true)
    }

    pub fn reinterpret(self, ty: Type) -> Self {
        self.cast(Opcode::LLVMBitCast, ty)
    }

    /// A vector's elements, or the scalar itself.
    pub fn lanes(self) -> Vec<Self> {
        if !self.ty().is_vector() {
            return vec![self];
        }
        (0..self.ty().length() as i64)
            .map(|lane| self.with(self.builder.extract(self.value, Value::i32(lane))))
            .collect()
    }

    pub fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> Self {
        self.lanes().into_iter().reduce(combine).expect("a value has a lane")
    }

    /// The inverse of [`Expr::lanes`].
    pub fn from_lanes(lanes: &[Self]) -> Self {
        let [first, _, ..] = *lanes else { return lanes[0] };
        let insert =
            |vector, (lane, index): (&Self, i64)| first.builder.insert_element(vector, lane.value, Value::i32(index));
        first.with(lanes.iter().zip(0..).fold(first.ty().vector(lanes.len() as u32).poison(), insert))
    }

    /// A scalar repeated to the length of `shape`, if that is a vector.
    pub fn spread(self, shape: Type) -> Self {
        if shape.is_vector() && !self.ty().is_vector() {
            self.with(self.builder.splat(self.value, shape.length() as u32))
        } else {
            self
        }
    }
}

/// Applies a function of scalars to each lane of arguments of one length.
pub fn per_lane<'a>(arguments: &[Expr<'a>], mut function: impl FnMut(&[Expr<'a>]) -> Expr<'a>) -> Expr<'a> {
    let lanes: Vec<Vec<Expr>> = arguments.iter().map(|argument| argument.lanes()).collect();
    let results = (0..lanes[0].len()).map(|lane| function(&lanes.iter().map(|all| all[lane]).collect::<Vec<_>>()));
    Expr::from_lanes(&results.collect::<Vec<_>>())
}
