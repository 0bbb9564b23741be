//! A kernel's `metrics`.

use crate::document::{Entry, Node};
use crate::expr::Scope;
use crate::load::limits::MAX_DEFINITIONS;
use crate::metric::{self, GENERAL, Metric};
use crate::reader::{Reader, all};

pub(super) fn read(reader: &Reader, node: Option<&Node>, of_kernel: &Scope) -> Option<Vec<Metric>> {
    let scope = metric::scope(of_kernel);
    all(reader.entries_up_to(node, MAX_DEFINITIONS, "metrics")?.iter().map(|entry| metric(reader, entry, &scope)))
}

fn metric(reader: &Reader, entry: &Entry, scope: &Scope) -> Option<Metric> {
    let table = reader.table(&entry.value)?;
    let maximised = table.get("maximize");
    let minimised = table.get("minimize");
    if GENERAL.contains(&entry.key.as_str()) {
        return reader.error(&entry.key_span, format!("`{}` is measured, so it cannot be defined", entry.key));
    }
    let Some(formula) = maximised.xor(minimised) else {
        return reader.error(&table.span, "give one of `maximize` and `minimize`");
    };
    Some(Metric {
        name: entry.key.clone(),
        is_maximised: maximised.is_some(),
        formula: Some(reader.term(formula, scope)?),
    })
}
