//! What is known of a C expression's value: a range of numbers, or a range of places in one of the kernel's arrays.

use super::interval::Interval;
use super::types::Type;

#[derive(Clone, Copy)]
pub(super) enum Value {
    Number(Interval),
    Pointer(Pointer),
}

/// A pointer into one of the kernel's arguments.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub array: usize,
    /// From the array's start.
    pub bytes: Interval,
    /// `None` for an array or a union.
    pub element: Option<Pointee>,
}

#[derive(Clone, Copy)]
pub(super) struct Pointee {
    bytes: usize,
    pub is_float: bool,
    pub is_struct: bool,
}

impl Pointee {
    pub fn of(pointer: &Type) -> Option<Self> {
        let is_float = pointer.element().is_some_and(|element| element.scalar.is_float());
        Some(Self { bytes: pointer.pointee()?.bytes(), is_float, is_struct: pointer.element().is_none() })
    }
}

pub(super) const UNKNOWN: Value = Value::Number(Interval::ANY);

impl Value {
    pub fn number(self) -> Interval {
        match self {
            Self::Number(range) => range,
            Self::Pointer(_) => Interval::ANY,
        }
    }

    pub fn apply(self, operator: &str, right: Self) -> Self {
        match (self, operator, right) {
            (Self::Pointer(pointer), "+" | "-", Self::Number(count))
            | (Self::Number(count), "+", Self::Pointer(pointer)) => {
                Self::Pointer(pointer.advanced(Interval::exactly(0.0).apply(operator, count)))
            }
            _ => Self::Number(self.number().apply(operator, right.number())),
        }
    }

    pub fn converted(self, target: &Type) -> Self {
        match self {
            Self::Pointer(pointer) => Self::Pointer(Pointer { element: Pointee::of(target), ..pointer }),
            Self::Number(_) if target.is_pointer || is_float(target) => UNKNOWN,
            Self::Number(range) => match target.element().map(|element| element.scalar.bytes()) {
                Some(bytes @ (1 | 2)) => Self::Number(range.min(Interval::below(256f64.powi(bytes as i32)))),
                _ => self,
            },
        }
    }
}

impl Pointer {
    pub fn element_bytes(self) -> f64 {
        self.element.map_or(f64::INFINITY, |element| element.bytes as f64)
    }

    pub fn advanced(self, elements: Interval) -> Self {
        let step = elements.apply("*", Interval::exactly(self.element_bytes()));
        Self { bytes: self.bytes.apply("+", step), ..self }
    }
}

pub(super) fn is_float(declared: &Type) -> bool {
    !declared.is_pointer && declared.element().is_some_and(|element| element.scalar.is_float())
}
