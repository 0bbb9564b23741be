//! Access to the fields of a T1 file, which remembers those that were read so that the others can be named.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::tree::text;
use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, unknown};
use crate::document::{Content, Node};
use crate::expr::Value;

const MAX_NAMED_FIELDS: usize = 40;

/// What does the work of a field that is not read.
const REMEDIES: [(&str, &str); 8] = [
    ("Search", "--strategy"),
    ("Budget", "--budget or --tune-time"),
    ("General.OutputFile", "`cutset export --t4`"),
    ("General.Objective", "--metrics"),
    ("KernelSpecification.Device", "--device or --platform"),
    ("KernelSpecification.SimulationInput", "--replay"),
    ("KernelSpecification.SharedMemory", "an argument whose MemoryType is Local"),
    ("KernelSpecification.GlobalSize", "ProblemSize and GridDiv, which Kernel Tuner prefers"),
];

/// Real files stray from the schema, so keys and words match in any letter case.
pub(super) struct Fields<'a> {
    pub file: &'a Arc<SourceFile>,
    /// Where each value that was read starts in the text.
    read: RefCell<FxHashSet<usize>>,
    warnings: RefCell<Vec<Diagnostic>>,
}

impl<'a> Fields<'a> {
    pub fn new(file: &'a Arc<SourceFile>) -> Self {
        Self { file, read: RefCell::default(), warnings: RefCell::default() }
    }

    /// The value under `key`. One that is null or empty counts as absent.
    pub fn get<'n>(&self, node: &'n Node, key: &str) -> Option<&'n Node> {
        let value = peek(node, key)?;
        self.read.borrow_mut().insert(value.span.start);
        Some(value)
    }

    pub fn require<'n>(&self, node: &'n Node, key: &str) -> Result<&'n Node, Diagnostics> {
        self.get(node, key).ok_or_else(|| self.missing(node, key))
    }

    /// The items under `key`, which may be absent or a single one.
    pub fn list<'n>(&self, node: &'n Node, key: &str) -> &'n [Node] {
        self.get(node, key).map_or(&[], Node::one_or_many)
    }

    /// As [`Self::list`], for a key that must be there even if its list is empty.
    pub fn required_list<'n>(&self, node: &'n Node, key: &str) -> Result<&'n [Node], Diagnostics> {
        if has_key(node, key) { Ok(self.list(node, key)) } else { Err(self.missing(node, key)) }
    }

    /// Which of `choices` stands under `key`.
    pub fn choice<T: Copy>(&self, node: &Node, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, Diagnostics> {
        let Some(given) = self.get(node, key) else { return Ok(None) };
        let word = text(given);
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => Err(self.located(given, unknown(key, &word, choices.iter().map(|(name, _)| *name))).into()),
        }
    }

    /// Counts these fields as read, since they mean nothing here to KTT or to Kernel Tuner either.
    pub fn accept(&self, node: &Node, keys: &[&str]) {
        for key in keys {
            self.get(node, key);
        }
    }

    /// Counts a field as read if it has the value that describes what cutset does anyway.
    pub fn accept_if(&self, node: &Node, key: &str, usual: Value) {
        if peek(node, key).and_then(Node::as_scalar).is_some_and(|value| value.canonical() == usual.canonical()) {
            self.get(node, key);
        }
    }

    /// Counts everything inside `node` as read.
    pub fn accept_all(&self, node: Option<&Node>) {
        for inner in node.into_iter().flat_map(children) {
            self.read.borrow_mut().insert(inner.span.start);
            self.accept_all(Some(inner));
        }
    }

    pub fn error(&self, node: &Node, message: impl Into<String>) -> Diagnostics {
        self.located(node, Diagnostic::error(message)).into()
    }

    pub fn warn(&self, node: &Node, message: impl Into<String>) {
        self.warnings.borrow_mut().push(self.located(node, Diagnostic::warning(message)));
    }

    pub fn located(&self, node: &Node, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at(Location { file: self.file.clone(), span: node.span.clone() })
    }

    /// The warnings since the last call.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.warnings.take()
    }

    /// One warning that names every field which has a value and was not read.
    pub fn unread(&self, root: &Node) -> Option<Diagnostic> {
        let mut paths = IndexSet::new();
        self.add_unread(root, "", &mut paths);
        if paths.is_empty() {
            return None;
        }
        let mut named: Vec<_> = paths.iter().take(MAX_NAMED_FIELDS).map(|path| format!("`{path}`")).collect();
        if paths.len() > MAX_NAMED_FIELDS {
            named.push(format!("and {} more", paths.len() - MAX_NAMED_FIELDS));
        }
        let mut remedies = Vec::new();
        for (field, remedy) in REMEDIES {
            if paths.iter().any(|path| path.eq_ignore_ascii_case(field)) {
                remedies.push(format!("in place of `{field}`: {remedy}"));
            }
        }
        let message = format!("these fields of {} have no effect: {}", self.file.path.display(), named.join(", "));
        Some(Diagnostic::warning(message).help((!remedies.is_empty()).then(|| remedies.join("\n"))))
    }

    fn add_unread(&self, node: &Node, prefix: &str, paths: &mut IndexSet<String>) {
        if let Content::Array(items) = &node.content {
            for item in items {
                self.add_unread(item, prefix, paths);
            }
        }
        for entry in node.entries().iter().filter(|entry| !is_empty(&entry.value) && entry.key != "$schema") {
            if self.read.borrow().contains(&entry.value.span.start) {
                self.add_unread(&entry.value, &format!("{prefix}{}.", entry.key), paths);
            } else {
                paths.insert(format!("{prefix}{}", entry.key));
            }
        }
    }

    fn missing(&self, node: &Node, key: &str) -> Diagnostics {
        self.error(node, format!("a T1 file needs `{key}` here"))
    }
}

/// As [`Fields::get`], without counting the field as read.
pub(super) fn peek<'n>(node: &'n Node, key: &str) -> Option<&'n Node> {
    let named = node.entries().iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
    named.map(|entry| &entry.value).find(|value| !is_empty(value))
}

/// Whether `key` is there with any value but null.
pub(super) fn has_key(node: &Node, key: &str) -> bool {
    let mut named = node.entries().iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
    named.any(|entry| !matches!(entry.value.content, Content::Unsupported(_)))
}

pub(super) fn is_empty(node: &Node) -> bool {
    match &node.content {
        Content::Scalar(value) => value.as_str().is_some_and(|text| text.trim().is_empty()),
        Content::Array(items) => items.is_empty(),
        Content::Table(entries) => entries.is_empty(),
        Content::Unsupported(_) => true,
    }
}

fn children(node: &Node) -> Vec<&Node> {
    match &node.content {
        Content::Array(items) => items.iter().collect(),
        _ => node.entries().iter().map(|entry| &entry.value).collect(),
    }
}
