//! Keeps what was read for one task, so that the next need not read it again nor hold a copy.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::document::{Content, Node};
use crate::expr::{Lowered, names_in};

/// The names whose meaning in one task may differ from the model's. `None` stands for a definition that failed.
pub(super) type Changes<'a> = IndexMap<&'a str, Option<Lowered>>;

/// The last result of reading some nodes. It holds for as long as the names that they mention keep their meaning.
pub(super) struct Reusable<'a, T> {
    mentioned: FxHashSet<&'a str>,
    last: Option<EarlierReading<'a, T>>,
}

struct EarlierReading<'a, T> {
    changes: Changes<'a>,
    result: T,
}

impl<'a, T: Clone> Reusable<'a, T> {
    pub fn of(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut mentioned = FxHashSet::default();
        for node in nodes {
            add_names(node, &mut mentioned);
        }
        Self { mentioned, last: None }
    }

    pub fn is_affected_by(&self, changes: &Changes) -> bool {
        changes.keys().any(|name| self.mentioned.contains(name))
    }

    /// The last result, if it holds under `changes`.
    pub fn get(&self, changes: &Changes<'a>) -> Option<T> {
        let last = self.last.as_ref()?;
        (last.changes == self.relevant(changes)).then(|| last.result.clone())
    }

    pub fn keep(&mut self, changes: &Changes<'a>, result: T) {
        self.last = Some(EarlierReading { changes: self.relevant(changes), result });
    }

    pub fn get_or_read(&mut self, changes: &Changes<'a>, read: impl FnOnce() -> T) -> T {
        if let Some(result) = self.get(changes) {
            return result;
        }
        let result = read();
        self.keep(changes, result.clone());
        result
    }

    fn relevant(&self, changes: &Changes<'a>) -> Changes<'a> {
        let relevant = changes.iter().filter(|(name, _)| self.mentioned.contains(*name));
        relevant.map(|(name, meaning)| (*name, meaning.clone())).collect()
    }
}

/// Keys count too, since a parameter or a formula must not take the name of a task's variable.
fn add_names<'a>(node: &'a Node, names: &mut FxHashSet<&'a str>) {
    match &node.content {
        Content::Array(items) => {
            for item in items {
                add_names(item, names);
            }
        }
        Content::Table(entries) => {
            for entry in entries {
                names.insert(&entry.key);
                add_names(&entry.value, names);
            }
        }
        Content::Scalar(_) | Content::Unsupported(_) => names.extend(node.as_str().map(names_in).unwrap_or_default()),
    }
}
