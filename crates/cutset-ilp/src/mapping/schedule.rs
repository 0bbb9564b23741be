//! The makespan. With `end[t] = start[t] + sum of time[t, d] on[t, d]`:
//!
//! ```text
//! start[c] >= end[p] + (d2h[b, d] + h2d[b, e]) (on[p, d] + on[c, e] - 1)      d and e in different contexts
//! start[b] >= end[a] - M (3 - first[a, b] - on[a, d] - on[b, d])              a and b independent, and likewise for b first
//! ```
//!
//! M is the cutoff: no task ends after it or starts before 0, so no start is further than that before an end.

use cutset_plan::cost_graph::CostGraph;

use super::Encoder;
use crate::program::Linear;

impl Encoder<'_> {
    /// For each independent pair, whether its first task goes first.
    pub(super) fn schedule(&mut self) -> Vec<Linear> {
        let tasks = &self.graph.tasks;
        let starts: Vec<_> =
            tasks.iter().map(|task| self.program.continuous(format!("start_{}", task.name), 0.0, self.limit)).collect();
        let end = |(at, start): (usize, &Linear)| {
            start.clone() + self.cost_on(at, |device| tasks[at].time[device].unwrap_or(0))
        };
        let ends: Vec<_> = starts.iter().enumerate().map(end).collect();
        for (task, end) in tasks.iter().zip(&ends) {
            self.program.at_most(format!("end_{}", task.name), end.clone(), self.value.clone());
        }
        self.wait_for_buffers(&starts, &ends);
        self.bound_value_by_work();
        self.run_one_task_at_a_time(&starts, &ends)
    }

    fn wait_for_buffers(&mut self, starts: &[Linear], ends: &[Linear]) {
        let (graph, devices) = (self.graph, self.graph.devices.len());
        for buffer in &graph.buffers {
            if let Some(producer) = buffer.producer.filter(|_| buffer.output) {
                let on_host = ends[producer].clone() + self.cost_on(producer, |device| buffer.d2h[device]);
                self.program.at_most(format!("output_{}", buffer.name), on_host, self.value.clone());
            }
            for &consumer in &buffer.consumers {
                let name = format!("wait_{}_{}", graph.tasks[consumer].name, buffer.name);
                let Some(producer) = buffer.producer else {
                    let arrival = self.cost_on(consumer, |device| buffer.h2d[device]);
                    self.program.at_most(name, arrival, starts[consumer].clone());
                    continue;
                };
                self.program.at_most(name.clone(), ends[producer].clone(), starts[consumer].clone());
                for (from, to) in (0..devices)
                    .flat_map(|from| (0..devices).map(move |to| (from, to)))
                    .filter(|(from, to)| !graph.share_context(*from, *to))
                {
                    let both = self.on[producer][from].clone() + self.on[consumer][to].clone() - 1.0.into();
                    let arrival = ends[producer].clone() + both * self.scaled(buffer.d2h[from] + buffer.h2d[to]);
                    self.program.at_most(name.clone(), arrival, starts[consumer].clone());
                }
            }
        }
    }

    /// Implied by the other rows, but not by their relaxation.
    fn bound_value_by_work(&mut self) {
        for (device, own) in self.graph.devices.iter().enumerate() {
            let work = self
                .graph
                .tasks
                .iter()
                .zip(&self.on)
                .map(|(task, on)| on[device].clone() * self.scaled(task.time[device].unwrap_or(0)));
            let work = work.sum();
            self.program.at_most(format!("work_{}", own.name), work, self.value.clone());
        }
    }

    fn run_one_task_at_a_time(&mut self, starts: &[Linear], ends: &[Linear]) -> Vec<Linear> {
        let ordering = |(a, b): (usize, usize)| {
            let name = format!("first_{}_{}", self.graph.tasks[a].name, self.graph.tasks[b].name);
            let first = self.program.binary(name.clone());
            for (on_a, on_b) in self.on[a].iter().zip(&self.on[b]) {
                let apart = Linear::from(2.0) - on_a.clone() - on_b.clone();
                let excuses = [(a, b, apart.clone() + 1.0.into() - first.clone()), (b, a, apart + first.clone())];
                for (before, after, excuse) in excuses {
                    self.program.at_most(
                        format!("turns_{name}"),
                        ends[before].clone(),
                        starts[after].clone() + excuse * self.limit,
                    );
                }
            }
            first
        };
        independent_pairs(self.graph).into_iter().map(ordering).collect()
    }
}

/// The pairs of tasks that no path joins.
pub(super) fn independent_pairs(graph: &CostGraph) -> Vec<(usize, usize)> {
    let count = graph.tasks.len();
    let (mut successors, mut reaches) = (vec![Vec::new(); count], vec![vec![false; count]; count]);
    graph.edges().for_each(|(from, to)| successors[from].push(to));
    for task in graph.topological_order().expect("a cost graph is acyclic").into_iter().rev() {
        reaches[task] = (0..count)
            .map(|other| successors[task].iter().any(|next| *next == other || reaches[*next][other]))
            .collect();
    }
    (0..count).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|(a, b)| !reaches[*a][*b] && !reaches[*b][*a]).collect()
}
