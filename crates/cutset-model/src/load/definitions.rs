//! Tables of named expressions that may use each other: constants, formulas and derived values.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::limits::MAX_DEFINITIONS;
use crate::diagnostic::Diagnostic;
use crate::document::{Content, Entry, Node};
use crate::expr::{Lowered, Scope, is_identifier, names_in};
use crate::reader::Reader;

#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub entry: &'a Entry,
    /// Whether it can be evaluated. If not, that has been reported.
    pub is_sound: bool,
}

impl Definition<'_> {
    pub fn meaning(&self, reader: &Reader, scope: &Scope) -> Option<Lowered> {
        if self.is_sound { meaning(reader, &self.entry.value, scope) } else { None }
    }
}

/// What a number, an expression or an array of values stands for.
pub(super) fn meaning(reader: &Reader, node: &Node, scope: &Scope) -> Option<Lowered> {
    if let Some(text) = node.as_str() {
        reader.lowered(node, text, scope.lower(text))
    } else if let Content::Array(_) = node.content {
        reader.accept(&node.span, Lowered::list_of(reader.values(node, scope)?))
    } else {
        reader.term(node, scope).map(Lowered::from)
    }
}

/// The entries of `table`, each after those that it uses. The store's keys hold this order.
pub(super) fn in_dependency_order<'a>(reader: &Reader, table: Option<&'a Node>) -> Vec<Definition<'a>> {
    let entries = reader.entries_up_to(table, MAX_DEFINITIONS, "definitions in a table").unwrap_or_default();
    let mut sorting = Sorting {
        reader,
        entries,
        positions: entries.iter().enumerate().map(|(position, entry)| (entry.key.as_str(), position)).collect(),
        progress: vec![Resolution::Unseen; entries.len()],
        ordered: Vec::new(),
    };
    for position in 0..entries.len() {
        sorting.visit(position);
    }
    sorting.ordered
}

struct Sorting<'r, 'a> {
    reader: &'r Reader,
    entries: &'a [Entry],
    positions: FxHashMap<&'a str, usize>,
    progress: Vec<Resolution>,
    ordered: Vec<Definition<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Resolution {
    Unseen,
    /// The entries that it uses are being placed.
    Waiting,
    Placed,
}

impl Sorting<'_, '_> {
    fn visit(&mut self, position: usize) {
        let entry = &self.entries[position];
        match self.progress[position] {
            Resolution::Placed => {}
            Resolution::Waiting => {
                let message = format!("`{}` is defined in terms of itself", entry.key);
                self.reader.report(&entry.key_span, Diagnostic::error(message));
                self.place(position, false);
            }
            Resolution::Unseen => {
                self.progress[position] = Resolution::Waiting;
                for used in self.used_by(entry) {
                    // An entry's own name means something outside the table, as in `n = "n"`.
                    if used != position {
                        self.visit(used);
                    }
                }
                if self.progress[position] == Resolution::Waiting {
                    self.place(position, check_name(self.reader, entry));
                }
            }
        }
    }

    fn used_by(&self, entry: &Entry) -> IndexSet<usize> {
        let names = entry.value.as_str().map(names_in).unwrap_or_default();
        names.into_iter().filter_map(|name| self.positions.get(name).copied()).collect()
    }

    fn place(&mut self, position: usize, is_sound: bool) {
        self.progress[position] = Resolution::Placed;
        self.ordered.push(Definition { entry: &self.entries[position], is_sound });
    }
}

/// Whether an expression can spell the entry's key. If not, that is reported.
pub(super) fn check_name(reader: &Reader, entry: &Entry) -> bool {
    let is_usable = is_identifier(&entry.key);
    if !is_usable {
        let mistake = Diagnostic::error(format!("`{}` cannot be used in expressions", entry.key));
        let help = "a name is letters, digits and `_`, and does not start with a digit";
        reader.report(&entry.key_span, mistake.help(help.to_owned()));
    }
    is_usable
}

/// Whether the entry's key means nothing in `scope` yet. If it does, that is reported.
pub(super) fn check_new(reader: &Reader, entry: &Entry, scope: &Scope) -> bool {
    let is_taken = scope.contains(&entry.key);
    if is_taken {
        reader.report(&entry.key_span, Diagnostic::error(format!("the name `{}` is already taken", entry.key)));
    }
    !is_taken
}
