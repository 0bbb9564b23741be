//! Version 1 of the keys under which the store keeps a placement's rehearsal and its last run, and the choice of a
//! shape.
//!
//! This is a stored format. The names, their order, what is left out and the formulas for memory must all stay as
//! they are, or every stored rehearsal is lost. The sizes here are not what a run allocates, and need not be.

use std::path::Path;
use std::time::SystemTime;

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_model::model::Model;
use cutset_plan::MemoryAccount;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{BufferId, DeviceId, TaskId};
use cutset_store::keys::digest;
use serde_json::{Map, Value, json};

use crate::costs::Costs;
use crate::map::Mapped;
use crate::project::Project;

pub fn rehearsal(project: &Project, costs: &Costs, mapped: &Mapped) -> String {
    format!("rehearsal {}", placement(project, costs, mapped))
}

/// A run also shows what no cost depends on, such as the qualities, so its key covers the model's text and files.
pub fn last_run(project: &Project, costs: &Costs, mapped: &Mapped) -> String {
    let overrides: Vec<_> =
        project.overrides.iter().map(|set| json!({ "name": set.name, "expression": set.expression })).collect();
    let files: Vec<_> = project.model.files().map(|path| modified(path.as_ref())).collect();
    let model = digest(&json!([project.model.file.text, overrides, files]));
    format!("last run {model} {}", placement(project, costs, mapped))
}

fn modified(file: &Path) -> Option<Value> {
    let age = file.metadata().ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(json!({ "secs_since_epoch": age.as_secs(), "nanos_since_epoch": age.subsec_nanos() }))
}

fn placement(project: &Project, costs: &Costs, mapped: &Mapped) -> String {
    let identities: Vec<_> = project.devices.iter().map(|device| device.hardware.identity()).collect();
    let stages: Vec<_> = mapped.stages.iter().map(|stage| json!([stage.device, stage.tasks])).collect();
    let graph = graph(&project.model, &costs.isolated, &costs.memory, mapped.mode);
    let plain = json!([graph, identities, flow(mapped.mode), stages]);
    let replicas: Vec<Vec<_>> = mapped.stages.iter().map(|stage| stage.replicas.iter().collect()).collect();
    let lanes: Vec<_> = project.devices.iter().map(Device::lane_count).collect();
    if replicas.iter().all(Vec::is_empty) && lanes.iter().all(|lanes| *lanes == 1) {
        return digest(&plain);
    }
    digest(&json!([plain, replicas, lanes, project.model.stateful_tasks()]))
}

/// The key of what `--stages auto` has chosen. `allowed` is the cost graph with the user's pins, bans and groups.
pub fn choice(project: &Project, costs: &Costs, allowed: &CostGraph, max_devices: Option<usize>) -> String {
    let device = |device: &Device| json!([device.hardware.identity(), device.lanes, device.has_a_fixed_size]);
    let devices: Vec<_> = project.devices.iter().map(device).collect();
    let tasks: Vec<_> = allowed.tasks.iter().map(|task| json!([task.pin, task.stateful])).collect();
    let graph = graph(&project.model, allowed, &costs.memory, Mode::Replicated);
    format!("choice {}", digest(&json!([graph, devices, tasks, max_devices])))
}

fn flow(mode: Mode) -> &'static str {
    match mode {
        Mode::Throughput { overlap: false, .. } | Mode::Replicated => "pipelined",
        Mode::Throughput { overlap: true, .. } => "overlapped",
        Mode::Latency => "sequential",
        Mode::Makespan => "scheduled",
    }
}

fn graph(model: &Model, costs: &CostGraph, memory: &MemoryAccount, mode: Mode) -> Value {
    let device = |at: DeviceId| {
        let device = &costs.devices[at];
        object([
            ("name", Some(json!(device.name))),
            ("context", device.context.as_ref().map(|context| json!(context))),
            ("memory", device.memory.map(|bytes| json!(bytes))),
        ])
    };
    let tasks: Vec<_> = model.task_ids().map(|id| task(model, costs, memory, id)).collect();
    let buffers: Vec<_> = model.buffer_ids().map(|id| buffer(model, costs, mode, id)).collect();
    object([
        ("version", Some(json!(1))),
        ("name", Some(json!(costs.name))),
        ("unit", Some(json!("ns"))),
        ("devices", Some(costs.device_ids().map(device).collect())),
        ("tasks", Some(json!(tasks))),
        ("buffers", Some(json!(buffers))),
        ("together", (!costs.together.is_empty()).then(|| json!(costs.together))),
    ])
}

/// Its memory includes its private buffers, on the device where they are largest.
fn task(model: &Model, costs: &CostGraph, memory: &MemoryAccount, id: TaskId) -> Value {
    let private_on = |device| memory.private_buffers(id, device).iter().map(|buffer| buffer.bytes).sum::<u64>();
    let private = costs.device_ids().map(private_on).max().unwrap_or(0);
    let bytes = model[id].memory.saturating_add(private);
    object([
        ("name", Some(json!(model[id].name))),
        ("time", Some(json!(costs.tasks[id].time.raw))),
        ("memory", (bytes > 0).then(|| json!(bytes))),
    ])
}

/// With overlap its size counts twice, unless it is a constant or a state.
fn buffer(model: &Model, costs: &CostGraph, mode: Mode, id: BufferId) -> Value {
    let own = &model[id];
    let edge = &costs.buffers[id];
    let copies = if mode.overlaps() && !own.is_constant && own.previous.is_none() { 2 } else { 1 };
    let bytes = own.bytes.saturating_mul(copies);
    object([
        ("name", Some(json!(own.name))),
        ("producer", Some(json!(edge.producer))),
        ("consumers", Some(json!(edge.consumers))),
        ("h2d", Some(json!(edge.h2d.raw))),
        ("d2h", Some(json!(edge.d2h.raw))),
        ("output", own.is_output.then_some(json!(true))),
        ("bytes", (bytes > 0).then(|| json!(bytes))),
    ])
}

/// The fields that have a value, in this order.
fn object<const COUNT: usize>(fields: [(&str, Option<Value>); COUNT]) -> Value {
    let present = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    Value::Object(Map::from_iter(present))
}
