//! `prune --list`.

use std::io;

use cutset_model::expr::Value;
use cutset_report::ConfigurationTable;

use crate::console::unless_closed;
use crate::failure::Failure;
use crate::project::Project;

type Table<'a> = ConfigurationTable<io::StdoutLock<'a>>;

/// One space has a column for each parameter. Several share a table, with their task and device in front.
pub fn list(project: &Project) -> Result<(), Failure> {
    write(project, Table::new(io::stdout().lock())).or_else(unless_closed)
}

fn write(Project { model, devices, indexes, tasks, .. }: &Project, mut table: Table) -> io::Result<()> {
    let labels = if tasks.len() * devices.len() > 1 { 2 } else { 0 };
    let parameters = tasks.iter().flat_map(|task| indexes[task.0][0].space().parameters.iter());
    let columns: indexmap::IndexSet<_> = parameters.map(|parameter| parameter.name.as_str()).collect();
    table.row(["task", "device"].into_iter().take(labels).chain(columns.iter().copied()))?;
    for (task, (device, index)) in
        tasks.iter().flat_map(|task| devices.iter().zip(&indexes[task.0]).map(move |space| (task, space)))
    {
        let (names, own) = (
            [&model[*task].name, &device.name].map(|name| Table::cell(Value::string(name))),
            &index.space().parameters,
        );
        let cells: Vec<Vec<_>> =
            own.iter().map(|parameter| parameter.values.iter().copied().map(Table::cell).collect()).collect();
        let sources: Vec<_> =
            columns.iter().map(|column| own.iter().position(|parameter| parameter.name == *column)).collect();
        for configuration in index.iter() {
            let values = sources.iter().map(|source| source.map_or("", |at| &cells[at][configuration.0[at] as usize]));
            table.row(names[..labels].iter().map(String::as_str).chain(values))?;
        }
    }
    table.finish()
}
