//! Makes each buffer from the tasks' uses of it and from its table in `[buffers]`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::uses::{Uses, UsesByName};
use crate::data::{Compare, Data, Layout, Tolerance};
use crate::device::BothWays;
use crate::diagnostic::{Diagnostic, did_you_mean, differ_only_in_number};
use crate::document::{Entry, Node};
use crate::expr::{Term, Value};
use crate::load::buffer_name::BufferName;
use crate::load::contents::{Contents, ContentsReader};
use crate::load::tasks::times_by_device;
use crate::model::{Buffer, BufferId, TaskId, WrittenTime, families};
use crate::reader::{Reader, Table};

/// Shorter names are all near each other.
const MIN_LENGTH_OF_A_NEAR_MISS: usize = 4;
/// Each input is compared with no more unread buffers than this.
const MAX_NEAR_MISS_CANDIDATES: usize = 100;

/// What a table in `[buffers]` says.
#[derive(Clone, Default)]
struct Settings {
    contents: Contents,
    bytes: Option<u64>,
    is_output: Option<bool>,
    copy_times: BothWays<Vec<WrittenTime>>,
}

/// `ids` has the id of each task's draft.
pub(super) fn read(
    contents: ContentsReader,
    uses: &UsesByName,
    tables: &[Entry],
    ids: &[TaskId],
) -> Option<Vec<Buffer>> {
    let positions = tables.iter().enumerate().map(|(position, table)| (table.key.as_str(), position)).collect();
    let mut buffers = BufferReader { contents, uses, ids, tables, positions, settings: FxHashMap::default() };
    uses.keys().map(|name| buffers.read(name)).collect()
}

struct BufferReader<'a> {
    contents: ContentsReader<'a>,
    uses: &'a UsesByName,
    ids: &'a [TaskId],
    tables: &'a [Entry],
    positions: FxHashMap<&'a str, usize>,
    /// The settings of each table, which are read once however many buffers it stands for.
    settings: FxHashMap<&'a str, Settings>,
}

impl<'a> BufferReader<'a> {
    fn read(&mut self, name: &str) -> Option<Buffer> {
        let reader = self.contents.reader;
        let uses = &self.uses[name];
        let entry = self.table_for(name);
        let mut settings = Settings::default();
        let mut previous = None;
        if let Some(entry) = entry {
            reader.hold(&entry.key_span, entry.weight())?;
            settings = self.settings(entry);
            previous = entry.value.get("previous").and_then(|node| self.state_source(node, uses));
            refuse_misplaced_keys(reader, entry, name, uses, previous.is_some());
        }

        let is_written = uses.writer.is_some();
        let contents = settings.contents.or(if is_written { uses.as_output.clone() } else { uses.as_input.clone() });
        let element = uses.layout.as_ref().map(|layout| &layout.element);
        if let Some(element) = element {
            contents.check_fit(reader, element);
        }
        let default_data =
            |element| if previous.is_some() { Data::Formula(Term::constant(0)) } else { Data::default_for(element) };
        let data = contents.data.map(|data| data.value).or(element.map(default_data));
        let image = previous.map_or(uses.image, |BufferId(source)| self.uses[source].image);
        // Devices may round a normalised channel either way.
        let one_step = image.and_then(|image| image.format.channel.steps()).map(|_| Tolerance::ONE_STEP);
        let tolerance = contents.tolerance.or(one_step).or(element.map(Tolerance::default_for_type));

        // A partial sum that a configuration does not write must add nothing to the total.
        let compare = contents.compare.unwrap_or_default();
        let has_rows =
            uses.layout.as_ref().is_some_and(|own| own.shape.iter().filter(|extent| **extent > 1).count() > 1);
        if compare != Compare::Each && has_rows {
            let warning =
                Diagnostic::warning(format!("`compare` takes `{name}` as one list, whatever row a value is in"));
            let help = "to keep a row's values apart, make them the lanes of a vector or the fields of a struct";
            reader.report(&uses.first_mention, warning.help(help.to_owned()));
        }
        let is_cleared = compare == Compare::Sum && !uses.is_updated_in_place;
        let fill = contents.fill.map(|fill| fill.value).or(is_cleared.then_some(Value::Int(0)));

        let mut readers: Vec<_> = uses.readings.iter().map(|reading| self.ids[reading.draft]).collect();
        readers.sort();
        readers.dedup();
        Some(Buffer {
            name: name.to_owned(),
            location: reader.location(entry.map_or(&uses.first_mention, |entry| &entry.key_span)),
            layout: uses.layout.clone(),
            image,
            bytes: uses.layout.as_ref().map(Layout::bytes).or(settings.bytes).unwrap_or(0),
            writer: uses.writer.map(|draft| self.ids[draft]),
            is_output: is_written && settings.is_output.unwrap_or(readers.is_empty()),
            readers,
            is_constant: previous.is_none() && contents.is_constant == Some(true),
            previous,
            data: data.filter(|_| !is_written),
            fill,
            expected: contents.expected.map(|expected| expected.value),
            compare,
            is_free_in_rounds: false,
            tolerance: tolerance.filter(|_| contents.is_verified != Some(false)),
            copy_times: settings.copy_times,
        })
    }

    /// The buffer's own table, or else the first that is for a family of it.
    fn table_for(&self, name: &str) -> Option<&'a Entry> {
        let of_a_family = || families(name).filter_map(|family| self.positions.get(family)).min();
        self.positions.get(name).or_else(of_a_family).map(|position| &self.tables[*position])
    }

    fn settings(&mut self, entry: &'a Entry) -> Settings {
        let contents = self.contents;
        let read = || contents.reader.table(&entry.value).map(|table| Settings::read(contents, &table));
        self.settings.entry(&entry.key).or_insert_with(|| read().unwrap_or_default()).clone()
    }

    /// The buffer that `previous` names.
    fn state_source(&self, node: &Node, state: &Uses) -> Option<BufferId> {
        let reader = self.contents.reader;
        let BufferName { name, span } = BufferName::read(reader, node, self.contents.constants)?;
        let Some((position, _, source)) = self.uses.get_full(&name) else {
            reader.report_unknown(&span, "buffer", &name, self.uses.keys().map(String::as_str));
            return None;
        };
        if source.writer.is_none() {
            return reader.error(&span, format!("no task writes `{name}`, so it has no previous value"));
        }
        let is_any_type = state.is_reinterpreted || source.image.or(state.image).is_some();
        if let (Some(theirs), Some(ours)) = (&source.layout, &state.layout)
            && theirs != ours
            && (theirs.bytes() != ours.bytes() || !is_any_type)
        {
            return reader.error(&span, format!("`{name}` is {theirs}, but this state is {ours}"));
        }
        Some(BufferId(position))
    }
}

impl Settings {
    fn read(contents: ContentsReader, table: &Table) -> Self {
        let reader = contents.reader;
        let own_contents = contents.read(table);
        // This key is read for each buffer, since it must suit that buffer's layout.
        table.get("previous");
        // This one was needed to settle the layout.
        table.flag("reinterpret");
        Self {
            contents: own_contents,
            bytes: table.get("bytes").and_then(|node| reader.bytes(node)),
            is_output: table.flag("output"),
            copy_times: BothWays {
                h2d: times_by_device(reader, table.get("h2d")),
                d2h: times_by_device(reader, table.get("d2h")),
            },
        }
    }
}

fn refuse_misplaced_keys(reader: &Reader, table: &Entry, name: &str, uses: &Uses, is_state: bool) {
    for entry in table.value.entries() {
        let key = entry.key.as_str();
        let is_for_an_input = Contents::INPUT_KEYS.contains(&key) || key == "previous";
        let is_for_an_output = Contents::OUTPUT_KEYS.contains(&key) || key == "output";
        let reason = match key {
            _ if is_for_an_input && uses.writer.is_some() => format!("is for an input, and a task writes `{name}`"),
            _ if is_for_an_output && uses.writer.is_none() => format!("is for an output, and no task writes `{name}`"),
            "bytes" if uses.layout.is_some() => "follows from the kernel's `shape`".to_owned(),
            "constant" if is_state => "does not go with `previous`".to_owned(),
            _ => continue,
        };
        reader.report(&entry.key_span, Diagnostic::error(format!("`{key}` {reason}")));
    }
}

/// Reports each table that stands for no buffer.
pub(super) fn refuse_stray_tables(reader: &Reader, uses: &UsesByName, tables: &[Entry]) {
    let known: FxHashSet<&str> = uses.keys().flat_map(|name| families(name)).collect();
    for table in tables.iter().filter(|table| !known.contains(table.key.as_str())) {
        reader.report_unknown(&table.key_span, "buffer", &table.key, uses.keys().map(String::as_str));
    }
}

/// A misspelt name is no error by itself: it just makes one more input, and one more output.
pub(super) fn warn_of_near_misses(reader: &Reader, uses: &UsesByName, buffers: &[Buffer]) {
    let is_plain =
        |buffer: &&Buffer| buffer.name.len() >= MIN_LENGTH_OF_A_NEAR_MISS && !buffer.name.contains(['[', '.']);
    let plain = buffers.iter().filter(is_plain);
    let unread: Vec<_> =
        plain.clone().filter(|buffer| buffer.readers.is_empty()).take(MAX_NEAR_MISS_CANDIDATES).collect();
    for input in plain.filter(|buffer| buffer.is_streamed()) {
        let could_be_meant = |output: &Buffer| {
            output.writer < input.readers.first().copied() && !differ_only_in_number(&output.name, &input.name)
        };
        let candidates = unread.iter().filter(|output| could_be_meant(output)).map(|output| output.name.as_str());
        if let Some(help) = did_you_mean(&input.name, candidates) {
            let warning = Diagnostic::warning(format!("no task writes `{}`, so it is an input", input.name));
            reader.report(&uses[&input.name].first_mention, warning.help(help));
        }
    }
}
