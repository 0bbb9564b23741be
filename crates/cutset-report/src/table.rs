//! Tables of configurations as CSV.

use std::io::{self, Write};

use cutset_model::expr::Value;

/// Configurations as CSV, written as they come.
pub struct ConfigurationTable<W: Write>(csv::Writer<W>);

impl<W: Write> ConfigurationTable<W> {
    pub fn new(out: W) -> Self {
        Self(csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out))
    }

    /// A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe.
    pub fn cell(value: Value) -> String {
        match value {
            Value::Str(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
            other => other.to_string(),
        }
    }

    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
        self.0.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A parameter's column has its name, unless that could be taken for one of the table's `others`.
pub fn parameter_column(name: &str, others: &[&str]) -> String {
    distinct_column("parameter", name, others)
}

pub(crate) fn metric_column(name: &str, others: &[&str]) -> String {
    distinct_column("metric", name, others)
}

/// `--replay` reads the names of columns in any letter case, and takes these prefixes off.
fn distinct_column(kind: &str, name: &str, others: &[&str]) -> String {
    let clashes = others.iter().any(|other| other.eq_ignore_ascii_case(name));
    if clashes { format!("{kind}:{name}") } else { name.to_owned() }
}
