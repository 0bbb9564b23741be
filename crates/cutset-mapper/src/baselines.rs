//! The placements that an answer is compared with. They are also where the solvers start.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph, Load};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};

use crate::evaluate::{Footprint, Illegal, evaluate_within};
use crate::loads::Loads;
use crate::makespan;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::polling::Poller;
use crate::problem::Problem;

/// About how many times the look-ahead may place a task. On a graph too large for that, it looks less far.
const LOOK_AHEAD_EFFORT: usize = 3_000_000;
/// The share of the time that the look-ahead may take from the solvers.
const LOOK_AHEAD_SHARE: f64 = 0.5;

#[derive(Debug, Clone, PartialEq)]
pub struct BaselinePlacement {
    pub name: String,
    /// This is set if everything is on one device.
    pub device: Option<DeviceId>,
    /// This is `None` if there was no time to work it out.
    pub placement: Option<Placement>,
    pub value: Result<Cost, Illegal>,
    /// Whether a person might choose the placement without knowing any cost.
    pub is_plain: bool,
}

/// Once `stop` has fired, the slow look-ahead is left out, and on a large graph only the most promising single device
/// and the equal split are worked out.
pub fn baselines(graph: &CostGraph, mode: Mode, stop: &Stop) -> Vec<BaselinePlacement> {
    baselines_within(graph, mode, stop, None)
}

/// As [`baselines`], and a placement that does not fit by the footprint is illegal.
pub fn baselines_within(
    graph: &CostGraph,
    mode: Mode,
    stop: &Stop,
    footprint: Option<&Footprint>,
) -> Vec<BaselinePlacement> {
    let problem = Problem::new(graph, mode, None);
    let essential = [most_promising_device(&problem).map(Heuristic::AllOn), Some(Heuristic::EqualSplit)];
    let mut found = Vec::new();
    for heuristic in Heuristic::all_for(&problem) {
        let stop = match heuristic {
            Heuristic::LookAhead => stop.or_after_share(LOOK_AHEAD_SHARE),
            _ if essential.contains(&Some(heuristic)) => Stop::default(),
            _ => problem.stop_if_large(stop),
        };
        let placement = heuristic.place(&problem, &stop).map(|placement| problem.expand(&placement));
        let value = match &placement {
            Some(placement) => evaluate_within(graph, mode, placement, footprint).map(|score| score.value),
            None if heuristic == Heuristic::LookAhead => continue,
            None => Err(Illegal("there was no time to work it out".into())),
        };
        found.push(BaselinePlacement {
            name: heuristic.name(graph),
            device: if let Heuristic::AllOn(device) = heuristic { Some(device) } else { None },
            placement,
            value,
            is_plain: matches!(heuristic, Heuristic::AllOn(_) | Heuristic::EqualSplit),
        });
    }
    found
}

/// The baselines' placements as the starts of a solve, with the best first.
pub fn starting_points(baselines: &[BaselinePlacement]) -> Vec<Placement> {
    let mut by_value: Vec<_> = baselines.iter().collect();
    by_value.sort_by_key(|baseline| baseline.value.as_ref().map_or(Cost::MAX, |value| *value));
    by_value.into_iter().filter_map(|baseline| baseline.placement.clone()).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Heuristic {
    AllOn(DeviceId),
    /// One stage, with every device that can run it.
    AllOnEach,
    EqualSplit,
    SplitBySpeed,
    Greedy,
    LookAhead,
    Heft,
}

impl Heuristic {
    fn all_for(problem: &Problem) -> Vec<Self> {
        let mut all: Vec<_> = problem.device_ids().map(Self::AllOn).collect();
        if problem.device_count() > 1 {
            all.push(Self::EqualSplit);
            match problem.mode {
                Mode::Throughput { one_stage_each: true, .. } => all.push(Self::SplitBySpeed),
                Mode::Replicated => all.extend([Self::SplitBySpeed, Self::AllOnEach]),
                Mode::Throughput { .. } => all.push(Self::Greedy),
                Mode::Latency => all.extend([Self::Greedy, Self::LookAhead]),
                Mode::Makespan => {}
            }
        }
        if problem.mode == Mode::Makespan {
            all.push(Self::Heft);
        }
        all
    }

    fn name(self, graph: &CostGraph) -> String {
        match self {
            Self::AllOn(device) => format!("all on {}", graph.devices[device].name),
            Self::AllOnEach => "all on each device".into(),
            Self::EqualSplit => "equal split".into(),
            Self::SplitBySpeed => "split by speed".into(),
            Self::Greedy => "greedy".into(),
            Self::LookAhead => "look-ahead".into(),
            Self::Heft => "HEFT".into(),
        }
    }

    /// A placement of the problem's merged tasks, which need not be legal. Returns `None` if `stop` fires first.
    fn place(self, problem: &Problem, stop: &Stop) -> Option<Placement> {
        if stop.is_due() {
            return None;
        }
        let devices = match self {
            Self::AllOn(device) => filled(device, problem.task_count()),
            Self::AllOnEach => return Some(all_on_each(problem)),
            Self::EqualSplit => equal_split(problem),
            Self::SplitBySpeed => split_by_speed(problem),
            Self::Greedy => LookAhead::place_all(problem, 0, stop)?,
            Self::LookAhead => {
                let horizon = LOOK_AHEAD_EFFORT / (problem.task_count() * problem.device_count().pow(2));
                LookAhead::place_all(problem, horizon, stop)?
            }
            Self::Heft => return makespan::heft(problem, stop),
        };
        makespan::scheduled(problem, devices, stop)
    }
}

/// Of the devices that can run and hold everything, the one whose load is least.
fn most_promising_device(problem: &Problem) -> Option<DeviceId> {
    let graph = &problem.graph;
    let able = problem.able.iter().fold(problem.all_devices(), |able, own| able & *own);
    let mut loads: PerDevice<Load> = problem.total_times().iter().map(|&run| Load { run, ..Load::default() }).collect();
    for buffer in &graph.buffers {
        for device in able.iter() {
            match buffer.producer {
                None if !buffer.consumers.is_empty() => loads[device].copy_in += buffer.h2d[device],
                Some(_) if buffer.output => loads[device].copy_out += buffer.d2h[device],
                _ => {}
            }
        }
    }
    let of_tasks: u64 = graph.tasks.iter().map(|task| task.memory).sum();
    let in_use = graph.buffers.iter().filter(|buffer| buffer.users().next().is_some());
    let of_buffers: u64 = in_use.map(|buffer| buffer.bytes).sum();
    let fits = |device: &DeviceId| {
        let of_allocations: u64 = graph.allocations.iter().map(|allocation| allocation.bytes[*device]).sum();
        of_tasks + of_buffers + of_allocations <= problem.capacity(*device)
    };
    able.iter().filter(fits).min_by_key(|device| problem.mode.duration(loads[*device]))
}

fn all_on_each(problem: &Problem) -> Placement {
    let able = problem.able.iter().fold(problem.all_devices(), |able, own| able & *own);
    let devices = filled(able.first().unwrap_or(DeviceId(0)), problem.task_count());
    Placement { teams: Vec::from_iter((able.len() > 1).then_some(able)), ..Placement::unscheduled(devices) }
}

fn equal_split(problem: &Problem) -> PerTask<DeviceId> {
    let tasks = problem.task_count();
    let devices = problem.device_count().min(tasks);
    (0..tasks).map(|task| DeviceId(task * devices / tasks)).collect()
}

/// The devices in their order, each with a run of tasks in proportion to its speed.
fn split_by_speed(problem: &Problem) -> PerTask<DeviceId> {
    let speed: f64 = problem.total_times().iter().map(|total| 1.0 / (*total).max(1) as f64).sum();
    let period = 1.0 / speed;
    let mut devices = PerTask::new();
    let mut device = DeviceId(0);
    let mut load = 0.0;
    for task in problem.task_ids() {
        let is_full = load + problem.time(task, device) as f64 / 2.0 > period;
        if is_full && device.0 + 1 < problem.device_count() {
            device.0 += 1;
            load = 0.0;
        }
        load += problem.time(task, device) as f64;
        devices.push(device);
    }
    devices
}

/// The algorithms of Albayrak et al., for any number of devices. With no horizon this is their Algorithm 1: each task
/// goes where it is cheapest now. Their Algorithm 2 judges each device by running Algorithm 1 on the tasks that follow.
struct LookAhead<'a> {
    problem: &'a Problem,
    loads: Loads<'a>,
    poller: Poller,
}

impl<'a> LookAhead<'a> {
    /// Returns `None` if `stop` fires first.
    fn place_all(problem: &'a Problem, horizon: usize, stop: &Stop) -> Option<PerTask<DeviceId>> {
        let mut search = Self { problem, loads: Loads::new(problem), poller: problem.poller(stop) };
        for task in problem.task_ids() {
            search.place_best(task, horizon)?;
        }
        Some(search.loads.devices().clone())
    }

    fn place_best(&mut self, task: TaskId, horizon: usize) -> Option<()> {
        if self.poller.is_due() {
            return None;
        }
        let ahead = (task.0 + 1..self.problem.task_count()).take(horizon).map(TaskId);
        let mut best = None;
        for device in self.problem.able[task].iter() {
            self.loads.place(task, device);
            for later in ahead.clone() {
                self.place_best(later, 0)?;
            }
            let rank = (!self.loads.fits(), self.loads.value(), self.loads.duration(device));
            for later in ahead.clone() {
                self.loads.unplace(later);
            }
            if best.is_none_or(|(best_rank, _)| rank < best_rank) {
                best = Some((rank, device));
            }
        }
        self.loads.place(task, best.map_or(DeviceId(0), |(_, device)| device));
        Some(())
    }
}
