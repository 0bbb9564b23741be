//! The expression language: a subset of Python, with Python's meaning.
//!
//! This crate sees text and values, never files, models or devices.
//!
//! Text is parsed to a syntax tree and then lowered, in a [`Scope`], to a [`Term`]. Lowering unrolls every list
//! and folds every constant, so a term is a tree of scalar operators. [`Unary::apply`] and [`Binary::apply`] are
//! the only definition of what those operators mean.

mod context;
mod error;
mod fault;
mod functions;
mod halt;
mod lexer;
mod limits;
mod lower;
mod lowered;
mod names;
mod numbers;
mod operator;
mod parser;
mod quota;
mod range;
mod scope;
mod sequences;
mod spelling;
mod strings;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod value;
mod variable;

pub use error::ExprError;
pub use fault::{Evaluated, Fault};
pub use lexer::{is_identifier, names_in};
pub use limits::MAX_LIST_LENGTH;
pub use lowered::Lowered;
pub use operator::{Binary, Unary};
pub use quota::Quota;
pub use scope::Scope;
pub use spelling::did_you_mean;
pub use term::{Shape, Term};
pub use value::Value;
pub use variable::{Attribute, Stored, Variable};
