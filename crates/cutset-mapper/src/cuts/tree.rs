//! Lists cuts, each as an earlier cut and one more task.

use cutset_model::stop::Stop;
use cutset_plan::ids::{PerTask, TaskId};

use crate::problem::Problem;

/// A position among the cuts. The empty cut is 0.
pub(crate) type Cut = usize;

pub(super) struct CutTree {
    /// Entry n makes the cut n + 1.
    steps: Vec<Step>,
}

/// There can be a million of these, so their numbers are narrow.
#[derive(Clone, Copy)]
pub(super) struct Step {
    parent: u32,
    task: u32,
}

impl CutTree {
    /// Reaches each cut once, by adding its tasks in rising order. Returns `None` if there are more than `most`, or
    /// `stop` fires.
    pub fn of_all_cuts(problem: &Problem, most: usize, stop: &Stop) -> Option<Self> {
        let mut poller = problem.poller(stop);
        let mut frontier = Frontier::new(problem);
        let mut steps: Vec<Step> = Vec::new();
        let mut cut: Cut = 0;
        let mut next_task = TaskId(0);
        while steps.len() <= most && !poller.is_due() {
            if let Some(task) = frontier.first_ready_from(next_task) {
                frontier.add(task);
                steps.push(Step::new(cut, task));
                cut = steps.len();
                next_task = TaskId(task.0 + 1);
            } else if cut > 0 {
                let last = steps[cut - 1];
                frontier.remove(last.task());
                cut = last.parent();
                next_task = TaskId(last.task().0 + 1);
            } else {
                return Some(Self { steps });
            }
        }
        None
    }

    pub fn of_prefixes(order: &[TaskId]) -> Self {
        Self { steps: order.iter().enumerate().map(|(cut, task)| Step::new(cut, *task)).collect() }
    }

    /// The step that makes each cut but the empty one.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The same cuts, with each after all its subsets. Progress is the share of the work that is done, averaged over
    /// the devices.
    pub fn sorted_by_progress(&self, problem: &Problem) -> Self {
        let totals = problem.total_times();
        let progress = |task: TaskId| {
            let share_on = |device| problem.time(task, device) as f64 / totals[device].max(1) as f64;
            let shares: f64 = problem.able[task].iter().map(share_on).sum();
            // Every task counts for something, so that no cut ties with a subset.
            1 + (1e12 * shares / problem.able[task].len().max(1) as f64) as u64
        };
        let progress = self.running_totals(&problem.task_ids().map(progress).collect());
        let mut sorted: Vec<(u64, Cut)> = progress.into_iter().zip(0..).collect();
        sorted.sort_unstable();

        let mut new_position = vec![0; sorted.len()];
        for (position, &(_, cut)) in sorted.iter().enumerate() {
            new_position[cut] = position;
        }
        let steps = sorted[1..].iter().map(|(_, cut)| self.steps[cut - 1]);
        Self { steps: steps.map(|step| Step::new(new_position[step.parent()], step.task())).collect() }
    }

    /// For each cut, the sum of its tasks' amounts.
    pub fn running_totals(&self, amounts: &PerTask<u64>) -> Vec<u64> {
        let mut totals = Vec::with_capacity(self.steps.len() + 1);
        totals.push(0);
        for step in &self.steps {
            totals.push(totals[step.parent()] + amounts[step.task()]);
        }
        totals
    }
}

impl Step {
    fn new(parent: Cut, task: TaskId) -> Self {
        Self { parent: parent as u32, task: task.0 as u32 }
    }

    pub fn parent(self) -> Cut {
        self.parent as Cut
    }

    pub fn task(self) -> TaskId {
        TaskId(self.task as usize)
    }
}

/// The tasks whose predecessors are all in the current cut.
struct Frontier<'a> {
    problem: &'a Problem,
    /// How many of a task's predecessors are not in the cut.
    waiting: PerTask<usize>,
    /// A bit for each task that waits for none.
    ready: Vec<u64>,
}

impl<'a> Frontier<'a> {
    fn new(problem: &'a Problem) -> Self {
        let waiting = problem.predecessors.iter().map(Vec::len).collect();
        let mut frontier = Self { problem, waiting, ready: vec![0; problem.task_count() / 64 + 1] };
        for task in problem.task_ids().filter(|task| problem.predecessors[*task].is_empty()) {
            frontier.flip(task);
        }
        frontier
    }

    fn first_ready_from(&self, TaskId(from): TaskId) -> Option<TaskId> {
        let mut word = from / 64;
        let mut bits = self.ready[word] & u64::MAX << (from % 64);
        while bits == 0 {
            word += 1;
            bits = *self.ready.get(word)?;
        }
        Some(TaskId(word * 64 + bits.trailing_zeros() as usize))
    }

    fn add(&mut self, task: TaskId) {
        for &next in &self.problem.successors[task] {
            self.waiting[next] -= 1;
            if self.waiting[next] == 0 {
                self.flip(next);
            }
        }
    }

    fn remove(&mut self, task: TaskId) {
        for &next in &self.problem.successors[task] {
            if self.waiting[next] == 0 {
                self.flip(next);
            }
            self.waiting[next] += 1;
        }
    }

    fn flip(&mut self, TaskId(task): TaskId) {
        self.ready[task / 64] ^= 1 << (task % 64);
    }
}
