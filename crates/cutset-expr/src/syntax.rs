//! An expression as it was written, before its names are resolved.

use crate::error::Span;
use crate::operator::{Binary, Unary};
use crate::value::Value;

/// A node of the syntax tree.
#[derive(Debug)]
pub(crate) struct Syntax<'a> {
    pub form: Form<'a>,
    pub span: Span,
    /// The longest path from here to a leaf, which is how deep lowering will recurse.
    pub depth: u32,
}

#[derive(Debug)]
pub(crate) enum Form<'a> {
    Literal(Value),
    Name(&'a str),
    Unary(Unary, Box<Syntax<'a>>),
    Binary(Binary, Box<Syntax<'a>>, Box<Syntax<'a>>),
    /// A chain such as `a < b <= c`. It has one relation fewer than it has operands.
    Chain {
        relations: Vec<Relation>,
        operands: Vec<Syntax<'a>>,
    },
    Conditional {
        condition: Box<Syntax<'a>>,
        then: Box<Syntax<'a>>,
        otherwise: Box<Syntax<'a>>,
    },
    List(Vec<Syntax<'a>>),
    Tuple(Vec<Syntax<'a>>),
    Comprehension {
        item: Box<Syntax<'a>>,
        clauses: Vec<Clause<'a>>,
        /// Whether it stands in parentheses, so that `all` and `any` work out only the items that they need.
        is_generator: bool,
    },
    Call {
        function: &'a str,
        arguments: Vec<Syntax<'a>>,
    },
    Index {
        list: Box<Syntax<'a>>,
        index: Box<Syntax<'a>>,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Relation {
    Compare(Binary),
    In,
    NotIn,
}

/// One clause of a comprehension.
#[derive(Debug)]
pub(crate) enum Clause<'a> {
    For { target: Target<'a>, list: Syntax<'a> },
    If(Syntax<'a>),
}

/// What a `for` assigns each item to.
#[derive(Debug)]
pub(crate) enum Target<'a> {
    Name(&'a str),
    /// The item is unpacked, as in `for a, b in pairs`.
    Several(Vec<Target<'a>>),
}

impl<'a> Syntax<'a> {
    pub fn new(form: Form<'a>, span: Span) -> Self {
        let depth = 1 + form.depth_below();
        Self { form, span, depth }
    }
}

impl Form<'_> {
    fn depth_below(&self) -> u32 {
        match self {
            Self::Literal(_) | Self::Name(_) => 0,
            Self::Unary(_, operand) => operand.depth,
            Self::Binary(_, left, right) => left.depth.max(right.depth),
            Self::Index { list, index } => list.depth.max(index.depth),
            Self::Conditional { condition, then, otherwise } => condition.depth.max(then.depth).max(otherwise.depth),
            Self::Chain { operands: items, .. }
            | Self::List(items)
            | Self::Tuple(items)
            | Self::Call { arguments: items, .. } => items.iter().map(|item| item.depth).max().unwrap_or(0),
            // Each clause is one more level of recursion.
            Self::Comprehension { item, clauses, .. } => {
                clauses.iter().fold(item.depth, |depth, clause| depth.max(clause.depth()) + 1)
            }
        }
    }
}

impl Clause<'_> {
    fn depth(&self) -> u32 {
        match self {
            Self::For { list, .. } => list.depth,
            Self::If(condition) => condition.depth,
        }
    }
}
