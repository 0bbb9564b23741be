//! The macros that one kernel depends on, and that its source leaves undefined or gives a default.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::built_in;
use super::outline::{BranchId, Line, Outline};
use super::settling::{Reason, Settled};
use super::undefined::Usage;
use super::unit::{Item, Unit};
use crate::tokens::{self, is_name, unwrapped};

pub(super) struct Tunables {
    pub found: IndexMap<String, Tunable>,
    /// The macros that get their default together with a tunable, and so need a definition once that has one.
    pub companions: IndexMap<String, String>,
    /// The undefined macros of which the kernel only asks whether they are defined.
    pub switches: Vec<String>,
}

pub(super) struct Tunable {
    /// The macro's body in the baseline.
    pub baseline: String,
    /// Other values to try.
    pub others: Vec<i64>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Default,
    /// Only conditions read it, and they take an undefined macro for 0.
    Condition,
    Guessed(Usage),
}

/// All that a kernel depends on, through functions, types, macros and the conditions around them.
#[derive(Default)]
pub(super) struct Dependencies<'a> {
    /// The kernel comes first.
    pub items: Vec<&'a Item>,
    names: IndexSet<&'a str>,
    read_by_conditions: HashSet<&'a str>,
    tested: IndexSet<&'a str>,
    branches: HashSet<BranchId>,
}

impl<'a> Dependencies<'a> {
    pub fn of(kernel: &'a Item, outline: &Outline<'a>, unit: &'a Unit) -> Self {
        let mut items_by_name: HashMap<&str, Vec<&Item>> = HashMap::new();
        for item in unit.items.iter().filter(|item| !std::ptr::eq(*item, kernel)) {
            for name in &item.names {
                items_by_name.entry(name).or_default().push(item);
            }
        }
        let mut found = Self::default();
        found.add_item(kernel, outline);
        let mut next = 0;
        while let Some(&name) = found.names.get_index(next) {
            for item in items_by_name.remove(name).unwrap_or_default() {
                found.add_item(item, outline);
            }
            for define in outline.defines(name) {
                found.add_line(define, outline);
            }
            next += 1;
        }
        found
    }

    fn add_item(&mut self, item: &'a Item, outline: &Outline<'a>) {
        self.items.push(item);
        for line in outline.lines_between(item.first_line, item.last_line) {
            self.add_line(line, outline);
        }
        // Pasting makes names that are nowhere in the text.
        self.names.extend(item.words().into_iter().filter(|word| is_name(word)));
    }

    fn add_line(&mut self, line: &Line<'a>, outline: &Outline<'a>) {
        self.names.extend(line.words.iter().filter(|word| is_name(word)));
        let mut next = line.branch;
        while let Some(id) = next.filter(|id| !self.branches.contains(id)) {
            self.branches.insert(id);
            for branch in outline.back_from(id) {
                self.names.extend(branch.read_names());
                self.read_by_conditions.extend(branch.read_names());
                self.tested.extend(branch.tested_names());
            }
            next = outline.branch(id).parent;
        }
    }
}

impl Tunables {
    pub fn of(dependencies: &Dependencies, outline: &Outline, settled: &Settled) -> Self {
        let unit = &*settled.unit;
        let is_open = |name: &str| {
            !built_in::is_constant(name) && !unit.declared.contains(name) && outline.defines(name).next().is_none()
        };
        let mut found = IndexMap::new();
        let mut companions = IndexMap::new();
        let mut aliased = HashSet::new();
        for &name in &dependencies.names {
            let (baseline, origin) = if let Some(supplied) = settled.supplied.get(name) {
                let Reason::Guessed(usage @ (Usage::Value | Usage::LocalLength | Usage::Type)) = supplied.reason else {
                    continue;
                };
                (supplied.body.clone(), Origin::Guessed(usage))
            } else if let Some(mut defaults) = defaults_with(name, outline, unit) {
                let own = defaults.shift_remove(name).unwrap_or_default();
                companions.extend(defaults);
                (own, Origin::Default)
            } else if !is_open(name) {
                continue;
            } else if let Some((alias, default)) = default_through_alias(name, outline, unit) {
                if !aliased.insert(alias) {
                    continue;
                }
                (default.to_owned(), Origin::Default)
            } else if dependencies.read_by_conditions.contains(name) && !is_ever_tested(name, outline) {
                (first_case(name, outline).unwrap_or(0).to_string(), Origin::Condition)
            } else {
                continue;
            };
            let others = other_values(name, &baseline, outline);
            found.insert(name.to_owned(), Tunable { baseline, others, origin });
        }
        companions.retain(|name, _| !found.contains_key(name));
        let is_a_switch =
            |name: &&&str| is_open(name) && !found.contains_key(**name) && !settled.supplied.contains_key(**name);
        let switches = dependencies.tested.iter().filter(is_a_switch).map(|name| name.to_string()).collect();
        Self { found, companions, switches }
    }

    /// The baseline's value of a tunable that is an integer.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.found.get(name)?.integer()
    }
}

impl Tunable {
    /// `None` also for `1u` or `0x10`, whose spelling a parameter would lose.
    pub fn integer(&self) -> Option<i64> {
        let value: i64 = self.baseline.parse().ok()?;
        (value.to_string() == self.baseline).then_some(value)
    }
}

/// If the source defines the macro only where it is not defined yet: every definition of that branch.
fn defaults_with(name: &str, outline: &Outline, unit: &Unit) -> Option<IndexMap<String, String>> {
    let first = unit.macros.get(name)?.first()?;
    let branch = outline.line(first.line)?.branch?;
    let asks_for_it = outline.back_from(branch).any(|branch| branch.tested_names().any(|tested| tested == name));
    if !asks_for_it || built_in::is_constant(name) || first.body.as_ref()?.is_empty() {
        return None;
    }
    let mut defaults = IndexMap::new();
    let is_inside = |line: &&Line| {
        let parents = outline.enclosing(line.branch).filter_map(|inner| inner.parent);
        line.branch.into_iter().chain(parents).any(|id| id == branch)
    };
    for line in outline.lines().iter().filter(is_inside) {
        // A branch that holds code guards a header.
        let ["#", directive, ref operands @ ..] = line.words[..] else { return None };
        let defined = operands.first().filter(|_| directive == "define");
        if let Some((defined, all)) = defined.and_then(|defined| unit.macros.get_key_value(*defined)) {
            defaults.insert(defined.clone(), plain(all.first()?.body.as_ref()?));
        }
    }
    Some(defaults)
}

/// For `#ifdef X`, `#define A X`, `#else`, `#define A 64`: `A` and `64`.
fn default_through_alias<'a>(name: &str, outline: &Outline, unit: &'a Unit) -> Option<(&'a str, &'a str)> {
    outline.lines().iter().find_map(|line| {
        let ["#", "define", alias, ref body @ ..] = line.words[..] else { return None };
        let is_guarded = outline.branch(line.branch?).tested_names().any(|tested| tested == name);
        let (alias, _) = unit.macros.get_key_value(alias).filter(|_| is_guarded && unwrapped(body) == [name])?;
        let default = unit.macro_body(alias).filter(|body| body.parse::<i64>().is_ok())?;
        Some((alias.as_str(), default))
    })
}

/// `(16)` as `16`.
fn plain(body: &str) -> String {
    match unwrapped(&tokens::words(body)) {
        [only] => only.to_string(),
        _ => body.to_owned(),
    }
}

fn is_ever_tested(name: &str, outline: &Outline) -> bool {
    outline.branches().any(|id| outline.branch(id).tested_names().any(|tested| tested == name))
}

/// The first value of a macro that chooses among several cases with no `#else`, where 0 may choose none.
fn first_case(name: &str, outline: &Outline) -> Option<i64> {
    let ends_such_a_choice = |id: BranchId| {
        let last = outline.branch(id);
        last.is_last && last.previous.is_some() && outline.back_from(id).all(|branch| branch.condition.contains(&name))
    };
    let is_a_choice = outline.branches().any(ends_such_a_choice);
    outline.compared_values(name).first().copied().filter(|_| is_a_choice)
}

/// The values that the source's conditions tell apart.
fn other_values(name: &str, baseline: &str, outline: &Outline) -> Vec<i64> {
    let mut values = outline.compared_values(name);
    let is_alone = |id: BranchId| {
        let condition = &outline.branch(id).condition;
        let mut tests = condition.split(|word| ["&&", "||"].contains(word));
        tests.any(|test| test.iter().filter(|word| !["(", ")", "!"].contains(word)).eq(&[name]))
    };
    let is_a_flag = values.iter().all(|value| [0, 1].contains(value)) && ["0", "1"].contains(&baseline);
    if is_a_flag && (!values.is_empty() || outline.branches().any(is_alone)) {
        values.extend([0, 1]);
    }
    values.into_iter().filter(|value| value.to_string() != baseline).collect()
}
