//! What can be asked of a `range` without listing its items.

use std::sync::Arc;

use crate::context::Context;
use crate::error::Span;
use crate::fault::Fault;
use crate::halt::{Attempt, Halt};
use crate::lowered::{Lowered, RangeBounds};
use crate::operator::{Binary, Unary};
use crate::term::Term;
use crate::value::Value;

/// A range whose bounds are constants.
#[derive(Clone, Copy)]
pub(crate) struct KnownRange {
    first: i128,
    step: i128,
    pub length: i128,
}

impl KnownRange {
    pub fn item(self, position: i128) -> Lowered {
        Lowered::Known(Value::Int(self.first + position * self.step))
    }

    /// Whether both have the same items.
    pub fn equals(self, other: Self) -> bool {
        let starts_alike = self.length == 0 || self.first == other.first;
        let steps_alike = self.length < 2 || self.step == other.step;
        self.length == other.length && starts_alike && steps_alike
    }
}

impl RangeBounds {
    /// Lowers `range(start, stop, step)`.
    pub(crate) fn lower(self, context: &mut Context, span: &Span) -> Attempt<Lowered> {
        for bound in [&self.start, &self.stop, &self.step] {
            match bound.as_constant() {
                Some(known) => _ = whole(known, span)?,
                None => _ = context.evaluate(bound.clone().unary(Unary::Plus), span)?,
            }
        }
        if self.step.as_constant().is_some_and(|step| !step.is_true()) {
            return Err(Halt::raised(Fault::Domain, span, "the step of `range` is zero"));
        }
        context.evaluate(Term::constant(1).binary(Binary::Modulo, self.step.clone()), span)?;
        Ok(Lowered::Range(Arc::new(self)))
    }

    pub(crate) fn known(&self, span: &Span) -> Attempt<KnownRange> {
        let bound = |term: &Term| whole(term.as_constant().ok_or_else(|| Halt::not_known(span))?, span);
        let first = bound(&self.start)?;
        let step = bound(&self.step)?;
        let length = (bound(&self.stop)? - first + step - step.signum()) / step;
        Ok(KnownRange { first, step, length: length.max(0) })
    }

    /// Tests `value in range(...)` by arithmetic, so that the bounds may be parameters.
    pub(crate) fn contains(&self, value: &Term) -> Term {
        let Self { start, stop, step } = self;
        let against = |operator, bound: &Term| value.clone().binary(operator, bound.clone());
        let within_rising = against(Binary::GreaterEqual, start).binary(Binary::And, against(Binary::Less, stop));
        let within_falling = against(Binary::LessEqual, start).binary(Binary::And, against(Binary::Greater, stop));
        let is_rising = step.clone().binary(Binary::Greater, Term::constant(0));
        let is_on_a_step = against(Binary::Subtract, start).binary(Binary::Modulo, step.clone()).unary(Unary::Not);
        let is_an_item = is_on_a_step.binary(Binary::And, is_rising.select(within_rising, within_falling));
        value.clone().unary(Unary::IsNumber).binary(Binary::And, is_an_item)
    }
}

/// With 64 bits at most, the arithmetic on a range's arguments cannot overflow.
fn whole(bound: Value, span: &Span) -> Attempt<i128> {
    match bound.as_whole() {
        Some(int) if int.unsigned_abs() <= u64::MAX.into() => Ok(int),
        _ => Err(Halt::raised(Fault::Type, span, "`range` takes integers of up to 64 bits")),
    }
}
