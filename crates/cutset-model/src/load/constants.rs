//! `[constants]`, and what the command line and each task change in them.

use std::str::FromStr;

use indexmap::IndexMap;

use super::definitions::{self, Definition};
use super::reuse::{Changes, Reusable};
use crate::diagnostic::{Diagnostic, Span, unknown};
use crate::document::{BYTES_PER_VALUE, Node};
use crate::expr::{Lowered, Scope, Value, is_identifier};
use crate::reader::Reader;

/// `--set NAME=VALUE`.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Override {
    pub name: String,
    pub expression: String,
}

impl FromStr for Override {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, expression) = text.split_once('=').ok_or("expected NAME=VALUE")?;
        Ok(Self { name: name.trim().to_owned(), expression: expression.trim().to_owned() })
    }
}

/// The model's constants. Each is worked out once, and again only for a task that changes what it uses.
pub(super) struct ModelConstants<'a> {
    reader: &'a Reader,
    /// Each comes after those that it uses.
    constants: IndexMap<&'a str, Constant<'a>>,
    /// The constants as the command line leaves them.
    pub scope: Scope,
}

struct Constant<'a> {
    definition: Definition<'a>,
    /// Whether the command line has replaced it, so that it follows no other.
    is_overridden: bool,
    in_last_task: Reusable<'a, Option<Lowered>>,
}

/// The constants and variables that one task sees.
pub(super) struct TaskConstants<'a> {
    pub scope: Scope,
    pub changes: Changes<'a>,
}

impl<'a> ModelConstants<'a> {
    pub fn read(reader: &'a Reader, node: Option<&'a Node>, overrides: &'a [Override]) -> Self {
        let mut model = Self { reader, constants: IndexMap::new(), scope: Scope::within(&reader.quota) };
        for definition in definitions::in_dependency_order(reader, node) {
            let entry = definition.entry;
            model.scope.define(&entry.key, meaning_of(reader, definition, &model.scope));
            let in_last_task = Reusable::of([&entry.value]);
            model.constants.insert(&entry.key, Constant { definition, is_overridden: false, in_last_task });
        }

        let mut replaced = Changes::new();
        for set in overrides {
            let meaning = model.meaning_of_override(set);
            if let Some(constant) = model.constants.get_mut(set.name.as_str()) {
                constant.is_overridden = true;
                replaced.insert(&set.name, meaning);
            }
        }
        model.scope = model.with(replaced, &(0..0)).scope;
        model
    }

    /// An override may use the constants as the file has them, as in `n=2*n`.
    fn meaning_of_override(&self, Override { name, expression }: &Override) -> Option<Lowered> {
        let report = |message: &str, help: Option<String>| {
            self.reader.report_unlocated(Diagnostic::error(format!("--set {name}={expression}: {message}")).help(help));
        };
        if !self.contains(name) {
            let mistake = unknown("constant", name, self.names());
            report(&mistake.message, mistake.help);
            return None;
        }
        let errors = match self.scope.lower(expression) {
            Ok(meaning) => return Some(meaning),
            Err(errors) => errors,
        };
        // A word is a string only for a constant that is one. For a number it is far more likely a slip.
        let is_a_string = matches!(self.scope.lower(name), Ok(Lowered::Known(Value::Str(_))));
        if is_a_string && is_a_bare_word(expression, &self.scope) {
            return Some(Lowered::Known(Value::string(expression)));
        }
        let quoting = is_identifier(expression).then(|| format!("for a string, write --set \"{name}='{expression}'\""));
        for error in errors {
            report(&error.message, error.help.or(quoting.clone()));
        }
        None
    }

    pub fn unchanged(&self) -> TaskConstants<'a> {
        TaskConstants { scope: self.scope.clone(), changes: Changes::new() }
    }

    /// The constants with `changes` made by what stands at `span`. Those that are defined from a changed one follow.
    pub fn with(&mut self, mut changes: Changes<'a>, span: &Span) -> TaskConstants<'a> {
        let reader = self.reader;
        let mut scope = self.scope.clone();
        for (name, meaning) in &changes {
            scope.define(name, meaning.clone());
        }
        let first_changed = changes.keys().filter_map(|name| self.constants.get_index_of(name)).min();
        for (name, constant) in self.constants.iter_mut().skip(first_changed.unwrap_or(usize::MAX)) {
            if reader.spend(span, changes.len()).is_none() {
                break;
            }
            let Constant { definition, is_overridden, in_last_task } = constant;
            if !*is_overridden && !changes.contains_key(name) && in_last_task.is_affected_by(&changes) {
                let meaning = in_last_task.get_or_read(&changes, || meaning_of(reader, *definition, &scope));
                scope.define(name, meaning.clone());
                changes.insert(name, meaning);
            }
        }
        reader.hold(span, changes.keys().map(|name| 2 + name.len() / BYTES_PER_VALUE).sum());
        TaskConstants { scope, changes }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.constants.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.constants.keys().copied()
    }
}

fn meaning_of(reader: &Reader, definition: Definition, scope: &Scope) -> Option<Lowered> {
    if definition.is_sound { meaning(reader, &definition.entry.value, scope) } else { None }
}

/// What a constant's value stands for. A single word that names nothing is a string.
pub(super) fn meaning(reader: &Reader, node: &Node, scope: &Scope) -> Option<Lowered> {
    let Some(word) = node.as_str().filter(|text| is_a_bare_word(text, scope)) else {
        return definitions::meaning(reader, node, scope);
    };
    if let Some(help) = scope.lower(word).err().into_iter().flatten().find_map(|error| error.help) {
        let warning = Diagnostic::warning(format!("`{word}` names nothing, so it is a string"));
        reader.report(&node.span, warning.help(format!("{help} For a string, \"'{word}'\" gives no warning")));
    }
    Some(Lowered::Known(Value::string(word)))
}

fn is_a_bare_word(text: &str, scope: &Scope) -> bool {
    is_identifier(text) && !scope.contains(text) && scope.lower(text).is_err()
}
