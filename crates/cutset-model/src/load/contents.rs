//! The keys that describe a buffer's contents. They may stand on a kernel's argument or in `[buffers.NAME]`.

use super::formulas::Formulas;
use crate::data::{Data, Element, Tolerance};
use crate::diagnostic::{Diagnostic, Span};
use crate::document::Node;
use crate::expr::{Scope, Value};
use crate::reader::{Reader, Table, all};

#[derive(Debug, Clone, Default)]
pub(super) struct Contents {
    pub data: Option<Located<Data>>,
    pub is_constant: Option<bool>,
    pub fill: Option<Located<Value>>,
    pub expected: Option<Data>,
    pub is_verified: Option<bool>,
    pub tolerance: Option<Tolerance>,
}

/// A setting with its place, for an error that shows only once the buffer's type is known.
#[derive(Debug, Clone)]
pub(super) struct Located<T> {
    pub value: T,
    span: Span,
}

/// Reads contents, with the names that their expressions can use.
#[derive(Clone, Copy)]
pub(super) struct ContentsReader<'a> {
    pub reader: &'a Reader,
    pub constants: &'a Scope,
    pub formulas: &'a Formulas<'a>,
}

impl Contents {
    pub const INPUT_KEYS: [&str; 4] = ["file", "range", "generate", "constant"];
    pub const OUTPUT_KEYS: [&str; 5] = ["fill", "expected", "expected_value", "verify", "tolerance"];

    pub fn input_side(&self) -> Self {
        Self { data: self.data.clone(), is_constant: self.is_constant, ..Self::default() }
    }

    pub fn output_side(&self) -> Self {
        Self { data: None, is_constant: None, ..self.clone() }
    }

    /// These settings, with `fallback` for those that are not given.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            data: self.data.or(fallback.data),
            is_constant: self.is_constant.or(fallback.is_constant),
            fill: self.fill.or(fallback.fill),
            expected: self.expected.or(fallback.expected),
            is_verified: self.is_verified.or(fallback.is_verified),
            tolerance: self.tolerance.or(fallback.tolerance),
        }
    }

    /// Reports each value that `element` cannot hold.
    pub fn check_fit(&self, reader: &Reader, element: Element) {
        let report_a_misfit = |values: &[Value], span: &Span| {
            if let Some(misfit) = values.iter().find_map(|value| element.encode(&[*value]).err()) {
                reader.error::<()>(span, misfit);
            }
        };
        if let Some(fill) = &self.fill {
            report_a_misfit(&[fill.value], &fill.span);
        }
        if let Some(Located { value: Data::Random(low, high), span }) = &self.data {
            let highest = match high.as_whole() {
                Some(bound) if !element.scalar.is_float() => Value::Int(bound - 1),
                _ => *high,
            };
            report_a_misfit(&[*low, highest], span);
        }
    }
}

impl ContentsReader<'_> {
    pub fn read(&self, table: &Table) -> Contents {
        let data = [
            located(table, "file", |node| self.files(node)),
            located(table, "range", |node| self.range(node)),
            located(table, "generate", |node| self.formula(node)),
        ];
        Contents {
            data: self.only_one(data, "`file`, `range` and `generate`"),
            is_constant: table.flag("constant"),
            fill: located(table, "fill", |node| self.reader.constant(node, self.constants)),
            expected: self.expected(table),
            is_verified: table.flag("verify"),
            tolerance: self.tolerance(table),
        }
    }

    pub fn expected(&self, table: &Table) -> Option<Data> {
        let given = [
            located(table, "expected", |node| self.files(node)),
            located(table, "expected_value", |node| self.formula(node)),
        ];
        self.only_one(given, "`expected` and `expected_value`").map(|expected| expected.value)
    }

    /// The key `tolerance` of `table`.
    pub fn tolerance(&self, table: &Table) -> Option<Tolerance> {
        let parts = table.table("tolerance")?;
        let part = |key| match parts.get(key) {
            Some(node) => self.reader.amount(node, self.reader.constant(node, self.constants)?),
            None => Some(0.0),
        };
        let rel = part("rel");
        let abs = part("abs");
        let each = part("each");
        Some(Tolerance { rel: rel?, abs: abs?, each: each?, rounding: 0.0 })
    }

    fn only_one(&self, given: impl IntoIterator<Item = Option<Located<Data>>>, keys: &str) -> Option<Located<Data>> {
        let mut given = given.into_iter().flatten();
        let first = given.next();
        for extra in given {
            self.reader.report(&extra.span, Diagnostic::error(format!("give only one of {keys}")));
        }
        first
    }

    fn formula(&self, node: &Node) -> Option<Data> {
        self.formulas.term(self.reader, node, self.constants).map(Data::Formula)
    }

    fn files(&self, node: &Node) -> Option<Data> {
        let reader = self.reader;
        let path = |item: &Node| {
            let path = reader.file.folder().join(reader.string(item)?);
            if path.is_file() {
                Some(path)
            } else if path.exists() {
                reader.error(&item.span, format!("{} is not a plain file", path.display()))
            } else {
                reader.error(&item.span, format!("there is no file {}", path.display()))
            }
        };
        let paths = all(node.one_or_many().iter().map(path))?;
        if paths.is_empty() { reader.error(&node.span, "expected at least one file") } else { Some(Data::Files(paths)) }
    }

    fn range(&self, node: &Node) -> Option<Data> {
        let reader = self.reader;
        match all(node.one_or_many().iter().map(|bound| reader.constant(bound, self.constants)))?[..] {
            [low, high] if low.as_float().is_some() && low.compare(high).is_some_and(|order| order.is_lt()) => {
                Some(Data::Random(low, high))
            }
            _ => reader.advise(
                &node.span,
                "expected [low, high] with low < high",
                "the range includes low, but not high",
            ),
        }
    }
}

fn located<T>(table: &Table, key: &'static str, read: impl Fn(&Node) -> Option<T>) -> Option<Located<T>> {
    let node = table.get(key)?;
    Some(Located { value: read(node)?, span: node.span.clone() })
}
