//! The keys that describe a buffer's contents. They may stand on a kernel's argument or in `[buffers.NAME]`.

use super::formulas::Formulas;
use super::limits::MAX_LISTED_LANES;
use crate::data::{Column, Compare, Data, Element, Tolerance, Type};
use crate::diagnostic::{Diagnostic, Span};
use crate::document::{Content, Node};
use crate::expr::{Binary, Scope, Term, Value, Variable};
use crate::reader::{Reader, Table, all};

#[derive(Debug, Clone, Default)]
pub(super) struct Contents {
    pub data: Option<Located<Data>>,
    pub is_constant: Option<bool>,
    pub fill: Option<Located<Value>>,
    pub expected: Option<Located<Data>>,
    pub compare: Option<Compare>,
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
    pub const OUTPUT_KEYS: [&str; 6] = ["fill", "expected", "expected_value", "verify", "tolerance", "compare"];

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
            compare: self.compare.or(fallback.compare),
            is_verified: self.is_verified.or(fallback.is_verified),
            tolerance: self.tolerance.or(fallback.tolerance),
        }
    }

    /// Reports each value that `element` cannot hold, and each field that it lacks.
    pub fn check_fit(&self, reader: &Reader, element: &Type) {
        if let Some(fill) = &self.fill {
            reader.accept(&fill.span, element.encode(&[fill.value]));
        }
        if let Some(data) = &self.data {
            reader.accept(&data.span, check_data(&data.value, element));
        }
        if let Some(expected) = &self.expected {
            reader.accept(&expected.span, check_data(&expected.value, element));
            let columns = element.as_struct().map(|own| own.columns()).unwrap_or_default();
            if let Some(missing) = columns.iter().find(|column| expected.value.for_column(column).is_none()) {
                reader.error::<()>(
                    &expected.span,
                    format!("there is no expected value for the field `{}`", missing.path),
                );
            }
        }
    }
}

fn check_data(data: &Data, element: &Type) -> Result<(), String> {
    let columns = match (element, data) {
        (Type::Plain(_), Data::Fields(_)) => {
            return Err(format!("a table is for the fields of a struct, and {element} has none"));
        }
        (Type::Plain(plain), _) => return check_range(data, *plain),
        (Type::Struct(own), _) => own.columns(),
    };
    if let Data::Fields(fields) = data
        && let Some((stray, _)) = fields.iter().find(|(path, _)| !columns.iter().any(|column| column.lies_in(path)))
    {
        let paths: Vec<_> = columns.iter().map(|column| column.path.as_str()).collect();
        return Err(format!("`{element}` has no field `{stray}`; it has {}", paths.join(", ")));
    }
    let check_column = |column: &Column| match data.for_column(column) {
        Some(own) => check_range(own, column.element()).map_err(|cause| format!("field `{}`: {cause}", column.path)),
        None => Ok(()),
    };
    columns.iter().try_for_each(check_column)
}

fn check_range(data: &Data, element: Element) -> Result<(), String> {
    let Data::Random(low, high) = *data else { return Ok(()) };
    let highest = match high.as_whole() {
        Some(bound) if !element.scalar.is_float() => Value::Int(bound - 1),
        _ => high,
    };
    element.encode(&[low])?;
    element.encode(&[highest]).map(drop)
}

impl ContentsReader<'_> {
    pub fn read(&self, table: &Table) -> Contents {
        let data = [
            located(table, "file", |node| self.files(node)),
            located(table, "range", |node| by_field(node, &|own| self.range(own))),
            located(table, "generate", |node| by_field(node, &|own| self.formula(own)).map(with_other_fields_zero)),
        ];
        Contents {
            data: self.only_one(data, "`file`, `range` and `generate`"),
            is_constant: table.flag("constant"),
            fill: located(table, "fill", |node| self.reader.constant(node, self.constants)),
            expected: self.expected(table),
            compare: table.get("compare").and_then(|node| self.reader.choice(node, "way to compare", &Compare::NAMED)),
            is_verified: table.flag("verify"),
            tolerance: self.tolerance(table),
        }
    }

    pub fn expected(&self, table: &Table) -> Option<Located<Data>> {
        let given = [
            located(table, "expected", |node| self.files(node)),
            located(table, "expected_value", |node| by_field(node, &|own| self.formula(own))),
        ];
        self.only_one(given, "`expected` and `expected_value`")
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

    /// An array has a formula for each lane, and starts again after the last.
    fn formula(&self, node: &Node) -> Option<Data> {
        let items = self.reader.up_to(node.one_or_many(), MAX_LISTED_LANES, "formulas in a list")?;
        let mut lanes = all(items.iter().map(|lane| self.formulas.term(self.reader, lane, self.constants)))?;
        let lane = Term::variable(Variable::Lane).binary(Binary::Modulo, Term::constant(lanes.len() as u64));
        let mut formula = lanes.pop().or_else(|| self.reader.error(&node.span, "expected at least one formula"))?;
        for (position, own) in lanes.into_iter().enumerate() {
            formula = lane.clone().binary(Binary::Equal, Term::constant(position as u64)).select(own, formula);
        }
        Some(Data::Formula(formula))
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

/// Reads data that may be a table with an entry for each field of a struct, and tables in it for inner structs.
fn by_field(node: &Node, read: &dyn Fn(&Node) -> Option<Data>) -> Option<Data> {
    let Content::Table(entries) = &node.content else { return read(node) };
    let mut fields = Vec::new();
    for (entry, data) in entries.iter().zip(all(entries.iter().map(|entry| by_field(&entry.value, read)))?) {
        match data {
            Data::Fields(inner) => {
                fields.extend(inner.into_iter().map(|(path, own)| (format!("{}.{path}", entry.key), own)))
            }
            own => fields.push((entry.key.clone(), own)),
        }
    }
    Some(Data::Fields(fields))
}

/// As in an initialiser in C, a field that is not named is zero.
fn with_other_fields_zero(mut data: Data) -> Data {
    if let Data::Fields(fields) = &mut data {
        fields.push((String::new(), Data::Formula(Term::constant(0))));
    }
    data
}

fn located<T>(table: &Table, key: &'static str, read: impl Fn(&Node) -> Option<T>) -> Option<Located<T>> {
    let node = table.get(key)?;
    Some(Located { value: read(node)?, span: node.span.clone() })
}
