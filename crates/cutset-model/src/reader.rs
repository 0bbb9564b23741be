//! Typed access to a document that notes each mistake and carries on, so that all are reported at once.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Diagnostics, Location, SourceFile, Span, unknown};
use crate::document::{Content, Entry, Node};
use crate::expr::{ExprError, Quota, Scope, Term, Value};
use crate::units::{self, Nanos};

/// The most errors, and the most warnings, that are kept. Nobody reads more, and each suggestion takes a search.
const MAX_REPORTS: usize = 1000;

/// Reads the nodes of one file. A method that returns `None` has reported why, unless an earlier report explains it.
pub(crate) struct Reader {
    pub file: Arc<SourceFile>,
    /// The memory and the work that the whole file may take once it is written out.
    pub quota: Quota,
    errors: RefCell<Vec<Diagnostic>>,
    warnings: RefCell<Vec<Diagnostic>>,
    reported: RefCell<FxHashSet<(Span, String)>>,
    has_given_up: Cell<bool>,
}

// Reports.
impl Reader {
    pub fn new(file: &Arc<SourceFile>) -> Self {
        Self {
            file: file.clone(),
            quota: Quota::default(),
            errors: RefCell::default(),
            warnings: RefCell::default(),
            reported: RefCell::default(),
            has_given_up: Cell::new(false),
        }
    }

    /// The value and the warnings, or every diagnostic in the file's order if one is an error.
    pub fn finish<T>(self, value: Option<T>) -> Result<(T, Diagnostics), Diagnostics> {
        let mut found = Diagnostics([self.errors.into_inner(), self.warnings.into_inner()].concat());
        found.0.sort_by_key(|diagnostic| diagnostic.location.as_ref().map(|location| location.span.start));
        if found.has_errors() { Err(found) } else { Ok((value.expect("a failed read reports an error"), found)) }
    }

    /// Whether the file has been refused for its size or for the number of its errors, so that reading on is useless.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up.get()
    }

    pub fn location(&self, span: &Span) -> Location {
        Location { file: self.file.clone(), span: span.clone() }
    }

    /// Reports a diagnostic at `span`. A node may be read for each of many tasks, so repeats are dropped.
    pub fn report(&self, span: &Span, diagnostic: Diagnostic) {
        if self.has_room_for(&diagnostic)
            && self.reported.borrow_mut().insert((span.clone(), diagnostic.message.clone()))
        {
            self.report_unlocated(diagnostic.at(self.location(span)));
        }
    }

    pub fn report_unlocated(&self, diagnostic: Diagnostic) {
        if !self.has_room_for(&diagnostic) {
            return;
        }
        if diagnostic.is_error {
            let mut errors = self.errors.borrow_mut();
            errors.push(diagnostic);
            self.has_given_up.set(errors.len() == MAX_REPORTS || self.quota.is_spent());
        } else {
            self.warnings.borrow_mut().push(diagnostic);
        }
    }

    fn has_room_for(&self, diagnostic: &Diagnostic) -> bool {
        !self.has_given_up() && (diagnostic.is_error || self.warnings.borrow().len() < MAX_REPORTS)
    }

    /// Reports a diagnostic in place of a value.
    pub fn fail<T>(&self, span: &Span, diagnostic: Diagnostic) -> Option<T> {
        self.report(span, diagnostic);
        None
    }

    pub fn error<T>(&self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.fail(span, Diagnostic::error(message))
    }

    pub fn advise<T>(&self, span: &Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.fail(span, Diagnostic::error(message).help(help.into()))
    }

    pub fn expected<T>(&self, node: &Node, what: &str) -> Option<T> {
        self.error(&node.span, format!("expected {what}, found {}", node.describe()))
    }

    /// Reports a name that is not among `known`. The search for a near miss counts as work.
    pub fn report_unknown<'k>(&self, span: &Span, what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) {
        if self.has_given_up() {
            return;
        }
        let known: Vec<_> = known.into_iter().collect();
        let work = known.len() * name.len().max(1);
        self.report(span, unknown(what, name, known));
        self.spend(span, work);
    }

    /// Reports the errors of `text`, which is all or part of the string `node`, at their places in the file.
    pub fn lowered<T>(&self, node: &Node, text: &str, result: Result<T, Vec<ExprError>>) -> Option<T> {
        let errors = match result {
            Ok(meaning) => return Some(meaning),
            Err(errors) => errors,
        };
        // With an escape in it, the string is not in the file letter for letter.
        let start = self.file.text[node.span.clone()].find(text).map(|offset| node.span.start + offset);
        for ExprError { message, span, help } in errors {
            let span = start.map_or(node.span.clone(), |start| start + span.start..start + span.end);
            self.report(&span, Diagnostic::error(message).help(help));
        }
        None
    }

    /// Counts `amount` values as held in memory for what stands at `span`.
    pub fn hold(&self, span: &Span, amount: usize) -> Option<()> {
        self.accept(span, self.quota.hold(amount))
    }

    /// Counts `steps` as taken for what stands at `span`.
    pub fn spend(&self, span: &Span, steps: usize) -> Option<()> {
        self.accept(span, self.quota.take_steps(steps))
    }

    /// The value of `result`. Its error is reported at `span`.
    pub fn accept<T>(&self, span: &Span, result: Result<T, String>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(message) => self.error(span, message),
        }
    }
}

// Containers.
impl Reader {
    pub fn table<'a>(&'a self, node: &'a Node) -> Option<Table<'a>> {
        let Content::Table(entries) = &node.content else { return self.expected(node, "a table") };
        Some(Table {
            reader: self,
            span: node.span.clone(),
            entries,
            known: RefCell::default(),
            is_open: Cell::new(false),
        })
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

    /// As [`Self::entries`], unless there are more than `limit` of `what`.
    pub fn entries_up_to<'a>(&self, node: Option<&'a Node>, limit: usize, what: &str) -> Option<&'a [Entry]> {
        let entries = self.entries(node);
        match entries.get(limit) {
            Some(extra) => self.past_limit(&extra.key_span, limit, what),
            None => Some(entries),
        }
    }

    /// `items`, unless there are more than `limit` of `what`.
    pub fn up_to<'a>(&self, items: &'a [Node], limit: usize, what: &str) -> Option<&'a [Node]> {
        match items.get(limit) {
            Some(extra) => self.past_limit(&extra.span, limit, what),
            None => Some(items),
        }
    }

    /// Reports a limit and gives up, since what is left unread would cause errors that mislead.
    pub fn past_limit<T>(&self, span: &Span, limit: usize, what: &str) -> Option<T> {
        self.report(span, Diagnostic::error(format!("the limit is {limit} {what}")));
        self.has_given_up.set(true);
        None
    }

    /// Refuses a file of a format newer than `supported`.
    pub fn version(&self, table: &Table, supported: u64) -> Option<()> {
        let Some(node) = table.get("version") else { return Some(()) };
        let Some(version) = self.whole(node, 1) else { return Some(()) };
        if version <= supported {
            return Some(());
        }
        table.is_open.set(true);
        let message = format!("this file has format version {version}, and this cutset reads up to {supported}");
        self.advise(&node.span, message, "upgrade cutset")
    }
}

// Single values.
impl Reader {
    pub fn string(&self, node: &Node) -> Option<&'static str> {
        match node.as_str() {
            Some(text) if text.contains('\0') => self.error(&node.span, "this string holds a NUL character"),
            Some(text) => Some(text),
            None => self.expected(node, "a string"),
        }
    }

    pub fn scalar(&self, node: &Node) -> Option<Value> {
        node.as_scalar().or_else(|| self.expected(node, "a number, a boolean or a string"))
    }

    pub fn flag(&self, node: &Node) -> Option<bool> {
        if let Some(Value::Bool(flag)) = node.as_scalar() { Some(flag) } else { self.expected(node, "true or false") }
    }

    /// `value`, which `node` stands for, as a number that is not negative.
    pub fn amount(&self, node: &Node, value: Value) -> Option<f64> {
        let amount = value.as_float().filter(|amount| *amount >= 0.0);
        amount.or_else(|| self.error(&node.span, "expected a number that is not negative"))
    }

    pub fn whole(&self, node: &Node, least: u64) -> Option<u64> {
        self.at_least(node, self.scalar(node)?, least)
    }

    /// `value`, which `node` stands for, as a whole number.
    pub fn at_least(&self, node: &Node, value: Value, least: u64) -> Option<u64> {
        let whole = value.as_whole().and_then(|int| u64::try_from(int).ok()).filter(|int| *int >= least);
        let found = value.as_literal();
        whole.or_else(|| self.error(&node.span, format!("expected a whole number of at least {least}, found {found}")))
    }

    pub fn choice<T: Copy>(&self, node: &Node, what: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.string(node)?;
        let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
        chosen.or_else(|| self.fail(&node.span, unknown(what, text, choices.iter().map(|(name, _)| *name))))
    }

    pub fn parsed<T>(&self, node: &Node, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        self.accept(&node.span, parse(&self.scalar(node)?.to_string()))
    }

    pub fn time(&self, node: &Node) -> Option<Nanos> {
        self.parsed(node, units::parse_time)
    }

    pub fn bytes(&self, node: &Node) -> Option<u64> {
        self.parsed(node, units::parse_bytes)
    }
}

// Expressions.
impl Reader {
    /// A string is an expression; a number or a boolean stands for itself.
    pub fn term(&self, node: &Node, scope: &Scope) -> Option<Term> {
        match node.as_scalar() {
            _ if self.has_given_up() => None,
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
        if let Some(text) = node.as_str() {
            return self.lowered(node, text, scope.values(text));
        }
        self.hold(&node.span, node.one_or_many().len())?;
        all(node.one_or_many().iter().map(|item| self.scalar(item)))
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
    /// Whether it may have any other key, as a file of a newer format does.
    is_open: Cell<bool>,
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

    /// The table under `key`, if there is one.
    pub fn table(&self, key: &'a str) -> Option<Table<'a>> {
        self.reader.table(self.get(key)?)
    }

    /// Reports each of `keys` that is present, as having no place here.
    pub fn refuse(&self, keys: &[&'a str], reason: &str) {
        for entry in self.entries.iter().filter(|entry| keys.contains(&entry.key.as_str())) {
            self.get(&entry.key);
            self.reader.report(&entry.key_span, Diagnostic::error(format!("`{}` {reason}", entry.key)));
        }
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        if self.is_open.get() {
            return;
        }
        let known = self.known.get_mut();
        for entry in self.entries.iter().filter(|entry| !known.contains(&entry.key.as_str())) {
            self.reader.report_unknown(&entry.key_span, "key", &entry.key, known.iter().copied());
        }
    }
}
