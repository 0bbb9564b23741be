//! What an expression stands for once its names are resolved, and the checks that keep that within the limits.

use std::sync::Arc;

use crate::error::{ExprError, Span};
use crate::limits::{MAX_DEPTH, MAX_LIST_LENGTH, MAX_TERM_SIZE};
use crate::operator::Binary;
use crate::term::{Shape, Term};
use crate::value::Value;

/// The meaning of an expression or of a name: one term, or a list.
#[derive(Debug, Clone)]
pub enum Lowered {
    Scalar(Term),
    List(Arc<Vec<Lowered>>),
    /// A range is unrolled only when its items are needed, so that `X in range(Y)` works and a huge one costs nothing.
    Range {
        start: Term,
        stop: Term,
        step: Term,
    },
}

impl Lowered {
    pub fn constant(value: Value) -> Self {
        Self::Scalar(Term::constant(value))
    }

    pub(crate) fn list(items: Vec<Self>, span: &Span) -> Result<Self, ExprError> {
        check_length(items.len() as u128, span)?;
        Ok(Self::List(Arc::new(items)))
    }

    pub(crate) fn to_term(&self, span: &Span) -> Result<Term, ExprError> {
        match self {
            Self::Scalar(term) => Ok(term.clone()),
            _ => Err(ExprError::new(span, "expected a single value, found a list")),
        }
    }
}

/// The value of a term that must not read a variable.
pub(crate) fn known_value(term: &Term, span: &Span) -> Result<Value, ExprError> {
    match term.shape() {
        Shape::Constant(value) => value.map_err(|fault| ExprError::new(span, fault.to_string())),
        _ => Err(ExprError::new(span, "this must be known before tuning, so it may use only constants")),
    }
}

/// Joins terms as [`Term::fold`] does, within the limits on a term's size.
pub(crate) fn join(operator: Binary, terms: Vec<Term>, empty: Value, span: &Span) -> Result<Term, ExprError> {
    let mut terms = terms.into_iter();
    let mut joined = terms.next().unwrap_or_else(|| Term::constant(empty));
    for term in terms {
        joined = joined.binary(operator, term);
        check_size(&joined, span)?;
    }
    Ok(joined)
}

pub(crate) fn check_size(term: &Term, span: &Span) -> Result<(), ExprError> {
    if term.size() > MAX_TERM_SIZE || term.depth() > MAX_DEPTH {
        let limit = format!("{MAX_TERM_SIZE} operators and operands, or {MAX_DEPTH} in a chain");
        return Err(ExprError::new(span, format!("written out, this passes the limit of {limit}")));
    }
    Ok(())
}

pub(crate) fn check_length(length: u128, span: &Span) -> Result<(), ExprError> {
    if length > MAX_LIST_LENGTH as u128 {
        return Err(ExprError::new(span, format!("a list of {length} values is past the limit of {MAX_LIST_LENGTH}")));
    }
    Ok(())
}
