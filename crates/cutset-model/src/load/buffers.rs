//! The keys that describe a buffer's contents. They may stand on a kernel's argument or in `[buffers.NAME]`.

use super::definitions;
use crate::data::{Data, Element, Tolerance};
use crate::diagnostic::Span;
use crate::document::Node;
use crate::expr::{Scope, Term, Value, Variable};
use crate::model::Buffer;
use crate::reader::{Reader, Table, all};

/// Each setting keeps its place, for the errors that only the whole graph reveals.
#[derive(Debug, Clone, Default)]
pub(super) struct Contents {
    pub data: Option<(Data, Span)>,
    pub constant: Option<(bool, Span)>,
    pub fill: Option<(Value, Span)>,
    pub expected: Option<(Data, Span)>,
    pub verify: Option<bool>,
    pub tolerance: Option<Tolerance>,
}

impl Contents {
    pub const INPUT_KEYS: [&str; 4] = ["file", "range", "generate", "constant"];
    pub const OUTPUT_KEYS: [&str; 5] = ["fill", "expected", "expected_value", "verify", "tolerance"];

    pub fn read(reader: &Reader, table: &Table, scope: &Scope) -> Self {
        let data = vec![
            located(table, "file", |node| files(reader, node)),
            located(table, "range", |node| range(reader, node, scope)),
            located(table, "generate", |node| formula(reader, node, scope)),
        ];
        Self {
            data: only_one(reader, data, "`file`, `range` and `generate`"),
            constant: table.get("constant").and_then(|node| Some((reader.flag(node)?, node.span.clone()))),
            fill: table.get("fill").and_then(|node| Some((reader.constant(node, scope)?, node.span.clone()))),
            expected: Self::expected(reader, table, scope),
            verify: table.flag("verify"),
            tolerance: table.get("tolerance").and_then(|node| tolerance(reader, node)),
        }
    }

    pub fn expected(reader: &Reader, table: &Table, scope: &Scope) -> Option<(Data, Span)> {
        let given = vec![
            located(table, "expected", |node| files(reader, node)),
            located(table, "expected_value", |node| formula(reader, node, scope)),
        ];
        only_one(reader, given, "`expected` and `expected_value`")
    }

    pub fn input_side(&self) -> Self {
        Self { data: self.data.clone(), constant: self.constant.clone(), ..Self::default() }
    }

    pub fn output_side(&self) -> Self {
        Self { data: None, constant: None, ..self.clone() }
    }

    /// These settings, with `fallback` for those that are not given.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            data: self.data.or(fallback.data),
            constant: self.constant.or(fallback.constant),
            fill: self.fill.or(fallback.fill),
            expected: self.expected.or(fallback.expected),
            verify: self.verify.or(fallback.verify),
            tolerance: self.tolerance.or(fallback.tolerance),
        }
    }

    /// Reports each value that `element` cannot hold.
    pub fn check_fit(&self, reader: &Reader, element: Element) {
        let check = |value: Value, span: &Span| {
            element.encode(&[value]).map_err(|message| reader.error::<()>(span, message)).ok()
        };
        if let Some((value, span)) = &self.fill {
            check(*value, span);
        }
        if let Some((Data::Random(low, high), span)) = &self.data {
            let last =
                high.as_whole().filter(|_| !element.scalar.is_float()).map_or(*high, |high| Value::Int(high - 1));
            check(*low, span).and_then(|_| check(last, span));
        }
    }
}

pub(super) fn tolerance(reader: &Reader, node: &Node) -> Option<Tolerance> {
    let table = reader.table(node)?;
    let [rel, abs, each] =
        ["rel", "abs", "each"].map(|key| table.get(key).map_or(Some(0.0), |node| reader.amount(node)));
    Some(Tolerance { rel: rel?, abs: abs?, each: each?, rounding: 0.0 })
}

/// The length of the longest list of input files.
pub(super) fn most_files(buffers: &[Buffer]) -> u64 {
    let count = |buffer: &Buffer| buffer.data.as_ref().and_then(Data::frames).unwrap_or(1);
    buffers.iter().filter(|buffer| buffer.is_streamed()).map(count).max().unwrap_or(1)
}

fn located(table: &Table, key: &'static str, read: impl Fn(&Node) -> Option<Data>) -> Option<(Data, Span)> {
    table.get(key).and_then(|node| Some((read(node)?, node.span.clone())))
}

fn only_one(reader: &Reader, given: Vec<Option<(Data, Span)>>, keys: &str) -> Option<(Data, Span)> {
    let mut given = given.into_iter().flatten();
    let first = given.next();
    given.for_each(|(_, span)| _ = reader.error::<()>(&span, format!("give only one of {keys}")));
    first
}

/// It sees a position in the buffer, and the model's `[formulas]`.
fn formula(reader: &Reader, node: &Node, constants: &Scope) -> Option<Data> {
    let mut scope =
        constants.with("i", Term::variable(Variable::Element)).with("frame", Term::variable(Variable::Frame));
    for (name, variable) in [("x", Variable::Column), ("y", Variable::Row), ("lane", Variable::Lane)] {
        if !constants.contains(name) {
            scope = scope.with(name, Term::variable(variable));
        }
    }
    for (entry, is_sound) in definitions::in_dependency_order(reader, reader.entries(reader.formulas.as_ref())) {
        let is_new = !scope.contains(&entry.key)
            || reader.error::<()>(&entry.key_span, format!("the name `{}` is already taken", entry.key)).is_some();
        scope.define(
            &entry.key,
            (is_sound && is_new).then(|| definitions::meaning(reader, &entry.value, &scope)).flatten(),
        );
    }
    reader.term(node, &scope).map(Data::Formula)
}

fn files(reader: &Reader, node: &Node) -> Option<Data> {
    let path = |item: &Node| {
        let path = reader.file.folder().join(reader.string(item)?);
        if path.is_file() {
            Some(path)
        } else {
            reader.error(&item.span, format!("there is no file {}", path.display()))
        }
    };
    let paths = all(node.one_or_many().iter().map(path))?;
    if paths.is_empty() { reader.error(&node.span, "expected at least one file") } else { Some(Data::Files(paths)) }
}

fn range(reader: &Reader, node: &Node, scope: &Scope) -> Option<Data> {
    match all(node.one_or_many().iter().map(|bound| reader.constant(bound, scope)))?[..] {
        [low, high] if low.as_float().is_some() && low.compare(high).is_some_and(|order| order.is_lt()) => {
            Some(Data::Random(low, high))
        }
        _ => reader.advise(&node.span, "expected [low, high] with low < high", "the range includes low, but not high"),
    }
}
