//! A built kernel's parameters, and which of a step's arguments each takes.

use cpp_demangle::Symbol;
use cutset_model::data::{Element, Scalar};
use cutset_plan::launch::{LaunchArgument, Passed, StepLaunch};
use serde::{Deserialize, Serialize};

use crate::arguments::{can_point_at, describe, has_same_bits};
use crate::error::DeviceError;

const HANDLE_BYTES: usize = 8;
/// CUDA's names of numbers, and of its vectors without their lanes.
const NUMBERS: [(Scalar, &[&str]); 11] = [
    (Scalar::I8, &["char", "signed char"]),
    (Scalar::U8, &["unsigned char", "uchar", "bool"]),
    (Scalar::I16, &["short"]),
    (Scalar::U16, &["unsigned short", "ushort"]),
    (Scalar::I32, &["int"]),
    (Scalar::U32, &["unsigned int", "uint"]),
    (Scalar::I64, &["long", "long long", "longlong"]),
    (Scalar::U64, &["unsigned long", "unsigned long long", "ulong", "ulonglong"]),
    (Scalar::F16, &["__half"]),
    (Scalar::F32, &["float"]),
    (Scalar::F64, &["double"]),
];

/// A `__global__` function.
#[derive(Serialize, Deserialize)]
pub(in crate::cuda) struct Entry {
    /// Its name in the cubin.
    pub lowered: String,
    /// In bytes.
    pub spills: u64,
    parameters: Vec<Parameter>,
}

#[derive(Serialize, Deserialize)]
struct Parameter {
    /// Such as `float const*`. It has no typedefs.
    type_name: String,
    bytes: usize,
}

impl Entry {
    /// `signature` is the lowered name of the glue's template for it.
    pub(super) fn new(lowered: &str, signature: &str, spills: u64) -> Result<Self, DeviceError> {
        let unreadable = || DeviceError::Build(format!("cannot read a kernel's parameters from `{signature}`"));
        Ok(Self { lowered: lowered.to_owned(), spills, parameters: parameters(signature).ok_or_else(unreadable)? })
    }

    /// For each parameter, the position of its argument.
    ///
    /// CUDA passes no local arrays or samplers. A buffer that fills a symbol is passed if the kernel takes that many.
    pub fn arguments_of(&self, step: &StepLaunch) -> Result<Vec<usize>, DeviceError> {
        let entry = &step.entry;
        let mut passed: Vec<_> = (0..step.arguments.len()).collect();
        passed.retain(|at| !matches!(step.arguments[*at].passed, Passed::LocalBytes(_) | Passed::Sampler(_)));
        if passed.len() > self.parameters.len() {
            passed.retain(|at| step.arguments[*at].symbol.is_none());
        }
        if passed.len() != self.parameters.len() {
            let types: Vec<_> = self.parameters.iter().map(|own| own.type_name.as_str()).collect();
            return Err(DeviceError::Signature(format!(
                "`{entry}` takes {} arguments ({}), and the model gives {}",
                types.len(),
                types.join(", "),
                passed.len()
            )));
        }
        for ((parameter, position), number) in self.parameters.iter().zip(&passed).zip(1..) {
            let argument = &step.arguments[*position];
            if let Err(advice) = parameter.takes(argument) {
                return Err(DeviceError::Signature(format!(
                    "argument {number} of `{entry}` is `{}`, and the model gives `{}`, {}{advice}",
                    parameter.type_name,
                    argument.name,
                    describe(argument)
                )));
            }
        }
        Ok(passed)
    }
}

impl Parameter {
    /// The error is what there is to add to the two types.
    fn takes(&self, argument: &LaunchArgument) -> Result<(), String> {
        let pointee = self.type_name.strip_suffix('*');
        let declared = element_named(pointee.unwrap_or(&self.type_name));
        let given = argument.element.as_plain();
        let is_a_handle = pointee.is_none() && self.type_name == "unsigned long long";
        let fits = match argument.passed {
            Passed::Slot(_) if argument.image.is_some() => is_a_handle,
            Passed::Slot(_) if declared.zip(given).is_some_and(|(own, given)| own.lanes == 3 && given.lanes == 3) => {
                return Err("; CUDA packs a vector of three, so give its numbers and a last dimension of 3".into());
            }
            Passed::Slot(_) => {
                pointee.is_some() && declared.zip(given).is_none_or(|(own, given)| can_point_at(own, given))
            }
            Passed::Null => pointee.is_some() && self.bytes == HANDLE_BYTES,
            _ if pointee.is_some() => false,
            _ if let Some((declared, given)) = declared.zip(given) => has_same_bits(declared, given),
            _ if self.bytes != argument.element.bytes() => {
                return Err(format!("; they take {} and {} bytes", self.bytes, argument.element.bytes()));
            }
            _ => true,
        };
        if fits { Ok(()) } else { Err(String::new()) }
    }
}

fn element_named(type_name: &str) -> Option<Element> {
    let bare = type_name.trim_end_matches(" const").trim_end_matches(" volatile").trim_end_matches(" const");
    let number = bare.trim_end_matches(['1', '2', '3', '4']);
    let lanes = if number == bare { 1 } else { bare[number.len()..].parse().ok()? };
    let (scalar, _) = NUMBERS.iter().find(|(_, names)| names.contains(&number))?;
    (lanes <= 4).then_some(Element { scalar: *scalar, lanes })
}

/// Reads `void cutset_signature<void (float*, int), cutset_sizes<8, 4> >()`. In the mangled name, 8 is `Lm8E`.
fn parameters(mangled: &str) -> Option<Vec<Parameter>> {
    let (_, sizes) = mangled.rsplit_once("cutset_sizes")?;
    let sizes = sizes.split("Lm").skip(1).map(|size| size.split('E').next()?.parse().ok());
    let demangled = Symbol::new(mangled).ok()?.demangle().ok()?;
    let (_, list) = demangled.split_once("<void (")?;
    let (list, _) = list.rsplit_once("), cutset_sizes")?;
    let mut depth = 0;
    let is_a_separator = |letter: char| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        depth == 0 && letter == ','
    };
    let parameter = |(name, bytes): (&str, Option<usize>)| {
        // A pointer to rows is a pointer all the same.
        let name = name.trim().replace(" restrict", "");
        let type_name = if name.contains("(*)") { name.replace(" (*) ", "") + "*" } else { name };
        Some(Parameter { type_name, bytes: bytes? })
    };
    list.split(is_a_separator).zip(sizes).map(parameter).collect()
}
