//! Mistakes in an expression's text.

use std::ops::Range;

/// A mistake in an expression, at a range of its text.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ExprError {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

/// A range of bytes in an expression's text.
pub(crate) type Span = Range<usize>;

impl ExprError {
    pub(crate) fn new(span: &Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: span.clone(), help: None }
    }

    pub(crate) fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}
