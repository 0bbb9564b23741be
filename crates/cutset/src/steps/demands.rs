//! What the user asks of a placement on the command line, in the cost graph's terms.

use std::path::Path;

use cutset_mapper::{Mode, Placement};
use cutset_model::diagnostic::{SourceFile, unknown};
use cutset_model::units::parse_time;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, TaskId};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::arguments::MapFlags;
use crate::failure::{Failure, Kind};
use crate::project::select;

/// Writes `--pin`, `--forbid` and `--together` into the graph.
pub fn apply(graph: &mut CostGraph, flags: &MapFlags) -> Result<(), Failure> {
    let names = task_names(graph);
    for pair in &flags.pin {
        let (tasks, device) = assignment(graph, &names, pair)?;
        for task in tasks {
            let (name, own) = (&graph.devices[device].name, &mut graph.tasks[task]);
            if let Some(other) = own.pin.replace(name.clone()).filter(|other| other != name) {
                return Err(Kind::NoAnswer.because(format!("`{}` is pinned to both `{other}` and `{name}`", own.name)));
            }
        }
    }
    for entry in &flags.forbid {
        let (tasks, device) = if entry.contains('=') {
            assignment(graph, &names, entry)?
        } else {
            (graph.task_ids().collect(), device(graph, entry)?)
        };
        tasks.into_iter().for_each(|task| graph.tasks[task].time[device] = None);
    }
    for group in &flags.together {
        graph
            .together
            .push(group.split(',').map(|name| tasks_named(name, &names)).collect::<Result<Vec<_>, _>>()?.concat());
    }
    Ok(())
}

/// A time is converted to the graph's unit, if that is a unit of time. A model's own times always have one.
pub fn max_value(graph: &CostGraph, text: &str, is_model: bool) -> Result<Cost, Failure> {
    match (text.trim().parse(), parse_time(&format!("1 {}", graph.unit))) {
        (Ok(plain), _) if !is_model => Ok(plain),
        (_, Ok(unit)) => Ok(parse_time(text).map_err(|mistake| format!("--max-period: {mistake}"))? / unit),
        _ => Err(format!("--max-period: expected a whole number of the graph's unit, found `{text}`").into()),
    }
}

/// `--placement`: pairs, or a file with an object of them, bare or as `map --json` prints it.
pub fn placement(graph: &CostGraph, mode: Mode, given: &str, is_model: bool) -> Result<Placement, Failure> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected an object from tasks to devices")]
    enum Written {
        Printed { placement: IndexMap<String, String>, start: Option<IndexMap<String, Cost>> },
        Bare(IndexMap<String, String>),
    }
    let (pairs, starts): (Vec<String>, _) = if given.contains('=') && !Path::new(given).is_file() {
        (given.split(',').map(str::to_owned).collect(), None)
    } else {
        let file = SourceFile::read(Path::new(given))?;
        let (placement, start) = match serde_json::from_str(&file.text).map_err(|error| file.json_error(&error))? {
            Written::Printed { placement, start } => (placement, start),
            Written::Bare(placement) => (placement, None),
        };
        (placement.iter().map(|(task, device)| format!("{task}={device}")).collect(), start)
    };
    let (names, mut devices) = (task_names(graph), vec![None; graph.tasks.len()]);
    for pair in &pairs {
        let (tasks, device) = assignment(graph, &names, pair)?;
        tasks.into_iter().for_each(|task| devices[task.0] = Some(device));
    }
    let missing = |name: &String, what: &str| Failure::from(format!("--placement gives no {what} for `{name}`"));
    let devices = devices
        .into_iter()
        .zip(&names)
        .map(|(device, name)| device.ok_or_else(|| missing(name, "device")))
        .collect::<Result<_, _>>()?;
    // A model's times are measured, so starts that were made for other measurements need not fit them.
    match starts.filter(|_| mode == Mode::Makespan && !is_model) {
        Some(starts) => {
            let start = |name| {
                starts.get(name).copied().filter(|start| *start < 1 << 62).ok_or_else(|| missing(name, "usable start"))
            };
            Ok(Placement { devices, starts: names.iter().map(start).collect::<Result<_, _>>()? })
        }
        None => cutset_mapper::complete(graph, mode, devices).map_err(illegal),
    }
}

pub fn illegal(reason: cutset_mapper::Illegal) -> Failure {
    Kind::NoAnswer.because(format!("the given placement is not legal: {reason}"))
}

fn assignment(graph: &CostGraph, names: &[String], pair: &str) -> Result<(Vec<TaskId>, DeviceId), Failure> {
    let (task, name) = pair.rsplit_once('=').ok_or_else(|| format!("expected TASK=DEVICE, found `{pair}`"))?;
    Ok((tasks_named(task, names)?, device(graph, name)?))
}

fn device(graph: &CostGraph, name: &str) -> Result<DeviceId, Failure> {
    graph
        .device_named(name.trim())
        .ok_or_else(|| unknown("device", name.trim(), graph.devices.iter().map(|device| &device.name[..])).into())
}

fn tasks_named(name: &str, names: &[String]) -> Result<Vec<TaskId>, Failure> {
    Ok(select("task", name, names)?.into_iter().map(TaskId).collect())
}

fn task_names(graph: &CostGraph) -> Vec<String> {
    graph.tasks.iter().map(|task| task.name.clone()).collect()
}
