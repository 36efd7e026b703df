//! Reads the names that clang gives to overloaded functions, which tell signed from unsigned and what a pointer
//! points at, as LLVM's types do not.

use crate::ir::{Type, Value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signature {
    /// As written in OpenCL C.
    pub name: String,
    pub params: Vec<Param>,
}

/// A parameter's type, or for a pointer the type it points at. Enumerations and opaque types count as `uint`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Param {
    pub is_float: bool,
    pub is_signed: bool,
    pub bits: u32,
    /// 1 for a scalar.
    pub lanes: u32,
}

impl Param {
    const OPAQUE: Param = Param { is_float: false, is_signed: false, bits: 32, lanes: 1 };

    pub fn ty(self) -> Type {
        let scalar = if self.is_float { super::float_type(self.bits) } else { Type::int(self.bits) };
        if self.lanes > 1 { scalar.vector(self.lanes) } else { scalar }
    }
}

/// `None` unless the name is mangled.
pub fn parse(mangled: &str) -> Option<Signature> {
    let mut parser = Parser { rest: mangled.strip_prefix("_Z")?, seen: Vec::new() };
    let name = parser.name()?.to_owned();
    let mut params = Vec::new();
    while !matches!(parser.rest, "" | "v") {
        params.push(parser.param()?);
    }
    Some(Signature { name, params })
}

/// The name of the overload that takes these arguments, each a floating-point scalar or an `int`.
pub fn mangle(name: &str, arguments: &[Value]) -> String {
    let letter = |argument: &Value| match (argument.ty().is_float(), argument.ty().bits()) {
        (true, 16) => "Dh",
        (true, 32) => "f",
        (true, _) => "d",
        (false, _) => "i",
    };
    format!("_Z{}{name}{}", name.len(), arguments.iter().map(letter).collect::<String>())
}

struct Parser<'a> {
    rest: &'a str,
    /// The compound types so far, which later ones abbreviate.
    seen: Vec<Param>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<usize> {
        self.take(self.rest.find(|character: char| !character.is_ascii_digit())?)?.parse().ok()
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length)
    }

    fn param(&mut self) -> Option<Param> {
        let compound = if self.eat("P") || self.eat("U7_Atomic") || self.qualifiers()? {
            self.param()?
        } else if self.eat("Dv") {
            let lanes = self.number()? as u32;
            self.take(1)?;
            Param { lanes, ..self.scalar()? }
        } else if self.rest.starts_with(|first: char| first.is_ascii_digit()) {
            self.name().map(|_| Param::OPAQUE)?
        } else if self.eat("S") {
            let digits = self.take(self.rest.find('_')? + 1)?.trim_end_matches('_');
            let index = if digits.is_empty() { 0 } else { usize::from_str_radix(digits, 36).ok()? + 1 };
            return self.seen.get(index).copied();
        } else {
            return self.scalar();
        };
        self.seen.push(compound);
        Some(compound)
    }

    /// Skips an address space, `volatile` and `const`, and says whether there was any.
    fn qualifiers(&mut self) -> Option<bool> {
        let length = self.rest.len();
        if self.eat("U") {
            self.name()?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some(self.rest.len() < length)
    }

    fn scalar(&mut self) -> Option<Param> {
        let code = if self.eat("Dh") { "Dh" } else { self.take(1)? };
        let bits = match code {
            "a" | "b" | "c" | "h" | "v" => 8,
            "s" | "t" | "Dh" => 16,
            "i" | "j" | "f" => 32,
            "l" | "m" | "d" => 64,
            _ => return None,
        };
        let is_float = matches!(code, "Dh" | "f" | "d");
        Some(Param { is_float, is_signed: is_float || "acsil".contains(code), bits, lanes: 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(mangled: &str) -> (String, Vec<(bool, u32, u32)>) {
        let signature = parse(mangled).unwrap();
        (signature.name, signature.params.iter().map(|param| (param.is_signed, param.bits, param.lanes)).collect())
    }

    #[test]
    fn abbreviations_repeat_earlier_types() {
        assert_eq!(
            shape("_Z6selectDv4_fS_Dv4_j"),
            ("select".into(), vec![(true, 32, 4), (true, 32, 4), (false, 32, 4)])
        );
        let (_, params) = shape("_Z21async_work_group_copyPU3AS3Dv3_tPU3AS1KS_m9ocl_event");
        assert_eq!(params[..3], [(false, 16, 3), (false, 16, 3), (false, 64, 1)]);
    }

    #[test]
    fn other_names_are_not_signatures() {
        for name in ["printf", "_Z", "_Z9min", "_Z3minS0_", "_Z3minDv4"] {
            assert_eq!(parse(name), None, "{name}");
        }
    }
}
