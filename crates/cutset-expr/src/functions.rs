//! The built-in functions. They are the only things that an expression can call.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::error::{ExprError, Span};
use crate::lowered::{Lowered, join, known_value};
use crate::operator::{Binary, Unary};
use crate::spelling::did_you_mean;
use crate::term::Term;
use crate::unroll::Unroller;
use crate::value::Value;

/// Lowers the call at `span` of the function that is `written` there.
pub(crate) fn call(
    written: &str,
    arguments: &[Lowered],
    unroller: &mut Unroller,
    span: &Span,
) -> Result<Lowered, ExprError> {
    let name = written.strip_prefix("math.").unwrap_or(written);
    let Some((_, function)) = FUNCTIONS.into_iter().find(|(known, _)| *known == name) else {
        let name_span = span.start..span.start + written.len();
        let help = did_you_mean(name, FUNCTIONS.map(|(known, _)| known));
        return Err(ExprError::new(&name_span, format!("unknown function `{written}`")).help(help));
    };
    Call { name, unroller, span }.apply(function, arguments)
}

#[derive(Clone, Copy)]
enum Function {
    OfOneValue(Unary),
    /// `min` or `max`, of a list or of several arguments.
    Extreme(Binary),
    Pow,
    Sum,
    Prod,
    All,
    Any,
    Len,
    List,
    Sorted,
    Range,
}

const FUNCTIONS: [(&str, Function); 19] = [
    ("abs", Function::OfOneValue(Unary::Abs)),
    ("ceil", Function::OfOneValue(Unary::Ceil)),
    ("floor", Function::OfOneValue(Unary::Floor)),
    ("int", Function::OfOneValue(Unary::Truncate)),
    ("round", Function::OfOneValue(Unary::Round)),
    ("float", Function::OfOneValue(Unary::ToFloat)),
    ("sqrt", Function::OfOneValue(Unary::Sqrt)),
    ("log2", Function::OfOneValue(Unary::Log2)),
    ("min", Function::Extreme(Binary::Min)),
    ("max", Function::Extreme(Binary::Max)),
    ("pow", Function::Pow),
    ("sum", Function::Sum),
    ("prod", Function::Prod),
    ("all", Function::All),
    ("any", Function::Any),
    ("len", Function::Len),
    ("list", Function::List),
    ("sorted", Function::Sorted),
    ("range", Function::Range),
];

/// One call, with what is needed to unroll its arguments and to report its mistakes.
struct Call<'a> {
    name: &'a str,
    unroller: &'a mut Unroller,
    span: &'a Span,
}

impl Call<'_> {
    fn apply(&mut self, function: Function, arguments: &[Lowered]) -> Result<Lowered, ExprError> {
        let span = self.span;
        let zero = Value::Int(0);
        let one = Value::Int(1);
        let term = match (function, arguments) {
            (Function::OfOneValue(operator), [operand]) => operand.to_term(span)?.unary(operator),
            (Function::Pow, [base, exponent]) => base.to_term(span)?.binary(Binary::Power, exponent.to_term(span)?),
            (Function::Extreme(operator), [list]) => self.extreme(operator, list)?,
            (Function::Extreme(operator), [_, _, ..]) => {
                self.extreme(operator, &Lowered::List(Arc::new(arguments.to_vec())))?
            }
            (Function::Sum, [list]) => self.reduce(Binary::Add, list, zero)?,
            (Function::Prod, [list]) => self.reduce(Binary::Multiply, list, one)?,
            (Function::All, [list]) => to_boolean(self.reduce(Binary::And, list, Value::Bool(true))?),
            (Function::Any, [list]) => to_boolean(self.reduce(Binary::Or, list, Value::Bool(false))?),
            (Function::Len, [list]) => Term::constant(self.unroller.items(list, span)?.len() as u64),
            (Function::List, [list]) => return self.unroller.items(list, span).map(Lowered::List),
            (Function::Sorted, [list]) => return self.sorted(list),
            (Function::Range, [stop]) => return self.range(&Lowered::constant(zero), stop, &Lowered::constant(one)),
            (Function::Range, [start, stop]) => return self.range(start, stop, &Lowered::constant(one)),
            (Function::Range, [start, stop, step]) => return self.range(start, stop, step),
            _ => {
                let message = format!("`{}` does not take {} arguments", self.name, arguments.len());
                return Err(ExprError::new(span, message));
            }
        };
        Ok(Lowered::Scalar(term))
    }

    fn reduce(&mut self, operator: Binary, list: &Lowered, empty: Value) -> Result<Term, ExprError> {
        join(operator, self.unroller.terms(list, self.span)?, empty, self.span)
    }

    fn extreme(&mut self, operator: Binary, list: &Lowered) -> Result<Term, ExprError> {
        let terms = self.unroller.terms(list, self.span)?;
        if terms.is_empty() {
            return Err(ExprError::new(self.span, format!("`{}` of an empty list", self.name)));
        }
        join(operator, terms, Value::Int(0), self.span)
    }

    fn sorted(&mut self, list: &Lowered) -> Result<Lowered, ExprError> {
        let terms = self.unroller.terms(list, self.span)?;
        let mut values = terms.iter().map(|term| known_value(term, self.span)).collect::<Result<Vec<_>, _>>()?;
        if values.windows(2).any(|pair| pair[0].compare(pair[1]).is_none()) {
            return Err(ExprError::new(self.span, "strings and numbers cannot be sorted together"));
        }
        values.sort_by(|a, b| a.compare(*b).unwrap_or(Ordering::Equal));
        Ok(Lowered::List(Arc::new(values.into_iter().map(Lowered::constant).collect())))
    }

    fn range(&self, start: &Lowered, stop: &Lowered, step: &Lowered) -> Result<Lowered, ExprError> {
        let span = self.span;
        Ok(Lowered::Range { start: start.to_term(span)?, stop: stop.to_term(span)?, step: step.to_term(span)? })
    }
}

/// `and` and `or` give one of their operands, where `all` and `any` give a boolean.
fn to_boolean(term: Term) -> Term {
    term.unary(Unary::Not).unary(Unary::Not)
}
