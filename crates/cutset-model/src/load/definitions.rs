//! Tables of named expressions that may use each other: `[constants]` and a kernel's `derived`.

use std::str::FromStr;

use crate::diagnostic::{Diagnostic, unknown};
use crate::document::{Content, Entry, Node};
use crate::expr::{Lowered, Scope, is_identifier, names_in};
use crate::reader::{Reader, all};

const MAX_DEFINITIONS: usize = 1000;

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

pub(super) struct Constants<'a> {
    reader: &'a Reader,
    in_order: Vec<(&'a Entry, bool)>,
    from_command_line: Vec<(&'a str, Option<Lowered>)>,
    pub scope: Scope,
}

impl<'a> Constants<'a> {
    pub fn new(reader: &'a Reader, node: Option<&'a Node>, overrides: &'a [Override]) -> Self {
        let in_order = in_dependency_order(reader, reader.entries(node));
        let mut constants = Self { reader, in_order, from_command_line: Vec::new(), scope: Scope::default() };
        // An override may use the constants as the file has them, as in `n=2*n`.
        let as_written = constants.with(&[]);
        for Override { name, expression } in overrides {
            let flagged = |message: &str| format!("--set {name}={expression}: {message}");
            if let Some(mistake) = constants.unknown(name) {
                reader.report_unlocated(Diagnostic { message: flagged(&mistake.message), ..mistake });
                continue;
            }
            let lowered = as_written.lower(expression).map_err(|errors| {
                for error in errors {
                    let quote = is_identifier(expression)
                        .then(|| format!("for a string, write --set \"{name}='{expression}'\""));
                    reader.report_unlocated(Diagnostic::error(flagged(&error.message)).help(error.help.or(quote)));
                }
            });
            constants.from_command_line.push((name, lowered.ok()));
        }
        constants.scope = constants.with(&[]);
        constants
    }

    /// The constants with some replaced. Those that are defined from them follow.
    pub fn with(&self, replaced: &[(&str, Option<Lowered>)]) -> Scope {
        let mut scope = Scope::default();
        for (entry, is_sound) in &self.in_order {
            let replacement =
                replaced.iter().chain(self.from_command_line.iter().rev()).find(|(name, _)| *name == entry.key);
            let own = || is_sound.then(|| meaning(self.reader, &entry.value, &scope)).flatten();
            let value = replacement.map_or_else(own, |(_, value)| value.clone());
            scope.define(&entry.key, value);
        }
        scope
    }

    pub fn unknown(&self, name: &str) -> Option<Diagnostic> {
        let names = || self.in_order.iter().map(|(entry, _)| entry.key.as_str());
        names().all(|known| known != name).then(|| unknown("constant", name, names()))
    }
}

/// A constant's value: a number, an expression, or an array of values.
pub(super) fn meaning(reader: &Reader, node: &Node, scope: &Scope) -> Option<Lowered> {
    match (&node.content, node.as_str()) {
        (_, Some(text)) => reader.lowered(node, text, scope.lower(text)),
        (Content::Array(items), _) => {
            let values = all(items.iter().map(|item| reader.scalar(item)))?;
            Lowered::list_of(values).map_or_else(|message| reader.error(&node.span, message), Some)
        }
        _ => reader.term(node, scope).map(Lowered::from),
    }
}

/// Each entry after those that it uses, and whether it can be evaluated at all.
pub(super) fn in_dependency_order<'a>(reader: &Reader, entries: &'a [Entry]) -> Vec<(&'a Entry, bool)> {
    if let Some(extra) = entries.get(MAX_DEFINITIONS) {
        reader.error::<()>(&extra.key_span, format!("the limit is {MAX_DEFINITIONS} definitions in a table"));
        return entries.iter().map(|entry| (entry, false)).collect();
    }
    let position = |name: &str| entries.iter().position(|entry| entry.key == name);
    let uses = |entry: &Entry| names_in(entry.value.as_str().unwrap_or("")).into_iter().filter_map(position).collect();
    let uses: Vec<Vec<usize>> = entries.iter().map(uses).collect();
    let (mut ordered, mut placed) = (Vec::new(), vec![false; entries.len()]);
    while let Some(first) = placed.iter().position(|placed| !placed) {
        let waits_for = |at: usize| uses[at].iter().copied().find(|used| !placed[*used] && *used != at);
        // Following what is waited for ends at a ready entry, or else goes round a cycle.
        let next = (0..entries.len()).fold(first, |at, _| waits_for(at).unwrap_or(at));
        let (entry, is_sound) = (&entries[next], waits_for(next).is_none());
        if !is_sound {
            reader.error::<()>(&entry.key_span, format!("`{}` is defined in terms of itself", entry.key));
        }
        ordered.push((entry, check_name(reader, entry) && is_sound));
        placed[next] = true;
    }
    ordered
}

pub(super) fn check_name(reader: &Reader, entry: &Entry) -> bool {
    let message = || format!("`{}` cannot be used in expressions", entry.key);
    let help = "a name is letters, digits and `_`, and does not start with a digit";
    is_identifier(&entry.key) || reader.advise::<()>(&entry.key_span, message(), help).is_some()
}
