//! The built-in functions. They are the only things that an expression can call.

use std::cmp::Ordering;

use crate::error::ExprError;
use crate::fault::Fault;
use crate::halt::{Attempt, Halt};
use crate::lowered::{Lowered, RangeBounds, SequenceKind, join};
use crate::numbers;
use crate::operator::{Binary, Unary};
use crate::sequences::Operation;
use crate::spelling::did_you_mean;
use crate::term::Term;
use crate::value::Value;

/// Lowers a call of the function that is `written` at the start of the operation's text.
pub(crate) fn call(written: &str, arguments: &[Lowered], operation: Operation) -> Attempt<Lowered> {
    let name = plain_name(written);
    let Some((_, function)) = FUNCTIONS.into_iter().find(|(known, _)| *known == name) else {
        let name_span = operation.span.start..operation.span.start + written.len();
        let help = did_you_mean(name, FUNCTIONS.map(|(known, _)| known));
        return Err(ExprError::new(&name_span, format!("unknown function `{written}`")).help(help).into());
    };
    Call { name, operation }.apply(function, arguments)
}

/// Which of `all` and `any` is `written`, if it is one of them.
pub(crate) fn quantifier(written: &str) -> Option<Quantifier> {
    match plain_name(written) {
        "all" => Some(Quantifier::All),
        "any" => Some(Quantifier::Any),
        _ => None,
    }
}

fn plain_name(written: &str) -> &str {
    written.strip_prefix("math.").unwrap_or(written)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quantifier {
    All,
    Any,
}

impl Quantifier {
    /// Its answer for no items at all.
    pub fn neutral(self) -> Value {
        Value::Bool(self == Self::All)
    }

    /// The operator that joins the tests of its items.
    pub fn operator(self) -> Binary {
        if self == Self::All { Binary::And } else { Binary::Or }
    }
}

/// `and` and `or` give one of their operands, where `all` and `any` give a boolean.
pub(crate) fn to_boolean(term: Term) -> Term {
    term.unary(Unary::Not).unary(Unary::Not)
}

#[derive(Clone, Copy)]
enum Function {
    OfOneValue(Unary),
    /// `min` or `max`, of a list or of several arguments.
    Extreme(Binary),
    Pow,
    Sum,
    Prod,
    Quantifier(Quantifier),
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
    ("all", Function::Quantifier(Quantifier::All)),
    ("any", Function::Quantifier(Quantifier::Any)),
    ("len", Function::OfOneValue(Unary::Length)),
    ("list", Function::List),
    ("sorted", Function::Sorted),
    ("range", Function::Range),
];

struct Call<'a> {
    name: &'a str,
    operation: Operation<'a>,
}

impl Call<'_> {
    fn apply(&mut self, function: Function, arguments: &[Lowered]) -> Attempt<Lowered> {
        let zero = Lowered::Known(Value::Int(0));
        let one = Lowered::Known(Value::Int(1));
        match (function, arguments) {
            (Function::OfOneValue(operator), [operand]) => self.operation.unary(operator, operand),
            (Function::OfOneValue(Unary::Round), [number, places]) => {
                self.operation.binary(Binary::RoundTo, number, places)
            }
            (Function::Pow, [base, exponent]) => self.operation.binary(Binary::Power, base, exponent),
            (Function::Pow, [base, exponent, modulus]) => self.modular_power(base, exponent, modulus),
            (Function::Extreme(operator), [list]) => {
                let items = self.operation.items(list)?;
                self.extreme(operator, &items)
            }
            (Function::Extreme(operator), [_, _, ..]) => self.extreme(operator, arguments),
            (Function::Sum, [list]) => self.reduce(Binary::Add, zero, list),
            (Function::Sum, [_, Lowered::Known(Value::Str(_))]) => Err(self.wrong_type()),
            (Function::Sum, [list, start]) => {
                let items = self.operation.items(list)?;
                self.accumulate(Binary::Add, start.clone(), &items)
            }
            (Function::Prod, [list]) => self.reduce(Binary::Multiply, one, list),
            (Function::Quantifier(quantifier), [list]) => self.quantify(quantifier, list),
            (Function::List, []) => self.list(Vec::new()),
            (Function::List, [list]) => {
                let items = self.operation.items(list)?;
                self.list(items.into_owned())
            }
            (Function::Sorted, [list]) => self.sorted(list),
            (Function::Range, [stop]) => self.range(&zero, stop, &one),
            (Function::Range, [start, stop]) => self.range(start, stop, &one),
            (Function::Range, [start, stop, step]) => self.range(start, stop, step),
            _ => {
                let message = format!("`{}` does not take {} arguments", self.name, arguments.len());
                Err(Halt::mistake(self.operation.span, message))
            }
        }
    }

    /// Folds a list from `neutral`, which is left out of the term where it would change nothing.
    fn reduce(&mut self, operator: Binary, neutral: Lowered, list: &Lowered) -> Attempt<Lowered> {
        let items = self.operation.items(list)?;
        let Some((first @ Lowered::Varying(_), rest)) = items.split_first() else {
            return self.accumulate(operator, neutral, &items);
        };
        // The neutral element would have turned a boolean into an integer.
        if rest.is_empty() {
            self.operation.unary(Unary::Plus, first)
        } else {
            self.accumulate(operator, first.clone(), rest)
        }
    }

    fn accumulate(&mut self, operator: Binary, start: Lowered, items: &[Lowered]) -> Attempt<Lowered> {
        items.iter().try_fold(start, |so_far, item| self.operation.binary(operator, &so_far, item))
    }

    fn quantify(&mut self, quantifier: Quantifier, list: &Lowered) -> Attempt<Lowered> {
        let span = self.operation.span;
        let items = self.operation.items(list)?;
        let tests = items.iter().map(|item| self.operation.truth(item)).collect::<Attempt<_>>()?;
        let joined = join(quantifier.operator(), tests, quantifier.neutral(), span)?;
        self.operation.context.evaluate(to_boolean(joined), span)
    }

    /// Of equal items, the first wins.
    fn extreme(&mut self, operator: Binary, items: &[Lowered]) -> Attempt<Lowered> {
        let Some((mut best, rest)) = items.split_first() else {
            return Err(Halt::raised(Fault::Domain, self.operation.span, format!("`{}` of an empty list", self.name)));
        };
        if items.iter().all(Lowered::is_single) {
            return self.accumulate(operator, best.clone(), rest);
        }
        for item in rest {
            let is_better = if operator == Binary::Min { self.is_less(item, best)? } else { self.is_less(best, item)? };
            if is_better {
                best = item;
            }
        }
        Ok(best.clone())
    }

    fn sorted(&mut self, list: &Lowered) -> Attempt<Lowered> {
        let items = self.operation.items(list)?;
        let known = |item: &Lowered| if let Lowered::Known(value) = item { Some(*value) } else { None };
        let Some(mut values) = items.iter().map(known).collect::<Option<Vec<_>>>() else {
            let sorted = self.merge_sort(&items)?;
            return self.list(sorted);
        };
        if values.windows(2).any(|pair| pair[0].compare(pair[1]).is_none()) {
            return Err(Halt::raised(
                Fault::Type,
                self.operation.span,
                "strings and numbers cannot be sorted together",
            ));
        }
        values.sort_by(|a, b| a.compare(*b).unwrap_or(Ordering::Equal));
        self.list(values.into_iter().map(Lowered::Known).collect())
    }

    /// A stable sort whose comparison may fail, which the standard library's may not.
    fn merge_sort(&mut self, items: &[Lowered]) -> Attempt<Vec<Lowered>> {
        if items.len() < 2 {
            return Ok(items.to_vec());
        }
        let (first, second) = items.split_at(items.len() / 2);
        let mut merged = Vec::with_capacity(items.len());
        let first = self.merge_sort(first)?;
        let mut second = self.merge_sort(second)?.into_iter().peekable();
        for item in first {
            while let Some(next) = second.peek()
                && self.is_less(next, &item)?
            {
                merged.extend(second.next());
            }
            merged.push(item);
        }
        merged.extend(second);
        Ok(merged)
    }

    fn is_less(&mut self, left: &Lowered, right: &Lowered) -> Attempt<bool> {
        let test = self.operation.compare(Binary::Less, left, right)?;
        self.operation.context.decide(test, self.operation.span)
    }

    fn modular_power(&self, base: &Lowered, exponent: &Lowered, modulus: &Lowered) -> Attempt<Lowered> {
        let span = self.operation.span;
        let integer = |operand: &Lowered| operand.to_value(span)?.as_int().ok_or_else(|| self.wrong_type());
        let base = integer(base)?;
        match (integer(exponent)?, i64::try_from(integer(modulus)?)) {
            (exponent @ 0.., Ok(modulus)) if modulus != 0 => {
                Ok(Lowered::Known(Value::Int(numbers::modular_power(base, exponent, modulus))))
            }
            _ => Err(Halt::fault(Fault::Domain, span)),
        }
    }

    fn range(&mut self, start: &Lowered, stop: &Lowered, step: &Lowered) -> Attempt<Lowered> {
        let span = self.operation.span;
        let bounds = RangeBounds { start: start.to_term(span)?, stop: stop.to_term(span)?, step: step.to_term(span)? };
        bounds.lower(self.operation.context, span)
    }

    fn list(&self, items: Vec<Lowered>) -> Attempt<Lowered> {
        Lowered::sequence(SequenceKind::List, items, self.operation.span)
    }

    fn wrong_type(&self) -> Halt {
        Halt::fault(Fault::Type, self.operation.span)
    }
}
