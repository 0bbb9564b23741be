//! Turns lists and ranges into their items, and counts the work so that it stays bounded.

use std::sync::Arc;

use crate::error::{ExprError, Span};
use crate::limits::MAX_STEPS;
use crate::lowered::{Lowered, check_length, known_value};
use crate::term::Term;
use crate::value::Value;

/// Unrolls the lists of one expression. Each item is a step, and so is each node that is lowered.
#[derive(Default)]
pub(crate) struct Unroller {
    steps: usize,
}

impl Unroller {
    pub fn items(&mut self, list: &Lowered, span: &Span) -> Result<Arc<Vec<Lowered>>, ExprError> {
        let items = match list {
            Lowered::Scalar(_) => return Err(ExprError::new(span, "expected a list, found a single value")),
            Lowered::List(items) => items.clone(),
            Lowered::Range { start, stop, step } => Arc::new(range_items(start, stop, step, span)?),
        };
        self.count_steps(items.len(), span)?;
        Ok(items)
    }

    /// The items of a list that holds no lists.
    pub fn terms(&mut self, list: &Lowered, span: &Span) -> Result<Vec<Term>, ExprError> {
        self.items(list, span)?.iter().map(|item| item.to_term(span)).collect()
    }

    pub fn count_steps(&mut self, steps: usize, span: &Span) -> Result<(), ExprError> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(ExprError::new(span, format!("this takes more than the limit of {MAX_STEPS} steps to expand")));
        }
        Ok(())
    }
}

fn range_items(start: &Term, stop: &Term, step: &Term, span: &Span) -> Result<Vec<Lowered>, ExprError> {
    let start = range_argument(start, span)?;
    let stop = range_argument(stop, span)?;
    let step = range_argument(step, span)?;
    if step == 0 {
        return Err(ExprError::new(span, "the step of `range` is zero"));
    }
    let length = ((stop - start + step - step.signum()) / step).max(0);
    check_length(length as u128, span)?;
    Ok((0..length).map(|position| Lowered::constant(Value::Int(start + position * step))).collect())
}

/// With 64 bits at most, the arithmetic on a range's arguments cannot overflow.
fn range_argument(term: &Term, span: &Span) -> Result<i128, ExprError> {
    match known_value(term, span)?.as_whole() {
        Some(int) if int.unsigned_abs() <= u64::MAX.into() => Ok(int),
        _ => Err(ExprError::new(span, "`range` takes integers of up to 64 bits")),
    }
}
