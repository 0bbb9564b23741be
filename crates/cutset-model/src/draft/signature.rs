//! A kernel's arguments as its source declares them, and what a scalar among them is likely to be.

use super::types::{AddressSpace, Base};
use super::unit::Function;
use crate::data::{Element, Scalar};

/// One argument, as the signature has it.
#[derive(PartialEq)]
pub(super) struct Declared {
    pub name: String,
    pub element: Element,
    /// `None` for a scalar.
    pub space: Option<AddressSpace>,
    pub is_const: bool,
}

#[derive(Clone, Copy)]
pub(super) enum ScalarGuess {
    Size,
    Integer(i64),
    Float,
}

pub(super) fn signature(function: &Function) -> Result<Vec<Declared>, String> {
    let mut arguments = Vec::new();
    for parameter in &function.parameters {
        let name = &parameter.name;
        let declared = parameter.declared.as_ref().ok_or_else(|| format!("the type of `{name}` is not known"))?;
        let element = match &declared.base {
            Base::Number(element) => *element,
            Base::Other(what) if declared.is_pointer && what == "a `void`" => Element { scalar: Scalar::U8, lanes: 1 },
            Base::Other(what) => {
                let verb = if declared.is_pointer { "points to" } else { "is" };
                return Err(format!("`{name}` {verb} {what}, and arguments must be numbers or arrays of them"));
            }
        };
        let space = declared.is_pointer.then_some(declared.space);
        let is_const = declared.is_const || space == Some(AddressSpace::Constant);
        arguments.push(Declared { name: name.clone(), element, space, is_const });
    }
    Ok(arguments)
}

impl Declared {
    /// Whether one argument of a model suits both.
    pub fn is_passed_like(&self, other: &Self) -> bool {
        let is_local = |own: &Self| own.space.map(|space| space == AddressSpace::Local);
        self.element == other.element && is_local(self) == is_local(other)
    }

    /// Most integers that a kernel takes are extents or strides.
    pub fn scalar_guess(&self) -> ScalarGuess {
        let name = self.name.to_lowercase();
        let has_part = |parts: &[&str]| name.split('_').any(|part| parts.contains(&part));
        if self.element.scalar.is_float() {
            ScalarGuess::Float
        } else if name.contains("offset") {
            ScalarGuess::Integer(0)
        } else if self.element.scalar.bytes() < 4 || has_part(&["inc", "incx", "incy", "radius", "rad", "sign"]) {
            ScalarGuess::Integer(1)
        } else {
            ScalarGuess::Size
        }
    }
}
