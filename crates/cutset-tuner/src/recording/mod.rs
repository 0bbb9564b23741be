//! Measurements that were made before, by any tuner: a CSV table, T4 results, or Kernel Tuner's or KTT's own JSON.
//!
//! A recording keeps only its text. Its rows are read one at a time, straight into the compact form that a search in
//! one space needs, so memory stays a small multiple of the file's size.

mod decimal_marks;
mod error;
mod json;
mod matched;
mod matcher;
mod notes;
mod row;
mod table;
mod text;

use std::fmt;
use std::path::Path;

use cutset_model::stop::Stop;
use cutset_space::Index;

use self::error::ReadError;
use self::json::Document;
pub(crate) use self::matched::MatchedRows;
use self::matcher::Matcher;
use self::row::RowReader;
use self::table::Table;
use crate::error::TuneError;
use crate::precedent::Precedent;
use crate::progress::Progress;

/// A file of measurements. `docs/search.md` describes the formats.
pub struct Recording {
    name: String,
    reader: Box<dyn RowReader>,
}

impl Recording {
    /// Reads a file, which may be gzipped, and finds out its format.
    pub fn load(path: &Path, stop: &Stop) -> Result<Self, TuneError> {
        let name = path.display().to_string();
        match text::read(path, stop).and_then(|text| reader_for(text, stop)) {
            Ok(reader) => Ok(Self { name, reader }),
            Err(error) => Err(error.in_file(&name)),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Returns the metric that the recording's tuner searched for, if it says so and that is not the time.
    pub(crate) fn other_objective(&self) -> Option<&str> {
        self.reader.other_objective()
    }

    /// Returns the rows that are feasible configurations, and warns of all that it leaves out.
    pub(crate) fn rows_in(
        &self,
        index: &Index,
        stop: &Stop,
        progress: &dyn Progress,
    ) -> Result<MatchedRows, TuneError> {
        let mut notes = self.reader.notes();
        let rows = Matcher::read(&*self.reader, index, &mut notes, stop).map_err(|error| error.in_file(&self.name))?;
        for warning in notes.warnings(&self.name) {
            progress.warn(&warning);
        }
        if rows.sorted_rows.is_empty() && !index.is_empty() {
            return Err(ReadError::invalid("none of its rows is a feasible configuration").in_file(&self.name));
        }
        Ok(rows)
    }

    /// Returns what each of some recordings can tell a search in this space.
    pub(crate) fn precedents(
        recordings: &[Self],
        index: &Index,
        stop: &Stop,
        progress: &dyn Progress,
    ) -> Result<Vec<Precedent>, TuneError> {
        recordings.iter().map(|recording| Ok(recording.rows_in(index, stop, progress)?.into_precedent())).collect()
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Recording").field("name", &self.name).finish_non_exhaustive()
    }
}

fn reader_for(text: String, stop: &Stop) -> Result<Box<dyn RowReader>, ReadError> {
    match text.trim_start().chars().next() {
        None => Err(ReadError::invalid("it is empty")),
        Some('{') => Ok(Box::new(Document::open(text, stop)?)),
        Some(_) => Ok(Box::new(Table::open(text, stop)?)),
    }
}

#[cfg(test)]
mod tests;
