//! Gathers what the tasks say of each buffer, and reports where they disagree.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::data::Layout;
use crate::diagnostic::{Diagnostic, Span};
use crate::document::{Entry, Node};
use crate::expr::Value;
use crate::image::Image;
use crate::load::buffer_name::BufferName;
use crate::load::contents::Contents;
use crate::load::ports::PortDraft;
use crate::load::tasks::TaskDraft;
use crate::model::families;
use crate::reader::Reader;

/// The buffers in the order of their first mention, which is that of their ids.
pub(super) type UsesByName = IndexMap<String, Uses>;

/// What the tasks say of one buffer. A task is given by its draft's position.
#[derive(Default)]
pub(super) struct Uses {
    pub first_mention: Span,
    pub layout: Option<Layout>,
    pub image: Option<Image>,
    /// Whether kernels may take its bytes as different types.
    pub is_reinterpreted: bool,
    /// How each kernel has it, in the file's order.
    declarations: Vec<Declaration>,
    pub writer: Option<usize>,
    /// Whether its writer starts from another buffer's contents.
    pub is_updated_in_place: bool,
    pub readings: Vec<Reading>,
    pub as_input: Contents,
    pub as_output: Contents,
}

struct Declaration {
    draft: usize,
    span: Span,
    layout: Layout,
    image: Option<Image>,
    is_the_writers: bool,
}

pub(super) struct Reading {
    pub draft: usize,
    pub span: Span,
}

pub(super) fn gather(reader: &Reader, drafts: &[TaskDraft], tables: &[Entry]) -> UsesByName {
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
    let says_so = |table: &&Entry| table.value.get("reinterpret").and_then(Node::as_scalar) == Some(Value::Bool(true));
    let reinterpreted: FxHashSet<_> = tables.iter().filter(says_so).map(|table| table.key.as_str()).collect();
    for (name, uses) in &mut gathering.uses {
        uses.is_reinterpreted =
            reinterpreted.contains(name.as_str()) || families(name).any(|own| reinterpreted.contains(own));
        settle_layout(reader, drafts, name, uses);
    }
    gathering.uses
}

/// All kernels must have a buffer alike. An image and its other uses need only the same bytes, as do those of a buffer
/// that is reinterpreted.
fn settle_layout(reader: &Reader, drafts: &[TaskDraft], name: &str, uses: &mut Uses) {
    let declarations = std::mem::take(&mut uses.declarations);
    let Some(first) = declarations.first() else { return };
    let is_any_type = uses.is_reinterpreted || declarations.iter().any(|own| own.image.is_some());
    for own in &declarations {
        let fits = if is_any_type { own.layout.bytes() == first.layout.bytes() } else { own.layout == first.layout };
        if !fits {
            let here = &drafts[own.draft].task.name;
            let there = &drafts[first.draft].task.name;
            let message =
                format!("`{name}` is {} in task `{here}`, but {} in task `{there}`", own.layout, first.layout);
            let has_the_bytes = own.layout.bytes() == first.layout.bytes();
            let help = has_the_bytes.then(|| "if that is meant, give the buffer `reinterpret = true`".to_owned());
            reader.report(&own.span, Diagnostic::error(message).help(help));
        }
    }
    let deciding = declarations.iter().find(|own| own.is_the_writers).unwrap_or(first);
    uses.layout = Some(Layout { format: deciding.image.map(|image| image.format), ..deciding.layout.clone() });
    uses.image = deciding.image;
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

    /// The buffer's entry, once it knows how the port has it.
    fn mention(&mut self, draft: usize, port: &PortDraft, buffer: &BufferName) -> &mut Uses {
        let first_use = || Uses { first_mention: buffer.span.clone(), ..Uses::default() };
        let uses = self.uses.entry(buffer.name.clone()).or_insert_with(first_use);
        if let Some(layout) = port.layout.clone() {
            let is_the_writers = port.to.as_ref().is_some_and(|written| written.name == buffer.name);
            let span = buffer.span.clone();
            uses.declarations.push(Declaration { draft, span, layout, image: port.image, is_the_writers });
        }
        uses
    }
}
