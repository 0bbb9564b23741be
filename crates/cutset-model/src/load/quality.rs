//! `[quality.NAME]`.

use super::buffer_name::BufferName;
use super::contents::ContentsReader;
use super::limits::MAX_DEFINITIONS;
use crate::document::{Entry, Node};
use crate::expr::{Binary, Term, Unary, Value, Variable};
use crate::model::{Buffer, BufferId};
use crate::quality::Quality;
use crate::reader::all;

pub(super) fn read(contents: ContentsReader, node: Option<&Node>, buffers: &[Buffer]) -> Option<Vec<Quality>> {
    let entries = contents.reader.entries_up_to(node, MAX_DEFINITIONS, "qualities")?;
    all(entries.iter().map(|entry| quality(contents, entry, buffers)))
}

fn quality(contents: ContentsReader, entry: &Entry, buffers: &[Buffer]) -> Option<Quality> {
    let reader = contents.reader;
    let table = reader.table(&entry.value)?;
    let buffer = table.require("buffer").and_then(|node| output(contents, node, buffers));
    let truth = contents.expected(&table).map(|expected| expected.value);

    let found = Term::variable(Variable::Found);
    let expected = Term::variable(Variable::Expected);
    let scope = contents.constants.with("found", found.clone()).with("expected", expected.clone());
    let term = |key, default| table.get(key).map_or(Some(default), |node| reader.term(node, &scope));
    let error = term("error", found.binary(Binary::Subtract, expected).unary(Unary::Abs));
    let counts = term("where", Term::constant(Value::Bool(true)));
    Some(Quality { name: entry.key.clone(), buffer: buffer?, truth, error: error?, counts: counts? })
}

fn output(contents: ContentsReader, node: &Node, buffers: &[Buffer]) -> Option<BufferId> {
    let reader = contents.reader;
    let BufferName { name, span } = BufferName::read(reader, node, contents.constants)?;
    let Some(position) = buffers.iter().position(|buffer| buffer.name == name) else {
        reader.report_unknown(&span, "buffer", &name, buffers.iter().map(|buffer| buffer.name.as_str()));
        return None;
    };
    if !buffers[position].is_output || buffers[position].layout.is_none() {
        return reader.advise(&span, format!("`{name}` is no kernel's output"), "give the buffer `output = true`");
    }
    if buffers[position].kernel_layout().element.as_struct().is_some() {
        return reader.error(&span, format!("`{name}` holds structs, and a quality is of plain numbers"));
    }
    Some(BufferId(position))
}
