//! A kernel's arguments as its source declares them, and what a scalar or an image among them is likely to be.

use super::structs::ElementDraft;
use super::types::{AddressSpace, Base};
use super::unit::{Function, Item};
use crate::data::{Element, Scalar};
use crate::kernel::Access;

const BYTE: ElementDraft = ElementDraft::Plain(Element { scalar: Scalar::U8, lanes: 1 });
/// The endings of `read_image` and `write_image`, with a channel type that each can be used with.
const CHANNEL_TYPES: [(&str, &str); 4] = [("f", "f32"), ("ui", "u32"), ("i", "i32"), ("h", "f16")];

/// One argument, as the signature has it.
#[derive(PartialEq)]
pub(super) struct Declared {
    pub name: String,
    /// An image and a sampler have bytes.
    pub element: ElementDraft,
    pub passing: Passing,
    pub is_const: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    Value,
    Pointer(AddressSpace),
    Image(DeclaredImage),
    Sampler,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct DeclaredImage {
    pub dimensions: usize,
    pub is_depth: bool,
    pub access: Access,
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
        let refusal = |what: &str| {
            let verb = if declared.is_pointer { "points to" } else { "is" };
            Err(format!("`{name}` {verb} {what}, which a model has no type for"))
        };
        let by_its_type = if declared.is_pointer { Passing::Pointer(declared.space) } else { Passing::Value };
        let (element, passing) = match &declared.base {
            Base::Element(element) => (element.clone().named(name), by_its_type),
            &Base::Image { dimensions, is_depth } => {
                (BYTE, Passing::Image(DeclaredImage { dimensions, is_depth, access: declared.access }))
            }
            Base::Sampler => (BYTE, Passing::Sampler),
            Base::Other(what) if declared.is_pointer && ["a `void`", "a `bool`"].contains(&what.as_str()) => {
                (BYTE, by_its_type)
            }
            Base::Other(what) => return refusal(what),
            Base::Incomplete(_) => return refusal("a struct without a definition"),
        };
        let is_const = declared.is_const || passing == Passing::Pointer(AddressSpace::Constant);
        arguments.push(Declared { name: name.clone(), element, passing, is_const });
    }
    Ok(arguments)
}

impl Declared {
    /// Whether one argument of a model suits both.
    pub fn is_passed_like(&self, other: &Self) -> bool {
        let in_a_model = |own: &Self| match own.passing {
            Passing::Pointer(space) if space != AddressSpace::Local => Passing::Pointer(AddressSpace::Global),
            passing => passing,
        };
        self.element == other.element && in_a_model(self) == in_a_model(other)
    }

    /// The channel type that suits how `code` reads or writes this image. In a helper, the image may have another name.
    pub fn channel_guess(&self, code: &[&Item]) -> &'static str {
        let mut calls = Vec::new();
        for words in code.iter().map(|item| item.words()) {
            for call in words.windows(3) {
                let ending = call[0].strip_prefix("read_image").or(call[0].strip_prefix("write_image"));
                let channel = CHANNEL_TYPES.iter().find(|(own, _)| Some(*own) == ending);
                calls.extend(channel.map(|(_, channel)| (call[2] == self.name, *channel)));
            }
        }
        calls.iter().find(|(is_its_own, _)| *is_its_own).or(calls.first()).map_or("f32", |(_, channel)| channel)
    }
}

impl ScalarGuess {
    /// Most integers that a kernel takes are extents or strides.
    pub fn of(name: &str, element: Element) -> Self {
        let name = name.to_lowercase();
        let has_part = |parts: &[&str]| name.split('_').any(|part| parts.contains(&part));
        if element.scalar.is_float() {
            Self::Float
        } else if name.contains("offset") {
            Self::Integer(0)
        } else if element.scalar.bytes() < 4 || has_part(&["inc", "incx", "incy", "radius", "rad", "sign"]) {
            Self::Integer(1)
        } else {
            Self::Size
        }
    }
}
