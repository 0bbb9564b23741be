//! What lowering one expression keeps track of: its steps, its assumptions, and what Python would have evaluated.

use rustc_hash::FxHashSet;

use crate::error::Span;
use crate::halt::{Attempt, Halt};
use crate::limits::{MAX_LIST_LENGTH, MAX_OPEN_CONDITIONS, MAX_STEPS};
use crate::lowered::{Lowered, too_large};
use crate::operator::{Binary, Unary};
use crate::term::{Shape, Term};
use crate::value::Value;

/// A new string counts as one step for so many bytes, since it is never freed.
const BYTES_PER_STEP: usize = 4;

#[derive(Default)]
pub(crate) struct Context {
    pub steps: usize,
    /// The conditions on parameters that are taken to be true or false in the case at hand.
    assumptions: Vec<Assumption>,
    /// The terms that Python evaluates on the way here. If one faults, so must the result, even if it does not use it.
    pub evaluated: Vec<Term>,
}

struct Assumption {
    condition: Term,
    holds: bool,
}

impl Context {
    pub fn count_steps(&mut self, steps: usize, span: &Span) -> Attempt<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(Halt::mistake(span, format!("this takes more than the limit of {MAX_STEPS} steps to expand")));
        }
        Ok(())
    }

    /// The result of an operation that Python carries out at this point.
    pub fn evaluate(&mut self, term: Term, span: &Span) -> Attempt<Lowered> {
        let lowered = Lowered::of_term(term, span)?;
        match &lowered {
            Lowered::Varying(_) if self.evaluated.len() > MAX_LIST_LENGTH => return Err(too_large(span)),
            Lowered::Varying(term) => self.evaluated.push(term.clone()),
            Lowered::Known(Value::Str(text)) => self.count_steps(text.len() / BYTES_PER_STEP, span)?,
            _ => {}
        }
        Ok(lowered)
    }

    /// Whether `condition` holds, if it is a constant or has been assumed.
    pub fn known_truth(&self, condition: &Term) -> Option<bool> {
        let assumed = || self.assumptions.iter().find(|assumed| assumed.condition == *condition);
        condition.as_constant().map(Value::is_true).or_else(|| Some(assumed()?.holds))
    }

    /// Whether `condition` holds. If that depends on parameters, lowering starts over for each answer.
    pub fn decide(&self, condition: Term, span: &Span) -> Attempt<bool> {
        match (condition.shape(), self.known_truth(&condition)) {
            (Shape::Constant(Err(fault)), _) => Err(Halt::fault(*fault, span)),
            (_, Some(holds)) => Ok(holds),
            (_, None) if self.assumptions.len() == MAX_OPEN_CONDITIONS => Err(too_large(span)),
            (_, None) => Err(Halt::Undecided(condition, span.clone())),
        }
    }

    pub fn assume(&mut self, condition: &Term, holds: bool) {
        self.assumptions.push(Assumption { condition: condition.clone(), holds });
    }

    pub fn forget_last_assumption(&mut self) {
        self.assumptions.pop();
    }
}

/// `result`, made to fault wherever one of the `evaluated` terms does.
pub(crate) fn after(evaluated: &[Term], result: Term) -> Term {
    let mut covered = FxHashSet::default();
    cover(&result, &mut covered);
    let mut checks = Vec::new();
    // A term comes after its operands, so going backwards finds the few that cover all the others.
    for term in evaluated.iter().rev() {
        if !covered.contains(&term.address()) {
            cover(term, &mut covered);
            // Only the fault matters, and the index has fewer cases to tell apart in a boolean.
            checks.push(term.clone().unary(Unary::Not));
        }
    }
    checks.reverse();
    if checks.is_empty() { result } else { guard(balanced(&checks), result) }
}

/// Adds `term` and each operand whose fault is always `term`'s fault.
fn cover(term: &Term, covered: &mut FxHashSet<usize>) {
    if !covered.insert(term.address()) {
        return;
    }
    match term.shape() {
        Shape::Constant(_) | Shape::Variable(_) => {}
        Shape::Unary(_, operand)
        | Shape::Binary(Binary::And | Binary::Or | Binary::When | Binary::Else, operand, _) => {
            cover(operand, covered);
        }
        Shape::Binary(_, left, right) => {
            cover(left, covered);
            cover(right, covered);
        }
    }
}

fn balanced(checks: &[Term]) -> Term {
    if let [only] = checks {
        return only.clone();
    }
    let (first, second) = checks.split_at(checks.len() / 2);
    balanced(first).binary(Binary::After, balanced(second))
}

/// An outermost `and` stays outermost, since each of its operands excludes configurations by itself.
fn guard(check: Term, result: Term) -> Term {
    match result.shape() {
        Shape::Binary(Binary::And, left, right) => guard(check, left.clone()).binary(Binary::And, right.clone()),
        _ => check.binary(Binary::After, result),
    }
}
