//! HEFT (Topcuoglu, Hariri and Wu, 2002): tasks by falling upward rank, each where it ends first, in a gap if one fits.

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostBuffer};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};

use super::idle_times::IdleTimes;
use super::timing::{delivery, from_ends, groups, ready_time};
use crate::loads::Loads;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::problem::Problem;

/// Chooses both the devices and the starts. Returns `None` if `stop` fires first.
pub(crate) fn heft(problem: &Problem, stop: &Stop) -> Option<Placement> {
    let mut poller = problem.poller(stop);
    let groups = groups(problem);
    let mut allowed = allowed_devices(problem);
    let mut loads = Loads::new(problem);
    let mut schedule = Schedule::new(problem);
    for task in by_rank(problem) {
        if poller.is_due() {
            return None;
        }
        let mut choices = Vec::new();
        for device in allowed[task].iter() {
            let start = schedule.first_start(task, device, loads.devices());
            loads.place(task, device);
            let done = start + problem.time(task, device) + delivery(problem, task, device);
            choices.push(DeviceRank { breaks_a_limit: !loads.fits(), done, device, start });
        }
        let DeviceRank { device, start, .. } = choices.into_iter().min().expect("a task is allowed a device");
        loads.place(task, device);
        schedule.add(task, device, start);
        if allowed[task].len() > 1 {
            for &member in groups[task] {
                allowed[member] = DeviceSet::only(device);
            }
        }
    }
    Some(from_ends(problem, loads.devices().clone(), &schedule.ends))
}

/// These devices as a placement, which under the makespan gets HEFT's starts. Returns `None` if `stop` fires first.
pub(crate) fn scheduled(problem: &Problem, devices: PerTask<DeviceId>, stop: &Stop) -> Option<Placement> {
    if problem.mode != Mode::Makespan {
        return Some(Placement::unscheduled(devices));
    }
    let mut poller = problem.poller(stop);
    let mut schedule = Schedule::new(problem);
    for task in by_rank(problem) {
        if poller.is_due() {
            return None;
        }
        let start = schedule.first_start(task, devices[task], &devices);
        schedule.add(task, devices[task], start);
    }
    Some(from_ends(problem, devices, &schedule.ends))
}

/// A device for a task. The order of the fields ranks choices.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DeviceRank {
    breaks_a_limit: bool,
    /// When the task's outputs are on the host.
    done: Cost,
    device: DeviceId,
    start: Cost,
}

struct Schedule<'a> {
    problem: &'a Problem,
    idle: PerDevice<IdleTimes>,
    ends: PerTask<Cost>,
}

impl<'a> Schedule<'a> {
    fn new(problem: &'a Problem) -> Self {
        Self {
            problem,
            idle: filled(IdleTimes::default(), problem.device_count()),
            ends: filled(0, problem.task_count()),
        }
    }

    /// `on` must have the devices of the task's predecessors.
    fn first_start(&self, task: TaskId, device: DeviceId, on: &PerTask<DeviceId>) -> Cost {
        let ready = ready_time(self.problem, task, device, on, &self.ends);
        self.idle[device].first_fit(ready, self.problem.time(task, device))
    }

    fn add(&mut self, task: TaskId, device: DeviceId, start: Cost) {
        self.ends[task] = start + self.problem.time(task, device);
        self.idle[device].occupy(start, self.ends[task]);
    }
}

/// The devices that can run a task and all of its group. A task that has none gets the first device, and the
/// evaluator then says why the placement is illegal.
fn allowed_devices(problem: &Problem) -> PerTask<DeviceSet> {
    let mut allowed = problem.able.clone();
    for group in &problem.graph.together {
        let common = group.iter().fold(problem.all_devices(), |common, task| common & problem.able[*task]);
        for &task in group {
            allowed[task] = common;
        }
    }
    for devices in allowed.iter_mut().filter(|devices| devices.is_empty()) {
        devices.insert(DeviceId(0));
    }
    allowed
}

/// A rank is the longest path to the end, by mean costs. The sort is stable, so the order stays topological.
fn by_rank(problem: &Problem) -> Vec<TaskId> {
    let mut ranks: PerTask<f64> = filled(0.0, problem.task_count());
    for task in problem.task_ids().rev() {
        let mut onward = 0.0;
        for buffer in problem.writes[task].iter().map(|id| &problem.graph.buffers[*id]) {
            let delay = mean_delay(problem, buffer);
            onward = buffer.consumers.iter().map(|reader| delay + ranks[*reader]).fold(onward, f64::max);
        }
        let total: Cost = problem.graph.tasks[task].time.iter().flatten().sum();
        ranks[task] = total as f64 / problem.able[task].len().max(1) as f64 + onward;
    }
    let mut order: Vec<_> = problem.task_ids().collect();
    // Rounding keeps equal ranks equal.
    order.sort_by(|a, b| (ranks[*b] as f32).total_cmp(&(ranks[*a] as f32)));
    order
}

/// The mean over all pairs of different devices. A device copies out to, and in from, each one outside its context.
fn mean_delay(problem: &Problem, buffer: &CostBuffer) -> f64 {
    let devices = problem.device_count();
    let copies = |device: DeviceId| {
        let far_devices = devices - problem.peers[device].len();
        (buffer.d2h[device] + buffer.h2d[device]) * far_devices as Cost
    };
    let total: Cost = problem.device_ids().map(copies).sum();
    total as f64 / (devices * (devices - 1)).max(1) as f64
}
