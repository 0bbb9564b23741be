//! From syntax to terms: resolves names, unrolls lists, folds constants.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::parser::{Clause, Form, MAX_DEPTH, Relation, Syntax, parse};
use super::{Binary, ExprError, Shape, Term, Unary, Value, Variable, functions};
use crate::device::Attribute;
use crate::diagnostic::did_you_mean;

/// The most items in a list, and so the most values of one parameter.
pub const MAX_LIST_LENGTH: usize = 1 << 20;
const MAX_TERM_SIZE: u32 = 20_000;
/// Bounds the time that nested comprehensions can take.
const MAX_STEPS: usize = 10_000_000;

/// The names that an expression may use.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// `None` is a name whose own definition failed. Using it gives no second error.
    names: IndexMap<String, Option<Lowered>>,
    sees_device: bool,
}

#[derive(Debug, Clone)]
pub enum Lowered {
    Scalar(Term),
    List(Arc<Vec<Lowered>>),
    /// Start, stop and step. It stays folded, so that `X in range(Y)` works and a huge one costs nothing.
    Range([Term; 3]),
}

impl Scope {
    pub fn define(&mut self, name: &str, meaning: Option<Lowered>) {
        self.names.insert(name.to_owned(), meaning);
    }

    pub fn with(&self, name: &str, term: Term) -> Self {
        let mut scope = self.clone();
        scope.define(name, Some(Lowered::Scalar(term)));
        scope
    }

    /// Adds `device.local_memory` and the other attributes.
    pub(crate) fn with_device(self) -> Self {
        Self { sees_device: true, ..self }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// On failure the list is empty if the only fault is a name whose own definition failed.
    pub fn lower(&self, text: &str) -> Result<Lowered, Vec<ExprError>> {
        self.run(text, |_, lowered, _| Ok(lowered))
    }

    pub fn term(&self, text: &str) -> Result<Term, Vec<ExprError>> {
        self.run(text, |_, lowered, span| lowered.into_term(span))
    }

    /// A list of values that are known at once. A single value is a list of one.
    pub fn values(&self, text: &str) -> Result<Vec<Value>, Vec<ExprError>> {
        self.run(text, |lowering, lowered, span| match lowered {
            Lowered::Scalar(term) => Ok(vec![known(&term, span)?]),
            list => {
                lowering.items(list, span)?.iter().map(|item| known(&item.clone().into_term(span)?, span)).collect()
            }
        })
    }

    fn run<T>(
        &self,
        text: &str,
        finish: impl FnOnce(&mut Lowering, Lowered, &Range<usize>) -> Result<T, ExprError>,
    ) -> Result<T, Vec<ExprError>> {
        let syntax = parse(text).map_err(|error| vec![error])?;
        let mut lowering = Lowering { scope: self, locals: Vec::new(), steps: 0, unknown: None };
        let result = lowering.lower(&syntax).and_then(|lowered| {
            if let Lowered::Scalar(term) = &lowered
                && let Shape::Constant(Err(fault)) = term.shape()
            {
                return Err(ExprError::new(&syntax.span, fault.to_string()));
            }
            finish(&mut lowering, lowered, &syntax.span)
        });
        // Anything else that went wrong may only follow from an unknown name.
        lowering.unknown.map_or_else(|| result.map_err(|error| vec![error]), Err)
    }
}

impl Lowered {
    pub(super) fn into_term(self, span: &Range<usize>) -> Result<Term, ExprError> {
        match self {
            Self::Scalar(term) => Ok(term),
            _ => Err(ExprError::new(span, "expected a single value, found a list")),
        }
    }
}

pub(super) struct Lowering<'a> {
    scope: &'a Scope,
    locals: Vec<(&'a str, Lowered)>,
    steps: usize,
    unknown: Option<Vec<ExprError>>,
}

impl<'a> Lowering<'a> {
    fn lower(&mut self, syntax: &Syntax<'a>) -> Result<Lowered, ExprError> {
        let span = &syntax.span;
        self.spend(1, span)?;
        let term = match &syntax.form {
            Form::Literal(value) => Term::constant(*value),
            Form::Name(name) => return Ok(self.look_up(name, span)),
            Form::Unary(operator, operand) => self.term(operand)?.unary(*operator),
            Form::Binary(operator, pair) => match (self.lower(&pair[0])?, self.lower(&pair[1])?) {
                (Lowered::Scalar(left), Lowered::Scalar(right)) => left.binary(*operator, right),
                (left, right) => return self.concatenate(*operator, left, right, span),
            },
            Form::Chain(relations, operands) => self.chain(relations, operands, span)?,
            Form::Conditional(parts) => {
                let (condition, then, otherwise) =
                    (self.term(&parts[0])?, self.lower(&parts[1])?, self.lower(&parts[2])?);
                match condition.as_constant() {
                    Some(known) => return Ok(if known.is_true() { then } else { otherwise }),
                    None => condition.select(then.into_term(&parts[1].span)?, otherwise.into_term(&parts[2].span)?),
                }
            }
            Form::List(items) => return self.each(items).and_then(|items| list(items, span)),
            Form::Comprehension(item, clauses) => {
                let mut items = Vec::new();
                self.comprehend(item, clauses, &mut items)?;
                return list(items, span);
            }
            Form::Call(name, arguments) => {
                let arguments = self.each(arguments)?;
                return functions::call(self, name, arguments, span);
            }
            Form::Index(pair) => return self.index(&pair[0], &pair[1]),
        };
        bounded(term, span).map(Lowered::Scalar)
    }

    fn term(&mut self, syntax: &Syntax<'a>) -> Result<Term, ExprError> {
        self.lower(syntax)?.into_term(&syntax.span)
    }

    fn each(&mut self, items: &[Syntax<'a>]) -> Result<Vec<Lowered>, ExprError> {
        items.iter().map(|item| self.lower(item)).collect()
    }

    fn look_up(&mut self, name: &str, span: &Range<usize>) -> Lowered {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return local.clone();
        }
        let attributes = if self.scope.sees_device { &Attribute::NAMED[..] } else { &[] };
        if let Some((_, attribute)) = attributes.iter().find(|(known, _)| *known == name) {
            return Lowered::Scalar(Term::variable(Variable::Device(*attribute)));
        }
        let defined = self.scope.names.get(name);
        if let Some(Some(meaning)) = defined {
            return meaning.clone();
        }
        let errors = self.unknown.get_or_insert_default();
        if defined.is_none() && errors.iter().all(|error| error.span != *span) {
            let names = self.scope.names.keys().map(String::as_str).chain(attributes.iter().map(|row| row.0));
            errors.push(ExprError::new(span, format!("unknown name `{name}`")).help(did_you_mean(name, names)));
        }
        Lowered::Scalar(Term::constant(1))
    }

    fn concatenate(&mut self, by: Binary, a: Lowered, b: Lowered, span: &Range<usize>) -> Result<Lowered, ExprError> {
        if by != Binary::Add {
            return Err(ExprError::new(span, "the only operator on lists is `+`"));
        }
        list([&self.items(a, span)?[..], &self.items(b, span)?[..]].concat(), span)
    }

    fn chain(
        &mut self,
        relations: &[Relation],
        operands: &[Syntax<'a>],
        span: &Range<usize>,
    ) -> Result<Term, ExprError> {
        let lowered = self.each(operands)?;
        let mut links = Vec::new();
        for (at, relation) in relations.iter().enumerate() {
            let (left, right) = (lowered[at].clone().into_term(&operands[at].span)?, lowered[at + 1].clone());
            let right_span = &operands[at + 1].span;
            links.push(match relation {
                Relation::Compare(operator) => left.binary(*operator, right.into_term(right_span)?),
                Relation::In => self.membership(left, right, right_span)?,
                Relation::NotIn => self.membership(left, right, right_span)?.unary(Unary::Not),
            });
        }
        joined(Binary::And, links, Value::Bool(true), span)
    }

    fn membership(&mut self, needle: Term, haystack: Lowered, span: &Range<usize>) -> Result<Term, ExprError> {
        if let Lowered::Range([start, stop, step]) = haystack {
            let compared = |operator, bound: &Term| needle.clone().binary(operator, bound.clone());
            let rising = compared(Binary::GreaterEqual, &start).binary(Binary::And, compared(Binary::Less, &stop));
            let falling = compared(Binary::LessEqual, &start).binary(Binary::And, compared(Binary::Greater, &stop));
            let on_a_step = compared(Binary::Subtract, &start).binary(Binary::Modulo, step.clone()).unary(Unary::Not);
            let within = step.binary(Binary::Greater, Term::constant(0)).select(rising, falling);
            return Ok(on_a_step.binary(Binary::And, within));
        }
        let tests = self.terms(haystack, span)?.into_iter().map(|item| needle.clone().binary(Binary::Equal, item));
        joined(Binary::Or, tests.collect(), Value::Bool(false), span)
    }

    fn comprehend(
        &mut self,
        item: &Syntax<'a>,
        clauses: &[Clause<'a>],
        out: &mut Vec<Lowered>,
    ) -> Result<(), ExprError> {
        let Some((Clause { name, operand }, inner)) = clauses.split_first() else {
            out.push(self.lower(item)?);
            return within_length(out.len() as u128, &item.span);
        };
        let Some(name) = name else {
            let passes = known(&self.term(operand)?, &operand.span)?.is_true();
            return if passes { self.comprehend(item, inner, out) } else { Ok(()) };
        };
        let iterable = self.lower(operand)?;
        for value in self.items(iterable, &operand.span)?.iter() {
            self.locals.push((name, value.clone()));
            self.comprehend(item, inner, out)?;
            self.locals.pop();
        }
        Ok(())
    }

    fn index(&mut self, list: &Syntax<'a>, index: &Syntax<'a>) -> Result<Lowered, ExprError> {
        let (lowered, position) = (self.lower(list)?, self.term(index)?);
        let length = self.items(lowered.clone(), &list.span)?.len() as i128;
        if let Some(position) = position.as_constant() {
            let position = position.as_int().filter(|position| (-length..length).contains(position));
            let outside = || ExprError::new(&index.span, format!("not an index into a list of {length}"));
            let position = position.ok_or_else(outside)?.rem_euclid(length);
            return Ok(self.items(lowered, &list.span)?[position as usize].clone());
        }
        let is = |at: i128| position.clone().binary(Binary::Equal, Term::constant(Value::Int(at)));
        let items = self.terms(lowered, &list.span)?.into_iter().zip(0..);
        let choices = items.map(|(item, at)| is(at).binary(Binary::Or, is(at - length)).binary(Binary::When, item));
        joined(Binary::Else, choices.collect(), Value::Int(0), &index.span).map(Lowered::Scalar)
    }

    pub(super) fn terms(&mut self, list: Lowered, span: &Range<usize>) -> Result<Vec<Term>, ExprError> {
        self.items(list, span)?.iter().map(|item| item.clone().into_term(span)).collect()
    }

    pub(super) fn items(&mut self, list: Lowered, span: &Range<usize>) -> Result<Arc<Vec<Lowered>>, ExprError> {
        let items = match list {
            Lowered::Scalar(_) => return Err(ExprError::new(span, "expected a list, found a single value")),
            Lowered::List(items) => items,
            Lowered::Range(bounds) => {
                let bound = |at: usize| {
                    let int = known(&bounds[at], span)?.as_whole().filter(|int| int.unsigned_abs() <= u64::MAX.into());
                    int.ok_or_else(|| ExprError::new(span, "`range` takes integers of up to 64 bits"))
                };
                let (start, stop, step) = (bound(0)?, bound(1)?, bound(2)?);
                if step == 0 {
                    return Err(ExprError::new(span, "the step of `range` is zero"));
                }
                let length = ((stop - start + step - step.signum()) / step).max(0);
                within_length(length as u128, span)?;
                Arc::new((0..length).map(|at| Lowered::Scalar(Term::constant(Value::Int(start + at * step)))).collect())
            }
        };
        self.spend(items.len(), span).map(|()| items)
    }

    fn spend(&mut self, steps: usize, span: &Range<usize>) -> Result<(), ExprError> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(ExprError::new(span, format!("this takes more than the limit of {MAX_STEPS} steps to expand")));
        }
        Ok(())
    }
}

/// As [`Term::fold`], within the limits on a term's size.
pub(super) fn joined(by: Binary, terms: Vec<Term>, empty: Value, span: &Range<usize>) -> Result<Term, ExprError> {
    let mut terms = terms.into_iter();
    let first = terms.next().unwrap_or_else(|| Term::constant(empty));
    terms.try_fold(first, |left, right| bounded(left.binary(by, right), span))
}

pub(super) fn known(term: &Term, span: &Range<usize>) -> Result<Value, ExprError> {
    match term.shape() {
        Shape::Constant(value) => value.map_err(|fault| ExprError::new(span, fault.to_string())),
        _ => Err(ExprError::new(span, "this must be known before tuning, so it may use only constants")),
    }
}

fn bounded(term: Term, span: &Range<usize>) -> Result<Term, ExprError> {
    let (size, depth) = term.extent();
    if size > MAX_TERM_SIZE || depth > MAX_DEPTH {
        let limit = format!("{MAX_TERM_SIZE} operators and operands, or {MAX_DEPTH} in a chain");
        return Err(ExprError::new(span, format!("written out, this passes the limit of {limit}")));
    }
    Ok(term)
}

fn list(items: Vec<Lowered>, span: &Range<usize>) -> Result<Lowered, ExprError> {
    within_length(items.len() as u128, span).map(|()| Lowered::List(Arc::new(items)))
}

fn within_length(length: u128, span: &Range<usize>) -> Result<(), ExprError> {
    if length > MAX_LIST_LENGTH as u128 {
        return Err(ExprError::new(span, format!("a list of {length} values is past the limit of {MAX_LIST_LENGTH}")));
    }
    Ok(())
}
