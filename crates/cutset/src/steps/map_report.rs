//! A solver's answer, in the names that the user knows.

use cutset_mapper::{Answer, Baseline, Mode, Stage};
use cutset_plan::cost_graph::CostGraph;
use cutset_report::map::{self as report, ratio};
use indexmap::IndexMap;

pub fn describe(
    graph: &CostGraph,
    mode: Mode,
    answer: &Answer,
    stages: &[Stage],
    rivals: &[Baseline],
) -> report::Mapping {
    let Answer { placement, score, .. } = answer;
    let device = |at: usize| graph.devices[at].name.clone();
    let single = rivals
        .iter()
        .filter_map(|rival| Some((rival.value.clone().ok()?, rival.device?)))
        .min_by_key(|(value, at)| (*value, *at != placement.devices[0]));
    let load = |(at, load): (usize, &cutset_mapper::Load)| report::Load {
        device: device(at),
        load: load.total(mode),
        run: load.run,
        h2d: load.h2d,
        d2h: load.d2h,
        memory: load.memory,
    };
    let stage = |stage: &Stage| report::Stage {
        device: device(stage.device),
        tasks: stage.tasks.iter().map(|task| graph.tasks[*task].name.clone()).collect(),
    };
    let cut_sets = cutset_mapper::cut_sets(graph, if matches!(mode, Mode::Throughput { .. }) { stages } else { &[] });
    report::Mapping {
        objective: match mode {
            Mode::Throughput { .. } => "throughput",
            Mode::Latency => "latency",
            Mode::Makespan => "makespan",
        },
        status: status(answer),
        value: score.value,
        bound: answer.bound,
        gap: answer.gap(),
        unit: graph.unit.clone(),
        method: answer.method,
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
        loads: score.loads.iter().enumerate().map(load).collect(),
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

pub fn sweep_point(graph: &CostGraph, transfer_scale: f64, answer: &Answer, rivals: &[Baseline]) -> report::SweepPoint {
    report::SweepPoint {
        transfer_scale,
        status: status(answer),
        value: answer.score.value,
        bound: answer.bound,
        placement: by_task(graph, answer.placement.devices.iter().map(|device| graph.devices[*device].name.clone())),
        comparison: comparison(rivals),
    }
}

fn comparison(rivals: &[Baseline]) -> Vec<report::Rival> {
    let rival = |Baseline { name, value, device, .. }: &Baseline| report::Rival {
        is_single_device: device.is_some(),
        name: name.clone(),
        value: value.clone().ok(),
        illegal: value.clone().err().map(|reason| reason.0),
    };
    rivals.iter().map(rival).collect()
}

pub fn status(answer: &Answer) -> &'static str {
    if answer.is_optimal() { "optimal" } else { "feasible" }
}

fn by_task<T>(graph: &CostGraph, values: impl Iterator<Item = T>) -> IndexMap<String, T> {
    graph.tasks.iter().map(|task| task.name.clone()).zip(values).collect()
}
