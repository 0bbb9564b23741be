//! The groups of tasks that must share a device: those that the user names, and those that a state ties together.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::document::Node;
use crate::load::tasks::TaskDraft;
use crate::model::{Buffer, BufferId, Loop, TaskId, families};
use crate::reader::Reader;

/// The groups of `together`. `ids` has the id of each draft.
pub(super) fn named(reader: &Reader, groups: &[Node], drafts: &[TaskDraft], ids: &[TaskId]) -> Vec<Vec<TaskId>> {
    let mut by_family: FxHashMap<&str, Vec<TaskId>> = FxHashMap::default();
    for (draft, id) in drafts.iter().zip(ids) {
        for family in families(&draft.task.name) {
            by_family.entry(family).or_default().push(*id);
        }
    }
    let members = |node: &Node| {
        let name = reader.string(node)?;
        let Some(found) = by_family.get(name) else {
            reader.report_unknown(&node.span, "task", name, drafts.iter().map(|draft| draft.task.name.as_str()));
            return None;
        };
        reader.hold(&node.span, found.len())?;
        Some(found)
    };
    groups
        .iter()
        .map(|group| reader.items(Some(group)).iter().filter_map(members).flatten().copied().collect())
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: TaskId,
    to: TaskId,
}

/// One group for each state: its readers, the writer of its source, and every task in between. The next frame waits
/// for all of them, so they cannot be different stages.
pub(super) fn of_states(reader: &Reader, buffers: &[Buffer], loops: &[Loop]) -> Option<Vec<Vec<TaskId>>> {
    let mut edges = Vec::new();
    // What any task of a loop reads can reach, in a later round, all that the loop writes.
    for own in loops {
        edges.extend(own.tasks.windows(2).map(|pair| Edge { from: pair[0], to: pair[1] }));
    }
    let end_of = |task: TaskId| loops.iter().find(|own| own.tasks.contains(&task)).map_or(task, Loop::last_task);
    for buffer in buffers {
        if let Some(from) = buffer.writer {
            let end = end_of(from);
            edges.extend(buffer.readers.iter().map(|&to| Edge { from: if to > end { end } else { from }, to }));
        }
    }
    edges.sort_unstable();

    let mut groups = Vec::new();
    for state in buffers {
        let Some(writer) = state.previous.and_then(|BufferId(source)| buffers[source].writer) else { continue };
        let writer = end_of(writer);
        // Every edge points to a higher id, so no other edge lies on a path from a reader to the writer.
        let first_reader = state.readers.first().map_or(writer, |first| writer.min(*first));
        let start = edges.partition_point(|edge| edge.from < first_reader);
        let end = edges.partition_point(|edge| edge.from < writer);
        reader.spend(&state.location.span, end - start)?;
        let group = tasks_between(&edges[start..end], &state.readers, writer);
        reader.hold(&state.location.span, group.len())?;
        groups.push(group);
    }
    Some(groups)
}

/// The readers, the writer, and the tasks on a path from the former to the latter. `edges` are sorted.
fn tasks_between(edges: &[Edge], readers: &[TaskId], writer: TaskId) -> Vec<TaskId> {
    let mut after_a_reader = BTreeSet::from_iter(readers.iter().copied());
    for edge in edges {
        if after_a_reader.contains(&edge.from) {
            after_a_reader.insert(edge.to);
        }
    }
    let mut before_the_writer = BTreeSet::from([writer]);
    for edge in edges.iter().rev() {
        if before_the_writer.contains(&edge.to) {
            before_the_writer.insert(edge.from);
        }
    }
    let mut group = &after_a_reader & &before_the_writer;
    group.extend(readers);
    group.insert(writer);
    group.into_iter().collect()
}
