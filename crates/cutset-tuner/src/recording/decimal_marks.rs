//! Notices a table in which a point may group thousands, as in `1.234` beside `900,5`.

use super::notes::{Place, quoted};

/// The first number of each kind, as a message names it.
#[derive(Default)]
pub(super) struct DecimalMarks {
    with_a_comma: Option<String>,
    perhaps_grouped: Option<String>,
}

impl DecimalMarks {
    /// Takes a number as the file spells it. Fails once the table has both kinds.
    pub fn see(&mut self, number: &str, line: Place) -> Result<(), String> {
        let named = || format!("{} in line {line}", quoted(number));
        if number.contains(',') {
            self.with_a_comma.get_or_insert_with(named);
        } else if could_be_grouped(number) {
            self.perhaps_grouped.get_or_insert_with(named);
        }
        match (&self.with_a_comma, &self.perhaps_grouped) {
            (Some(with_a_comma), Some(grouped)) => Err(format!(
                "{with_a_comma} has a decimal comma, so the point of {grouped} may group thousands; \
                 save the table with one decimal mark and no grouping"
            )),
            _ => Ok(()),
        }
    }
}

fn could_be_grouped(number: &str) -> bool {
    let Some((whole, rest)) = number.trim_start_matches('-').split_once('.') else { return false };
    (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
}
