//! What of an output is compared: each field by itself, in the kernel's order or in any, or only the totals.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Allowance, Comparison, Mismatch, Tolerance};
use crate::data::{Element, Layout, Scalar, Type};
use crate::expr::Value;

/// How one output is verified.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub layout: Layout,
    pub compare: Compare,
    pub tolerance: Tolerance,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compare {
    #[default]
    Each,
    /// The elements may come in any order.
    Sorted,
    /// Only the total is fixed, of each lane and of each field.
    Sum,
}

/// Numbers of one type that are compared together. A buffer of structs has a part for each column.
#[derive(Debug, Clone)]
pub struct Part {
    /// Words that say which numbers these are, such as "field `x`: ". They are empty for a plain buffer as it is.
    label: String,
    pub element: Element,
    pub bytes: usize,
    pub tolerance: Tolerance,
}

impl Check {
    pub fn parts(&self) -> Vec<Part> {
        let elements = if self.compare == Compare::Sum { 1 } else { self.layout.elements() as usize };
        let part = |field: &str, Element { scalar, lanes }, count: usize, tolerance| {
            let scalar = if self.compare == Compare::Sum { type_of_a_total(scalar) } else { scalar };
            let element = Element { scalar, lanes };
            Part { label: self.compare.label(field), element, bytes: elements * count * element.bytes(), tolerance }
        };
        match &self.layout.element {
            Type::Plain(element) => vec![part("", *element, 1, self.tolerance)],
            Type::Struct(own) => {
                let has_floats = self.layout.element.has_floats();
                let of_column = |column: &crate::data::Column| {
                    let tolerance = self.tolerance.of_a_field(column.scalar, has_floats);
                    part(&column.path, column.element(), column.offsets.len(), tolerance)
                };
                own.columns().iter().map(of_column).collect()
            }
        }
    }

    /// The numbers of each of its parts in a buffer's `contents`.
    pub fn split<'a>(&self, contents: &'a [u8]) -> Vec<Cow<'a, [u8]>> {
        let element = &self.layout.element;
        let columns = element.split(contents).into_iter();
        let elements = self.layout.elements() as usize;
        match self.compare {
            Compare::Each => columns.map(|(_, numbers)| numbers).collect(),
            Compare::Sum => columns.map(|(own, numbers)| totals(own.scalar, &numbers, elements).into()).collect(),
            Compare::Sorted => sorted(&columns.collect::<Vec<_>>(), elements),
        }
    }

    /// Compares under the most that the tolerance can allow. A sum through atomics may differ by its rounding noise,
    /// which only a candidate's check measures.
    pub fn compare_widely(&self, reference: &[u8], found: &[u8]) -> Result<(), String> {
        let pairs = self.split(reference).into_iter().zip(self.split(found));
        for (part, (reference, found)) in self.parts().iter().zip(pairs) {
            let allowance = part.tolerance.at_its_widest().allowance(part.element.scalar, &reference);
            part.comparison(&reference, allowance).check(&found).map_err(|mismatch| part.describe(&mismatch))?;
        }
        Ok(())
    }
}

impl Compare {
    pub(crate) const NAMED: [(&'static str, Self); 3] =
        [("each", Self::Each), ("sorted", Self::Sorted), ("sum", Self::Sum)];

    fn label(self, field: &str) -> String {
        let field = if field.is_empty() { String::new() } else { format!("field `{field}`: ") };
        match self {
            Self::Each => field,
            Self::Sorted => format!("{field}once sorted, "),
            Self::Sum => format!("{field}once added up, "),
        }
    }
}

impl Part {
    pub fn allowance(&self, reference: &[u8]) -> Allowance {
        self.tolerance.allowance(self.element.scalar, reference)
    }

    pub fn comparison<'a>(&self, reference: &'a [u8], allowance: Allowance) -> Comparison<'a> {
        Comparison { element: self.element, reference, allowance, noise: None }
    }

    pub fn describe(&self, mismatch: &Mismatch) -> String {
        format!("{}{mismatch}", self.label)
    }
}

/// A total may not fit in the type of its terms.
fn type_of_a_total(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::F16 | Scalar::F32 => Scalar::F32,
        Scalar::F64 | Scalar::U64 => scalar,
        _ => Scalar::I64,
    }
}

/// For each position within an element, the sum over all elements.
fn totals(scalar: Scalar, numbers: &[u8], elements: usize) -> Vec<u8> {
    let per_element = numbers.len() / elements / scalar.bytes();
    let mut totals = Vec::new();
    for position in 0..per_element {
        let terms = numbers.chunks_exact(scalar.bytes()).skip(position).step_by(per_element);
        if scalar.is_float() {
            let total: f64 = terms.map(|term| scalar.decode_float(term)).sum();
            match type_of_a_total(scalar) {
                Scalar::F32 => totals.extend((total as f32).to_ne_bytes()),
                _ => totals.extend(total.to_ne_bytes()),
            }
        } else {
            let total: i128 = terms.filter_map(|term| scalar.decode(term).as_whole()).sum();
            totals.extend((total as i64).to_ne_bytes());
        }
    }
    totals
}

/// The columns with their elements in one order. Integers decide before floats, which rounding may have changed.
fn sorted(columns: &[(Element, Cow<[u8]>)], elements: usize) -> Vec<Cow<'static, [u8]>> {
    let mut deciding: Vec<_> = columns.iter().collect();
    deciding.sort_by_key(|(element, _)| element.scalar.is_float());
    let mut order: Vec<usize> = (0..elements).collect();
    order.sort_unstable_by(|&one, &other| {
        let mut orderings = deciding.iter().map(|(element, numbers)| {
            order_of(*element, share_of(numbers, elements, one), share_of(numbers, elements, other))
        });
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    });
    let in_order = |numbers: &[u8]| order.iter().flat_map(|at| share_of(numbers, elements, *at)).copied().collect();
    columns.iter().map(|(_, numbers)| in_order(numbers)).collect()
}

/// The numbers that belong to one of so many elements.
fn share_of(numbers: &[u8], elements: usize, position: usize) -> &[u8] {
    let size = numbers.len() / elements;
    &numbers[position * size..][..size]
}

fn order_of(element: Element, one: &[u8], other: &[u8]) -> Ordering {
    let scalar = element.scalar;
    let pairs = one.chunks_exact(scalar.bytes()).zip(other.chunks_exact(scalar.bytes())).enumerate();
    let mut orderings = pairs.filter(|(lane, _)| !element.is_padding(*lane)).map(|(_, (one, other))| {
        match (scalar.decode(one), scalar.decode(other)) {
            (Value::Int(one), Value::Int(other)) => one.cmp(&other),
            // Every NaN comes last, whatever its sign.
            (Value::Float(one), Value::Float(other)) => {
                one.partial_cmp(&other).unwrap_or(one.is_nan().cmp(&other.is_nan()))
            }
            _ => unreachable!("both are numbers of one type"),
        }
    });
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}
