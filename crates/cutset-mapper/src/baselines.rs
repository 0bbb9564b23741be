//! The placements that an answer is compared with. They are also where the solvers start.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::evaluate::{Illegal, evaluate_within};
use crate::loads::{Loads, UNPLACED};
use crate::problem::{Problem, members};
use crate::{Footprint, Mode, Placement, makespan};

/// About how many times the look-ahead may place a task. On a graph too large for that, it looks less far.
const LOOK_AHEAD_EFFORT: usize = 3_000_000;
const EQUAL_SPLIT: &str = "equal split";

#[derive(Debug, Clone, PartialEq)]
pub struct Baseline {
    pub name: String,
    /// Set if everything is on this one device.
    pub device: Option<usize>,
    pub placement: Placement,
    pub value: Result<Cost, Illegal>,
}

impl Baseline {
    /// Whether a person might choose it without knowing any cost.
    pub fn is_plain(&self) -> bool {
        self.device.is_some() || self.name == EQUAL_SPLIT
    }
}

/// The slow look-ahead is left out once `stop` has fired.
pub fn baselines(graph: &CostGraph, mode: Mode, stop: &Stop) -> Vec<Baseline> {
    baselines_within(graph, mode, stop, None)
}

/// With a footprint, one that does not fit by it is illegal.
pub fn baselines_within(graph: &CostGraph, mode: Mode, stop: &Stop, footprint: Option<&Footprint>) -> Vec<Baseline> {
    let problem = Problem::new(graph, mode, None);
    let score = |(name, device, placement)| {
        let placement = problem.expand(&placement);
        let value = evaluate_within(graph, mode, &placement, footprint).map(|score| score.value);
        Baseline { name, device, value, placement }
    };
    placements(&problem, stop).into_iter().map(score).collect()
}

/// Of the problem's merged tasks. They need not be legal.
fn placements(problem: &Problem, stop: &Stop) -> Vec<(String, Option<usize>, Placement)> {
    let (tasks, devices) = (problem.tasks(), problem.devices());
    let mut found: Vec<_> = problem
        .graph
        .devices
        .iter()
        .enumerate()
        .map(|(at, device)| (format!("all on {}", device.name), Some(at), vec![at; tasks]))
        .collect();
    if devices > 1 {
        found.push((EQUAL_SPLIT.into(), None, (0..tasks).map(|task| task * devices.min(tasks) / tasks).collect()));
        match problem.mode {
            Mode::Throughput { one_stage_each: true, .. } => {
                found.push(("split by speed".into(), None, split_by_speed(problem)))
            }
            Mode::Makespan => {}
            _ => found.push(("greedy".into(), None, look_ahead(problem, 0))),
        }
        if problem.mode == Mode::Latency && !stop.is_due() {
            found.push((
                "look-ahead".into(),
                None,
                look_ahead(problem, LOOK_AHEAD_EFFORT / (tasks * devices * devices)),
            ));
        }
    }
    let mut found: Vec<_> =
        found.into_iter().map(|(name, device, devices)| (name, device, timed(problem, devices))).collect();
    found.extend((problem.mode == Mode::Makespan).then(|| ("HEFT".into(), None, makespan::heft(problem, None))));
    found
}

/// Under the makespan, adds a schedule for these devices.
pub(crate) fn timed(problem: &Problem, devices: Vec<usize>) -> Placement {
    if problem.mode == Mode::Makespan {
        makespan::heft(problem, Some(&devices))
    } else {
        Placement { devices, starts: Vec::new() }
    }
}

/// The devices in their order, each with a run of tasks in proportion to its speed.
fn split_by_speed(problem: &Problem) -> Vec<usize> {
    let totals: Vec<_> = (0..problem.devices())
        .map(|device| (0..problem.tasks()).map(|task| problem.time(task, device)).sum::<Cost>())
        .collect();
    let period = 1.0 / totals.iter().map(|total| 1.0 / (*total).max(1) as f64).sum::<f64>();
    let (mut device, mut load) = (0, 0.0);
    let place = |task: usize| {
        if load + problem.time(task, device) as f64 / 2.0 > period && device + 1 < problem.devices() {
            (device, load) = (device + 1, 0.0);
        }
        load += problem.time(task, device) as f64;
        device
    };
    (0..problem.tasks()).map(place).collect()
}

/// Albayrak et al., for any number of devices. With no horizon it is their Algorithm 1: each task goes where it is
/// cheapest now. Their Algorithm 2 judges each device by running Algorithm 1 on the tasks that follow.
fn look_ahead(problem: &Problem, horizon: usize) -> Vec<usize> {
    fn place_best(loads: &mut Loads, problem: &Problem, task: usize, horizon: usize) {
        let ahead = task + 1..problem.tasks().min(task + 1 + horizon);
        let best = members(problem.able[task]).min_by_key(|device| {
            loads.place(task, *device);
            ahead.clone().for_each(|later| place_best(loads, problem, later, 0));
            let outcome = (!loads.fits(), loads.value(), loads.load(*device));
            ahead.clone().for_each(|later| loads.place(later, UNPLACED));
            outcome
        });
        loads.place(task, best.unwrap_or(0));
    }
    let mut loads = Loads::new(problem);
    (0..problem.tasks()).for_each(|task| place_best(&mut loads, problem, task, horizon));
    loads.on
}
