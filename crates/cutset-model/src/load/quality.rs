//! `[quality.NAME]`.

use super::buffers::Contents;
use crate::diagnostic::unknown;
use crate::document::{Entry, Node};
use crate::expr::{Binary, Scope, Term, Unary, Value, Variable};
use crate::model::{Buffer, BufferId};
use crate::quality::Quality;
use crate::reader::{Reader, all};

pub(super) fn read(reader: &Reader, node: Option<&Node>, buffers: &[Buffer], scope: &Scope) -> Option<Vec<Quality>> {
    all(reader.entries(node).iter().map(|entry| quality(reader, entry, buffers, scope)))
}

fn quality(reader: &Reader, entry: &Entry, buffers: &[Buffer], scope: &Scope) -> Option<Quality> {
    let table = reader.table(&entry.value)?;
    let buffer = table.require("buffer").and_then(|node| {
        let (name, span) = super::tasks::buffer_name(reader, node, scope)?;
        match buffers.iter().position(|buffer| buffer.name == name) {
            Some(at) if buffers[at].is_output && buffers[at].layout.is_some() => Some(BufferId(at)),
            Some(_) => {
                reader.advise(&span, format!("`{name}` is no kernel's output"), "give the buffer `output = true`")
            }
            None => reader.report(&span, unknown("buffer", &name, buffers.iter().map(|buffer| buffer.name.as_str()))),
        }
    });
    let truth = Contents::expected(reader, &table, scope).map(|(data, _)| data);
    let [found, expected] = [Variable::Found, Variable::Expected].map(Term::variable);
    let scope = scope.with("found", found.clone()).with("expected", expected.clone());
    let term = |key, default| table.get(key).map_or(Some(default), |node| reader.term(node, &scope));
    let error = term("error", found.binary(Binary::Subtract, expected).unary(Unary::Abs));
    let counts = term("where", Term::constant(Value::Bool(true)));
    Some(Quality { name: entry.key.clone(), buffer: buffer?, truth, error: error?, counts: counts? })
}
