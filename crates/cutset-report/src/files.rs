//! Results that go to files and to other programs.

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
