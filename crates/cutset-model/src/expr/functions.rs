//! The built-in functions. They are the only things that an expression can call.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use super::lower::{Lowered, Lowering, joined, known};
use super::{Binary, ExprError, Term, Unary, Value};
use crate::diagnostic::did_you_mean;

const OF_ONE_VALUE: [(&str, Unary); 8] = [
    ("abs", Unary::Abs),
    ("ceil", Unary::Ceil),
    ("floor", Unary::Floor),
    ("int", Unary::Truncate),
    ("round", Unary::Round),
    ("float", Unary::ToFloat),
    ("sqrt", Unary::Sqrt),
    ("log2", Unary::Log2),
];
const OTHERS: [&str; 11] = ["min", "max", "pow", "sum", "prod", "all", "any", "len", "list", "sorted", "range"];

pub(super) fn call(
    lowering: &mut Lowering,
    written: &str,
    arguments: Vec<Lowered>,
    span: &Range<usize>,
) -> Result<Lowered, ExprError> {
    let name = written.strip_prefix("math.").unwrap_or(written);
    let of_one_value = OF_ONE_VALUE.iter().find(|row| row.0 == name);
    if of_one_value.is_none() && !OTHERS.contains(&name) {
        let names = OF_ONE_VALUE.iter().map(|row| row.0).chain(OTHERS);
        let unknown =
            ExprError::new(&(span.start..span.start + written.len()), format!("unknown function `{written}`"));
        return Err(unknown.help(did_you_mean(name, names)));
    }
    let term = |argument: &Lowered| argument.clone().into_term(span);
    let truth = |term: Term| term.unary(Unary::Not).unary(Unary::Not);
    let (zero, one) = (Term::constant(0), Term::constant(1));
    let result = match (name, &arguments[..]) {
        (_, [operand]) if let Some((_, operator)) = of_one_value => term(operand)?.unary(*operator),
        ("pow", [base, exponent]) => term(base)?.binary(Binary::Power, term(exponent)?),
        ("range", [stop]) => return Ok(Lowered::Range([zero, term(stop)?, one])),
        ("range", [start, stop]) => return Ok(Lowered::Range([term(start)?, term(stop)?, one])),
        ("range", [start, stop, step]) => return Ok(Lowered::Range([term(start)?, term(stop)?, term(step)?])),
        ("list", [list]) => return lowering.items(list.clone(), span).map(Lowered::List),
        ("sorted", [list]) => return sorted(&lowering.terms(list.clone(), span)?, span),
        ("len", [list]) => Term::constant(lowering.items(list.clone(), span)?.len() as u64),
        ("sum", [list]) => joined(Binary::Add, lowering.terms(list.clone(), span)?, Value::Int(0), span)?,
        ("prod", [list]) => joined(Binary::Multiply, lowering.terms(list.clone(), span)?, Value::Int(1), span)?,
        ("all", [list]) => truth(joined(Binary::And, lowering.terms(list.clone(), span)?, Value::Bool(true), span)?),
        ("any", [list]) => truth(joined(Binary::Or, lowering.terms(list.clone(), span)?, Value::Bool(false), span)?),
        ("min" | "max", [first, rest @ ..]) => {
            let list = if rest.is_empty() { first.clone() } else { Lowered::List(Arc::new(arguments)) };
            let terms = lowering.terms(list, span)?;
            if terms.is_empty() {
                return Err(ExprError::new(span, format!("`{name}` of an empty list")));
            }
            joined(if name == "min" { Binary::Min } else { Binary::Max }, terms, Value::Int(0), span)?
        }
        _ => return Err(ExprError::new(span, format!("`{name}` does not take {} arguments", arguments.len()))),
    };
    Ok(Lowered::Scalar(result))
}

fn sorted(terms: &[Term], span: &Range<usize>) -> Result<Lowered, ExprError> {
    let mut values = terms.iter().map(|term| known(term, span)).collect::<Result<Vec<_>, _>>()?;
    if values.windows(2).any(|pair| pair[0].compare(pair[1]).is_none()) {
        return Err(ExprError::new(span, "strings and numbers cannot be sorted together"));
    }
    values.sort_by(|a, b| a.compare(*b).unwrap_or(Ordering::Equal));
    Ok(Lowered::List(Arc::new(values.into_iter().map(|value| Lowered::Scalar(Term::constant(value))).collect())))
}
