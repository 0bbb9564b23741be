//! Joins tasks by the names of their buffers, and checks what only the whole graph shows.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::buffers::Contents;
use super::tasks::{self, TaskDraft};
use crate::data::{Data, Layout, Tolerance};
use crate::device::BothWays;
use crate::diagnostic::{Diagnostic, Span, did_you_mean, differ_only_in_number, unknown};
use crate::document::{Entry, Node};
use crate::expr::{Scope, Term};
use crate::model::{Buffer, BufferId, Task, TaskId, TaskPort, is_instance};
use crate::reader::{Reader, all};

pub(super) struct Graph {
    pub tasks: Vec<Task>,
    pub buffers: Vec<Buffer>,
    pub together: Vec<Vec<TaskId>>,
}

/// What the tasks say of one buffer. Tasks are numbered as in the file.
#[derive(Default)]
struct Uses {
    span: Span,
    layout: Option<(Layout, usize)>,
    writer: Option<usize>,
    readers: Vec<(usize, Span)>,
    as_input: Contents,
    as_output: Contents,
}

type AllUses = IndexMap<String, Uses>;

pub(super) fn connect(
    reader: &Reader,
    drafts: Vec<TaskDraft>,
    tables: Option<&Node>,
    groups: &[Node],
    scope: &Scope,
) -> Option<Graph> {
    let is_complete = !drafts.is_empty() && drafts.iter().all(|draft| draft.is_complete);
    let uses = gather_uses(reader, &drafts);
    let order = topological_order(reader, &drafts, &uses);
    let mut ids = vec![TaskId(0); drafts.len()];
    order.iter().flatten().enumerate().for_each(|(position, task)| ids[*task] = TaskId(position));

    let tables = reader.entries(tables);
    for table in tables.iter().filter(|table| is_complete && !uses.keys().any(|name| is_instance(name, &table.key))) {
        reader.report::<()>(&table.key_span, unknown("buffer", &table.key, uses.keys().map(String::as_str)));
    }
    let described = |name: &str| {
        tables
            .iter()
            .find(|table| table.key == name)
            .or_else(|| tables.iter().find(|table| is_instance(name, &table.key)))
    };
    let buffers: Vec<_> = uses.keys().map(|name| buffer(reader, name, &uses, described(name), &ids, scope)).collect();
    if is_complete {
        warn_of_near_misses(reader, &uses, &buffers);
    }

    let mut together: Vec<_> = groups.iter().filter_map(|group| task_group(reader, group, &drafts, &ids)).collect();
    for state in &buffers {
        let Some(BufferId(source)) = state.previous else { continue };
        together.extend(buffers[source].writer.map(|writer| state_loop(&buffers, &state.readers, writer)));
    }

    let id = |end: Option<(String, Span)>| end.and_then(|(name, _)| uses.get_index_of(&name)).map(BufferId);
    let task = |draft: TaskDraft| {
        let ports = draft.ports.into_iter().map(|port| TaskPort {
            argument: port.argument,
            from: id(port.from),
            to: id(port.to),
        });
        Task { ports: ports.collect(), ..draft.task }
    };
    let mut tasks: Vec<_> = ids.iter().zip(drafts.into_iter().map(task)).collect();
    tasks.sort_by_key(|(id, _)| **id);
    (is_complete && order.is_some()).then(|| Graph {
        tasks: tasks.into_iter().map(|(_, task)| task).collect(),
        buffers,
        together,
    })
}

fn gather_uses(reader: &Reader, drafts: &[TaskDraft]) -> AllUses {
    let (mut all, mut names) = (AllUses::new(), rustc_hash::FxHashSet::default());
    for (task, draft) in drafts.iter().enumerate() {
        if !names.insert(&draft.task.name) {
            reader.error::<()>(&draft.task.location.span, format!("there are two tasks `{}`", draft.task.name));
        }
        for port in &draft.ports {
            for (end, is_write) in [(&port.from, false), (&port.to, true)] {
                let Some((name, span)) = end else { continue };
                let uses = all.entry(name.clone()).or_insert_with(|| Uses { span: span.clone(), ..Uses::default() });
                match (&uses.layout, &port.layout) {
                    (Some((known, by)), Some(own)) if known != own => {
                        let (here, there) = (&draft.task.name, &drafts[*by].task.name);
                        reader.error::<()>(
                            span,
                            format!("`{name}` is {own} in task `{here}`, but {known} in task `{there}`"),
                        );
                    }
                    (None, Some(own)) => uses.layout = Some((own.clone(), task)),
                    _ => {}
                }
                if !is_write {
                    uses.readers.push((task, span.clone()));
                    uses.as_input = std::mem::take(&mut uses.as_input).or(port.contents.input_side());
                } else if let Some(first) = uses.writer {
                    let message =
                        format!("`{name}` has two writers, `{}` and `{}`", drafts[first].task.name, draft.task.name);
                    reader.advise::<()>(span, message, "give each version of a buffer its own name");
                } else {
                    (uses.writer, uses.as_output) = (Some(task), port.contents.output_side());
                }
            }
        }
    }
    all
}

/// The file's order, as far as the edges allow. Each cycle is reported.
fn topological_order(reader: &Reader, drafts: &[TaskDraft], uses: &AllUses) -> Option<Vec<usize>> {
    let mut graph = DiGraph::<(), (&str, &Span), usize>::default();
    let nodes: Vec<_> = drafts.iter().map(|_| graph.add_node(())).collect();
    for (name, uses) in uses {
        for (writer, (task, span)) in
            uses.writer.iter().flat_map(|writer| uses.readers.iter().map(move |reader| (writer, reader)))
        {
            graph.add_edge(nodes[*writer], nodes[*task], (name, span));
        }
    }
    for mut cycle in kosaraju_scc(&graph) {
        cycle.sort();
        let closing = cycle.iter().find_map(|from| graph.find_edge(*from, cycle[0]));
        if let Some((name, span)) = closing.map(|edge| graph[edge]) {
            let names: Vec<_> =
                cycle.iter().take(8).map(|task| format!("`{}`", drafts[task.index()].task.name)).collect();
            let help = "to read a buffer's value from the last frame, give another buffer the key `previous`";
            reader.advise::<()>(span, format!("reading `{name}` closes a cycle through {}", names.join(", ")), help);
        }
    }
    crate::order::topological(
        nodes.len(),
        graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index())),
    )
    .ok()
}

fn buffer(reader: &Reader, name: &str, all: &AllUses, entry: Option<&Entry>, ids: &[TaskId], scope: &Scope) -> Buffer {
    let uses = &all[name];
    let layout = uses.layout.as_ref().map(|(layout, _)| layout.clone());
    let table = entry.and_then(|entry| reader.table(&entry.value));
    let key = |key| table.as_ref().and_then(|table| table.get(key));
    let own = table.as_ref().map(|table| Contents::read(reader, table, scope)).unwrap_or_default();
    let previous = key("previous").and_then(|node| state_source(reader, node, uses, all, scope));
    let bytes = key("bytes").and_then(|node| reader.bytes(node));
    let marked_output = key("output").and_then(|node| reader.flag(node));
    if let Some(table) = &table {
        match uses.writer {
            Some(_) => table.refuse(
                &[&Contents::INPUT_KEYS[..], &["previous"]].concat(),
                &format!("is for an input, and a task writes `{name}`"),
            ),
            None => table.refuse(
                &[&Contents::OUTPUT_KEYS[..], &["output"]].concat(),
                &format!("is for an output, and no task writes `{name}`"),
            ),
        }
        table.refuse(if layout.is_some() { &["bytes"] } else { &[] }, "follows from the kernel's `shape`");
        table.refuse(if previous.is_some() { &["constant"] } else { &[] }, "does not go with `previous`");
    }
    let contents = own.or(if uses.writer.is_some() { uses.as_output.clone() } else { uses.as_input.clone() });
    let element = layout.as_ref().map(|layout| layout.element);
    element.inspect(|element| contents.check_fit(reader, *element));

    let default_data =
        |element| if previous.is_some() { Data::Formula(Term::constant(0)) } else { Data::default_for(element) };
    let mut readers: Vec<_> = uses.readers.iter().map(|(task, _)| ids[*task]).collect();
    readers.sort();
    readers.dedup();
    Buffer {
        name: name.to_owned(),
        location: reader.location(entry.map_or(&uses.span, |entry| &entry.key_span)),
        bytes: layout.as_ref().map(Layout::bytes).or(bytes).unwrap_or(0),
        layout,
        writer: uses.writer.map(|task| ids[task]),
        is_output: uses.writer.is_some() && marked_output.unwrap_or(readers.is_empty()),
        readers,
        is_constant: previous.is_none() && contents.constant.is_some_and(|(constant, _)| constant),
        previous,
        data: contents.data.map(|(data, _)| data).or(element.map(default_data)).filter(|_| uses.writer.is_none()),
        fill: contents.fill.map(|(fill, _)| fill),
        expected: contents.expected.map(|(data, _)| data),
        tolerance: contents
            .tolerance
            .or(element.map(|element| Tolerance::default_for(element.scalar)))
            .filter(|_| contents.verify != Some(false)),
        copy_times: BothWays {
            h2d: tasks::times_by_device(reader, key("h2d")),
            d2h: tasks::times_by_device(reader, key("d2h")),
        },
    }
}

fn state_source(reader: &Reader, node: &Node, state: &Uses, all: &AllUses, scope: &Scope) -> Option<BufferId> {
    let (name, span) = tasks::buffer_name(reader, node, scope)?;
    let Some((at, _, source)) = all.get_full(&name) else {
        return reader.report(&span, unknown("buffer", &name, all.keys().map(String::as_str)));
    };
    match (&source.layout, &state.layout) {
        _ if source.writer.is_none() => {
            reader.error(&span, format!("no task writes `{name}`, so it has no previous value"))
        }
        (Some((theirs, _)), Some((ours, _))) if theirs != ours => {
            reader.error(&span, format!("`{name}` is {theirs}, but this state is {ours}"))
        }
        _ => Some(BufferId(at)),
    }
}

/// A state's readers, its writer, and every task in between. The next frame waits for all of them, so they cannot
/// be different stages.
fn state_loop(buffers: &[Buffer], readers: &[TaskId], writer: TaskId) -> Vec<TaskId> {
    let mut edges: Vec<_> = buffers
        .iter()
        .flat_map(|buffer| buffer.readers.iter().filter_map(|reader| Some((buffer.writer?, *reader))))
        .collect();
    edges.sort_unstable();
    let (mut after, mut before) = (BTreeSet::from_iter(readers.iter().copied()), BTreeSet::from([writer]));
    edges.iter().for_each(|(from, to)| after.extend(after.contains(from).then_some(*to)));
    edges.iter().rev().for_each(|(from, to)| before.extend(before.contains(to).then_some(*from)));
    after.intersection(&before).chain(readers).copied().chain([writer]).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A misspelt name is no error by itself: it just makes one more input, and one more output.
fn warn_of_near_misses(reader: &Reader, uses: &AllUses, buffers: &[Buffer]) {
    let is_plain = |buffer: &&Buffer| buffer.name.len() >= 4 && !buffer.name.contains(['[', '.']);
    let unread: Vec<_> = buffers.iter().filter(is_plain).filter(|buffer| buffer.readers.is_empty()).take(100).collect();
    for input in buffers.iter().filter(is_plain).filter(|buffer| buffer.is_streamed()) {
        let is_upstream = |output: &&&Buffer| {
            output.writer < input.readers.first().copied() && !differ_only_in_number(&output.name, &input.name)
        };
        if let Some(help) =
            did_you_mean(&input.name, unread.iter().filter(is_upstream).map(|output| output.name.as_str()))
        {
            let warning = Diagnostic::warning(format!("no task writes `{}`, so it is an input", input.name));
            reader.report::<()>(&uses[&input.name].span, warning.help(help));
        }
    }
}

fn task_group(reader: &Reader, group: &Node, drafts: &[TaskDraft], ids: &[TaskId]) -> Option<Vec<TaskId>> {
    let members = |node: &Node| {
        let (name, names) = (reader.string(node)?, drafts.iter().map(|draft| draft.task.name.as_str()));
        let found: Vec<_> =
            names.clone().zip(ids).filter(|(task, _)| is_instance(task, name)).map(|(_, id)| *id).collect();
        if found.is_empty() { reader.report(&node.span, unknown("task", name, names)) } else { Some(found) }
    };
    all(reader.items(Some(group)).iter().map(members)).map(|groups| groups.concat())
}
