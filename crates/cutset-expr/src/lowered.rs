//! What an expression stands for once its names are resolved, and the checks that keep that within the limits.

use std::sync::Arc;

use crate::error::{ExprError, Span};
use crate::fault::Fault;
use crate::halt::{Attempt, Halt};
use crate::limits::{MAX_DEPTH, MAX_LIST_LENGTH, MAX_NESTING, MAX_TERM_SIZE};
use crate::operator::Binary;
use crate::term::{Shape, Term};
use crate::value::Value;

/// The meaning of an expression or of a name. A clone shares the items of a list.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Lowered {
    Known(Value),
    /// One value that depends on variables.
    Varying(Term),
    Sequence(Arc<Sequence>),
    /// A range is unrolled only when its items are needed, so that `X in range(Y)` works and a huge one costs nothing.
    Range(Arc<RangeBounds>),
}

/// A list or a tuple.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub(crate) kind: SequenceKind,
    pub(crate) items: Vec<Lowered>,
    /// The values, operators and operands in it, with a shared one counted at each use.
    size: usize,
    /// How many sequences lie inside each other, this one included.
    nesting: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SequenceKind {
    List,
    Tuple,
}

/// The arguments of `range`.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct RangeBounds {
    pub(crate) start: Term,
    pub(crate) stop: Term,
    pub(crate) step: Term,
}

impl Lowered {
    /// A list of `values`, unless there are too many.
    pub fn list_of(values: Vec<Value>) -> Result<Self, String> {
        let items = values.into_iter().map(Self::Known).collect();
        Self::sequence(SequenceKind::List, items, &(0..0)).map_err(|halt| ExprError::from(halt).message)
    }

    pub(crate) fn sequence(kind: SequenceKind, items: Vec<Self>, span: &Span) -> Attempt<Self> {
        check_length(items.len() as u128, span)?;
        let size = items.iter().map(Self::size).fold(0, usize::saturating_add).max(1);
        let nesting = 1 + items.iter().map(Self::nesting).max().unwrap_or(0);
        if nesting > MAX_NESTING {
            return Err(Halt::mistake(span, format!("nested past the limit of {MAX_NESTING} levels")));
        }
        Ok(Self::Sequence(Arc::new(Sequence { kind, items, size, nesting })))
    }

    /// What `term` stands for. A fault that no variable can avoid is raised.
    pub(crate) fn of_term(term: Term, span: &Span) -> Attempt<Self> {
        if let Shape::Constant(Err(fault)) = term.shape() {
            return Err(Halt::fault(*fault, span));
        }
        check_size(&term, span)?;
        Ok(term.into())
    }

    /// The term of a single value, or `None` for a list.
    pub(crate) fn as_term(&self) -> Option<Term> {
        match self {
            Self::Known(value) => Some(Term::constant(*value)),
            Self::Varying(term) => Some(term.clone()),
            Self::Sequence(_) | Self::Range(_) => None,
        }
    }

    pub(crate) fn to_term(&self, span: &Span) -> Attempt<Term> {
        self.as_term().ok_or_else(|| found_a_list(span))
    }

    /// The single value, which must not depend on a variable.
    pub(crate) fn to_value(&self, span: &Span) -> Attempt<Value> {
        match self {
            Self::Known(value) => Ok(*value),
            Self::Varying(_) => Err(Halt::not_known(span)),
            Self::Sequence(_) | Self::Range(_) => Err(found_a_list(span)),
        }
    }

    pub(crate) fn is_single(&self) -> bool {
        matches!(self, Self::Known(_) | Self::Varying(_))
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Known(_) | Self::Range(_) => 1,
            Self::Varying(term) => term.size() as usize,
            Self::Sequence(sequence) => sequence.size,
        }
    }

    fn nesting(&self) -> usize {
        if let Self::Sequence(sequence) = self { sequence.nesting } else { 0 }
    }
}

impl From<Term> for Lowered {
    fn from(term: Term) -> Self {
        term.as_constant().map_or(Self::Varying(term), Self::Known)
    }
}

fn found_a_list(span: &Span) -> Halt {
    Halt::raised(Fault::Type, span, "expected a single value, found a list")
}

/// Joins terms as [`Term::fold`] does, within the limits on a term's size.
pub(crate) fn join(operator: Binary, terms: Vec<Term>, empty: Value, span: &Span) -> Attempt<Term> {
    let mut terms = terms.into_iter();
    let mut joined = terms.next().unwrap_or_else(|| Term::constant(empty));
    for term in terms {
        joined = joined.binary(operator, term);
        check_size(&joined, span)?;
    }
    Ok(joined)
}

pub(crate) fn check_size(term: &Term, span: &Span) -> Attempt<()> {
    if term.size() > MAX_TERM_SIZE || term.depth() > MAX_DEPTH { Err(too_large(span)) } else { Ok(()) }
}

pub(crate) fn too_large(span: &Span) -> Halt {
    let limit = format!("{MAX_TERM_SIZE} operators and operands, or {MAX_DEPTH} in a chain");
    Halt::mistake(span, format!("written out, this passes the limit of {limit}"))
}

pub(crate) fn check_length(length: u128, span: &Span) -> Attempt<()> {
    if length > MAX_LIST_LENGTH as u128 {
        return Err(Halt::mistake(span, format!("a list of {length} values is past the limit of {MAX_LIST_LENGTH}")));
    }
    Ok(())
}
