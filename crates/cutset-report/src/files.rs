//! Results that go to files and to other programs.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cutset_model::expr::Value;

/// A reader sees the old file or the new one, never a part.
pub fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let mut file = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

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
