//! Joins tasks by the names of their buffers, and checks what only the whole graph shows.

mod buffers;
mod groups;
mod loops;
mod stored;
mod uses;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::buffer_name::BufferName;
use super::contents::ContentsReader;
use super::tasks::TaskDraft;
use crate::diagnostic::{Diagnostic, Span};
use crate::document::Node;
use crate::model::{Buffer, BufferId, Loop, Task, TaskId, TaskPort};
use crate::reader::{Reader, all};
use loops::LoopReader;
use uses::{Reading, UsesByName};

/// An error names no more tasks of a cycle than this.
const MAX_NAMED_IN_A_CYCLE: usize = 8;

pub(super) struct Graph {
    pub tasks: Vec<Task>,
    pub buffers: Vec<Buffer>,
    pub together: Vec<Vec<TaskId>>,
    pub loops: Vec<Loop>,
}

/// The parts of a model's file that speak of the whole graph.
pub(super) struct Sections<'a> {
    pub buffers: Option<&'a Node>,
    pub loops: Option<&'a Node>,
    /// The items of `together`.
    pub groups: &'a [Node],
}

pub(super) fn connect(contents: ContentsReader, mut drafts: Vec<TaskDraft>, sections: Sections) -> Option<Graph> {
    let reader = contents.reader;
    if reader.has_given_up() {
        return None;
    }
    let is_complete = !drafts.is_empty() && drafts.iter().all(|draft| draft.ports.is_complete);
    let tables = reader.entries(sections.buffers);
    let uses = uses::gather(reader, &drafts, tables);
    let loop_tables = loops::assign_tasks(reader, sections.loops, &mut drafts);
    let order = topological_order(reader, &drafts, &uses);
    let order = order.and_then(|order| loops::keep_tasks_in_a_row(reader, order, &loop_tables, &drafts, &uses));
    let mut ids = vec![TaskId(0); drafts.len()];
    for (position, draft) in order.iter().flatten().enumerate() {
        ids[*draft] = TaskId(position);
    }

    let mut buffers = buffers::read(contents, &uses, tables, &ids)?;
    if is_complete {
        buffers::refuse_stray_tables(reader, &uses, tables);
        buffers::warn_of_near_misses(reader, &uses, &buffers);
        stored::check_readings(reader, &drafts, &uses);
    }
    let mut together = groups::named(reader, sections.groups, &drafts, &ids);
    if !is_complete || order.is_none() {
        return None;
    }
    let loop_reader = LoopReader { reader, constants: contents.constants, uses: &uses, buffers: &buffers, ids: &ids };
    let loops = all(loop_tables.iter().map(|table| loop_reader.read(table)))?;
    loops::settle_outputs(&loops, &mut buffers, tables);
    together.extend(loops.iter().map(|own| own.tasks.clone()).filter(|tasks| tasks.len() > 1));
    together.extend(groups::of_states(reader, &buffers, &loops)?);

    let mut tasks: Vec<_> = ids.into_iter().zip(drafts).collect();
    tasks.sort_by_key(|(id, _)| *id);
    let tasks: Vec<_> = tasks.into_iter().map(|(_, draft)| with_ports(draft, &uses)).collect();
    loops::warn_of_equal_rounds(reader, &loops, &tasks);
    Some(Graph { tasks, buffers, together, loops })
}

fn with_ports(TaskDraft { mut task, ports }: TaskDraft, uses: &UsesByName) -> Task {
    let id = |end: Option<BufferName>| uses.get_index_of(&end?.name).map(BufferId);
    for port in ports.drafts {
        task.ports.push(TaskPort {
            argument: match port.from.as_ref().or(port.to.as_ref()) {
                Some(buffer) if task.kernel.is_none() => buffer.name.clone(),
                _ => port.argument.to_owned(),
            },
            aliases: port.aliases.into_iter().map(str::to_owned).collect(),
            from: id(port.from),
            to: id(port.to),
        });
    }
    task
}

/// A task's reading of a buffer that another writes.
#[derive(Clone, Copy)]
struct Dependency<'a> {
    buffer: &'a str,
    span: &'a Span,
}

/// The positions of the drafts in the file's order, as far as the edges allow. Each cycle is reported.
fn topological_order(reader: &Reader, drafts: &[TaskDraft], uses: &UsesByName) -> Option<Vec<usize>> {
    let mut graph = DiGraph::<(), Dependency, usize>::default();
    let nodes: Vec<_> = drafts.iter().map(|_| graph.add_node(())).collect();
    for (buffer, uses) in uses {
        let Some(writer) = uses.writer else { continue };
        // A task that reads what it writes has been told so, with better advice.
        let is_reported = |reading: &&Reading| reading.draft == writer && !drafts[writer].ports.is_complete;
        for reading in uses.readings.iter().filter(|reading| !is_reported(reading)) {
            graph.add_edge(nodes[writer], nodes[reading.draft], Dependency { buffer, span: &reading.span });
        }
    }
    for mut cycle in kosaraju_scc(&graph) {
        cycle.sort();
        let Some(edge) = cycle.iter().find_map(|from| graph.find_edge(*from, cycle[0])) else { continue };
        let Dependency { buffer, span } = graph[edge];
        let named = cycle.iter().take(MAX_NAMED_IN_A_CYCLE);
        let names: Vec<_> = named.map(|node| format!("`{}`", drafts[node.index()].task.name)).collect();
        let mistake = Diagnostic::error(format!("reading `{buffer}` closes a cycle through {}", names.join(", ")));
        let help = "to read a buffer's value from the last frame, give another buffer the key `previous`; \
                    for the last round of a loop, name both in its `carry`";
        reader.report(span, mistake.help(help.to_owned()));
    }
    let edges = graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()));
    crate::order::topological(nodes.len(), edges).ok()
}
