//! Lists the feasible configurations as CSV.

use std::io::{self, Write};

use cutset_expr::Value;
use cutset_plan::ids::DeviceId;
use cutset_report::{ConfigurationTable, parameter_column};
use cutset_space::Index;
use indexmap::IndexSet;

use crate::project::Project;

/// One space has a column for each parameter. Several share a table, with their task and device in front.
pub fn write<W: Write>(project: &Project, out: W) -> io::Result<()> {
    let has_several_spaces = project.tasks.len() * project.devices.len() > 1;
    let label_count = if has_several_spaces { 2 } else { 0 };
    let parameters = project.tasks.iter().flat_map(|task| project.index(*task, DeviceId(0)).space().parameters.iter());
    let columns: IndexSet<_> = parameters.map(|parameter| parameter.name.as_str()).collect();

    let mut table = ConfigurationTable::new(out);
    let label_columns = &["task", "device"][..label_count];
    let names: Vec<_> = columns.iter().map(|name| parameter_column(name, label_columns)).collect();
    table.row(label_columns.iter().copied().chain(names.iter().map(String::as_str)))?;
    for &task in &project.tasks {
        for device in project.device_ids() {
            let names = [&project.model[task].name, &project.device(device).name];
            let labels = names.map(|name| ConfigurationTable::<W>::cell(Value::string(name)));
            write_space(&mut table, &labels[..label_count], &columns, project.index(task, device))?;
        }
    }
    table.finish()
}

fn write_space<W: Write>(
    table: &mut ConfigurationTable<W>,
    labels: &[String],
    columns: &IndexSet<&str>,
    index: &Index,
) -> io::Result<()> {
    let parameters = &index.space().parameters;
    // Each value is formatted once, since there may be millions of rows.
    let cells: Vec<Vec<_>> = parameters
        .iter()
        .map(|parameter| parameter.values.iter().copied().map(ConfigurationTable::<W>::cell).collect())
        .collect();
    let parameter_of_column: Vec<_> =
        columns.iter().map(|column| parameters.iter().position(|parameter| parameter.name == *column)).collect();

    for configuration in index.iter() {
        let cell = |parameter: usize| cells[parameter][configuration.0[parameter] as usize].as_str();
        let values = parameter_of_column.iter().map(|parameter| parameter.map_or("", cell));
        table.row(labels.iter().map(String::as_str).chain(values))?;
    }
    Ok(())
}
