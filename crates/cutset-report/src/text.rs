//! Tables, lists and numbers as the text and the page both write them.

use comfy_table::{CellAlignment, Table, presets};

/// Rows under a header. A column whose name starts with `>` is aligned right.
pub fn table(
    header: impl IntoIterator<Item: ToString>,
    rows: impl IntoIterator<Item: IntoIterator<Item = String>>,
) -> String {
    let header: Vec<_> = header.into_iter().map(|name| name.to_string()).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|name| name.trim_start_matches('>')));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| cell.replace(char::is_control, " "))));
    for (column, name) in table.column_iter_mut().zip(header) {
        column.set_padding((2, 0)).set_cell_alignment(if name.starts_with('>') {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    table.trim_fmt()
}

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(digits: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// The first few, and how many more there are.
pub fn abridged(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// For a label with room for so many characters. XML has no place for control characters.
pub(crate) fn clipped(text: &str, most: usize) -> String {
    let characters = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    if text.chars().count() <= most { characters.collect() } else { characters.take(most - 1).chain(['…']).collect() }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
