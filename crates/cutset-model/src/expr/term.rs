use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Binary, Evaluated, Fault, Unary, Value};
use crate::device::Attribute;

/// A compiled scalar expression. Cloning is cheap.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term(Arc<Node>);

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Node {
    shape: Shape,
    size: u32,
    depth: u32,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    Constant(Evaluated),
    Variable(Variable),
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
}

/// Something that a term reads, and that is not known when the model is loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variable {
    /// By position in the kernel's parameters.
    Parameter(usize),
    Device(Attribute),
    Frame,
    Iteration,
    /// A number's position among all of its buffer's.
    Element,
    /// An element's position along its buffer's last dimension.
    Column,
    /// The same along the dimensions before that, taken as one.
    Row,
    /// A number's position in its vector.
    Lane,
    /// A number of an output, and the truth about it.
    Found,
    Expected,
    /// By position in [`crate::metric::MEASURED`].
    Metric(usize),
}

impl Term {
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::leaf(Shape::Constant(Ok(value.into())))
    }

    pub fn variable(variable: Variable) -> Self {
        Self::leaf(Shape::Variable(variable))
    }

    pub(crate) fn unary(self, operator: Unary) -> Self {
        if let Shape::Constant(operand) = self.shape() {
            return Self::leaf(Shape::Constant(operator.apply(*operand)));
        }
        let (size, depth) = (self.0.size.saturating_add(1), self.0.depth + 1);
        Self(Arc::new(Node { shape: Shape::Unary(operator, self), size, depth }))
    }

    pub fn binary(self, operator: Binary, right: Self) -> Self {
        match (operator, self.shape(), right.shape()) {
            (_, Shape::Constant(a), Shape::Constant(b)) => return Self::leaf(Shape::Constant(operator.apply(*a, *b))),
            (Binary::And | Binary::Or, Shape::Constant(Ok(known)), _) => {
                return if known.is_true() == (operator == Binary::And) { right } else { self };
            }
            _ => {}
        }
        let size = self.0.size.saturating_add(right.0.size).saturating_add(1);
        let depth = self.0.depth.max(right.0.depth) + 1;
        Self(Arc::new(Node { shape: Shape::Binary(operator, self, right), size, depth }))
    }

    /// `then if self else otherwise`.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        match self.as_constant() {
            Some(known) if known.is_true() => then,
            Some(_) => otherwise,
            None => self.binary(Binary::When, then).binary(Binary::Else, otherwise),
        }
    }

    /// The terms joined by `operator` from left to right, or `empty` if there are none.
    pub fn fold(operator: Binary, terms: impl IntoIterator<Item = Self>, empty: Value) -> Self {
        terms.into_iter().reduce(|left, right| left.binary(operator, right)).unwrap_or_else(|| Self::constant(empty))
    }

    pub fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub(crate) fn as_constant(&self) -> Option<Value> {
        if let Shape::Constant(Ok(value)) = self.shape() { Some(*value) } else { None }
    }

    /// A variable that `lookup` does not know is a [`Fault::Type`].
    pub fn evaluate(&self, lookup: &impl Fn(Variable) -> Option<Value>) -> Evaluated {
        match self.shape() {
            Shape::Constant(value) => *value,
            Shape::Variable(variable) => lookup(*variable).ok_or(Fault::Type),
            Shape::Unary(operator, operand) => operator.apply(operand.evaluate(lookup)),
            Shape::Binary(operator, left, right) => operator.apply(left.evaluate(lookup), right.evaluate(lookup)),
        }
    }

    /// Replaces the variables that `lookup` knows, and folds what becomes constant.
    pub fn substitute(&self, lookup: &impl Fn(Variable) -> Option<Value>) -> Self {
        match self.shape() {
            Shape::Constant(_) => self.clone(),
            Shape::Variable(variable) => lookup(*variable).map_or_else(|| self.clone(), Self::constant),
            Shape::Unary(operator, operand) => operand.substitute(lookup).unary(*operator),
            Shape::Binary(operator, left, right) => left.substitute(lookup).binary(*operator, right.substitute(lookup)),
        }
    }

    /// Whether `test` holds for this term or for any term inside it.
    pub fn any(&self, test: &impl Fn(&Shape) -> bool) -> bool {
        test(self.shape())
            || match self.shape() {
                Shape::Unary(_, operand) => operand.any(test),
                Shape::Binary(_, left, right) => left.any(test) || right.any(test),
                _ => false,
            }
    }

    pub fn reads(&self, variable: Variable) -> bool {
        self.any(&|shape| *shape == Shape::Variable(variable))
    }

    /// The operands of the outermost `and`s, from left to right.
    pub(crate) fn conjuncts(&self) -> Vec<&Self> {
        match self.shape() {
            Shape::Binary(Binary::And, left, right) => [left.conjuncts(), right.conjuncts()].concat(),
            _ => vec![self],
        }
    }

    /// The number of operators and operands, and the longest path through them.
    pub(super) fn extent(&self) -> (u32, u32) {
        (self.0.size, self.0.depth)
    }

    fn leaf(shape: Shape) -> Self {
        Self(Arc::new(Node { shape, size: 1, depth: 1 }))
    }
}
