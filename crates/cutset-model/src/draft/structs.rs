//! A struct as a source declares it, in the terms of a model's `[types]`.

use std::rc::Rc;
use std::sync::Arc;

use crate::data::{Element, Struct, Type};

/// The type of an argument's elements, or of a field.
#[derive(Debug, Clone, PartialEq)]
pub enum ElementDraft {
    Plain(Element),
    Struct(Rc<StructDraft>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct StructDraft {
    /// It is empty until a tag, a `typedef` or a field gives it one.
    pub(super) name: String,
    pub(super) fields: Vec<FieldDraft>,
    pub(super) attributes: Attributes,
    laid_out: Type,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct FieldDraft {
    pub name: String,
    pub element: ElementDraft,
    pub shape: Vec<usize>,
    pub align: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Attributes {
    pub is_packed: bool,
    pub align: Option<usize>,
}

impl StructDraft {
    pub(super) fn new(name: &str, fields: Vec<FieldDraft>, attributes: Attributes) -> Self {
        let mut own = Struct::new(name, attributes.align.unwrap_or(1));
        for field in &fields {
            let element = field.element.laid_out();
            let natural = if attributes.is_packed { 1 } else { element.alignment() };
            own.push(&field.name, element, field.shape.clone(), natural.max(field.align.unwrap_or(1)));
        }
        Self { name: name.to_owned(), fields, attributes, laid_out: Type::Struct(Arc::new(own)) }
    }
}

impl ElementDraft {
    pub fn laid_out(&self) -> Type {
        match self {
            Self::Plain(element) => Type::Plain(*element),
            Self::Struct(own) => own.laid_out.clone(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.laid_out().bytes()
    }

    /// The same type. A struct without a name gets this one.
    pub fn named(self, name: &str) -> Self {
        match self {
            Self::Struct(own) if own.name.is_empty() => {
                Self::Struct(Rc::new(StructDraft { name: name.to_owned(), ..(*own).clone() }))
            }
            other => other,
        }
    }
}
