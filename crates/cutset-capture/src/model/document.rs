//! Writes a graph as a model's TOML.

use std::collections::{HashMap, HashSet};
use std::io;

use cutset_model::draft::TypeTables;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value, value};

use super::data_files::DataFiles;
use super::graph::{Binding, Buffer, Graph, Task};
use super::names::Names;

const HEADING: &str = "\
# Captured from a running program. Each baseline is the program's own launch, and each `expected` is what that wrote.
# To tune a macro, give its parameter more values.
";
/// A task with an expected output is tuned by itself. Past this many tasks of one kernel, they share a tuning instead.
const MAX_TUNED_APART: usize = 4;

pub fn write(graph: &Graph, types: &TypeTables, input_sets: usize, data: &mut DataFiles) -> io::Result<String> {
    let mut document = without_data(graph, types);
    let shared = outputs_of_shared_tunings(graph);
    let buffers = document["buffers"].as_table_mut().expect("it was just made");
    for (name, buffer) in &graph.buffers {
        let mut table = Table::new();
        if !buffer.contents.is_empty() {
            table["file"] = value(data.of(name, &buffer.contents)?);
        }
        let is_an_output = buffer.is_read_by_the_host || !buffer.has_readers;
        if !buffer.expected.is_empty() && (is_an_output || !shared.contains(name)) {
            table["expected"] = value(data.of(name, &buffer.expected)?);
        }
        table.extend(settings(buffer));
        buffers.remove(name);
        if !table.is_empty() {
            buffers.insert(name, Item::Table(table));
        }
    }
    if input_sets > 1 {
        document["tuning"] = Item::Table(Table::from_iter([("input_sets", input_sets as i64)]));
    }
    Ok(format!("{HEADING}{document}"))
}

pub fn without_data(graph: &Graph, types: &TypeTables) -> DocumentMut {
    let mut kernels = implicit_table();
    let mut tasks = implicit_table();
    let mut names = Names::default();
    let mut kernel_names = HashMap::new();
    for task in &graph.tasks {
        let kernel =
            kernel_names.entry(identity(task)).or_insert_with(|| add_kernel(&mut kernels, &mut names, &task.kernel));
        let mut table = Table::from_iter([("kernel", kernel.as_str())]);
        let bindings =
            InlineTable::from_iter(task.bindings.iter().filter_map(|own| Some((&own.argument, stated(task, own)?))));
        if !bindings.is_empty() {
            table["bind"] = value(bindings);
        }
        tasks.insert(&task.name, Item::Table(table));
    }
    let mut buffers = implicit_table();
    buffers.extend(graph.buffers.iter().map(|(name, buffer)| (name, Item::Table(Table::from_iter(settings(buffer))))));

    let mut document = DocumentMut::new();
    document["version"] = value(1);
    document["mapping"] = Item::Table(Table::from_iter([("stages", "auto")]));
    if let Some(table) = types.table() {
        document["types"] = Item::Table(table);
    }
    document["kernels"] = Item::Table(kernels);
    document["tasks"] = Item::Table(tasks);
    document["buffers"] = Item::Table(buffers);
    document
}

/// Tasks with the same one share their kernel's table.
fn identity(task: &Task) -> String {
    DocumentMut::from(task.kernel.clone()).to_string()
}

/// Returns the kernel's name.
fn add_kernel(kernels: &mut Table, names: &mut Names, table: &Table) -> String {
    let mut table = table.clone();
    let entry = table["entry"].as_str().expect("each kernel has its entry").to_owned();
    let name = names.unique(&entry);
    if name == entry {
        table.remove("entry");
    }
    kernels.insert(&name, Item::Table(table));
    name
}

/// `None` for what is bound so by default.
fn stated(task: &Task, Binding { argument, from, to }: &Binding) -> Option<Value> {
    let default = Binding::by_default(&task.name, argument, from.is_some(), to.is_some());
    match (from, to) {
        _ if default.from == *from && default.to == *to => None,
        (Some(from), Some(to)) => Some(InlineTable::from_iter([("from", from), ("to", to)]).into()),
        _ => from.as_ref().or(to.as_ref()).map(Value::from),
    }
}

/// A buffer's keys other than its files.
fn settings(buffer: &Buffer) -> Vec<(&'static str, Value)> {
    let flag = |is_set: bool| is_set.then(|| Value::from(true));
    let keys = [
        ("constant", flag(buffer.is_constant)),
        ("previous", buffer.previous.as_ref().map(Value::from)),
        ("fill", buffer.fill.clone()),
        ("compare", buffer.is_unordered.then(|| "sorted".into())),
        ("output", flag(buffer.is_read_by_the_host && buffer.has_readers)),
        ("reinterpret", flag(buffer.types.len() > 1)),
    ];
    keys.into_iter().filter_map(|(key, setting)| Some((key, setting?))).collect()
}

fn outputs_of_shared_tunings(graph: &Graph) -> HashSet<&String> {
    let mut counts = HashMap::new();
    let mut outputs = HashSet::new();
    for task in &graph.tasks {
        let count = counts.entry(identity(task)).or_insert(0);
        *count += 1;
        if *count > MAX_TUNED_APART {
            outputs.extend(task.bindings.iter().filter_map(|binding| binding.to.as_ref()));
        }
    }
    outputs
}

fn implicit_table() -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    table
}
