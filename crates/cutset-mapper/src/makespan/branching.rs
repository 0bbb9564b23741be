//! Branch and bound over schedules.
//!
//! Some optimal schedule starts every task as early as its device and its inputs allow. The search builds those in
//! the order of (start, end, task), so it meets each once, and nothing that is left can start before the last did.

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{BufferId, DeviceId, PerDevice, PerTask, TaskId, filled};

use super::paths::tails;
use super::timing::{delay, delivery, from_ends, groups, ready_time};
use crate::bounds::WorkBound;
use crate::loads::Loads;
use crate::polling::Poller;
use crate::problem::Problem;
use crate::state::SearchState;

/// The search recurses once for each task.
const MAX_TASKS: usize = 1000;
/// The limit on the choices that wait along the path, which then take about 100 MB.
const MAX_OPEN_CHOICES: usize = 2_500_000;
/// The limit on the reads of buffers times the pairs of devices, which is the work of bounding one node.
const MAX_WORK_PER_NODE: usize = 100_000_000;

/// Searches until it has a proof, has visited `effort` nodes, or `stop` fires.
pub(crate) fn search(state: &SearchState, effort: u64, stop: &Stop) {
    let problem = &state.problem;
    let reads: usize = problem.reads.iter().map(Vec::len).sum();
    let work_per_node = (problem.task_count() + reads) * problem.device_count().pow(2);
    if problem.task_count() > MAX_TASKS || work_per_node > MAX_WORK_PER_NODE {
        return;
    }
    let Some(tails) = tails(problem, stop) else { return };
    let mut search = ScheduleSearch {
        state,
        problem,
        poller: Poller::new(stop, work_per_node),
        effort,
        open_choices: 0,
        weights: WorkBound::new(problem, stop).weights,
        tails,
        groups: groups(problem),
        loads: Loads::new(problem),
        ends: filled(0, problem.task_count()),
        free_from: filled(0, problem.device_count()),
        earliest_ends: filled(filled(0, problem.device_count()), problem.task_count()),
    };
    if search.visit(None, 0).is_ok() {
        state.raise_bound(state.to_beat(), "branch and bound");
    }
}

struct ScheduleSearch<'a> {
    state: &'a SearchState,
    problem: &'a Problem,
    poller: Poller,
    /// How many more nodes may be visited.
    effort: u64,
    open_choices: usize,
    weights: PerDevice<u128>,
    tails: PerTask<PerDevice<Cost>>,
    groups: PerTask<&'a [TaskId]>,
    loads: Loads<'a>,
    ends: PerTask<Cost>,
    /// The end of a device's last task.
    free_from: PerDevice<Cost>,
    /// Working space for `could_win`: the earliest end of an open task on a device, or `Cost::MAX`.
    earliest_ends: PerTask<PerDevice<Cost>>,
}

/// When a task runs. The search adds tasks in the order of these fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Slot {
    start: Cost,
    end: Cost,
    task: TaskId,
}

#[derive(Clone, Copy)]
struct ScheduleBranch {
    slot: Slot,
    device: DeviceId,
    /// No schedule with this choice is shorter.
    bound: Cost,
}

struct GaveUp;

impl ScheduleSearch<'_> {
    /// `last` is the task that was added last, and `length` the makespan of the tasks so far.
    fn visit(&mut self, last: Option<Slot>, length: Cost) -> Result<(), GaveUp> {
        if self.effort == 0 || self.open_choices > MAX_OPEN_CHOICES || self.poller.is_due() {
            return Err(GaveUp);
        }
        self.effort -= 1;
        if self.problem.task_ids().all(|task| self.loads.is_placed(task)) {
            self.state.claim(from_ends(self.problem, self.loads.devices().clone(), &self.ends), length);
        } else if self.could_win(last.map_or(0, |slot| slot.start)) {
            let choices = self.choices(last);
            self.open_choices += choices.len();
            for &choice in &choices {
                self.try_choice(choice, length)?;
            }
            self.open_choices -= choices.len();
        }
        Ok(())
    }

    fn try_choice(
        &mut self,
        ScheduleBranch { slot, device, bound }: ScheduleBranch,
        length: Cost,
    ) -> Result<(), GaveUp> {
        if bound.max(length) >= self.state.to_beat() {
            return Ok(());
        }
        self.loads.place(slot.task, device);
        if self.loads.fits() {
            let was_free_from = std::mem::replace(&mut self.free_from[device], slot.end);
            self.ends[slot.task] = slot.end;
            self.visit(Some(slot), length.max(slot.end + delivery(self.problem, slot.task, device)))?;
            self.free_from[device] = was_free_from;
        }
        self.loads.unplace(slot.task);
        Ok(())
    }

    /// Each task and device that may come next. Those that start first come first.
    fn choices(&self, last: Option<Slot>) -> Vec<ScheduleBranch> {
        let Self { problem, loads, .. } = self;
        let is_ready = |task: &TaskId| {
            !loads.is_placed(*task) && problem.predecessors[*task].iter().all(|earlier| loads.is_placed(*earlier))
        };
        let worth_trying = loads.used() | problem.fresh(loads.used());
        let mut choices = Vec::new();
        for task in problem.task_ids().filter(is_ready) {
            let group_device = self.groups[task].iter().find_map(|other| loads.device_of(*other));
            for device in (problem.able[task] & group_device.map_or(worth_trying, DeviceSet::only)).iter() {
                let start = ready_time(problem, task, device, loads.devices(), &self.ends).max(self.free_from[device]);
                let slot = Slot { start, end: start + problem.time(task, device), task };
                if Some(slot) > last {
                    choices.push(ScheduleBranch { slot, device, bound: start + self.tails[task][device] });
                }
            }
        }
        choices.sort_unstable_by_key(|choice| (choice.slot.start, choice.bound));
        choices
    }

    /// Bounds the open tasks by their paths, which rules out each device on which one would already be too late, and
    /// then by their work. None of them starts before `now`.
    fn could_win(&mut self, now: Cost) -> bool {
        let to_beat = self.state.to_beat();
        let busy_until = self.free_from.iter().map(|free_from| u128::from(now.max(*free_from)));
        let mut work: u128 = busy_until.zip(&self.weights).map(|(time, weight)| time * weight).sum();
        for task in self.problem.task_ids() {
            if !self.loads.is_placed(task) {
                let Some(least) = self.bound_open_task(task, now, to_beat) else { return false };
                work += least;
            }
        }
        work <= u128::from(to_beat.saturating_sub(1)) * self.weights.iter().sum::<u128>()
    }

    /// Fills in the task's earliest ends, and returns its least weighted time on a device where it is not too late.
    #[inline]
    fn bound_open_task(&mut self, task: TaskId, now: Cost, to_beat: Cost) -> Option<u128> {
        let problem = self.problem;
        let mut least = u128::MAX;
        for device in problem.device_ids() {
            let arrivals = problem.reads[task].iter().map(|buffer| self.earliest_arrival(*buffer, device));
            let start = arrivals.fold(now.max(self.free_from[device]), Cost::max);
            if problem.able[task].contains(device) && start + self.tails[task][device] < to_beat {
                let time = problem.time(task, device);
                self.earliest_ends[task][device] = start + time;
                least = least.min(self.weights[device] * u128::from(time));
            } else {
                self.earliest_ends[task][device] = Cost::MAX;
            }
        }
        (least < u128::MAX).then_some(least)
    }

    #[inline]
    fn earliest_arrival(&self, buffer: BufferId, device: DeviceId) -> Cost {
        let problem = self.problem;
        let Some(producer) = problem.graph.buffers[buffer].producer else {
            return problem.graph.buffers[buffer].h2d[device];
        };
        if let Some(source) = self.loads.device_of(producer) {
            return self.ends[producer] + delay(problem, buffer, source, device);
        }
        let ends = self.earliest_ends[producer].iter_enumerated();
        ends.map(|(source, end)| end.saturating_add(delay(problem, buffer, source, device))).min().unwrap_or(0)
    }
}
