//! Finds definitions under which a source is whole: it stops at no `#error`, and uses no name that it lacks.

use std::rc::Rc;

use indexmap::IndexMap;

use super::built_in;
use super::outline::{Branch, BranchId, Outline};
use super::preprocessor::{Definitions, Error, Preprocessor};
use super::undefined::Usage;
use super::unit::Unit;
use crate::tokens::{integer, is_name, split, unwrapped};

/// Each round defines at least one macro, and few sources need more than three.
const MAX_ROUNDS: usize = 40;

/// The macros that the host program would have defined, and the source with them.
#[derive(Clone)]
pub(super) struct Settled {
    pub supplied: IndexMap<String, Supplied>,
    pub unit: Rc<Unit>,
}

#[derive(Clone)]
pub(super) struct Supplied {
    pub body: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// The user gave it.
    Given,
    /// The kernel exists only with this value.
    Selects,
    /// The source needs some value, and this one is a guess.
    Guessed(Usage),
}

/// Adds to `supplied` until the source is whole, or nothing more can be guessed.
pub(super) fn settle(
    preprocessor: &mut Preprocessor,
    outline: &Outline,
    mut supplied: IndexMap<String, Supplied>,
) -> Result<Settled, Error> {
    let mut unit = preprocessor.run(&definitions(&supplied))?;
    for _ in 0..MAX_ROUNDS {
        let known = supplied.len();
        let mut guesses = guesses(outline, &unit, &supplied);
        if unit.complaint.is_some() {
            suit_to_their_usage(preprocessor, outline, &supplied, &mut guesses)?;
        }
        for (name, guess) in guesses {
            supplied.entry(name).or_insert(guess);
        }
        if supplied.len() == known {
            break;
        }
        unit = preprocessor.run(&definitions(&supplied))?;
    }
    Ok(Settled { supplied, unit })
}

pub(super) fn definitions(supplied: &IndexMap<String, Supplied>) -> Definitions {
    supplied.iter().map(|(name, own)| (name.clone(), own.body.clone())).collect()
}

/// The values that take the preprocessor into a branch, for the macros that the source leaves open.
pub(super) fn way_into(outline: &Outline, unit: &Unit, branch: Option<BranchId>) -> IndexMap<String, i64> {
    let mut wanted = Vec::new();
    for own in outline.enclosing(branch) {
        wanted.extend(values_that_make(&own.condition, true));
        // Earlier branches of the form `#ifndef X` have to be passed over.
        let earlier = own.previous.into_iter().flat_map(|previous| outline.back_from(previous));
        for negated in earlier.filter(|other| other.condition.first() == Some(&"!")) {
            wanted.extend(values_that_make(&negated.condition, false));
        }
    }
    wanted.into_iter().filter(|(name, _)| is_open(name, unit)).collect()
}

fn is_open(name: &str, unit: &Unit) -> bool {
    !built_in::is_constant(name) && !unit.macros.contains_key(name) && !unit.declared.contains(name)
}

fn guesses(outline: &Outline, unit: &Unit, supplied: &IndexMap<String, Supplied>) -> Vec<(String, Supplied)> {
    let is_new = |(name, _): &(String, i64)| !supplied.contains_key(name) && is_open(name, unit);
    let as_guess = |(name, value): (String, i64)| {
        (name, Supplied { body: value.to_string(), reason: Reason::Guessed(Usage::Value) })
    };
    if let Some(complaint) = &unit.complaint {
        let branch = outline.line(complaint.line).and_then(|line| line.branch);
        let way_out = branch.map(|id| way_out_of(outline, id)).unwrap_or_default();
        return way_out.into_iter().filter(is_new).map(as_guess).collect();
    }

    // A name that some branch defines is better had from that branch. That may settle other names too.
    for name in unit.undefined.keys() {
        let typedefs =
            outline.lines().iter().filter(|line| line.words[0] == "typedef" && line.words.ends_with(&[name, ";"]));
        for line in outline.defines(name).chain(typedefs) {
            let way_in: Vec<_> = way_into(outline, unit, line.branch).into_iter().filter(is_new).collect();
            if !way_in.is_empty() {
                return way_in.into_iter().map(as_guess).collect();
            }
        }
    }

    unit.undefined.iter().map(|(name, usage)| (name.clone(), guess_for(name, *usage, outline))).collect()
}

fn guess_for(name: &str, usage: Usage, outline: &Outline) -> Supplied {
    let body = match usage {
        Usage::Value | Usage::LocalLength => {
            outline.compared_values(name).into_iter().find(|value| *value > 0).unwrap_or(1).to_string()
        }
        Usage::Type => "float".to_owned(),
        Usage::AddressSpace => "__global".to_owned(),
        Usage::Function | Usage::Qualifier => String::new(),
    };
    Supplied { body, reason: Reason::Guessed(usage) }
}

/// An `#error` shows that a macro is needed, but not that it is a number. Defined as itself, it stays in the code.
fn suit_to_their_usage(
    preprocessor: &mut Preprocessor,
    outline: &Outline,
    supplied: &IndexMap<String, Supplied>,
    guesses: &mut [(String, Supplied)],
) -> Result<(), Error> {
    let mut definitions = definitions(supplied);
    definitions.extend(guesses.iter().map(|(name, _)| (name.clone(), name.clone())));
    let unit = preprocessor.run(&definitions)?;
    for (name, guess) in guesses {
        if let Some(&usage) = unit.undefined.get(name).filter(|usage| **usage > Usage::LocalLength) {
            *guess = guess_for(name, usage, outline);
        }
    }
    Ok(())
}

/// The values that keep the preprocessor out of a branch.
fn way_out_of(outline: &Outline, id: BranchId) -> Vec<(String, i64)> {
    let own = outline.branch(id);
    if !own.condition.is_empty() {
        return values_that_make(&own.condition, false);
    }
    let first = outline.back_from(id).last();
    first.map(|first: &Branch| values_that_make(&first.condition, true)).unwrap_or_default()
}

/// Values of macros under which the condition is `wanted`. It knows `&&`, `||`, `!`, `defined` and comparisons.
fn values_that_make(condition: &[&str], wanted: bool) -> Vec<(String, i64)> {
    /// Longer conditions are not looked into, which bounds the recursion.
    const MAX_WORDS: usize = 400;
    if condition.len() > MAX_WORDS {
        return Vec::new();
    }
    let condition = unwrapped(condition);
    for (operator, one_is_enough) in [("||", wanted), ("&&", !wanted)] {
        let parts = split(condition, operator);
        if parts.len() > 1 {
            let mut each = parts.into_iter().map(|part| values_that_make(part, wanted));
            return match one_is_enough {
                true => each.find(|values| !values.is_empty()).unwrap_or_default(),
                false => each.flatten().collect(),
            };
        }
    }
    let (name, value) = match (condition, wanted) {
        (["!", rest @ ..], _) => return values_that_make(rest, !wanted),
        (["defined", name] | [name], true) => (name, Some(1)),
        ([name, "==" | ">=" | "<=", value], true) | ([name, "!=" | "<" | ">", value], false) => (name, integer(value)),
        ([name, ">", value], true) | ([name, "<=" | "==", value], false) => {
            (name, integer(value).map(|value| value.saturating_add(1)))
        }
        _ => return Vec::new(),
    };
    value.filter(|_| is_name(name)).map(|value| (name.to_string(), value)).into_iter().collect()
}
