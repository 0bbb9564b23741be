//! Structs, laid out as OpenCL C lays them out, and taken apart into one column of numbers for each field.

use serde::{Deserialize, Serialize};

use super::{Element, Scalar, Type};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Struct {
    pub name: String,
    pub fields: Vec<Field>,
    /// The size, with the padding after the last field.
    pub bytes: usize,
    pub alignment: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub element: Type,
    /// The extents of an array. It is empty for a single value.
    pub shape: Vec<usize>,
    pub offset: usize,
}

/// A field that holds numbers, however deep it lies in other structs and their arrays.
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    /// The names from the outermost field on, such as `box.corner`.
    pub path: String,
    pub scalar: Scalar,
    /// Where each of its numbers lies in one struct.
    pub offsets: Vec<usize>,
    /// The size of the struct.
    stride: usize,
}

impl Struct {
    /// A struct without fields yet, which starts at a multiple of `alignment` at least.
    pub fn new(name: &str, alignment: usize) -> Self {
        Self { name: name.to_owned(), fields: Vec::new(), bytes: 0, alignment }
    }

    /// Adds a field at the next multiple of `alignment`.
    pub fn push(&mut self, name: &str, element: Type, shape: Vec<usize>, alignment: usize) {
        let end_of_the_last = self.fields.last().map_or(0, |last| last.offset + last.bytes());
        let offset = end_of_the_last.next_multiple_of(alignment);
        let field = Field { name: name.to_owned(), element, shape, offset };
        self.alignment = self.alignment.max(alignment);
        self.bytes = (offset + field.bytes()).next_multiple_of(self.alignment);
        self.fields.push(field);
    }

    pub fn columns(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        for field in &self.fields {
            let starts = (0..field.count()).map(|item| field.offset + item * field.element.bytes());
            let in_one_item = match &field.element {
                Type::Plain(element) => vec![Column::of_lanes(*element)],
                Type::Struct(inner) => inner.columns(),
            };
            for Column { path, scalar, offsets, .. } in in_one_item {
                columns.push(Column {
                    path: if path.is_empty() { field.name.clone() } else { format!("{}.{path}", field.name) },
                    scalar,
                    offsets: starts.clone().flat_map(|start| offsets.iter().map(move |own| start + own)).collect(),
                    stride: self.bytes,
                });
            }
        }
        columns
    }

    /// Shows `visit` the offset and the type of each number, in the order of their declarations.
    pub(super) fn each_number<E>(
        &self,
        start: usize,
        visit: &mut impl FnMut(usize, Scalar) -> Result<(), E>,
    ) -> Result<(), E> {
        for field in &self.fields {
            for item in 0..field.count() {
                let offset = start + field.offset + item * field.element.bytes();
                match &field.element {
                    Type::Struct(inner) => inner.each_number(offset, visit)?,
                    Type::Plain(Element { scalar, lanes }) => {
                        for lane in 0..*lanes {
                            visit(offset + lane * scalar.bytes(), *scalar)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl Field {
    /// How many values it has. That is 1 unless it is an array.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.element.bytes()
    }
}

impl Column {
    fn of_lanes(Element { scalar, lanes }: Element) -> Self {
        let offsets = (0..lanes).map(|lane| lane * scalar.bytes()).collect();
        Self { path: String::new(), scalar, offsets, stride: 0 }
    }

    /// The type of the numbers that [`Self::gather`] gives.
    pub fn element(&self) -> Element {
        Element { scalar: self.scalar, lanes: 1 }
    }

    /// Whether it is the field `path`, or lies in it. Every column lies in the empty path.
    pub fn lies_in(&self, path: &str) -> bool {
        path.is_empty() || self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Its numbers in each of `structs`, with nothing between them.
    pub fn gather(&self, structs: &[u8]) -> Vec<u8> {
        let size = self.scalar.bytes();
        let mut numbers = Vec::with_capacity(structs.len() / self.stride * self.offsets.len() * size);
        for one in structs.chunks_exact(self.stride) {
            for &offset in &self.offsets {
                numbers.extend_from_slice(&one[offset..offset + size]);
            }
        }
        numbers
    }

    /// Puts back what [`Self::gather`] gave.
    pub fn scatter(&self, numbers: &[u8], structs: &mut [u8]) {
        let size = self.scalar.bytes();
        let of_each_struct = numbers.chunks_exact(self.offsets.len() * size);
        for (one, own) in structs.chunks_exact_mut(self.stride).zip(of_each_struct) {
            for (&offset, number) in self.offsets.iter().zip(own.chunks_exact(size)) {
                one[offset..offset + size].copy_from_slice(number);
            }
        }
    }
}
