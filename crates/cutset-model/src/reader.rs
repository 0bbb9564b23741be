//! Typed access to a document that notes each mistake and carries on, so that all are reported at once.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, Span, unknown};
use crate::document::{Content, Entry, Node};
use crate::expr::{ExprError, Scope, Term, Value};
use crate::units::{self, Nanos};

/// Every method that returns `None` has reported why, unless an earlier report explains it.
pub(crate) struct Reader {
    pub file: Arc<SourceFile>,
    /// A model's `[formulas]`, which every formula for a buffer's contents can use.
    pub formulas: Option<Node>,
    found: RefCell<Vec<Diagnostic>>,
    seen: RefCell<FxHashSet<(Span, String)>>,
}

impl Reader {
    pub fn new(file: &Arc<SourceFile>) -> Self {
        Self { file: file.clone(), formulas: None, found: RefCell::default(), seen: RefCell::default() }
    }

    /// The value and the warnings, or every diagnostic in the file's order if one is an error.
    pub fn finish<T>(self, value: Option<T>) -> Result<(T, Diagnostics), Diagnostics> {
        let mut found = Diagnostics(self.found.into_inner());
        found.0.sort_by_key(|diagnostic| diagnostic.location.as_ref().map(|location| location.span.start));
        if found.has_errors() { Err(found) } else { Ok((value.expect("a failed read reports an error"), found)) }
    }

    pub fn location(&self, span: &Span) -> Location {
        Location { file: self.file.clone(), span: span.clone() }
    }

    /// A kernel is read once for each task that uses it, so repeats are dropped.
    pub fn report<T>(&self, span: &Span, diagnostic: Diagnostic) -> Option<T> {
        if self.seen.borrow_mut().insert((span.clone(), diagnostic.message.clone())) {
            self.found.borrow_mut().push(diagnostic.at(self.location(span)));
        }
        None
    }

    pub fn report_unlocated(&self, diagnostic: Diagnostic) {
        self.found.borrow_mut().push(diagnostic);
    }

    pub fn error<T>(&self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(span, Diagnostic::error(message))
    }

    pub fn advise<T>(&self, span: &Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(span, Diagnostic::error(message).help(help.into()))
    }

    pub fn expected<T>(&self, node: &Node, what: &str) -> Option<T> {
        self.error(&node.span, format!("expected {what}, found {}", node.describe()))
    }

    pub fn table<'a>(&'a self, node: &'a Node) -> Option<Table<'a>> {
        let Content::Table(entries) = &node.content else { return self.expected(node, "a table") };
        Some(Table { reader: self, span: node.span.clone(), entries, known: RefCell::default() })
    }

    /// The entries of a table whose keys the user chooses. An absent table has none.
    pub fn entries<'a>(&self, node: Option<&'a Node>) -> &'a [Entry] {
        match node {
            Some(Node { content: Content::Table(entries), .. }) => entries,
            Some(other) => self.expected(other, "a table").unwrap_or_default(),
            None => &[],
        }
    }

    pub fn items<'a>(&self, node: Option<&'a Node>) -> &'a [Node] {
        match node {
            Some(Node { content: Content::Array(items), .. }) => items,
            Some(other) => self.expected(other, "an array").unwrap_or_default(),
            None => &[],
        }
    }

    pub fn string(&self, node: &Node) -> Option<&'static str> {
        match node.as_str() {
            Some(text) if text.contains('\0') => self.error(&node.span, "this string holds a NUL character"),
            text => text.or_else(|| self.expected(node, "a string")),
        }
    }

    pub fn scalar(&self, node: &Node) -> Option<Value> {
        node.as_scalar().or_else(|| self.expected(node, "a number, a boolean or a string"))
    }

    pub fn flag(&self, node: &Node) -> Option<bool> {
        if let Some(Value::Bool(flag)) = node.as_scalar() { Some(flag) } else { self.expected(node, "true or false") }
    }

    pub fn amount(&self, node: &Node) -> Option<f64> {
        let amount = node.as_scalar().and_then(Value::as_float).filter(|amount| *amount >= 0.0);
        amount.or_else(|| self.error(&node.span, "expected a number that is not negative"))
    }

    pub fn whole(&self, node: &Node, least: u64) -> Option<u64> {
        self.at_least(node, self.scalar(node)?, least)
    }

    pub fn at_least(&self, node: &Node, value: Value, least: u64) -> Option<u64> {
        let whole = value.as_whole().and_then(|int| u64::try_from(int).ok()).filter(|int| *int >= least);
        let found = value.as_literal();
        whole.or_else(|| self.error(&node.span, format!("expected a whole number of at least {least}, found {found}")))
    }

    pub fn choice<T: Copy>(&self, node: &Node, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.string(node)?;
        let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
        chosen.or_else(|| self.report(&node.span, unknown(what, text, choices.iter().map(|(name, _)| *name))))
    }

    pub fn parsed<T>(&self, node: &Node, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        parse(&self.scalar(node)?.to_string()).map_or_else(|message| self.error(&node.span, message), Some)
    }

    pub fn time(&self, node: &Node) -> Option<Nanos> {
        self.parsed(node, units::parse_time)
    }

    pub fn bytes(&self, node: &Node) -> Option<u64> {
        self.parsed(node, units::parse_bytes)
    }

    /// A string is an expression; a number or a boolean stands for itself.
    pub fn term(&self, node: &Node, scope: &Scope) -> Option<Term> {
        match node.as_scalar() {
            Some(Value::Str(text)) => self.lowered(node, text, scope.term(text)),
            Some(value) => Some(Term::constant(value)),
            None => self.expected(node, "a number, or an expression in quotes"),
        }
    }

    pub fn constant(&self, node: &Node, scope: &Scope) -> Option<Value> {
        let value = self.term(node, scope)?.as_constant();
        value.or_else(|| self.error(&node.span, "this must be known before tuning, so it may use only constants"))
    }

    /// An array of values, or an expression for a list.
    pub fn values(&self, node: &Node, scope: &Scope) -> Option<Vec<Value>> {
        match node.as_str() {
            Some(text) => self.lowered(node, text, scope.values(text)),
            None => all(node.one_or_many().iter().map(|item| self.scalar(item))),
        }
    }

    /// Reports the errors of `text`, which is all or part of the string `node`, at their places in the file.
    pub fn lowered<T>(&self, node: &Node, text: &str, result: Result<T, Vec<ExprError>>) -> Option<T> {
        result.map_or_else(
            |errors| {
                // With an escape in it, the string is not in the file letter for letter.
                let start = self.file.text[node.span.clone()].find(text).map(|offset| node.span.start + offset);
                for ExprError { message, span, help } in errors {
                    let span = start.map_or(node.span.clone(), |start| start + span.start..start + span.end);
                    self.report::<T>(&span, Diagnostic::error(message).help(help));
                }
                None
            },
            Some,
        )
    }

    /// Refuses a file of a format newer than `supported`.
    pub fn version(&self, table: &Table, supported: u64) -> Option<()> {
        let Some(node) = table.get("version") else { return Some(()) };
        let Some(version) = self.whole(node, 1) else { return Some(()) };
        if version <= supported {
            return Some(());
        }
        table.ignore_the_rest();
        let message = format!("this file has format version {version}, and this cutset reads up to {supported}");
        self.advise(&node.span, message, "upgrade cutset")
    }
}

/// Collects every item, without stopping at the first failure as `collect` would.
pub(crate) fn all<T>(items: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.into_iter().collect::<Vec<_>>().into_iter().collect()
}

/// A table with fixed keys. When it is dropped, each key that nobody asked for is reported as unknown.
pub(crate) struct Table<'a> {
    reader: &'a Reader,
    pub span: Span,
    entries: &'a [Entry],
    known: RefCell<Vec<&'a str>>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &'a str) -> Option<&'a Node> {
        let mut known = self.known.borrow_mut();
        if !known.contains(&key) {
            known.push(key);
        }
        self.entries.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn require(&self, key: &'a str) -> Option<&'a Node> {
        self.get(key).or_else(|| self.reader.error(&self.span, format!("missing key `{key}`")))
    }

    pub fn string(&self, key: &'a str) -> Option<&'static str> {
        self.reader.string(self.get(key)?)
    }

    pub fn flag(&self, key: &'a str) -> Option<bool> {
        self.reader.flag(self.get(key)?)
    }

    /// Reports each of `keys` that is present, as having no place here.
    pub fn refuse(&self, keys: &[&'a str], reason: &str) {
        for entry in self.entries.iter().filter(|entry| keys.contains(&entry.key.as_str())) {
            self.get(&entry.key);
            self.reader.error::<()>(&entry.key_span, format!("`{}` {reason}", entry.key));
        }
    }

    pub fn ignore_the_rest(&self) {
        self.known.borrow_mut().extend(self.entries.iter().map(|entry| entry.key.as_str()));
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        let known = self.known.get_mut();
        for entry in self.entries.iter().filter(|entry| !known.contains(&entry.key.as_str())) {
            self.reader.report::<()>(&entry.key_span, unknown("key", &entry.key, known.iter().copied()));
        }
    }
}
