//! Reads a JSON recording as rows, whichever of the three formats it has.

mod format;
mod kernel_tuner;
mod ktt;
mod scan;
mod t4;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use cutset_model::stop::Stop;
use serde_json::Value as Json;

use self::format::Format;
use self::scan::{Fields, ListKey, Scan};
use super::error::ReadError;
use super::notes::{Counting, Notes, Place};
use super::row::{Column, Row, RowReader, RowResult};
use super::text::LineCounter;

pub(super) struct Document {
    text: String,
    /// Where each entry is in the text.
    entries: Vec<Range<u32>>,
    format: Box<dyn Format>,
    /// These are the parameters of the first entry that has any.
    columns: Vec<Column>,
    other_objective: Option<String>,
    notes: Notes,
}

impl Document {
    pub fn open(mut text: String, stop: &Stop) -> Result<Self, ReadError> {
        scan::blank_python_constants(&mut text, stop)?;
        let Scan { fields, list, entries, is_cut_short } = Scan::of(&text, stop)?;
        let mut notes = Notes::new(counting(&text, &entries));
        if is_cut_short {
            notes.remark("is cut short; the entries before the cut are used");
        }
        let format = format_of(list, &fields)?;
        for name in fields.names().filter(|name| !format.known_fields().contains(name)) {
            notes.unread(name);
        }
        let mut document = Self { text, entries, format, columns: Vec::new(), other_objective: None, notes };
        document.learn_from_first_entry(stop)?;
        Ok(document)
    }

    fn learn_from_first_entry(&mut self, stop: &Stop) -> Result<(), ReadError> {
        let mut lines = LineCounter::new(&self.text);
        for number in 0..self.entries.len() {
            ReadError::check(stop)?;
            let place = self.place(number, &mut lines);
            let entry = self.entry(number, place)?;
            let settings = self.format.settings(&entry).map_err(|cause| self.mistake(place, &cause))?;
            if !settings.is_empty() {
                self.columns =
                    settings.iter().map(|setting| Column { name: setting.name.to_owned(), is_setting: true }).collect();
                self.other_objective = self.format.objective(&entry).filter(|name| !values::is_time(name));
                self.format.add_remarks(&entry, &mut self.notes);
                break;
            }
        }
        Ok(())
    }

    fn place(&self, number: usize, lines: &mut LineCounter) -> Place {
        match self.notes.counting() {
            Counting::Lines => lines.line_at(self.entries[number].start as usize),
            Counting::Entries => number as Place + 1,
        }
    }

    fn entry(&self, number: usize, place: Place) -> Result<Json, ReadError> {
        let Range { start, end } = self.entries[number];
        let text = &self.text[start as usize..end as usize];
        serde_json::from_str(text).map_err(|error| self.mistake(place, &format!("cannot be read: {error} of it")))
    }

    fn row<'a>(&'a self, entry: &'a Json, place: Place) -> Result<Row<'a>, String> {
        let settings = self.format.settings(entry)?;
        let mut cells = vec![Cow::Borrowed(""); self.columns.len()];
        for setting in settings {
            let Some(column) = self.columns.iter().position(|column| column.name == setting.name) else {
                return Ok(Row { place, cells: None, result: self.format.result(entry)? });
            };
            cells[column] = values::as_cell(setting.value);
        }
        Ok(Row {
            place,
            cells: Some(cells),
            result: RowResult { spent: self.format.spent(entry), ..self.format.result(entry)? },
        })
    }

    fn mistake(&self, place: Place, cause: &str) -> ReadError {
        ReadError::Invalid(match self.notes.counting() {
            Counting::Lines => format!("the entry in line {place} {cause}"),
            Counting::Entries => format!("entry {place} {cause}"),
        })
    }
}

impl RowReader for Document {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn notes(&self) -> Notes {
        self.notes.clone()
    }

    fn other_objective(&self) -> Option<&str> {
        self.other_objective.as_deref()
    }

    fn read(&self, _: &[bool], visit: &mut dyn FnMut(Row) -> Result<(), ReadError>) -> Result<(), ReadError> {
        let mut lines = LineCounter::new(&self.text);
        for number in 0..self.entries.len() {
            let place = self.place(number, &mut lines);
            let entry = self.entry(number, place)?;
            visit(self.row(&entry, place).map_err(|cause| self.mistake(place, &cause))?)?;
        }
        Ok(())
    }
}

fn format_of(list: ListKey, fields: &Fields) -> Result<Box<dyn Format>, ReadError> {
    Ok(match list {
        ListKey::T4 => Box::new(t4::T4::new(fields)?),
        ListKey::KernelTuner => Box::new(kernel_tuner::Cache::new(fields)?),
        ListKey::Ktt => Box::new(ktt::Ktt::new(fields)?),
    })
}

/// A line says where an entry is only if the entries have lines of their own.
fn counting(text: &str, entries: &[Range<u32>]) -> Counting {
    match entries {
        [first, second, ..] if !text[first.start as usize..second.start as usize].contains('\n') => Counting::Entries,
        _ => Counting::Lines,
    }
}
