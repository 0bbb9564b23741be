//! Writes a program in the CPLEX LP format.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;

use crate::linear::Linear;
use crate::program::IntegerProgram;

/// The format allows names of 255 characters, and a repeated one gets a number added.
const MAX_NAME_LENGTH: usize = 200;
const TERMS_PER_LINE: usize = 6;

impl IntegerProgram {
    pub fn to_lp(&self) -> String {
        let column_names = safe_names(self.columns.iter().map(|column| &column.name[..]));
        LpFile { program: self, column_names }.to_string()
    }
}

struct LpFile<'a> {
    program: &'a IntegerProgram,
    column_names: Vec<String>,
}

impl fmt::Display for LpFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for line in self.program.title.lines() {
            writeln!(f, "\\ {}", line.replace(char::is_control, " "))?;
        }
        self.write_objective(f)?;
        self.write_rows(f)?;
        self.write_columns(f)?;
        writeln!(f, "End")
    }
}

impl LpFile<'_> {
    fn write_objective(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let objective = self.program.objective.clone().merged();
        write!(f, "{}\n objective:", if self.program.maximise { "Maximize" } else { "Minimize" })?;
        self.write_terms(f, &objective)?;
        if objective.constant != 0.0 {
            write!(f, " {} {}", sign(objective.constant), objective.constant.abs())?;
        }
        writeln!(f)
    }

    fn write_rows(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Subject To")?;
        let rows = &self.program.rows;
        for (row, name) in rows.iter().zip(safe_names(rows.iter().map(|row| &row.name[..]))) {
            write!(f, " {name}:")?;
            self.write_terms(f, &row.sum)?;
            // Negating a zero would print "-0".
            writeln!(f, " {} {}", if row.is_equality { "=" } else { "<=" }, 0.0 - row.sum.constant)?;
        }
        Ok(())
    }

    fn write_columns(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let columns = self.program.columns.iter().zip(&self.column_names);
        writeln!(f, "Bounds")?;
        for (column, name) in columns.clone() {
            writeln!(f, " {} <= {name} <= {}", column.lower, column.upper)?;
        }
        writeln!(f, "General")?;
        for (_, name) in columns.filter(|(column, _)| column.is_integer) {
            writeln!(f, " {name}")?;
        }
        Ok(())
    }

    /// The format has no empty sum, so one is written as 0 times a variable.
    fn write_terms(&self, f: &mut fmt::Formatter, linear: &Linear) -> fmt::Result {
        if linear.is_constant() {
            return write!(f, " 0 {}", self.column_names[0]);
        }
        for (term, number) in linear.terms.iter().zip(1..) {
            f.write_str(if number % TERMS_PER_LINE == 0 { "\n    " } else { " " })?;
            f.write_char(sign(term.coefficient))?;
            if term.coefficient.abs() != 1.0 {
                write!(f, " {}", term.coefficient.abs())?;
            }
            write!(f, " {}", self.column_names[term.column])?;
        }
        Ok(())
    }
}

fn sign(number: f64) -> char {
    if number < 0.0 { '-' } else { '+' }
}

/// Distinct names of letters, digits, `_` and `.`. Each already starts with a word of ours.
fn safe_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let mut safe_names = Vec::new();
    for (position, name) in names.enumerate() {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
        let mut safe = words.collect::<Vec<_>>().join("_");
        safe.truncate(MAX_NAME_LENGTH);
        let is_new = taken.insert(safe.clone());
        safe_names.push(if is_new { safe } else { format!("{safe}__{position}") });
    }
    safe_names
}
