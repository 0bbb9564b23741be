//! Reads a CSV table: a column for each parameter, `time_ms`, and `status` and other metrics if it has them.

use std::borrow::Cow;

use csv::StringRecord;
use cutset_model::stop::Stop;
use cutset_store::Outcome;

use super::decimal_marks::DecimalMarks;
use super::error::{MAX_NAMES, MAX_ROW_BYTES, ReadError};
use super::notes::{Counting, Notes, quoted};
use super::row::{Column, ENERGY_NAMES, MILLISECOND, Row, RowReader, RowResult, spent};
use super::text::LineCounter;

const TIME: &str = "time_ms";
const STATUS: &str = "status";
/// These columns are about the tuner's own work, and no property of a configuration.
const OVERHEADS: [&str; 2] = ["compile_ms", "benchmark_ms"];
/// The first of these that sets `time_ms` apart in the header is the table's. A name may well hold a comma.
const DELIMITERS: [u8; 4] = [b';', b'\t', b',', b'|'];

pub(super) struct Table {
    text: String,
    header: Header,
    /// Every column but the time is here.
    columns: Vec<Column>,
    /// The position of the time among the file's columns.
    time: usize,
}

struct Header {
    /// A title, or a spreadsheet's `sep=;`, may stand above this offset.
    offset: usize,
    delimiter: u8,
}

/// What the columns beside the parameters and the time hold, by their positions in [`Table::columns`].
struct OtherColumns {
    status: Option<usize>,
    /// Those of [`OVERHEADS`].
    overheads: [Option<usize>; 2],
    metrics: Vec<usize>,
}

impl Table {
    pub fn open(text: String, stop: &Stop) -> Result<Self, ReadError> {
        let header = Header::find(&text, stop)?;
        let mut names = StringRecord::new();
        header.reader(&text).read_record(&mut names).map_err(|error| ReadError::Invalid(error.to_string()))?;
        if names.len() > MAX_NAMES {
            return Err(ReadError::too_many("columns", MAX_NAMES));
        }
        let names: Vec<_> = names.iter().map(str::trim).collect();
        // An exported table has the parameters first, and one of them may have any name.
        let time = names.iter().rposition(|name| name.eq_ignore_ascii_case(TIME));
        let time = time.ok_or_else(|| ReadError::invalid("its header names no column `time_ms`"))?;
        let column = |position: usize| column(names[position], position < time);
        let columns = (0..names.len()).filter(|position| *position != time).map(column).collect();
        Ok(Self { text, header, columns, time })
    }

    fn other_columns(&self, is_parameter: &[bool]) -> OtherColumns {
        let name = |column: &usize| self.columns[*column].name.as_str();
        let mut metrics: Vec<_> = (0..self.columns.len()).filter(|column| !is_parameter[*column]).collect();
        let status = metrics.iter().copied().find(|column| name(column).eq_ignore_ascii_case(STATUS));
        let overheads = OVERHEADS.map(|overhead| metrics.iter().copied().find(|column| name(column) == overhead));
        metrics.retain(|column| {
            let is_metric = !self.columns[*column].is_setting && Some(*column) != status;
            is_metric && !name(column).is_empty() && !OVERHEADS.contains(&name(column))
        });
        OtherColumns { status, overheads, metrics }
    }

    /// Returns a record's cell in one of [`Self::columns`]. A short record has empty cells at its end.
    fn cell<'a>(&self, record: &'a StringRecord, column: usize) -> &'a str {
        record.get(self.position_in_file(column)).unwrap_or("").trim()
    }

    fn position_in_file(&self, column: usize) -> usize {
        if column < self.time { column } else { column + 1 }
    }

    /// Spreadsheets put semicolons between cells where numbers have a decimal comma.
    fn with_decimal_point<'a>(&self, cell: &'a str) -> Cow<'a, str> {
        if self.header.delimiter == b';' && cell.contains(',') {
            let number = cell.replacen(',', ".", 1);
            if number.parse::<f64>().is_ok() {
                return number.into();
            }
        }
        cell.into()
    }

    fn number(&self, cell: &str) -> Option<f64> {
        self.with_decimal_point(cell).parse().ok()
    }

    /// The cells of the time and of the metrics that hold a number.
    fn measured_numbers<'a>(&self, record: &'a StringRecord, others: &OtherColumns) -> impl Iterator<Item = &'a str> {
        let metrics = others.metrics.iter().map(|column| self.cell(record, *column));
        metrics.chain([record[self.time].trim()]).filter(|cell| self.number(cell).is_some())
    }

    fn check_length(&self, record: &StringRecord, others: &OtherColumns) -> Result<(), String> {
        let named = self.columns.len() + 1;
        let last_needed = self.time.max(others.status.map_or(0, |status| self.position_in_file(status)));
        if record.len() <= last_needed || record.iter().skip(named).any(|cell| !cell.trim().is_empty()) {
            return Err(format!("it has {} cells, and the header has {named}", record.len()));
        }
        Ok(())
    }

    fn result<'a>(&'a self, record: &'a StringRecord, others: &OtherColumns) -> Result<RowResult<'a>, String> {
        self.check_length(record, others)?;
        let time = record[self.time].trim();
        let status = others.status.map_or("", |status| self.cell(record, status));
        let outcome = outcome(time, status)?;
        if outcome != Outcome::Ok {
            return Ok(RowResult::failed(outcome));
        }
        let timed = self.number(time).and_then(|milliseconds| RowResult::timed(milliseconds * MILLISECOND));
        let mut result = timed.ok_or_else(|| format!("{} is not a time in milliseconds", quoted(time)))?;
        for &column in &others.metrics {
            let name = &self.columns[column].name;
            let cell = self.cell(record, column);
            match self.number(cell) {
                Some(value) => result.add_metric(name, value),
                None if cell.is_empty() => {}
                None => result.unread.push(name),
            }
        }
        Ok(result)
    }
}

impl RowReader for Table {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn advice_on_a_stray_column(&self) -> &'static str {
        "; if it is a metric, put it after `time_ms`"
    }

    fn notes(&self) -> Notes {
        Notes::new(Counting::Lines)
    }

    fn read(
        &self,
        is_parameter: &[bool],
        visit: &mut dyn FnMut(Row) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let others = self.other_columns(is_parameter);
        let mut lines = LineCounter::new(&self.text);
        let mut reader = self.header.reader(&self.text);
        let mut record = StringRecord::new();
        let mut marks = DecimalMarks::default();
        let mut is_header = true;
        while reader.read_record(&mut record).map_err(|error| ReadError::Invalid(error.to_string()))? {
            if std::mem::take(&mut is_header) || record.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let offset = record.position().map_or(0, csv::Position::byte) as usize;
            let place = lines.line_at(self.header.offset + offset);
            let located = |cause| ReadError::Invalid(format!("line {place}: {cause}"));
            let [building, timing] = others.overheads.map(|column| self.number(self.cell(&record, column?)));
            let result =
                RowResult { spent: spent(building, timing), ..self.result(&record, &others).map_err(located)? };
            if self.header.delimiter == b';' {
                for number in self.measured_numbers(&record, &others) {
                    marks.see(number, place).map_err(ReadError::Invalid)?;
                }
            }
            let cells = (0..self.columns.len()).map(|column| self.with_decimal_point(self.cell(&record, column)));
            visit(Row { place, cells: Some(cells.collect()), result })?;
        }
        Ok(())
    }
}

impl Header {
    /// Finds the first line with a cell `time_ms`. It also checks the length of every line, before any is split.
    fn find(text: &str, stop: &Stop) -> Result<Self, ReadError> {
        let mut header = None;
        let mut offset = 0;
        for line in text.as_bytes().split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            ReadError::check(stop)?;
            if line.len() > MAX_ROW_BYTES {
                return Err(ReadError::too_long(&format!("line {}", LineCounter::new(text).line_at(offset))));
            }
            if header.is_none() {
                let delimiter = DELIMITERS.into_iter().find(|delimiter| has_time_cell(line, *delimiter));
                header = delimiter.map(|delimiter| Self { offset, delimiter });
            }
            offset += line.len();
        }
        header.ok_or_else(|| {
            ReadError::invalid("no line names a column `time_ms`, and it is not the JSON of T4, Kernel Tuner or KTT")
        })
    }

    /// Returns a reader whose first record is the header.
    fn reader<'a>(&self, text: &'a str) -> csv::Reader<&'a [u8]> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter).has_headers(false).flexible(true);
        builder.from_reader(&text.as_bytes()[self.offset..])
    }
}

fn has_time_cell(line: &[u8], delimiter: u8) -> bool {
    let is_time = |cell: &str| cell.trim().trim_matches('"').trim().eq_ignore_ascii_case(TIME);
    line.split(|byte| *byte == delimiter).any(|cell| str::from_utf8(cell).is_ok_and(is_time))
}

/// An export says what a column is, where its bare name could be taken for another column's.
fn column(heading: &str, is_before_the_time: bool) -> Column {
    if let Some(name) = heading.strip_prefix("parameter:") {
        return Column { name: name.to_owned(), is_setting: true };
    }
    if let Some(name) = heading.strip_prefix("metric:") {
        return Column { name: name.to_owned(), is_setting: false };
    }
    Column { name: heading.to_owned(), is_setting: is_before_the_time && !is_known_column(heading) }
}

/// Whether a column is no parameter even though it stands before the time. Any other there is taken for one, so that a
/// parameter which the model lacks is noticed. The column without a name is the row's number, as pandas writes it.
fn is_known_column(name: &str) -> bool {
    name.is_empty() || name.eq_ignore_ascii_case(STATUS) || OVERHEADS.contains(&name) || ENERGY_NAMES.contains(&name)
}

fn outcome(time: &str, status: &str) -> Result<Outcome, String> {
    match status.to_lowercase().as_str() {
        "" if time.is_empty() => Ok(Outcome::LaunchFailed),
        "" | "ok" => Ok(Outcome::Ok),
        "compile" => Ok(Outcome::BuildFailed),
        "runtime" => Ok(Outcome::LaunchFailed),
        other => serde_json::from_value(other.into())
            .map_err(|_| format!("the status {} is not ok, compile or runtime", quoted(status))),
    }
}
