//! The type of a buffer's elements or of a scalar: numbers of one kind, or a struct.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Element, Scalar, Struct};
use crate::expr::{Stored, Value};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Plain(Element),
    Struct(Arc<Struct>),
}

impl Type {
    pub const BYTE: Self = Self::Plain(Element { scalar: Scalar::U8, lanes: 1 });
    pub const COUNT: Self = Self::Plain(Element { scalar: Scalar::U64, lanes: 1 });

    pub fn as_plain(&self) -> Option<Element> {
        if let Self::Plain(element) = self { Some(*element) } else { None }
    }

    pub fn as_struct(&self) -> Option<&Struct> {
        if let Self::Struct(own) = self { Some(own) } else { None }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(element) => element.bytes(),
            Self::Struct(own) => own.bytes,
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Self::Plain(element) => element.bytes(),
            Self::Struct(own) => own.alignment,
        }
    }

    /// How many numbers one value has, without any padding.
    pub fn numbers(&self) -> usize {
        match self {
            Self::Plain(element) => element.lanes,
            Self::Struct(own) => own.fields.iter().map(|field| field.count() * field.element.numbers()).sum(),
        }
    }

    /// The type of each of its columns. A plain type is one column.
    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Self::Plain(element) => vec![element.scalar],
            Self::Struct(own) => own.fields.iter().flat_map(|field| field.element.scalars()).collect(),
        }
    }

    pub fn has_floats(&self) -> bool {
        self.scalars().into_iter().any(Scalar::is_float)
    }

    /// The type of `number` and its offset in bytes, in a buffer of so many elements. An index counts every lane.
    pub fn place_of(&self, number: Stored, elements: u64) -> Result<(Scalar, usize), String> {
        let Self::Plain(element @ Element { scalar, lanes }) = self else {
            return Err(format!("`{number}` is a struct; have the kernel write the number to a buffer of its own"));
        };
        let index = number.index as usize;
        if (index / lanes) as u64 >= elements {
            return Err(format!("`{number}` is past the end of `{}`", number.buffer));
        }
        Ok((*scalar, index / lanes * element.bytes() + index % lanes * scalar.bytes()))
    }

    pub fn c_name(&self) -> String {
        match self {
            Self::Plain(element) => element.c_name(),
            Self::Struct(own) => own.name.clone(),
        }
    }

    /// The bytes of one value. A single number stands for all of them.
    pub fn encode(&self, numbers: &[Value]) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::with_capacity(self.bytes());
        self.encode_each(|position| Ok(numbers[position % numbers.len()]), &mut bytes)?;
        Ok(bytes)
    }

    /// Replaces `bytes` with one value, whose numbers come from `number` by their positions.
    pub fn encode_each(
        &self,
        mut number: impl FnMut(usize) -> Result<Value, String>,
        bytes: &mut Vec<u8>,
    ) -> Result<(), String> {
        bytes.clear();
        match self {
            Self::Plain(element) => {
                for lane in 0..element.stored_lanes() {
                    element.scalar.encode(number(lane % element.lanes)?, bytes)?;
                }
            }
            Self::Struct(own) => {
                let mut position = 0;
                own.each_number(0, &mut |offset, scalar: Scalar| {
                    bytes.resize(offset, 0);
                    position += 1;
                    scalar.encode(number(position - 1)?, bytes)
                })?;
                bytes.resize(own.bytes, 0);
            }
        }
        Ok(())
    }

    /// The numbers of each column in `values`, with their type.
    pub fn split<'a>(&self, values: &'a [u8]) -> Vec<(Element, Cow<'a, [u8]>)> {
        match self {
            Self::Plain(element) => vec![(*element, values.into())],
            Self::Struct(own) => own.columns().iter().map(|one| (one.element(), one.gather(values).into())).collect(),
        }
    }

    /// Has `edit` change the numbers of each column, which it is told the position and the type of.
    pub fn edit_columns(&self, values: &mut [u8], mut edit: impl FnMut(usize, Element, &mut [u8])) {
        match self {
            Self::Plain(element) => edit(0, *element, values),
            Self::Struct(own) => {
                for (position, column) in own.columns().iter().enumerate() {
                    let mut numbers = column.gather(values);
                    edit(position, column.element(), &mut numbers);
                    column.scatter(&numbers, values);
                }
            }
        }
    }

    /// The same values with zeros between a struct's fields, where a kernel may leave anything.
    pub fn with_zeroed_padding<'a>(&self, values: &'a [u8]) -> Cow<'a, [u8]> {
        let Self::Struct(own) = self else { return values.into() };
        let mut zeroed = vec![0; values.len()];
        for column in own.columns() {
            column.scatter(&column.gather(values), &mut zeroed);
        }
        zeroed.into()
    }
}

impl From<Element> for Type {
    fn from(element: Element) -> Self {
        Self::Plain(element)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Plain(element) => element.fmt(f),
            Self::Struct(own) => own.name.fmt(f),
        }
    }
}
