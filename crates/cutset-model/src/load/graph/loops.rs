//! `[loops.NAME]`: tasks that run again and again within a frame.

use super::stored;
use super::uses::UsesByName;
use crate::diagnostic::{Diagnostic, Span};
use crate::document::{Entry, Node};
use crate::expr::{Scope, Term, Variable, names_in};
use crate::load::buffer_name::BufferName;
use crate::load::limits::{MAX_DEFINITIONS, MAX_ROUNDS};
use crate::load::tasks::TaskDraft;
use crate::model::{Buffer, BufferId, Carry, Loop, Task, TaskId, Until, is_instance};
use crate::order::topological;
use crate::reader::{Reader, all};

const HAS_FREE_ROUNDS: [(&str, bool); 2] = [("rounds", false), ("result", true)];

/// A loop's table, with the positions of its tasks' drafts.
pub(super) struct LoopTable<'a> {
    entry: &'a Entry,
    members: Vec<usize>,
}

/// Reads each loop's `tasks`, and tells those which loop they are in.
pub(super) fn assign_tasks<'a>(
    reader: &Reader,
    node: Option<&'a Node>,
    drafts: &mut [TaskDraft],
) -> Vec<LoopTable<'a>> {
    let mut tables = Vec::new();
    for entry in reader.entries_up_to(node, MAX_DEFINITIONS, "loops").unwrap_or_default() {
        let mut members = Vec::new();
        for item in entry.value.get("tasks").map_or(&[][..], Node::one_or_many) {
            for draft in drafts_named(reader, item, drafts) {
                if check_member(reader, &item.span, &drafts[draft]).is_some() {
                    drafts[draft].task.in_loop = Some(tables.len());
                    members.push(draft);
                }
            }
        }
        tables.push(LoopTable { entry, members });
    }
    tables
}

fn drafts_named(reader: &Reader, item: &Node, drafts: &[TaskDraft]) -> Vec<usize> {
    let Some(name) = reader.spend(&item.span, drafts.len()).and_then(|()| reader.string(item)) else {
        return Vec::new();
    };
    let found: Vec<_> = (0..drafts.len()).filter(|draft| is_instance(&drafts[*draft].task.name, name)).collect();
    if found.is_empty() {
        reader.report_unknown(&item.span, "task", name, drafts.iter().map(|draft| draft.task.name.as_str()));
    }
    found
}

fn check_member(reader: &Reader, span: &Span, TaskDraft { task, .. }: &TaskDraft) -> Option<()> {
    let name = &task.name;
    if task.in_loop.is_some() {
        reader.advise(span, format!("`{name}` is in a loop already"), "for an inner loop, give its kernel `iterations`")
    } else if !task.times.is_empty() {
        reader.error(span, format!("a loop is timed as a whole, so `{name}` cannot have a `time`"))
    } else {
        Some(())
    }
}

/// `order`, changed so that each loop's tasks follow each other. A task that stands between two of them is reported.
pub(super) fn keep_tasks_in_a_row(
    reader: &Reader,
    order: Vec<usize>,
    tables: &[LoopTable],
    drafts: &[TaskDraft],
    uses: &UsesByName,
) -> Option<Vec<usize>> {
    if tables.is_empty() {
        return Some(order);
    }
    // A unit is a loop, or a task outside any.
    let mut units: Vec<Vec<usize>> = Vec::new();
    let mut unit_of_loop = vec![None; tables.len()];
    let mut unit_of = vec![0; drafts.len()];
    for draft in order {
        let new = units.len();
        unit_of[draft] = drafts[draft].task.in_loop.map_or(new, |own| *unit_of_loop[own].get_or_insert(new));
        units.resize(units.len().max(unit_of[draft] + 1), Vec::new());
        units[unit_of[draft]].push(draft);
    }
    let mut edges = Vec::new();
    for own in uses.values() {
        let Some(from) = own.writer.map(|writer| unit_of[writer]) else { continue };
        edges.extend(own.readings.iter().map(|reading| (from, unit_of[reading.draft])).filter(|(from, to)| from != to));
    }
    let on_a_cycle = match topological(units.len(), edges) {
        Ok(sorted) => return Some(sorted.into_iter().flat_map(|unit| units[unit].clone()).collect()),
        Err(unit) => &drafts[units[unit][0]].task,
    };
    let help = "a task that reads from a loop and writes to it belongs among its `tasks`";
    let message = format!("data leaves a loop and comes back to it, on a way through `{}`", on_a_cycle.name);
    reader.advise(&on_a_cycle.location.span, message, help)
}

/// What is carried over is a result unless a later task reads it. What only ends the loop is none.
pub(super) fn settle_outputs(loops: &[Loop], buffers: &mut [Buffer], tables: &[Entry]) {
    let is_stated =
        |name: &str| tables.iter().any(|own| is_instance(name, &own.key) && own.value.get("output").is_some());
    for own in loops {
        for buffer in buffers.iter_mut().filter(|buffer| own.has_free_rounds && is_written_by(buffer, &own.tasks)) {
            buffer.is_free_in_rounds = true;
        }
        let tested = own.until.iter().flat_map(|until| &until.numbers).map(|(_, buffer)| (*buffer, false));
        for (BufferId(id), is_carried) in tested.chain(own.carries.iter().map(|carry| (carry.written, true))) {
            let buffer = &mut buffers[id];
            if !is_stated(&buffer.name) {
                buffer.is_output = is_carried && buffer.readers.iter().all(|reader| own.tasks.contains(reader));
            }
        }
    }
}

/// Warns of each loop that waits for a change, though all its rounds do the same.
pub(super) fn warn_of_equal_rounds(reader: &Reader, loops: &[Loop], tasks: &[Task]) {
    for own in loops.iter().filter(|own| own.carries.is_empty()) {
        let mut kernels = own.tasks.iter().filter_map(|TaskId(id)| tasks[*id].kernel.as_ref());
        let waits_for_data = own.until.as_ref().is_some_and(|until| !until.term.reads(Variable::Iteration));
        if waits_for_data && !kernels.any(|kernel| kernel.launch_reads(Variable::Iteration)) {
            let warning =
                Diagnostic::warning("this loop has no `carry`, so each of its rounds starts from the same data");
            let help = "write carry = { what_a_round_reads = \"what_it_writes\" }";
            reader.report(&own.location.span, warning.help(help.to_owned()));
        }
    }
}

pub(super) struct LoopReader<'a> {
    pub reader: &'a Reader,
    pub constants: &'a Scope,
    pub uses: &'a UsesByName,
    pub buffers: &'a [Buffer],
    /// The id of each task's draft.
    pub ids: &'a [TaskId],
}

impl LoopReader<'_> {
    pub fn read(&self, LoopTable { entry, members }: &LoopTable) -> Option<Loop> {
        let reader = self.reader;
        let table = reader.table(&entry.value)?;
        let mut tasks: Vec<_> = members.iter().map(|draft| self.ids[*draft]).collect();
        tasks.sort();
        let max_rounds = table.require("max_iterations").and_then(|node| self.max_rounds(node));
        let carried = reader.entries(table.get("carry"));
        let until = table.get("until");
        let verify = table.get("verify").and_then(|node| reader.choice(node, "way to verify", &HAS_FREE_ROUNDS));
        let listed = table.require("tasks")?;
        if listed.one_or_many().is_empty() {
            return reader.error(&listed.span, "expected at least one task");
        } else if tasks.is_empty() {
            return None;
        }
        let carries = all(carried.iter().map(|entry| self.carry(entry, &tasks)));
        let until = match until {
            Some(node) => Some(self.until(node, &tasks)?),
            None => None,
        };
        let location = reader.location(&entry.key_span);
        Some(Loop {
            name: entry.key.clone(),
            location,
            tasks,
            carries: carries?,
            until,
            max_rounds: max_rounds?,
            has_free_rounds: verify == Some(true),
        })
    }

    fn max_rounds(&self, node: &Node) -> Option<u64> {
        let rounds = self.reader.at_least(node, self.reader.constant(node, self.constants)?, 1)?;
        if rounds > MAX_ROUNDS {
            return self.reader.error(&node.span, format!("the limit is {MAX_ROUNDS} rounds"));
        }
        Some(rounds)
    }

    fn carry(&self, entry: &Entry, tasks: &[TaskId]) -> Option<Carry> {
        let reader = self.reader;
        let source = BufferName::read(reader, &entry.value, self.constants)?;
        let read = self.find(&entry.key, &entry.key_span);
        let written = self.find(&source.name, &source.span);
        let carry = Carry { read: read?, written: written? };
        let [old, new] = [carry.read, carry.written].map(|BufferId(id)| &self.buffers[id]);

        let help = "write carry = { what_a_round_reads = \"what_it_writes\" }";
        if is_written_by(old, tasks) || !old.readers.iter().any(|reader| tasks.contains(reader)) {
            reader.advise(&entry.key_span, format!("`{}` is no input of this loop", old.name), help)
        } else if !is_written_by(new, tasks) {
            reader.advise(&source.span, format!("no task of this loop writes `{}`", new.name), help)
        } else if old.bytes != new.bytes || old.image != new.image || (old.image.is_none() && old.layout != new.layout)
        {
            let message = format!("`{}` and `{}` differ in their type, shape or `image`", old.name, new.name);
            reader.error(&source.span, message)
        } else {
            Some(carry)
        }
    }

    fn until(&self, node: &Node, tasks: &[TaskId]) -> Option<Until> {
        let reader = self.reader;
        let text = reader.string(node)?.trim().to_owned();
        let in_a_frame = self.constants.with_default("frame", Term::variable(Variable::Frame));
        let scope = in_a_frame.with_default("iteration", Term::variable(Variable::Iteration)).with_buffers();
        let is_a_bare_buffer =
            |name: &&str| !scope.contains(name) && self.uses.contains_key(*name) && !text.contains(&format!("{name}["));
        if let Some(name) = names_in(&text).into_iter().find(is_a_bare_buffer) {
            return reader.advise(
                &node.span,
                format!("`{name}` is a buffer"),
                format!("its first number is `{name}[0]`"),
            );
        }
        let term = reader.term(node, &scope)?;
        let mut numbers = Vec::new();
        for number in term.stored() {
            stored::check(reader, &node.span, number, self.uses)?;
            let id = self.find(number.buffer, &node.span)?;
            if self.buffers[id.0].image.is_some() {
                return reader.error(&node.span, format!("`{number}` reads an image; only a buffer can give a number"));
            } else if !tasks.iter().any(|task| self.buffers[id.0].is_used_by(*task)) {
                return reader.error(&node.span, format!("no task of this loop uses `{}`", number.buffer));
            }
            numbers.push((number, id));
        }
        let can_change = numbers.iter().any(|(_, id)| is_written_by(&self.buffers[id.0], tasks));
        if !can_change && !term.reads(Variable::Iteration) {
            let warning = Diagnostic::warning("this reads nothing that the loop writes, so it may never change");
            reader.report(&node.span, warning);
        }
        Some(Until { text, term, numbers })
    }

    fn find(&self, name: &str, span: &Span) -> Option<BufferId> {
        let found = self.uses.get_index_of(name).map(BufferId);
        if found.is_none() {
            self.reader.report_unknown(span, "buffer", name, self.uses.keys().map(String::as_str));
        }
        found
    }
}

fn is_written_by(buffer: &Buffer, tasks: &[TaskId]) -> bool {
    buffer.writer.is_some_and(|writer| tasks.contains(&writer))
}
