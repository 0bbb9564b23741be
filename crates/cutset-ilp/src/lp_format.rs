//! A program in the CPLEX LP format.

use rustc_hash::FxHashSet;

use crate::program::{Linear, Program};

impl Program {
    pub fn to_lp(&self) -> String {
        let columns = safe_names(self.columns.iter().map(|column| &column.name[..]));
        let sum = |linear: &Linear| {
            let term = |(at, (column, coefficient)): (usize, &(usize, f64))| {
                let (sign, magnitude) = (if *coefficient < 0.0 { '-' } else { '+' }, coefficient.abs());
                let factor = if magnitude == 1.0 { String::new() } else { format!("{magnitude} ") };
                format!("{}{sign} {factor}{}", if at % 6 == 5 { "\n    " } else { " " }, columns[*column])
            };
            let terms: String = linear.terms.iter().enumerate().map(term).collect();
            if terms.is_empty() { format!(" 0 {}", columns[0]) } else { terms }
        };

        let mut text: String =
            self.title.lines().map(|line| format!("\\ {}\n", line.replace(char::is_control, " "))).collect();
        let (sense, constant) = (if self.maximise { "Maximize" } else { "Minimize" }, self.objective.constant);
        let offset = if constant == 0.0 {
            String::new()
        } else {
            format!(" {} {}", if constant < 0.0 { '-' } else { '+' }, constant.abs())
        };
        text += &format!("{sense}\n objective:{}{offset}\nSubject To\n", sum(&self.objective.clone().merged()));
        for (row, name) in self.rows.iter().zip(safe_names(self.rows.iter().map(|row| &row.name[..]))) {
            text += &format!(
                " {name}:{} {} {}\n",
                sum(&row.sum),
                if row.is_equality { "=" } else { "<=" },
                0.0 - row.sum.constant
            );
        }
        text += "Bounds\n";
        for (column, name) in self.columns.iter().zip(&columns) {
            text += &format!(" {} <= {name} <= {}\n", column.lower, column.upper);
        }
        text += "General\n";
        text.extend(
            self.columns
                .iter()
                .zip(&columns)
                .filter(|(column, _)| column.is_integer)
                .map(|(_, name)| format!(" {name}\n")),
        );
        text + "End\n"
    }
}

/// Distinct names of letters, digits, `_` and `.`. Each already starts with a word of ours.
fn safe_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = FxHashSet::default();
    let safe = |(at, name): (usize, &str)| {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("_");
        name.truncate(200);
        if taken.insert(name.clone()) { name } else { format!("{name}__{at}") }
    };
    names.enumerate().map(safe).collect()
}
