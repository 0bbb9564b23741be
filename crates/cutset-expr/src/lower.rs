//! From syntax to terms: resolves names, unrolls lists, folds constants.

use indexmap::IndexMap;

use crate::error::{ExprError, Span};
use crate::functions;
use crate::lowered::{Lowered, check_length, check_size, join, known_value};
use crate::operator::{Binary, Unary};
use crate::spelling::did_you_mean;
use crate::syntax::{Clause, Form, Relation, Syntax};
use crate::term::{Shape, Term};
use crate::unroll::Unroller;
use crate::value::Value;
use crate::variable::{Attribute, Variable};

/// The state of lowering one expression.
pub(crate) struct Lowering<'a> {
    definitions: &'a Definitions,
    /// The `device.NAME`s that the expression may read.
    attributes: &'a [(&'a str, Attribute)],
    /// The variables of the enclosing comprehensions, the innermost last.
    locals: Vec<(&'a str, Lowered)>,
    pub unroller: Unroller,
    /// `Some` once a name had no meaning. It holds an error for each such name that was not defined at all.
    pub unresolved: Option<Vec<ExprError>>,
}

/// What each name means. `None` stands for a definition that failed.
pub(crate) type Definitions = IndexMap<String, Option<Lowered>>;

impl<'a> Lowering<'a> {
    pub fn new(definitions: &'a Definitions, attributes: &'a [(&'a str, Attribute)]) -> Self {
        Self { definitions, attributes, locals: Vec::new(), unroller: Unroller::default(), unresolved: None }
    }

    /// Lowers a whole expression. Only here is a constant fault an error, since `and`, `or` or `if` may skip a part.
    pub fn lower_whole(&mut self, syntax: &Syntax<'a>) -> Result<Lowered, ExprError> {
        let lowered = self.lower(syntax)?;
        if let Lowered::Scalar(term) = &lowered
            && let Shape::Constant(Err(fault)) = term.shape()
        {
            return Err(ExprError::new(&syntax.span, fault.to_string()));
        }
        Ok(lowered)
    }

    fn lower(&mut self, syntax: &Syntax<'a>) -> Result<Lowered, ExprError> {
        let span = &syntax.span;
        self.unroller.count_steps(1, span)?;
        match &syntax.form {
            Form::Literal(value) => Ok(Lowered::constant(*value)),
            Form::Name(name) => Ok(self.resolve(name, span)),
            Form::Unary(operator, operand) => scalar(self.term(operand)?.unary(*operator), span),
            Form::Binary(operator, left, right) => self.binary(*operator, left, right, span),
            Form::Chain { relations, operands } => scalar(self.chain(relations, operands, span)?, span),
            Form::Conditional { condition, then, otherwise } => self.conditional(condition, then, otherwise, span),
            Form::List(items) => Lowered::list(self.lower_each(items)?, span),
            Form::Comprehension { item, clauses } => {
                let mut items = Vec::new();
                self.comprehension(item, clauses, &mut items)?;
                Lowered::list(items, span)
            }
            Form::Call { function, arguments } => {
                let arguments = self.lower_each(arguments)?;
                functions::call(function, &arguments, &mut self.unroller, span)
            }
            Form::Index { list, index } => self.index(list, index),
        }
    }

    fn term(&mut self, syntax: &Syntax<'a>) -> Result<Term, ExprError> {
        self.lower(syntax)?.to_term(&syntax.span)
    }

    fn lower_each(&mut self, items: &[Syntax<'a>]) -> Result<Vec<Lowered>, ExprError> {
        items.iter().map(|item| self.lower(item)).collect()
    }

    /// A name without a meaning stands for 1, so that lowering goes on and finds the other such names.
    fn resolve(&mut self, name: &str, span: &Span) -> Lowered {
        if let Some((_, local)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return local.clone();
        }
        if let Some((_, attribute)) = self.attributes.iter().find(|(known, _)| *known == name) {
            return Lowered::Scalar(Term::variable(Variable::Device(*attribute)));
        }
        if let Some(Some(meaning)) = self.definitions.get(name) {
            return meaning.clone();
        }
        self.note_unresolved(name, span);
        Lowered::constant(Value::Int(1))
    }

    fn note_unresolved(&mut self, name: &str, span: &Span) {
        let errors = self.unresolved.get_or_insert_default();
        // A comprehension lowers the same text once for each item.
        let is_reported = errors.iter().any(|error| error.span == *span);
        if is_reported || self.definitions.contains_key(name) {
            return;
        }
        let attributes = self.attributes.iter().map(|(attribute, _)| *attribute);
        let known = self.definitions.keys().map(String::as_str).chain(attributes);
        errors.push(ExprError::new(span, format!("unknown name `{name}`")).help(did_you_mean(name, known)));
    }

    fn binary(
        &mut self,
        operator: Binary,
        left: &Syntax<'a>,
        right: &Syntax<'a>,
        span: &Span,
    ) -> Result<Lowered, ExprError> {
        match (self.lower(left)?, self.lower(right)?) {
            (Lowered::Scalar(left), Lowered::Scalar(right)) => scalar(left.binary(operator, right), span),
            (left, right) if operator == Binary::Add => self.concatenate(&left, &right, span),
            _ => Err(ExprError::new(span, "the only operator on lists is `+`")),
        }
    }

    fn concatenate(&mut self, left: &Lowered, right: &Lowered, span: &Span) -> Result<Lowered, ExprError> {
        let mut items = self.unroller.items(left, span)?.to_vec();
        items.extend_from_slice(&self.unroller.items(right, span)?);
        Lowered::list(items, span)
    }

    /// The branches may be lists only if the condition is a constant.
    fn conditional(
        &mut self,
        condition: &Syntax<'a>,
        then: &Syntax<'a>,
        otherwise: &Syntax<'a>,
        span: &Span,
    ) -> Result<Lowered, ExprError> {
        let condition = self.term(condition)?;
        let if_true = self.lower(then)?;
        let if_false = self.lower(otherwise)?;
        match condition.as_constant() {
            Some(known) if known.is_true() => Ok(if_true),
            Some(_) => Ok(if_false),
            None => scalar(condition.select(if_true.to_term(&then.span)?, if_false.to_term(&otherwise.span)?), span),
        }
    }

    /// Lowers `a < b <= c` as `a < b and b <= c`.
    fn chain(&mut self, relations: &[Relation], operands: &[Syntax<'a>], span: &Span) -> Result<Term, ExprError> {
        let lowered = self.lower_each(operands)?;
        let mut tests = Vec::new();
        for (position, relation) in relations.iter().enumerate() {
            let left = lowered[position].to_term(&operands[position].span)?;
            let right = &lowered[position + 1];
            let right_span = &operands[position + 1].span;
            tests.push(match relation {
                Relation::Compare(operator) => left.binary(*operator, right.to_term(right_span)?),
                Relation::In => self.membership(&left, right, right_span)?,
                Relation::NotIn => self.membership(&left, right, right_span)?.unary(Unary::Not),
            });
        }
        join(Binary::And, tests, Value::Bool(true), span)
    }

    /// Lowers `value in list`.
    fn membership(&mut self, value: &Term, list: &Lowered, span: &Span) -> Result<Term, ExprError> {
        if let Lowered::Range { start, stop, step } = list {
            return Ok(range_membership(value, start, stop, step));
        }
        let items = self.unroller.terms(list, span)?;
        let tests = items.into_iter().map(|item| value.clone().binary(Binary::Equal, item)).collect();
        join(Binary::Or, tests, Value::Bool(false), span)
    }

    /// Appends `item` to `items` for each choice of variables that `clauses` allow.
    fn comprehension(
        &mut self,
        item: &Syntax<'a>,
        clauses: &[Clause<'a>],
        items: &mut Vec<Lowered>,
    ) -> Result<(), ExprError> {
        match clauses {
            [] => {
                items.push(self.lower(item)?);
                check_length(items.len() as u128, &item.span)?;
            }
            [Clause::If(condition), inner @ ..] => {
                if known_value(&self.term(condition)?, &condition.span)?.is_true() {
                    self.comprehension(item, inner, items)?;
                }
            }
            [Clause::For { name, list }, inner @ ..] => {
                let lowered = self.lower(list)?;
                for value in self.unroller.items(&lowered, &list.span)?.iter() {
                    self.locals.push((name, value.clone()));
                    self.comprehension(item, inner, items)?;
                    self.locals.pop();
                }
            }
        }
        Ok(())
    }

    /// Lowers `list[index]`. A negative index counts from the end.
    fn index(&mut self, list: &Syntax<'a>, index: &Syntax<'a>) -> Result<Lowered, ExprError> {
        let lowered = self.lower(list)?;
        let position = self.term(index)?;
        let length = self.unroller.items(&lowered, &list.span)?.len() as i128;
        let Some(known) = position.as_constant() else {
            let items = self.unroller.terms(&lowered, &list.span)?;
            return select_item(items, &position, &index.span).map(Lowered::Scalar);
        };
        let Some(position) = known.as_int().filter(|position| (-length..length).contains(position)) else {
            return Err(ExprError::new(&index.span, format!("not an index into a list of {length}")));
        };
        let items = self.unroller.items(&lowered, &list.span)?;
        Ok(items[position.rem_euclid(length) as usize].clone())
    }
}

fn scalar(term: Term, span: &Span) -> Result<Lowered, ExprError> {
    check_size(&term, span)?;
    Ok(Lowered::Scalar(term))
}

/// Tests `value in range(start, stop, step)` by arithmetic, so that the bounds may be parameters.
fn range_membership(value: &Term, start: &Term, stop: &Term, step: &Term) -> Term {
    let against = |operator, bound: &Term| value.clone().binary(operator, bound.clone());
    let within_rising = against(Binary::GreaterEqual, start).binary(Binary::And, against(Binary::Less, stop));
    let within_falling = against(Binary::LessEqual, start).binary(Binary::And, against(Binary::Greater, stop));
    let is_rising = step.clone().binary(Binary::Greater, Term::constant(0));
    let is_on_a_step = against(Binary::Subtract, start).binary(Binary::Modulo, step.clone()).unary(Unary::Not);
    is_on_a_step.binary(Binary::And, is_rising.select(within_rising, within_falling))
}

/// The item at a position that is not known yet, as a chain of conditions with one for each item.
fn select_item(items: Vec<Term>, position: &Term, span: &Span) -> Result<Term, ExprError> {
    let length = items.len() as i128;
    let position_is = |number: i128| position.clone().binary(Binary::Equal, Term::constant(Value::Int(number)));
    let mut choices = Vec::new();
    for (number, item) in (0..).zip(items) {
        let is_chosen = position_is(number).binary(Binary::Or, position_is(number - length));
        choices.push(is_chosen.binary(Binary::When, item));
    }
    join(Binary::Else, choices, Value::Int(0), span)
}
