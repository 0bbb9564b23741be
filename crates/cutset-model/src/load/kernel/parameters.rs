//! A kernel's `parameters` and its `baseline`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::document::{Entry, Node};
use crate::expr::{MAX_LIST_LENGTH, Scope, Term, Value, Variable};
use crate::load::definitions;
use crate::load::limits::MAX_VALUES_OF_A_KERNEL;
use crate::reader::{Reader, all};
use crate::space::{MAX_PARAMETERS, Parameter};

/// A kernel's parameters. A clone shares their values.
#[derive(Clone)]
pub(super) struct Parameters {
    pub list: Arc<[Parameter]>,
    /// For each parameter, the kinds of number among its values.
    pub numbers: Arc<[Numbers]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Numbers {
    pub has_fraction: bool,
    pub has_whole_float: bool,
    has_integer: bool,
}

/// Gives the parameters' names their meaning in `scope`, and tells whether all of them are new and usable.
pub(super) fn define(reader: &Reader, node: Option<&Node>, scope: &mut Scope) -> bool {
    let mut are_sound = true;
    for (position, entry) in reader.entries(node).iter().take(MAX_PARAMETERS).enumerate() {
        are_sound &= definitions::check_new(reader, entry, scope) && definitions::check_name(reader, entry);
        scope.define(&entry.key, Some(Term::variable(Variable::Parameter(position)).into()));
    }
    are_sound
}

impl Parameters {
    pub fn read(reader: &Reader, node: Option<&Node>, constants: &Scope) -> Option<Self> {
        let mut parameters = Vec::new();
        let mut total = 0;
        for entry in reader.entries_up_to(node, MAX_PARAMETERS, "parameters")? {
            let values = reader.values(&entry.value, constants);
            total += values.as_ref().map_or(0, Vec::len);
            if total > MAX_VALUES_OF_A_KERNEL {
                return reader.past_limit(&entry.key_span, MAX_VALUES_OF_A_KERNEL, "values of a kernel's parameters");
            }
            parameters.push(values.and_then(|values| parameter(reader, entry, values)));
        }
        let list: Arc<[Parameter]> = all(parameters)?.into();
        let numbers = list.iter().map(|parameter| Numbers::among(&parameter.values)).collect();
        Some(Self { list, numbers })
    }

    /// The parameters with a whole number that must be spelled as a float: those that are `listed`, or have a fraction.
    pub fn floating(&self, listed: &[&str], baseline: Option<&[Value]>) -> Vec<String> {
        let mut names = Vec::new();
        for (position, (parameter, numbers)) in self.list.iter().zip(self.numbers.iter()).enumerate() {
            let is_float = numbers.has_fraction || listed.contains(&parameter.name.as_str());
            let in_baseline = Numbers::among(baseline.map_or(&[], |values| &values[position..=position]));
            if is_float && (numbers.has_whole() || in_baseline.has_whole()) {
                names.push(parameter.name.clone());
            }
        }
        names
    }

    /// One value for each parameter, from the table `node`.
    pub fn baseline(&self, reader: &Reader, node: &Node) -> Option<Vec<Value>> {
        let names = self.list.iter().map(|parameter| parameter.name.as_str());
        let mut has_stray = false;
        for entry in reader.entries(Some(node)).iter().filter(|entry| names.clone().all(|name| name != entry.key)) {
            reader.report_unknown(&entry.key_span, "parameter", &entry.key, names.clone());
            has_stray = true;
        }
        let value = |parameter: &Parameter| match node.get(&parameter.name) {
            Some(given) => baseline_value(reader, given, parameter),
            // A stray key may be this one, misspelt.
            None if parameter.values.len() == 1 || has_stray => Some(parameter.values[0]),
            None => reader.error(&node.span, format!("the baseline has no value for `{}`", parameter.name)),
        };
        all(self.list.iter().map(value))
    }
}

fn parameter(reader: &Reader, entry: &Entry, mut values: Vec<Value>) -> Option<Parameter> {
    let span = &entry.value.span;
    if let Some(unfit) = values.iter().find(|value| !fits_a_macro(**value)) {
        return reader.error(span, format!("{} cannot be the value of a macro", unfit.as_literal()));
    }
    if !(1..=MAX_LIST_LENGTH).contains(&values.len()) {
        return reader.error(span, format!("`{}` needs from 1 to {MAX_LIST_LENGTH} values", entry.key));
    }
    let listed = values.len();
    let mut seen = FxHashSet::default();
    values.retain(|value| seen.insert(value.canonical()));
    if values.len() < listed {
        reader.report(span, Diagnostic::warning(format!("`{}` lists a value twice; it counts once", entry.key)));
    }
    Some(Parameter { name: entry.key.clone(), values })
}

fn fits_a_macro(value: Value) -> bool {
    match value {
        Value::Int(int) => (i64::MIN.into()..=u64::MAX.into()).contains(&int),
        Value::Str(text) => !text.contains(char::is_control) && !text.ends_with('\\'),
        Value::Float(_) | Value::Bool(_) => true,
    }
}

fn baseline_value(reader: &Reader, node: &Node, parameter: &Parameter) -> Option<Value> {
    let value = reader.scalar(node)?;
    if let Some(position) = parameter.position(value) {
        return Some(parameter.values[position as usize]);
    }
    let literal = value.as_literal();
    if !fits_a_macro(value) {
        return reader.error(&node.span, format!("{literal} cannot be the value of a macro"));
    }
    let message =
        format!("{literal} is not among the values of `{}`, so the baseline will not be timed", parameter.name);
    reader.report(&node.span, Diagnostic::warning(message));
    Some(value)
}

impl Numbers {
    fn among(values: &[Value]) -> Self {
        let mut numbers = Self::default();
        for value in values {
            match value {
                Value::Int(_) => numbers.has_integer = true,
                Value::Float(float) if float.fract() == 0.0 => numbers.has_whole_float = true,
                Value::Float(_) => numbers.has_fraction = true,
                Value::Bool(_) | Value::Str(_) => {}
            }
        }
        numbers
    }

    fn has_whole(self) -> bool {
        self.has_integer || self.has_whole_float
    }
}
