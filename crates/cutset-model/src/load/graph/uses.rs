//! Gathers what the tasks say of each buffer, and reports where they disagree.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::data::Layout;
use crate::diagnostic::{Diagnostic, Span};
use crate::load::buffer_name::BufferName;
use crate::load::contents::Contents;
use crate::load::ports::PortDraft;
use crate::load::tasks::TaskDraft;
use crate::reader::Reader;

/// The buffers in the order of their first mention, which is that of their ids.
pub(super) type UsesByName = IndexMap<String, Uses>;

/// What the tasks say of one buffer. A task is given by its draft's position.
#[derive(Default)]
pub(super) struct Uses {
    pub first_mention: Span,
    pub layout: Option<Layout>,
    /// The task whose kernel gave the layout.
    layout_from: usize,
    pub writer: Option<usize>,
    /// Whether its writer starts from another buffer's contents.
    pub is_updated_in_place: bool,
    pub readings: Vec<Reading>,
    pub as_input: Contents,
    pub as_output: Contents,
}

pub(super) struct Reading {
    pub draft: usize,
    pub span: Span,
}

pub(super) fn gather(reader: &Reader, drafts: &[TaskDraft]) -> UsesByName {
    let mut gathering = Gathering { reader, drafts, uses: UsesByName::new() };
    let mut names = FxHashSet::default();
    for (position, TaskDraft { task, ports }) in drafts.iter().enumerate() {
        if !names.insert(&task.name) {
            reader.report(&task.location.span, Diagnostic::error(format!("there are two tasks `{}`", task.name)));
        }
        for port in &ports.drafts {
            if let Some(buffer) = &port.from {
                gathering.add_reader(position, port, buffer);
            }
            if let Some(buffer) = &port.to {
                gathering.add_writer(position, port, buffer);
            }
        }
    }
    gathering.uses
}

struct Gathering<'a> {
    reader: &'a Reader,
    drafts: &'a [TaskDraft],
    uses: UsesByName,
}

impl Gathering<'_> {
    fn add_reader(&mut self, draft: usize, port: &PortDraft, buffer: &BufferName) {
        let uses = self.mention(draft, port, buffer);
        uses.readings.push(Reading { draft, span: buffer.span.clone() });
        uses.as_input = std::mem::take(&mut uses.as_input).or(port.contents.input_side());
    }

    fn add_writer(&mut self, draft: usize, port: &PortDraft, buffer: &BufferName) {
        let uses = self.mention(draft, port, buffer);
        let Some(earlier) = uses.writer else {
            uses.writer = Some(draft);
            uses.is_updated_in_place = port.from.is_some();
            uses.as_output = port.contents.output_side();
            return;
        };
        let first = &self.drafts[earlier].task.name;
        let second = &self.drafts[draft].task.name;
        let mistake = Diagnostic::error(format!("`{}` has two writers, `{first}` and `{second}`", buffer.name));
        self.reader.report(&buffer.span, mistake.help("give each version of a buffer its own name".to_owned()));
    }

    /// The buffer's entry, once the port's layout has been held against it.
    fn mention(&mut self, draft: usize, port: &PortDraft, BufferName { name, span }: &BufferName) -> &mut Uses {
        let first_use = || Uses { first_mention: span.clone(), ..Uses::default() };
        let uses = self.uses.entry(name.clone()).or_insert_with(first_use);
        match (&uses.layout, &port.layout) {
            (Some(known), Some(own)) if known != own => {
                let here = &self.drafts[draft].task.name;
                let there = &self.drafts[uses.layout_from].task.name;
                let message = format!("`{name}` is {own} in task `{here}`, but {known} in task `{there}`");
                self.reader.report(span, Diagnostic::error(message));
            }
            (None, Some(own)) => {
                uses.layout = Some(own.clone());
                uses.layout_from = draft;
            }
            _ => {}
        }
        uses
    }
}
