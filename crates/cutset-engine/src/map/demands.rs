//! What the user asks of a placement, in the cost graph's terms.

use std::path::{Path, PathBuf};

use cutset_mapper::Mode;
use cutset_model::diagnostic::{SourceFile, unknown};
use cutset_model::units::parse_time;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerTask, TaskId};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::failure::Failure;
use crate::names::{select, select_all};
use crate::options::{Ban, GivenPlacement, MapOptions};

/// A later start could overflow when a task's time is added to it.
const MAX_START: Cost = (1 << 62) - 1;

/// The demands that a cost graph cannot hold itself.
#[derive(Clone)]
pub struct Demands {
    pub mode: Mode,
    pub max_devices: Option<usize>,
    pub max_value: Option<Cost>,
    pub placement: Option<Assignment>,
    /// Where the integer program is written.
    pub lp_file: Option<PathBuf>,
}

/// A placement that the user gave.
#[derive(Clone)]
pub struct Assignment {
    /// Each task's device.
    pub devices: PerTask<DeviceId>,
    /// Each task's start, if the user gave a schedule that applies.
    pub starts: Option<PerTask<Cost>>,
    /// The devices of each stage that has several.
    pub teams: Vec<DeviceSet>,
}

/// Where a cost graph is from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    File,
    Model,
}

/// A placement by names, as the user wrote it.
struct Written {
    pairs: Vec<(String, String)>,
    starts: Option<IndexMap<String, Cost>>,
    stages: Vec<WrittenStage>,
}

#[derive(Deserialize)]
struct WrittenStage {
    #[serde(default)]
    devices: Vec<String>,
}

impl Demands {
    pub fn read(graph: &CostGraph, options: &MapOptions, mode: Mode, origin: Origin) -> Result<Self, Failure> {
        // A model's times are measured, so starts that were made for other measurements need not fit them.
        let takes_starts = mode == Mode::Makespan && origin == Origin::File;
        Ok(Self {
            mode,
            max_devices: options.max_devices,
            max_value: options.max_period.as_ref().map(|text| max_value(graph, text, origin)).transpose()?,
            placement: options.placement.as_ref().map(|given| assignment(graph, given, takes_starts)).transpose()?,
            lp_file: options.mapping_lp.clone(),
        })
    }
}

/// Writes the user's pins, bans and groups into the graph.
pub fn restrict(graph: &mut CostGraph, options: &MapOptions) -> Result<(), Failure> {
    let owned_names: Vec<_> = graph.tasks.iter().map(|task| task.name.clone()).collect();
    let names: Vec<_> = owned_names.iter().map(String::as_str).collect();
    for (tasks, device) in &options.pin {
        let tasks = select("task", tasks, &names)?;
        let device = device_named(graph, device)?;
        for task in tasks {
            pin(graph, task, device)?;
        }
    }
    for Ban { task: tasks, device } in &options.forbid {
        let tasks: Vec<TaskId> = match tasks {
            Some(tasks) => select("task", tasks, &names)?,
            None => graph.task_ids().collect(),
        };
        let device = device_named(graph, device)?;
        for task in tasks {
            graph.tasks[task].time[device] = None;
        }
    }
    for group in &options.together {
        graph.together.push(select_all("task", group, &names)?);
    }
    Ok(())
}

fn pin(graph: &mut CostGraph, task: TaskId, device: DeviceId) -> Result<(), Failure> {
    let device = &graph.devices[device].name;
    let task = &mut graph.tasks[task];
    if let Some(other) = task.pin.as_ref().filter(|other| *other != device) {
        return Err(Failure::no_answer(format!("`{}` is pinned to both `{other}` and `{device}`", task.name)));
    }
    task.pin = Some(device.clone());
    Ok(())
}

/// A time is converted to the graph's unit, if that is a unit of time. A model's own times always need one.
fn max_value(graph: &CostGraph, text: &str, origin: Origin) -> Result<Cost, Failure> {
    if let (Ok(plain), Origin::File) = (text.trim().parse(), origin) {
        return Ok(plain);
    }
    let Ok(unit) = parse_time(&format!("1 {}", graph.unit)) else {
        return Err(format!("--max-period: expected a whole number of the graph's unit, found `{text}`").into());
    };
    let time = parse_time(text).map_err(|mistake| format!("--max-period: {mistake}"))?;
    Ok(time / unit)
}

fn assignment(graph: &CostGraph, given: &GivenPlacement, takes_starts: bool) -> Result<Assignment, Failure> {
    let written = match given {
        GivenPlacement::Pairs(pairs) => Written { pairs: pairs.clone(), starts: None, stages: Vec::new() },
        GivenPlacement::File(path) => read_placement(path)?,
    };
    let names: Vec<_> = graph.tasks.iter().map(|task| task.name.as_str()).collect();
    let mut assigned = vec![None; names.len()];
    for (tasks, device) in &written.pairs {
        let tasks: Vec<TaskId> = select("task", tasks, &names)?;
        let device = device_named(graph, device)?;
        for task in tasks {
            assigned[task.0] = Some(device);
        }
    }

    let missing = |what: &str, task: &str| format!("--placement gives no {what} for `{task}`");
    let devices = assigned.into_iter().zip(&names).map(|(device, task)| device.ok_or_else(|| missing("device", task)));
    let devices = devices.collect::<Result<_, _>>()?;
    let team = |stage: &WrittenStage| stage.devices.iter().map(|name| device_named(graph, name)).collect();
    let replicated = written.stages.iter().filter(|stage| stage.devices.len() > 1);
    let teams = replicated.map(team).collect::<Result<_, _>>()?;
    let Some(starts) = written.starts.filter(|_| takes_starts) else {
        return Ok(Assignment { devices, starts: None, teams });
    };
    let start_of = |task: &&str| {
        let start = starts.get(*task).copied().filter(|start| *start <= MAX_START);
        start.ok_or_else(|| missing("usable start", task))
    };
    Ok(Assignment { devices, starts: Some(names.iter().map(start_of).collect::<Result<_, _>>()?), teams })
}

/// The file has an object from tasks to devices, bare or as a mapping's JSON has it.
fn read_placement(path: &Path) -> Result<Written, Failure> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected an object from tasks to devices")]
    enum Json {
        Mapping {
            placement: IndexMap<String, String>,
            start: Option<IndexMap<String, Cost>>,
            #[serde(default)]
            stages: Vec<WrittenStage>,
        },
        Bare(IndexMap<String, String>),
    }
    let file = SourceFile::read(path)?;
    Ok(match serde_json::from_str(&file.text).map_err(|error| file.json_error(&error))? {
        Json::Mapping { placement, start, stages } => {
            Written { pairs: placement.into_iter().collect(), starts: start, stages }
        }
        Json::Bare(placement) => Written { pairs: placement.into_iter().collect(), starts: None, stages: Vec::new() },
    })
}

fn device_named(graph: &CostGraph, name: &str) -> Result<DeviceId, Failure> {
    let name = name.trim();
    let known = graph.devices.iter().map(|device| device.name.as_str());
    graph.device_named(name).ok_or_else(|| unknown("device", name, known).into())
}
