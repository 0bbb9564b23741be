//! Finds the configuration of a space that each row of a recording stands for.

use std::borrow::Cow;

use cutset_model::expr::Value;
use cutset_model::space::{Configuration, Parameter};
use cutset_model::stop::Stop;
use cutset_space::Index;
use cutset_store::Outcome;
use rustc_hash::FxHashMap;

use super::error::{MAX_ROWS, ReadError};
use super::matched::{MatchedRows, Results};
use super::notes::{Concern, Notes, Place, quoted};
use super::row::{Column, Row, RowReader};
use crate::configuration_list::ConfigurationList;

/// Takes a recording's rows one at a time, and keeps those that are feasible configurations.
pub(super) struct Matcher<'a> {
    index: &'a Index,
    notes: &'a mut Notes,
    /// These are the parameters that have a column. Any other has only one value.
    parameters: Vec<ParameterColumn<'a>>,
    constants: Vec<ConstantColumn<'a>>,
    advice: &'static str,
    /// The configuration of the current row.
    current: Configuration,
    configurations: ConfigurationList,
    results: Results,
    rows_read: usize,
    has_a_time: bool,
    lacks_a_time: bool,
}

/// A parameter of the model, and the column that has its values.
struct ParameterColumn<'a> {
    name: &'a str,
    parameter: usize,
    column: usize,
    /// The position of each value that is a string, and of each other spelling that has matched so far.
    by_text: FxHashMap<String, u32>,
    by_value: FxHashMap<Value, u32>,
}

/// A parameter of the recording that the model lacks. If it varied, different rows would look like repeats.
struct ConstantColumn<'a> {
    name: &'a str,
    column: usize,
    first_cell: Option<String>,
}

impl<'a> Matcher<'a> {
    pub fn read(
        reader: &'a dyn RowReader,
        index: &'a Index,
        notes: &'a mut Notes,
        stop: &Stop,
    ) -> Result<MatchedRows, ReadError> {
        let columns = reader.columns();
        let parameters = parameter_columns(&index.space().parameters, columns)?;
        let mut is_parameter = vec![false; columns.len()];
        for parameter in &parameters {
            is_parameter[parameter.column] = true;
        }
        let unclaimed = (0..columns.len()).filter(|column| columns[*column].is_setting && !is_parameter[*column]);
        let constants =
            unclaimed.map(|column| ConstantColumn { name: &columns[column].name, column, first_cell: None });
        let width = index.space().parameters.len();
        let mut matcher = Self {
            index,
            notes,
            parameters,
            constants: constants.collect(),
            advice: reader.advice_on_a_stray_column(),
            current: Configuration(vec![0; width]),
            configurations: ConfigurationList::new(width),
            results: Results::default(),
            rows_read: 0,
            has_a_time: false,
            lacks_a_time: false,
        };
        reader.read(&is_parameter, &mut |row| {
            ReadError::check(stop)?;
            matcher.take(row)
        })?;
        matcher.finish()
    }

    fn take(&mut self, Row { place, cells, mut result }: Row) -> Result<(), ReadError> {
        self.rows_read += 1;
        if self.rows_read > MAX_ROWS {
            return Err(ReadError::too_many("rows", MAX_ROWS));
        }
        self.has_a_time |= result.outcome == Outcome::Ok;
        self.lacks_a_time |= result.concern == Some(Concern::NoTime);
        let Some(cells) = cells else {
            self.notes.row(Concern::OtherParameters, place, || None);
            return Ok(());
        };
        self.check_constants(place, &cells)?;
        if !self.locate(place, &cells) {
            return Ok(());
        }
        if let Some(concern) = result.concern {
            self.notes.row(concern, place, || None);
        }
        for name in &result.unread {
            self.notes.unread(name);
        }
        result.name_the_energy();
        self.configurations.push(&self.current.0)?;
        self.results.push(place, &result)
    }

    fn check_constants(&mut self, place: Place, cells: &[Cow<str>]) -> Result<(), ReadError> {
        for constant in &mut self.constants {
            let cell = &*cells[constant.column];
            let first = constant.first_cell.get_or_insert_with(|| cell.to_owned());
            if cell != first && Value::from_bare(cell).canonical() != Value::from_bare(first).canonical() {
                let name = quoted(constant.name);
                let cause = if self.parameters.iter().any(|parameter| parameter.name == constant.name) {
                    format!("two columns are named {name}")
                } else {
                    format!("the column {name} varies, but it is not a parameter of the model{}", self.advice)
                };
                return Err(ReadError::Invalid(format!("{} {place}: {cause}", self.notes.counting().singular())));
            }
        }
        Ok(())
    }

    /// Sets `current` from a row's cells, and returns whether that is a feasible configuration.
    fn locate(&mut self, place: Place, cells: &[Cow<str>]) -> bool {
        for own in &mut self.parameters {
            let cell = &*cells[own.column];
            let Some(position) = own.position(cell) else {
                let value = || if cell.is_empty() { "nothing".to_owned() } else { quoted(cell) };
                self.notes.row(Concern::UnlistedValue, place, || Some(format!("has {} for `{}`", value(), own.name)));
                return false;
            };
            self.current.0[own.parameter] = position;
        }
        let is_feasible = self.index.contains(&self.current);
        if !is_feasible {
            self.notes.row(Concern::Infeasible, place, || None);
        }
        is_feasible
    }

    fn finish(self) -> Result<MatchedRows, ReadError> {
        if self.rows_read == 0 {
            return Err(ReadError::invalid("it has no rows"));
        }
        if self.lacks_a_time && !self.has_a_time {
            return Err(ReadError::invalid("none of its rows has a time"));
        }
        MatchedRows::new(self.configurations, self.results, self.notes)
    }
}

/// Finds each parameter's column: the first of its name, or else one that differs only in its letters' case.
fn parameter_columns<'a>(
    parameters: &'a [Parameter],
    columns: &[Column],
) -> Result<Vec<ParameterColumn<'a>>, ReadError> {
    let is_free = |column: &Column| parameters.iter().all(|parameter| parameter.name != column.name);
    let mut found = Vec::new();
    for (position, parameter) in parameters.iter().enumerate() {
        let is_exact = |column: &Column| column.name == parameter.name;
        let is_alike = |column: &Column| column.name.eq_ignore_ascii_case(&parameter.name) && is_free(column);
        match columns.iter().position(is_exact).or_else(|| columns.iter().position(is_alike)) {
            Some(column) => found.push(ParameterColumn::new(parameter, position, column)),
            None if parameter.values.len() <= 1 => {}
            None => {
                let own: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
                let cause = format!("it has no parameter `{}`; its own are {}", parameter.name, own.join(", "));
                return Err(ReadError::Invalid(cause));
            }
        }
    }
    Ok(found)
}

impl<'a> ParameterColumn<'a> {
    fn new(own: &'a Parameter, parameter: usize, column: usize) -> Self {
        let mut by_text = FxHashMap::default();
        let mut by_value = FxHashMap::default();
        for (value, position) in own.values.iter().zip(0..) {
            by_value.entry(value.canonical()).or_insert(position);
            if let Value::Str(text) = value {
                by_text.insert(text.to_string(), position);
            }
        }
        Self { name: &own.name, parameter, column, by_text, by_value }
    }

    /// Returns the position of the value that a cell spells. A string such as `"16"` matches by its text.
    fn position(&mut self, cell: &str) -> Option<u32> {
        if let Some(position) = self.by_text.get(cell) {
            return Some(*position);
        }
        let position = *self.by_value.get(&Value::from_bare(cell).canonical())?;
        self.by_text.insert(cell.to_owned(), position);
        Some(position)
    }
}
