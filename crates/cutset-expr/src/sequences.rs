//! The operators, on operands that may be lists, tuples, ranges or strings as well as numbers.

use std::borrow::Cow;

use crate::context::Context;
use crate::error::Span;
use crate::fault::Fault;
use crate::halt::{Attempt, Halt};
use crate::lowered::{Lowered, Sequence, SequenceKind, check_length, check_size, join};
use crate::operator::{Binary, Unary};
use crate::strings;
use crate::term::Term;
use crate::value::Value;

/// One operation at a place in the text.
pub(crate) struct Operation<'a> {
    pub context: &'a mut Context,
    pub span: &'a Span,
}

impl Operation<'_> {
    /// What a `for` finds in `list`.
    pub fn items<'l>(&mut self, list: &'l Lowered) -> Attempt<Cow<'l, [Lowered]>> {
        let items: Cow<[Lowered]> = match list {
            Lowered::Sequence(sequence) => Cow::Borrowed(&sequence.items),
            Lowered::Range(bounds) => {
                let range = bounds.known(self.span)?;
                check_length(range.length as u128, self.span)?;
                (0..range.length).map(|position| range.item(position)).collect()
            }
            Lowered::Known(Value::Str(text)) => {
                check_length(text.chars().count() as u128, self.span)?;
                text.chars().map(strings::of_character).map(Lowered::Known).collect()
            }
            Lowered::Known(_) => return Err(Halt::raised(Fault::Type, self.span, NOT_A_LIST)),
            Lowered::Varying(_) => return Err(Halt::mistake(self.span, NOT_A_LIST)),
        };
        self.context.count_steps(items.len(), self.span)?;
        Ok(items)
    }

    /// A term that is true where Python takes `operand` for true.
    pub fn truth(&self, operand: &Lowered) -> Attempt<Term> {
        match operand {
            Lowered::Sequence(sequence) => Ok(flag(!sequence.items.is_empty())),
            Lowered::Range(bounds) => Ok(flag(bounds.known(self.span)?.length > 0)),
            single => single.to_term(self.span),
        }
    }

    pub fn unary(&mut self, operator: Unary, operand: &Lowered) -> Attempt<Lowered> {
        let term = match (operator, operand) {
            (Unary::Length, Lowered::Sequence(sequence)) => Term::constant(sequence.items.len() as u64),
            (Unary::Length, Lowered::Range(bounds)) => Term::constant(Value::Int(bounds.known(self.span)?.length)),
            (Unary::Not, _) => self.truth(operand)?.unary(operator),
            _ => operand.to_term(self.span)?.unary(operator),
        };
        self.context.evaluate(term, self.span)
    }

    /// Applies an arithmetic or bit operator.
    pub fn binary(&mut self, operator: Binary, left: &Lowered, right: &Lowered) -> Attempt<Lowered> {
        if let (Some(left), Some(right)) = (left.as_term(), right.as_term()) {
            return self.context.evaluate(left.binary(operator, right), self.span);
        }
        match (operator, left, right) {
            (Binary::Add, ..) if !left.is_single() && !right.is_single() => self.concatenate(left, right),
            (Binary::Multiply, Lowered::Sequence(sequence), count)
            | (Binary::Multiply, count, Lowered::Sequence(sequence)) => self.repeat(sequence, count),
            _ => Err(Halt::raised(Fault::Type, self.span, "a list can only be added to another, or repeated with `*`")),
        }
    }

    fn concatenate(&mut self, left: &Lowered, right: &Lowered) -> Attempt<Lowered> {
        let kind = if let Lowered::Sequence(first) = left { first.kind } else { SequenceKind::List };
        let items = [self.items(left)?, self.items(right)?].concat();
        Lowered::sequence(kind, items, self.span)
    }

    fn repeat(&mut self, sequence: &Sequence, count: &Lowered) -> Attempt<Lowered> {
        let count = count.to_value(self.span)?.as_int().and_then(|count| i64::try_from(count).ok());
        let count = count.ok_or_else(|| Halt::fault(Fault::Type, self.span))?;
        let length = sequence.items.len() as u128 * count.max(0) as u128;
        check_length(length, self.span)?;
        self.context.count_steps(length as usize, self.span)?;
        let items = sequence.items.iter().cycle().take(length as usize).cloned().collect();
        Lowered::sequence(sequence.kind, items, self.span)
    }

    /// Applies a comparison. Operands that have no order give a term that faults, since the caller may skip it.
    pub fn compare(&mut self, operator: Binary, left: &Lowered, right: &Lowered) -> Attempt<Term> {
        self.context.count_steps(1, self.span)?;
        if let (Some(left), Some(right)) = (left.as_term(), right.as_term()) {
            return Ok(left.binary(operator, right));
        }
        match (operator, left, right) {
            (Binary::NotEqual, ..) => Ok(self.compare(Binary::Equal, left, right)?.unary(Unary::Not)),
            (Binary::Equal, Lowered::Range(a), Lowered::Range(b)) => {
                Ok(flag(a.known(self.span)?.equals(b.known(self.span)?)))
            }
            (Binary::Equal, Lowered::Sequence(a), Lowered::Sequence(b)) if a.kind == b.kind => {
                self.all_equal(&a.items, &b.items)
            }
            (Binary::Equal, ..) => Ok(flag(false)),
            (_, Lowered::Sequence(a), Lowered::Sequence(b)) if a.kind == b.kind => {
                self.order(operator, &a.items, &b.items)
            }
            _ => Ok(Term::fault(Fault::Type)),
        }
    }

    fn all_equal(&mut self, left: &[Lowered], right: &[Lowered]) -> Attempt<Term> {
        if left.len() != right.len() {
            return Ok(flag(false));
        }
        let tests = left.iter().zip(right).map(|(a, b)| self.compare(Binary::Equal, a, b)).collect::<Attempt<_>>()?;
        join(Binary::And, tests, Value::Bool(true), self.span)
    }

    /// The first items that differ decide, or else the lengths.
    fn order(&mut self, operator: Binary, left: &[Lowered], right: &[Lowered]) -> Attempt<Term> {
        let mut outcome = Term::constant(left.len() as u64).binary(operator, Term::constant(right.len() as u64));
        for (a, b) in left.iter().zip(right).rev() {
            outcome = self.compare(Binary::Equal, a, b)?.select(outcome, self.compare(operator, a, b)?);
            check_size(&outcome, self.span)?;
        }
        Ok(outcome)
    }

    /// Tests `item in container`.
    pub fn contains(&mut self, container: &Lowered, item: &Lowered) -> Attempt<Term> {
        match container {
            Lowered::Sequence(sequence) => {
                let tests = sequence.items.iter().map(|own| self.compare(Binary::Equal, item, own));
                let tests = tests.collect::<Attempt<_>>()?;
                join(Binary::Or, tests, Value::Bool(false), self.span)
            }
            Lowered::Range(bounds) => Ok(item.as_term().map_or(flag(false), |value| bounds.contains(&value))),
            text => Ok(item.to_term(self.span)?.binary(Binary::In, text.to_term(self.span)?)),
        }
    }

    /// Lowers `list[index]`. A negative index counts from the end.
    pub fn index(&mut self, list: &Lowered, index: &Lowered) -> Attempt<Lowered> {
        match (list, index) {
            (Lowered::Known(_) | Lowered::Varying(_), _) => self.binary(Binary::Character, list, index),
            (_, Lowered::Varying(position)) => {
                let items = self.items(list)?;
                self.select_item(&items, position)
            }
            (Lowered::Sequence(sequence), _) => {
                let position = self.position(index, sequence.items.len() as i128)?;
                Ok(sequence.items[position as usize].clone())
            }
            (Lowered::Range(bounds), _) => {
                let range = bounds.known(self.span)?;
                Ok(range.item(self.position(index, range.length)?))
            }
        }
    }

    fn position(&self, index: &Lowered, length: i128) -> Attempt<i128> {
        match index.to_value(self.span)?.as_int() {
            Some(position) if (-length..length).contains(&position) => Ok(position.rem_euclid(length)),
            _ => Err(self.bad_index(length)),
        }
    }

    /// The item at a position that is not known yet, as a chain of conditions with one for each item.
    fn select_item(&mut self, items: &[Lowered], position: &Term) -> Attempt<Lowered> {
        let length = items.len() as i128;
        let position_is = |number: i128| position.clone().binary(Binary::Equal, Term::constant(Value::Int(number)));
        let is_chosen = |number: i128| position_is(number).binary(Binary::Or, position_is(number - length));
        if !items.is_empty() && items.iter().all(Lowered::is_single) {
            let mut chain = is_chosen(0).binary(Binary::When, items[0].to_term(self.span)?);
            for (number, item) in (1..).zip(&items[1..]) {
                chain = chain.binary(Binary::Else, is_chosen(number).binary(Binary::When, item.to_term(self.span)?));
                check_size(&chain, self.span)?;
            }
            return self.context.evaluate(chain, self.span);
        }
        // A term cannot choose between lists, so each is a case of its own.
        for (number, item) in (0..).zip(items) {
            if self.context.decide(is_chosen(number), self.span)? {
                return Ok(item.clone());
            }
        }
        Err(self.bad_index(length))
    }

    fn bad_index(&self, length: i128) -> Halt {
        Halt::raised(Fault::Index, self.span, format!("not an index into a list of {length}"))
    }
}

const NOT_A_LIST: &str = "expected a list, found a single value";

fn flag(holds: bool) -> Term {
    Term::constant(Value::Bool(holds))
}
