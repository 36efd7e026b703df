//! How long operations take, for each device family and compiler generation.
//!
//! Figures that the vendor's Best Practices Guide or measured designs give are marked. The others are estimates from
//! the vendor's floating-point cores, and matter only where they lie on a loop's critical path.

use aoclsim_timing::Family;

use super::Target;

/// Times are in eighths of a cycle, because several simple operations fit between two registers.
pub const TICKS: u32 = 8;

/// The cycles that a load spends in its unit and the interconnect, as measured on Stratix V. The memory's own time is extra.
const LOAD_UNIT_CYCLES: u32 = 49;

/// What an operation is, as far as time goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    Wire,
    Logic,
    Add,
    Multiply,
    Divide,
    Float(Float, Precision),
    /// A function of an RTL library, with its stated latency.
    Library(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Float {
    Add,
    Multiply,
    Divide,
    Root,
    Compare,
    Convert,
    /// Exponentials and logarithms.
    Exponential,
    /// Trigonometric functions, powers and the like.
    Transcendental,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Precision {
    Single,
    Double,
}

impl Work {
    pub fn name(self) -> String {
        let Self::Float(operation, precision) = self else {
            return match self {
                Self::Multiply => "integer multiply",
                Self::Divide => "integer divide",
                Self::Library(_) => "library call",
                _ => "integer logic",
            }
            .to_owned();
        };
        let operation = match operation {
            Float::Add => "add",
            Float::Multiply => "multiply",
            Float::Divide => "divide",
            Float::Root => "square root",
            Float::Compare => "compare",
            Float::Convert => "conversion",
            Float::Exponential | Float::Transcendental => "function",
        };
        format!("{} {operation}", if precision == Precision::Single { "float" } else { "double" })
    }

    /// The operations, in series, behind a built-in or one of LLVM's intrinsics.
    pub fn of_function(name: &str, precision: Option<Precision>) -> Vec<Work> {
        let name = name.trim_start_matches("native_").trim_start_matches("half_").trim_start_matches("fast_");
        let Some(precision) = precision else {
            return match name {
                "mul24" | "mul_hi" | "mad24" | "mad_hi" | "mad_sat" => vec![Self::Multiply],
                _ => vec![Self::Logic],
            };
        };
        let steps: &[Float] = match name {
            "fabs" | "copysign" | "select" | "bitselect" | "shuffle" | "shuffle2" | "signbit" => {
                return vec![Self::Logic];
            }
            "fmin" | "fmax" | "min" | "max" | "minnum" | "maxnum" | "step" | "sign" => &[Float::Compare],
            "clamp" => &[Float::Compare, Float::Compare],
            "floor" | "ceil" | "round" | "rint" | "trunc" | "ldexp" => &[Float::Convert],
            "fdim" | "fract" => &[Float::Add],
            "degrees" | "radians" => &[Float::Multiply],
            "cross" | "mix" => &[Float::Multiply, Float::Add],
            "dot" => &[Float::Multiply, Float::Add, Float::Add],
            "length" | "distance" | "hypot" | "normalize" => &[Float::Multiply, Float::Add, Float::Add, Float::Root],
            "divide" | "recip" => &[Float::Divide],
            "sqrt" | "rsqrt" => &[Float::Root],
            _ if name.starts_with("convert_") => &[Float::Convert],
            _ if name.starts_with("is") => &[Float::Compare],
            _ if name.starts_with("exp") || name.starts_with("log") => &[Float::Exponential],
            _ => &[Float::Transcendental],
        };
        steps.iter().map(|&step| Self::Float(step, precision)).collect()
    }
}

/// The time of one operation, in ticks.
#[derive(Debug, Clone, Copy, Default)]
pub struct Delay {
    /// In the pipeline, which the compiler registers freely to keep the clock high.
    pub depth: u32,
    /// In a loop's feedback path, where it gives up clock rate for II.
    pub feedback: u32,
}

impl Delay {
    fn cycles(cycles: u32) -> Self {
        Self { depth: cycles.saturating_mul(TICKS), feedback: cycles.saturating_mul(TICKS) }
    }
}

pub struct Latencies {
    family: Family,
    sdk: u32,
    global_load: u32,
}

impl Latencies {
    pub fn new(target: &Target) -> Self {
        let board = target.board;
        let mhz = target.fmax_mhz.unwrap_or(board.kernel_mhz);
        let global_load = LOAD_UNIT_CYCLES + (board.memories[0].timing.latency_ns * mhz / 1000.0) as u32;
        Self { family: board.family, sdk: board.sdk, global_load }
    }

    /// Floating-point DSP blocks, which can also accumulate in one cycle.
    pub fn has_hard_floats(&self) -> bool {
        !matches!(self.family, Family::CycloneV | Family::StratixV)
    }

    /// Later compilers keep an outer loop pipelined when an inner loop's trip count varies.
    pub fn pipelines_uneven_nests(&self) -> bool {
        self.sdk >= 19
    }

    /// Whether a load that is read repeatedly gets a cache even if some loop makes it sequential. With SDK 14 it was
    /// measured not to.
    pub fn caches_sequences(&self) -> bool {
        self.sdk >= 16
    }

    /// Cycles lost on each entry to an inner loop. Stratix 10 issues iterations before it knows the exit condition.
    pub fn loop_gap(&self) -> u32 {
        if self.family == Family::Stratix10 { 3 } else { 1 }
    }

    /// Iterations that start before the exit condition is known, unless a pragma says otherwise.
    pub fn speculated_iterations(&self) -> u32 {
        if self.sdk >= 19 { 3 } else { 0 }
    }

    /// Cycles of control logic in each pass through a loop, and in a barrier.
    pub fn control(&self) -> u32 {
        if self.family == Family::Stratix10 { 6 } else { 3 }
    }

    pub fn work(&self, work: Work) -> Delay {
        let deep = self.family == Family::Stratix10;
        match work {
            Work::Wire => Delay::default(),
            Work::Logic => Delay { depth: if deep { 4 } else { 2 }, feedback: 0 },
            Work::Add => Delay { depth: if deep { 8 } else { 4 }, feedback: 1 },
            Work::Multiply => Delay::cycles(if deep { 5 } else { 3 }),
            Work::Divide => Delay::cycles(32),
            Work::Library(cycles) => Delay::cycles(cycles.min(1 << 20)),
            Work::Float(operation, precision) => self.float(operation, precision),
        }
    }

    fn float(&self, operation: Float, precision: Precision) -> Delay {
        // Stratix V and Cyclone V, Arria 10, Stratix 10.
        let cycles: [u32; 3] = match (operation, precision) {
            // Measured on Stratix V.
            (Float::Add, Precision::Single) => [8, 4, 4],
            // The guide's examples, for Stratix V: 6 and 11.
            (Float::Multiply, Precision::Single) => [6, 4, 4],
            (Float::Add, Precision::Double) => [11, 11, 18],
            (Float::Multiply, Precision::Double) => [10, 10, 14],
            (Float::Divide, Precision::Single) => [14, 18, 28],
            (Float::Divide, Precision::Double) => [40, 40, 60],
            (Float::Root, Precision::Single) => [12, 12, 20],
            (Float::Root, Precision::Double) => [32, 32, 48],
            (Float::Convert, _) => [5, 5, 8],
            (Float::Exponential, Precision::Single) => [20, 20, 32],
            (Float::Exponential, Precision::Double) => [42, 42, 64],
            (Float::Transcendental, Precision::Single) => [40, 40, 60],
            (Float::Transcendental, Precision::Double) => [80, 80, 120],
            // A comparison is integer logic, so a running maximum keeps II 1.
            (Float::Compare, _) => return Delay { depth: 2 * TICKS, feedback: 3 },
        };
        let column = usize::from(self.has_hard_floats()) + usize::from(self.family == Family::Stratix10);
        Delay::cycles(cycles[column])
    }

    /// A dependence through RAM costs 7 cycles as measured with SDK 14, and 2 in the guide, which is later.
    pub fn ram(&self, writes: bool) -> Delay {
        let (depth, early) = if writes { (2, 3) } else { (8, 4) };
        Delay { depth: depth * TICKS, feedback: if self.sdk < 16 { early } else { 1 } * TICKS }
    }

    /// A dependence through global memory is scheduled for the worst case: 227 cycles in the guide.
    pub fn global(&self, writes: bool) -> Delay {
        let (depth, feedback) = if writes { (4, 67) } else { (self.global_load, 160) };
        Delay { depth: depth * TICKS, feedback: feedback * TICKS }
    }

    /// A hit in the constant cache, or a read of a constant table.
    pub fn constant_cache(&self) -> Delay {
        Delay::cycles(10)
    }

    pub fn channel(&self) -> Delay {
        Delay { depth: TICKS, feedback: 1 }
    }
}
