//! `[tasks.NAME]`: each task, or each instance of a repeated one, with the names of the buffers that it uses.

use super::arguments::ArgumentDraft;
use super::buffers::Contents;
use super::definitions::{self, Constants};
use super::kernel::{KernelDraft, Kernels};
use crate::data::Layout;
use crate::diagnostic::{Diagnostic, Span, unknown};
use crate::document::{Content, Entry, Node};
use crate::expr::{Lowered, Scope, Value};
use crate::kernel::Access;
use crate::model::{DeviceMention, Task, WrittenTime};
use crate::reader::{Reader, Table, all};

const MAX_TASKS: usize = 10_000;

pub(super) struct TaskDraft {
    /// Its ports are still empty.
    pub task: Task,
    pub ports: Vec<PortDraft>,
    /// False if a mistake may have hidden one of its buffers.
    pub is_complete: bool,
}

pub(super) struct PortDraft {
    pub argument: String,
    pub from: Option<(String, Span)>,
    pub to: Option<(String, Span)>,
    pub layout: Option<Layout>,
    pub contents: Contents,
}

pub(super) fn read<'a>(
    reader: &'a Reader,
    node: Option<&'a Node>,
    constants: &Constants,
    kernels: &mut Kernels<'a>,
) -> Vec<TaskDraft> {
    let (entries, mut drafts) = (reader.entries(node), Vec::new());
    for entry in entries {
        let Some(table) = reader.table(&entry.value) else { continue };
        for index in repetitions(reader, table.get("repeat"), &constants.scope, MAX_TASKS - drafts.len().min(MAX_TASKS))
        {
            drafts.push(instance(reader, entry, &table, &index, constants, kernels));
        }
    }
    for entry in kernels.entries {
        if kernels.used.contains(entry.key.as_str()) || kernels.is_a_reference(entry) {
            continue;
        }
        if entries.is_empty() {
            let kernel = kernels.read(entry, &constants.scope);
            drafts.push(with_kernel(reader, blank(reader, entry, entry.key.clone()), kernel, &[], &constants.scope));
        } else if drafts.iter().all(|draft| draft.is_complete) {
            kernels.read(entry, &constants.scope);
            reader
                .report::<()>(&entry.key_span, Diagnostic::warning(format!("no task uses the kernel `{}`", entry.key)));
        }
    }
    if drafts.is_empty() && entries.is_empty() {
        reader.advise::<()>(&(0..0), "the model has no task", "describe a kernel under [kernels.NAME]");
    }
    drafts
}

/// The values of a repeated task's variables, for each instance. An ordinary task has one instance, with none.
fn repetitions<'a>(reader: &Reader, node: Option<&'a Node>, scope: &Scope, room: usize) -> Vec<Vec<(&'a str, Value)>> {
    let mut instances = vec![Vec::new()];
    for entry in reader.entries(node) {
        definitions::check_name(reader, entry);
        let values = reader.values(&entry.value, scope).and_then(|values| match instances.len() * values.len() {
            0 => reader.error(&entry.value.span, "expected at least one value"),
            too_many if too_many > room => reader.error(&entry.value.span, format!("the limit is {MAX_TASKS} tasks")),
            _ => Some(values),
        });
        // After a mistake, one instance still shows the others.
        let values = values.unwrap_or(vec![Value::Int(0)]);
        let extended = |earlier: &Vec<_>, value: &Value| [&earlier[..], &[(entry.key.as_str(), *value)]].concat();
        instances = instances.iter().flat_map(|earlier| values.iter().map(|value| extended(earlier, value))).collect();
    }
    instances
}

fn instance<'a>(
    reader: &Reader,
    entry: &Entry,
    table: &Table,
    index: &[(&str, Value)],
    constants: &Constants,
    kernels: &mut Kernels<'a>,
) -> TaskDraft {
    let variables: Vec<_> = index.iter().map(|(name, value)| (*name, Some(Lowered::Known(*value)))).collect();
    let with_variables = |mut scope: Scope| {
        variables.iter().for_each(|(name, value)| scope.define(name, value.clone()));
        scope
    };
    let (outer, mut replaced) = (with_variables(constants.scope.clone()), variables.clone());
    for constant in reader.entries(table.get("constants")) {
        match constants.unknown(&constant.key) {
            Some(mistake) => _ = reader.report::<()>(&constant.key_span, mistake),
            None => replaced.push((&constant.key, definitions::meaning(reader, &constant.value, &outer))),
        }
    }
    let scope = with_variables(constants.with(&replaced));

    let device = |node: &Node| {
        Some(DeviceMention { device: reader.string(node)?.to_owned(), location: reader.location(&node.span) })
    };
    let name = index.iter().fold(entry.key.clone(), |name, (_, value)| format!("{name}[{}]", value.canonical()));
    let task = Task {
        times: times_by_device(reader, table.get("time")),
        memory: table.get("memory").and_then(|node| reader.bytes(node)).unwrap_or(0),
        pin: table.get("pin").and_then(device),
        forbid: table.get("forbid").map_or(&[][..], Node::one_or_many).iter().filter_map(device).collect(),
        share_tuning: table.flag("share_tuning").unwrap_or(true),
        ..blank(reader, entry, name)
    };
    let (bindings, lists) = (table.get("bind"), ["reads", "writes"].map(|key| table.get(key)));
    match (table.get("kernel"), table.get("time")) {
        (Some(node), _) => {
            table.refuse(&["reads", "writes"], "is for a task without a kernel; use `bind`");
            let kernel = kernels.find(node).and_then(|entry| kernels.read(entry, &scope));
            with_kernel(reader, task, kernel, reader.entries(bindings), &scope)
        }
        (None, Some(_)) => {
            table.refuse(&["bind"], "is for a task with a kernel; use `reads` and `writes`");
            let [reads, writes] = lists.map(|list| {
                all(list.map_or(&[][..], Node::one_or_many).iter().map(|node| buffer_name(reader, node, &scope)))
            });
            let is_complete = reads.is_some() && writes.is_some();
            let port =
                |from, to| PortDraft { argument: String::new(), from, to, layout: None, contents: Contents::default() };
            let ports = reads.into_iter().flatten().map(|name| port(Some(name), None));
            TaskDraft {
                task,
                ports: ports.chain(writes.into_iter().flatten().map(|name| port(None, Some(name)))).collect(),
                is_complete,
            }
        }
        (None, None) => {
            reader.advise::<()>(&table.span, "missing key `kernel`", "or give its `time` on each device by hand");
            TaskDraft { task, ports: Vec::new(), is_complete: false }
        }
    }
}

fn blank(reader: &Reader, entry: &Entry, name: String) -> Task {
    let (location, ports, times, forbid) = (reader.location(&entry.key_span), Vec::new(), Vec::new(), Vec::new());
    Task { name, location, kernel: None, ports, times, memory: 0, pin: None, forbid, share_tuning: true }
}

pub(super) fn times_by_device(reader: &Reader, node: Option<&Node>) -> Vec<WrittenTime> {
    let time = |entry: &Entry| {
        Some(WrittenTime {
            device: entry.key.clone(),
            location: reader.location(&entry.key_span),
            time: reader.time(&entry.value)?,
        })
    };
    reader.entries(node).iter().filter_map(time).collect()
}

fn with_kernel(
    reader: &Reader,
    task: Task,
    kernel: Option<KernelDraft>,
    bindings: &[Entry],
    scope: &Scope,
) -> TaskDraft {
    let Some(kernel) = kernel else { return TaskDraft { task, ports: Vec::new(), is_complete: false } };
    let buffers = || kernel.arguments.iter().filter(|argument| argument.access.is_some());
    let mut is_complete = kernel.whole.is_some();
    for binding in bindings {
        let mistake = match kernel.arguments.iter().find(|argument| argument.name == binding.key) {
            None => unknown("argument", &binding.key, buffers().map(|argument| argument.name)),
            Some(ArgumentDraft { access: None, whole: Some(_), .. }) => {
                Diagnostic::error(format!("`{}` is not a buffer that tasks can share", binding.key))
            }
            _ => continue,
        };
        reader.report::<()>(&binding.key_span, mistake);
        is_complete = false;
    }
    let ports: Vec<_> = buffers()
        .filter_map(|argument| {
            let binding = bindings.iter().find(|binding| binding.key == argument.name).map(|binding| &binding.value);
            let [from, to] = ends(reader, &task.name, argument, binding, scope)?;
            let layout = argument.whole.as_ref().and_then(|whole| whole.as_buffer()).map(|(_, layout)| layout);
            let is_float = layout.as_ref().is_some_and(|layout| layout.element.scalar.is_float());
            let contents = argument
                .contents
                .clone()
                .or(Contents { tolerance: kernel.tolerance.filter(|_| is_float), ..Contents::default() });
            Some(PortDraft { argument: argument.name.to_owned(), from, to, layout, contents })
        })
        .collect();
    TaskDraft {
        is_complete: is_complete && ports.len() == buffers().count(),
        task: Task { kernel: kernel.whole.clone(), ..task },
        ports,
    }
}

type End = Option<(String, Span)>;

/// The buffer that an argument reads, and the one that it writes.
fn ends(
    reader: &Reader,
    task: &str,
    argument: &ArgumentDraft,
    binding: Option<&Node>,
    scope: &Scope,
) -> Option<[End; 2]> {
    let private = |suffix: &str| Some((format!("{task}.{}{suffix}", argument.name), argument.span.clone()));
    let named = |node| buffer_name(reader, node, scope).map(Some);
    Some(match (argument.access?, binding) {
        (Access::Read, binding) => [binding.map_or(Some(private("")), named)?, None],
        (Access::Write, binding) => [None, binding.map_or(Some(private("")), named)?],
        (Access::ReadWrite, None) => [private(""), private(".out")],
        (Access::ReadWrite, Some(node @ Node { content: Content::Table(_), .. })) => {
            let table = reader.table(node)?;
            let [from, to] = ["from", "to"].map(|key| table.require(key).and_then(named));
            [from?, to?]
        }
        (Access::ReadWrite, Some(node)) => {
            let help = "name both versions, as in { from = \"x0\", to = \"x1\" }";
            return reader.advise(&node.span, format!("`{}` is updated in place", argument.name), help);
        }
    })
}

/// A name with each `[expression]` in it evaluated, as in `cost[d - 1]`.
pub(super) fn buffer_name(reader: &Reader, node: &Node, scope: &Scope) -> Option<(String, Span)> {
    let (mut name, mut rest) = (String::new(), reader.string(node)?.trim());
    while let Some((before, after)) = rest.split_once('[') {
        let Some((index, after)) = after.split_once(']') else {
            return reader.error(&node.span, "this `[` is never closed");
        };
        let value = reader.lowered(node, index, scope.term(index))?.as_constant()?;
        name += &format!("{before}[{}]", value.canonical());
        rest = after;
    }
    name += rest;
    if name.is_empty() { reader.error(&node.span, "a buffer needs a name") } else { Some((name, node.span.clone())) }
}
