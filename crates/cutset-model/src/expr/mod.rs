//! The expression language: a subset of Python, with Python's meaning.
//!
//! Text is parsed to a syntax tree and then lowered, in a [`Scope`], to a [`Term`]. Lowering unrolls every list
//! and folds every constant, so a term is a tree of scalar operators. [`Unary::apply`] and [`Binary::apply`] are
//! the only definition of what those operators mean.

mod functions;
mod lexer;
mod lower;
mod operator;
mod parser;
mod term;
#[cfg(test)]
mod tests;
mod value;

use std::ops::Range;

pub use lexer::is_identifier;
pub use lower::{Lowered, MAX_LIST_LENGTH, Scope};
pub use operator::{Binary, Evaluated, Fault, Unary};
pub use term::{Shape, Term, Variable};
pub use value::Value;

/// A mistake in an expression, at a range of its text.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ExprError {
    pub message: String,
    pub span: Range<usize>,
    pub help: Option<String>,
}

impl ExprError {
    fn new(span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), help: None }
    }

    fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// The names that `text` mentions, for putting definitions in order. Text that does not parse mentions none.
pub(crate) fn names_in(text: &str) -> Vec<&str> {
    let tokens = lexer::tokenize(text).unwrap_or_default();
    tokens.iter().filter_map(|token| if let lexer::Kind::Word(word) = token.kind { Some(word) } else { None }).collect()
}
