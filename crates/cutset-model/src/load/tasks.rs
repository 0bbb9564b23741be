//! `[tasks.NAME]`: each task, or each instance of a repeated one.

use super::constants::{self, ModelConstants, TaskConstants};
use super::definitions;
use super::kernel::{KernelDraft, Kernels};
use super::limits::{MAX_DEFINITIONS, MAX_TASKS};
use super::ports::{PortReader, Ports};
use super::reuse::{Changes, Reusable};
use crate::diagnostic::Diagnostic;
use crate::document::{BYTES_PER_VALUE, Entry, Node};
use crate::expr::{Lowered, Scope, Value};
use crate::model::{DeviceMention, Task, WrittenTime};
use crate::reader::{Reader, Table};

pub(super) struct TaskDraft {
    /// The task, whose own list of ports is still empty.
    pub task: Task,
    pub ports: Ports,
}

pub(super) fn read<'a>(
    reader: &'a Reader,
    node: Option<&'a Node>,
    constants: &mut ModelConstants<'a>,
    kernels: &mut Kernels<'a>,
) -> Vec<TaskDraft> {
    let mut tasks = TaskReader { reader, constants, kernels, drafts: Vec::new() };
    let entries = reader.entries(node);
    if entries.is_empty() {
        tasks.add_one_for_each_kernel();
    } else {
        for entry in entries {
            tasks.add_instances(entry);
        }
        tasks.warn_of_unused_kernels();
    }
    tasks.drafts
}

struct TaskReader<'t, 'a> {
    reader: &'a Reader,
    constants: &'t mut ModelConstants<'a>,
    kernels: &'t mut Kernels<'a>,
    drafts: Vec<TaskDraft>,
}

/// A variable of a task's `repeat`.
struct RepeatVariable<'a> {
    name: &'a str,
    values: Vec<Value>,
}

/// An entry of a task's `constants`.
struct Replacement<'a> {
    entry: &'a Entry,
    in_last_instance: Reusable<'a, Option<Lowered>>,
}

impl<'a> TaskReader<'_, 'a> {
    fn add_one_for_each_kernel(&mut self) {
        let constants = self.constants.unchanged();
        for entry in self.kernels.unused() {
            if self.check_room(entry, 1).is_none() {
                return;
            }
            let kernel = self.kernels.read(entry, &constants);
            let task = blank(self.reader, entry, entry.key.clone());
            self.drafts.push(with_kernel(self.reader, task, kernel, &[], &constants.scope));
        }
        if self.drafts.is_empty() {
            let help = "describe a kernel under [kernels.NAME]".to_owned();
            self.reader.report(&(0..0), Diagnostic::error("the model has no task").help(help));
        }
    }

    /// After a mistake in a task, the kernel that it meant to use is unknown.
    fn warn_of_unused_kernels(&mut self) {
        if self.drafts.iter().any(|draft| !draft.ports.is_complete) {
            return;
        }
        for entry in self.kernels.unused() {
            self.kernels.read(entry, &self.constants.unchanged());
            let message = format!("no task uses the kernel `{}`", entry.key);
            self.reader.report(&entry.key_span, Diagnostic::warning(message));
        }
    }

    fn check_room(&self, entry: &Entry, more_tasks: usize) -> Option<()> {
        if self.drafts.len().saturating_add(more_tasks) > MAX_TASKS {
            return self.reader.past_limit(&entry.key_span, MAX_TASKS, "tasks");
        }
        (!self.reader.has_given_up()).then_some(())
    }

    fn add_instances(&mut self, entry: &'a Entry) -> Option<()> {
        self.check_room(entry, 1)?;
        let table = self.reader.table(&entry.value)?;
        let variables = self.repeat_variables(table.get("repeat"))?;
        let mut replacements = self.replacements(table.get("constants"));
        let weight = entry.weight_without("constants") - entry.value.get("repeat").map_or(0, Node::weight);

        for number in 0..variables.iter().map(|variable| variable.values.len()).product() {
            let mut name = entry.key.clone();
            let mut changes = Changes::new();
            for (variable, value) in variables.iter().zip(values_in_instance(&variables, number)) {
                name += &format!("[{}]", value.canonical());
                changes.insert(variable.name, Some(Lowered::Known(value)));
            }
            self.check_room(entry, 1)?;
            self.reader.hold(&entry.key_span, weight + name.len() / BYTES_PER_VALUE)?;
            let constants = self.constants_of(entry, changes, &mut replacements);
            let draft = self.instance(blank(self.reader, entry, name), &table, &constants);
            self.drafts.push(draft);
        }
        Some(())
    }

    fn repeat_variables(&self, node: Option<&'a Node>) -> Option<Vec<RepeatVariable<'a>>> {
        let reader = self.reader;
        let mut variables = Vec::new();
        let mut instances = 1;
        for entry in reader.entries_up_to(node, MAX_DEFINITIONS, "variables of a task")? {
            definitions::check_name(reader, entry);
            let values = match reader.values(&entry.value, &self.constants.scope) {
                Some(values) if values.is_empty() => reader.error(&entry.value.span, "expected at least one value"),
                values => values,
            };
            // After a mistake, one instance still shows the others.
            let values = values.unwrap_or(vec![Value::Int(0)]);
            instances *= values.len();
            self.check_room(entry, instances)?;
            variables.push(RepeatVariable { name: &entry.key, values });
        }
        Some(variables)
    }

    fn replacements(&self, node: Option<&'a Node>) -> Vec<Replacement<'a>> {
        let mut replacements = Vec::new();
        for entry in self.reader.entries(node) {
            if self.constants.contains(&entry.key) {
                replacements.push(Replacement { entry, in_last_instance: Reusable::of([&entry.value]) });
            } else {
                self.reader.report_unknown(&entry.key_span, "constant", &entry.key, self.constants.names());
            }
        }
        replacements
    }

    /// A replacement sees the instance's variables, and the constants as the model has them.
    fn constants_of(
        &mut self,
        task: &Entry,
        variables: Changes<'a>,
        replacements: &mut [Replacement<'a>],
    ) -> TaskConstants<'a> {
        self.reader.spend(&task.key_span, variables.len() * replacements.len());
        let mut scope = self.constants.scope.clone();
        for (name, value) in &variables {
            scope.define(name, value.clone());
        }
        let mut changes = variables.clone();
        for Replacement { entry, in_last_instance } in replacements {
            let read = || constants::meaning(self.reader, &entry.value, &scope);
            let meaning = in_last_instance.get_or_read(&variables, read);
            changes.entry(&entry.key).or_insert(meaning);
        }
        self.constants.with(changes, &task.key_span)
    }

    fn instance(&mut self, blank: Task, table: &Table, constants: &TaskConstants<'a>) -> TaskDraft {
        let reader = self.reader;
        let device = |node: &Node| {
            Some(DeviceMention { device: reader.string(node)?.to_owned(), location: reader.location(&node.span) })
        };
        let task = Task {
            times: times_by_device(reader, table.get("time")),
            memory: table.get("memory").and_then(|node| reader.bytes(node)).unwrap_or(0),
            pin: table.get("pin").and_then(device),
            forbid: table.get("forbid").map_or(&[][..], Node::one_or_many).iter().filter_map(device).collect(),
            share_tuning: table.flag("share_tuning").unwrap_or(true),
            is_stateful: table.flag("stateful").unwrap_or(false),
            ..blank
        };
        let bindings = table.get("bind");
        if let Some(node) = table.get("kernel") {
            table.refuse(&["reads", "writes"], "is for a task without a kernel; use `bind`");
            let kernel = self.kernels.find(node).and_then(|entry| self.kernels.read(entry, constants));
            return with_kernel(reader, task, kernel, reader.entries(bindings), &constants.scope);
        }
        let mut ports = PortReader { reader, task: &task.name, scope: &constants.scope }.listed(table);
        if table.get("time").is_some() {
            table.refuse(&["bind"], "is for a task with a kernel; use `reads` and `writes`");
        } else {
            let help = "or give its `time` on each device by hand".to_owned();
            reader.report(&table.span, Diagnostic::error("missing key `kernel`").help(help));
            ports = Ports::default();
        }
        TaskDraft { task, ports }
    }
}

/// The value of each variable in the instance of this number. The last variable changes fastest.
fn values_in_instance(variables: &[RepeatVariable], mut number: usize) -> Vec<Value> {
    let mut values = Vec::new();
    for variable in variables.iter().rev() {
        values.push(variable.values[number % variable.values.len()]);
        number /= variable.values.len();
    }
    values.reverse();
    values
}

fn blank(reader: &Reader, entry: &Entry, name: String) -> Task {
    Task {
        name,
        location: reader.location(&entry.key_span),
        kernel: None,
        ports: Vec::new(),
        times: Vec::new(),
        memory: 0,
        pin: None,
        forbid: Vec::new(),
        share_tuning: true,
        is_stateful: false,
        in_loop: None,
    }
}

fn with_kernel(
    reader: &Reader,
    task: Task,
    kernel: Option<KernelDraft>,
    bindings: &[Entry],
    scope: &Scope,
) -> TaskDraft {
    let Some(kernel) = kernel else { return TaskDraft { task, ports: Ports::default() } };
    let ports = PortReader { reader, task: &task.name, scope }.bound(&kernel, bindings);
    TaskDraft { task: Task { kernel: kernel.whole, ..task }, ports }
}

/// A table of times by device name.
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
