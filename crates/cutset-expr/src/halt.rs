//! Why lowering a part of an expression gave no meaning.

use crate::error::{ExprError, Span};
use crate::fault::Fault;
use crate::term::Term;

/// The result of one step of lowering.
pub(crate) type Attempt<T> = Result<T, Halt>;

#[derive(Debug)]
pub(crate) enum Halt {
    /// The text is wrong, or past a limit, whatever values the parameters have.
    Mistake(Box<ExprError>),
    /// Python would raise an exception here. That is an error only for the configurations that get here.
    Raised(Fault, Box<ExprError>),
    /// Lowering can go on only once it knows whether this condition on the parameters holds.
    Undecided(Term, Span),
}

impl Halt {
    pub fn mistake(span: &Span, message: impl Into<String>) -> Self {
        ExprError::new(span, message).into()
    }

    pub fn raised(fault: Fault, span: &Span, message: impl Into<String>) -> Self {
        Self::Raised(fault, Box::new(ExprError::new(span, message)))
    }

    pub fn fault(fault: Fault, span: &Span) -> Self {
        Self::raised(fault, span, fault.to_string())
    }

    pub fn not_known(span: &Span) -> Self {
        not_known(span).into()
    }
}

impl From<ExprError> for Halt {
    fn from(error: ExprError) -> Self {
        Self::Mistake(Box::new(error))
    }
}

impl From<Halt> for ExprError {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Mistake(error) | Halt::Raised(_, error) => *error,
            Halt::Undecided(_, span) => not_known(&span),
        }
    }
}

fn not_known(span: &Span) -> ExprError {
    ExprError::new(span, "this must be known before tuning, so it may use only constants")
}
