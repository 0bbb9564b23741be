//! The makespan. With `end[t] = start[t] + sum of time[t, d] on[t, d]`:
//!
//! ```text
//! start[c] >= end[p] + (d2h[b, d] + h2d[b, e]) (on[p, d] + on[c, e] - 1)      d and e in different contexts
//! start[b] >= end[a] - M (3 - first[a, b] - on[a, d] - on[b, d])              a and b independent, and likewise for b first
//! ```
//!
//! M is the cutoff: no task ends after it or starts before 0, so no start is further than that before an end.

use cutset_plan::cost_graph::{CostBuffer, CostGraph};
use cutset_plan::ids::{PerTask, TaskId, filled};

use super::encoder::{Encoder, label};
use crate::linear::Linear;

pub(super) struct TaskTimes {
    start: Linear,
    end: Linear,
}

/// Two tasks that no path joins, and the variable for their order.
#[derive(Debug, Clone)]
pub(super) struct PairOrder {
    pub a: TaskId,
    pub b: TaskId,
    pub a_goes_first: Linear,
}

impl Encoder<'_> {
    pub(super) fn end_each_task_within_the_makespan(&mut self) -> PerTask<TaskTimes> {
        let mut times = PerTask::new();
        for task in self.graph.task_ids() {
            let name = self.task_name(task);
            let start = self.program.continuous(format!("start_{name}"), 0.0, self.limit);
            let end = &start + self.cost_on(task, |device| self.graph.tasks[task].time[device].unwrap_or(0));
            self.program.at_most(format!("end_{name}"), &end, &self.value);
            times.push(TaskTimes { start, end });
        }
        times
    }

    /// Each task waits for what it reads, and the end of the frame for each output.
    pub(super) fn wait_for_buffers(&mut self, times: &PerTask<TaskTimes>) {
        for buffer in &self.graph.buffers {
            if let Some(producer) = buffer.producer.filter(|_| buffer.output) {
                let on_host = &times[producer].end + self.cost_on(producer, |device| buffer.d2h[device]);
                self.program.at_most(format!("output_{}", label(&buffer.name)), on_host, &self.value);
            }
            for &consumer in &buffer.consumers {
                self.wait_for_a_buffer(consumer, buffer, times);
            }
        }
    }

    fn wait_for_a_buffer(&mut self, consumer: TaskId, buffer: &CostBuffer, times: &PerTask<TaskTimes>) {
        let name = format!("wait_{}_{}", self.task_name(consumer), label(&buffer.name));
        let start = &times[consumer].start;
        let Some(producer) = buffer.producer else {
            let arrival = self.cost_on(consumer, |device| buffer.h2d[device]);
            return self.program.at_most(name, arrival, start);
        };
        let made = &times[producer].end;
        self.program.at_most(name.clone(), made, start);
        for from in self.graph.device_ids() {
            let peers = self.peers[from];
            for to in self.graph.device_ids().filter(|to| !peers.contains(*to)) {
                let both = &self.on[producer][from] + &self.on[consumer][to] - 1.0;
                let arrival = made + both * self.scaled(buffer.d2h[from] + buffer.h2d[to]);
                self.program.at_most(name.clone(), arrival, start);
            }
        }
    }

    /// The other rows imply these, but their relaxation does not.
    pub(super) fn bound_makespan_by_work(&mut self) {
        for device in self.graph.device_ids() {
            self.program.at_most(format!("work_{}", self.device_name(device)), self.run_time(device), &self.value);
        }
    }

    pub(super) fn run_one_task_at_a_time(&mut self, times: &PerTask<TaskTimes>) -> Vec<PairOrder> {
        let reaches = reachability(self.graph);
        let mut pairs = Vec::new();
        for b in self.graph.task_ids() {
            for a in self.graph.task_ids().take(b.0).filter(|a| !reaches[*a][b] && !reaches[b][*a]) {
                pairs.push(self.take_turns(a, b, times));
            }
        }
        pairs
    }

    fn take_turns(&mut self, a: TaskId, b: TaskId, times: &PerTask<TaskTimes>) -> PairOrder {
        let big_m = self.limit;
        let name = format!("first_{}_{}", self.task_name(a), self.task_name(b));
        let a_goes_first = self.program.binary(name.clone());
        for (on_a, on_b) in self.on[a].iter().zip(&self.on[b]) {
            let apart = Linear::constant(2.0) - on_a - on_b;
            let slack_of_a = (&apart + 1.0 - &a_goes_first) * big_m;
            let slack_of_b = (apart + &a_goes_first) * big_m;
            self.program.at_most(format!("turns_{name}"), &times[a].end, &times[b].start + slack_of_a);
            self.program.at_most(format!("turns_{name}"), &times[b].end, &times[a].start + slack_of_b);
        }
        PairOrder { a, b, a_goes_first }
    }
}

/// Whether a path leads from one task to another.
fn reachability(graph: &CostGraph) -> PerTask<PerTask<bool>> {
    let count = graph.tasks.len();
    let mut successors: PerTask<Vec<TaskId>> = filled(Vec::new(), count);
    for edge in graph.edges() {
        successors[edge.from].push(edge.to);
    }
    let mut reaches: PerTask<PerTask<bool>> = filled(PerTask::new(), count);
    for task in graph.topological_order().expect("a cost graph is acyclic").into_iter().rev() {
        let mut reached: PerTask<bool> = filled(false, count);
        for &next in &successors[task] {
            reached[next] = true;
            for (reached, from_next) in reached.iter_mut().zip(&reaches[next]) {
                *reached |= *from_next;
            }
        }
        reaches[task] = reached;
    }
    reaches
}
