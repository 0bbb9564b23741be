//! A kernel's `metrics`.

use crate::document::{Entry, Node};
use crate::expr::Scope;
use crate::metric::{self, MEASURED, Metric};
use crate::reader::{Reader, all};

pub(super) fn read(reader: &Reader, node: Option<&Node>, scope: &Scope) -> Option<Vec<Metric>> {
    let scope = metric::scope(scope);
    let metric = |entry: &Entry| {
        let table = reader.table(&entry.value)?;
        let (is_maximised, formula) = match [table.get("maximize"), table.get("minimize")] {
            _ if MEASURED.contains(&entry.key.as_str()) => {
                return reader.error(&entry.key_span, format!("`{}` is measured, so it cannot be defined", entry.key));
            }
            [Some(formula), None] => (true, formula),
            [None, Some(formula)] => (false, formula),
            _ => return reader.error(&table.span, "give one of `maximize` and `minimize`"),
        };
        Some(Metric { name: entry.key.clone(), is_maximised, formula: Some(reader.term(formula, &scope)?) })
    };
    all(reader.entries(node).iter().map(metric))
}
