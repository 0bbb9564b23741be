//! Compiled expressions: trees of scalar operators, whose constant parts are folded as they are built.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::fault::{Evaluated, Fault};
use crate::operator::{Binary, Unary};
use crate::value::Value;
use crate::variable::{Stored, Variable};

/// A compiled scalar expression. Cloning is cheap.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term(Arc<Node>);

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Node {
    shape: Shape,
    /// The number of operators and operands, with a shared one counted at each use.
    size: u32,
    /// The longest path from here to a leaf.
    depth: u32,
}

/// A term's outermost operator, with its operands.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    Constant(Evaluated),
    Variable(Variable),
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
}

impl Term {
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::leaf(Shape::Constant(Ok(value.into())))
    }

    /// A term that has no value.
    pub(crate) fn fault(fault: Fault) -> Self {
        Self::leaf(Shape::Constant(Err(fault)))
    }

    pub fn variable(variable: Variable) -> Self {
        Self::leaf(Shape::Variable(variable))
    }

    pub fn unary(self, operator: Unary) -> Self {
        if let Shape::Constant(operand) = self.shape() {
            return Self::leaf(Shape::Constant(operator.apply(*operand)));
        }
        let size = self.size().saturating_add(1);
        let depth = self.depth() + 1;
        Self(Arc::new(Node { shape: Shape::Unary(operator, self), size, depth }))
    }

    pub fn binary(self, operator: Binary, right: Self) -> Self {
        if let (Shape::Constant(a), Shape::Constant(b)) = (self.shape(), right.shape()) {
            return Self::leaf(Shape::Constant(operator.apply(*a, *b)));
        }
        match (operator, self.as_constant().map(Value::is_true)) {
            (Binary::After, Some(_)) => return right,
            (Binary::And, Some(true)) | (Binary::Or, Some(false)) => return right,
            (Binary::And, Some(false)) | (Binary::Or, Some(true)) => return self,
            _ => {}
        }
        let size = self.size().saturating_add(right.size()).saturating_add(1);
        let depth = self.depth().max(right.depth()) + 1;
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

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub fn as_constant(&self) -> Option<Value> {
        if let Shape::Constant(Ok(value)) = self.shape() { Some(*value) } else { None }
    }

    /// The value, with each variable taken from `lookup`. A variable that `lookup` does not know is a [`Fault::Type`].
    pub fn evaluate(&self, lookup: &impl Fn(Variable) -> Option<Value>) -> Evaluated {
        match self.shape() {
            Shape::Constant(value) => *value,
            Shape::Variable(variable) => lookup(*variable).ok_or(Fault::Type),
            Shape::Unary(operator, operand) => operator.apply(operand.evaluate(lookup)),
            Shape::Binary(operator, left, right) => operator.apply(left.evaluate(lookup), right.evaluate(lookup)),
        }
    }

    /// Replaces the variables that `lookup` knows, and folds what becomes constant. What has none stays shared.
    pub fn substitute(&self, lookup: &impl Fn(Variable) -> Option<Value>) -> Self {
        match self.shape() {
            Shape::Constant(_) => self.clone(),
            Shape::Variable(variable) => lookup(*variable).map_or_else(|| self.clone(), Self::constant),
            Shape::Unary(operator, operand) => {
                let new_operand = operand.substitute(lookup);
                if new_operand.address() == operand.address() { self.clone() } else { new_operand.unary(*operator) }
            }
            Shape::Binary(operator, left, right) => {
                let new_left = left.substitute(lookup);
                let new_right = right.substitute(lookup);
                let is_unchanged = new_left.address() == left.address() && new_right.address() == right.address();
                if is_unchanged { self.clone() } else { new_left.binary(*operator, new_right) }
            }
        }
    }

    /// Whether `test` holds for this term or for any term inside it.
    pub fn any(&self, test: &impl Fn(&Shape) -> bool) -> bool {
        if test(self.shape()) {
            return true;
        }
        match self.shape() {
            Shape::Constant(_) | Shape::Variable(_) => false,
            Shape::Unary(_, operand) => operand.any(test),
            Shape::Binary(_, left, right) => left.any(test) || right.any(test),
        }
    }

    pub fn reads(&self, variable: Variable) -> bool {
        self.any(&|shape| *shape == Shape::Variable(variable))
    }

    /// The numbers in buffers that it reads, each once.
    pub fn stored(&self) -> Vec<Stored> {
        let mut found = Vec::new();
        self.gather_stored(&mut found);
        found
    }

    fn gather_stored(&self, found: &mut Vec<Stored>) {
        match self.shape() {
            Shape::Variable(Variable::Stored(number)) if !found.contains(number) => found.push(*number),
            Shape::Constant(_) | Shape::Variable(_) => {}
            Shape::Unary(_, operand) => operand.gather_stored(found),
            Shape::Binary(_, left, right) => {
                left.gather_stored(found);
                right.gather_stored(found);
            }
        }
    }

    /// The operands of the outermost `and`s, from left to right.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self.shape() {
            Shape::Binary(Binary::And, left, right) => [left.conjuncts(), right.conjuncts()].concat(),
            _ => vec![self],
        }
    }

    /// A number that this term shares with its clones, and with no other term that is alive.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The number of operators and operands, with a shared one counted at each use.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    pub(crate) fn depth(&self) -> u32 {
        self.0.depth
    }

    fn leaf(shape: Shape) -> Self {
        Self(Arc::new(Node { shape, size: 1, depth: 1 }))
    }
}
