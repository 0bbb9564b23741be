//! A solver's answer, in the names that the user knows.

use cutset_mapper::{Answer, BaselinePlacement, Mode};
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{CostGraph, Load};
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::map::{self as report, ratio};
use indexmap::IndexMap;

pub fn describe(
    graph: &CostGraph,
    mode: Mode,
    answer: &Answer,
    stages: &[PlacedStage],
    rivals: &[BaselinePlacement],
) -> report::Mapping {
    let Answer { placement, score, .. } = answer;
    let device = |at: DeviceId| graph.devices[at].name.clone();
    let single = rivals
        .iter()
        .filter_map(|rival| Some((rival.value.clone().ok()?, rival.device?)))
        .min_by_key(|(value, at)| (*value, *at != placement.devices[TaskId(0)]));
    let load = |(at, load): (DeviceId, &Load)| report::Load {
        device: device(at),
        load: mode.duration(*load),
        run: load.run,
        h2d: load.copy_in,
        d2h: load.copy_out,
        memory: score.memory[at],
    };
    let stage = |stage: &PlacedStage| report::Stage {
        device: device(stage.device),
        tasks: stage.tasks.iter().map(|task| graph.tasks[*task].name.clone()).collect(),
    };
    let cut_sets = match mode {
        Mode::Throughput { .. } => cutset_mapper::cut_sets(graph, stages).unwrap_or_default(),
        _ => Vec::new(),
    };
    report::Mapping {
        objective: match mode {
            Mode::Throughput { .. } => "throughput",
            Mode::Latency => "latency",
            Mode::Makespan => "makespan",
        },
        status: answer.proof.status(),
        value: score.value,
        bound: answer.proof.bound(),
        gap: answer.proof.gap(),
        unit: graph.unit.clone(),
        method: answer.proof.method(),
        solve_seconds: answer.elapsed.as_secs_f64(),
        placement: by_task(graph, placement.devices.iter().copied().map(device)),
        start: by_task(graph, placement.starts.iter().copied()),
        time: by_task(graph, graph.tasks.iter().zip(&placement.devices).filter_map(|(task, at)| task.time[*at])),
        configs: IndexMap::new(),
        stages: stages.iter().map(stage).collect(),
        cut_sets: cut_sets
            .iter()
            .map(|cut| cut.iter().map(|buffer| graph.buffers[*buffer].name.clone()).collect())
            .collect(),
        loads: score.loads.iter_enumerated().map(load).collect(),
        bottleneck: device(score.bottleneck(mode)),
        comparison: comparison(rivals),
        best_single_device: single.map(|(_, at)| device(at)),
        gain_over_best_single_device: single.map(|(value, _)| ratio(value, score.value)),
        with_many_stages: None,
        sweep: Vec::new(),
        rehearsals: 0,
        paces: Vec::new(),
        noisy: false,
    }
}

pub fn sweep_point(
    graph: &CostGraph,
    transfer_scale: f64,
    answer: &Answer,
    rivals: &[BaselinePlacement],
) -> report::SweepPoint {
    report::SweepPoint {
        transfer_scale,
        status: answer.proof.status(),
        value: answer.score.value,
        bound: answer.proof.bound(),
        placement: by_task(graph, answer.placement.devices.iter().map(|device| graph.devices[*device].name.clone())),
        comparison: comparison(rivals),
    }
}

fn comparison(rivals: &[BaselinePlacement]) -> Vec<report::Rival> {
    let rival = |BaselinePlacement { name, value, device, .. }: &BaselinePlacement| report::Rival {
        is_single_device: device.is_some(),
        name: name.clone(),
        value: value.clone().ok(),
        illegal: value.clone().err().map(|reason| reason.0),
    };
    rivals.iter().map(rival).collect()
}

fn by_task<T>(graph: &CostGraph, values: impl Iterator<Item = T>) -> IndexMap<String, T> {
    graph.tasks.iter().map(|task| task.name.clone()).zip(values).collect()
}
