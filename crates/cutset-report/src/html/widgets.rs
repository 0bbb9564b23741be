//! The tables and bars that the page's sections are made of.

use maud::{Markup, html};

/// With more cards than this in a section, they start closed.
pub(super) const MAX_OPEN_CARDS: usize = 3;

/// A column whose name starts with `>` is aligned right.
pub(super) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<Markup>>) -> Markup {
    let is_number = |column: usize| header[column].starts_with('>');
    html! {
        .scroll { table {
            thead { tr {
                @for (column, name) in header.iter().enumerate() {
                    th.number[is_number(column)] { (name.strip_prefix('>').unwrap_or(name)) }
                }
            } }
            tbody {
                @for row in rows {
                    tr { @for (column, cell) in row.iter().enumerate() { td.number[is_number(column)] { (cell) } } }
                }
            }
        } }
    }
}

pub(super) fn text(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

pub(super) fn bold(text: impl AsRef<str>) -> Markup {
    html! { b { (text.as_ref()) } }
}

pub(super) fn code(text: impl AsRef<str>) -> Markup {
    html! { code { (text.as_ref()) } }
}

/// A bar that is filled to `share`, which is from 0 to 1.
pub(super) fn bar(share: f64) -> Markup {
    html! { .bar { span style=(width_style(share)) {} } }
}

pub(super) fn width_style(share: f64) -> String {
    let share = if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.0 };
    format!("width:{:.2}%", 100.0 * share)
}
