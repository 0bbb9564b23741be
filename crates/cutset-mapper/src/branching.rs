//! Branch and bound over devices, task by task, for latency and for throughput.
//!
//! With one stage for each device the search over cut-sets is far faster, but it cannot pass over single placements.

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};

use crate::bounds::WorkBound;
use crate::loads::Loads;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::state::SearchState;

/// Searches until it has a proof, has visited `effort` nodes, or `stop` fires.
pub(crate) fn search(state: &SearchState, effort: u64, stop: &Stop) {
    let problem = &state.problem;
    let mut poller = problem.poller(stop);
    let mut search = PlacementSearch {
        problem,
        work_bound: WorkBound::new(problem, stop),
        loads: Loads::new(problem),
        open: PerTask::new(),
    };
    for _ in 0..effort {
        if poller.is_due() {
            return;
        }
        if search.open.len() == problem.task_count() {
            state.claim(Placement::unscheduled(search.loads.devices().clone()), search.loads.value());
        } else {
            search.open_next_task();
        }
        if !search.advance(state.to_beat()) {
            return state.raise_bound(state.to_beat(), "branch and bound");
        }
    }
}

struct PlacementSearch<'a> {
    problem: &'a Problem,
    work_bound: WorkBound,
    loads: Loads<'a>,
    /// The choices that are still open for each task so far, the most promising last.
    open: PerTask<Vec<RankedDevice>>,
}

/// A device for a task, and the bound with the task there. The order of the fields ranks choices.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedDevice {
    bound: Cost,
    device: DeviceId,
}

impl PlacementSearch<'_> {
    fn open_next_task(&mut self) {
        let problem = self.problem;
        let task = self.open.next_key();
        let used = self.loads.used();
        let mut worth_trying = problem.able[task] & (used | problem.fresh(used));
        if problem.mode.is_feed_forward() {
            worth_trying = worth_trying - feeding_back(problem, self.loads.devices(), task);
        }
        let mut choices = Vec::new();
        for device in worth_trying.iter() {
            self.loads.place(task, device);
            if self.loads.fits() {
                choices.push(RankedDevice { bound: self.bound_before(TaskId(task.0 + 1)), device });
            }
        }
        choices.sort_unstable_by(|a, b| b.cmp(a));
        self.open.push(choices);
    }

    /// Takes the next choice of the last task that has one below `to_beat`. Returns false if no task has.
    fn advance(&mut self, to_beat: Cost) -> bool {
        while let Some(task) = self.open.last_key() {
            if let Some(choice) = self.open[task].pop().filter(|choice| choice.bound < to_beat) {
                self.loads.place(task, choice.device);
                return true;
            }
            self.loads.unplace(task);
            self.open.pop();
        }
        false
    }

    /// The bound while the tasks from `next` on are not placed.
    fn bound_before(&self, next: TaskId) -> Cost {
        let overlaps = self.problem.mode.overlaps();
        let load = |device| if overlaps { self.loads.load(device).run } else { self.loads.duration(device) };
        self.work_bound.bound_after(next, load).max(self.loads.value())
    }
}

/// The devices on which `task` would close a cycle of devices, given where the tasks before it are.
pub(crate) fn feeding_back(problem: &Problem, on: &PerTask<DeviceId>, task: TaskId) -> DeviceSet {
    let sources = |task: TaskId| problem.predecessors[task].iter().map(|from| on[*from]).collect::<DeviceSet>();
    let mut feeders: PerDevice<DeviceSet> = filled(DeviceSet::EMPTY, problem.device_count());
    for earlier in problem.task_ids().take(task.0) {
        feeders[on[earlier]] |= sources(earlier).without(on[earlier]);
    }
    let feeders_of = |devices: DeviceSet| devices.iter().fold(DeviceSet::EMPTY, |set, device| set | feeders[device]);
    let mut upstream = feeders_of(sources(task));
    while !(feeders_of(upstream) - upstream).is_empty() {
        upstream |= feeders_of(upstream);
    }
    upstream
}
