//! The period. `does[t, d]` is the part of task t's frames that device d takes. For buffer b with producer p and each
//! consumer c, `free[p, c]` is 1 only if they are in one stage, or all the devices of both share a context:
//!
//! ```text
//! share[d, s] <= member[d, s]                   sum over d of does[t, d] = 1
//! does[t, d] <= share[d, s] + 1 - in[t, s]      does[t, d] >= share[d, s] - 1 + in[t, s]
//! up[b, d]   >= does[c, d] - free[p, c]         a host input has no second term
//! down[b, d] >= does[p, d] - free[p, c]         an output has no second term
//! sum of time[t, d] does[t, d] + sum of h2d[b, d] up[b, d] + sum of d2h[b, d] down[b, d] <= value
//! ```

use std::collections::{BTreeMap, BTreeSet};

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Edge;
use cutset_plan::ids::{DeviceId, TaskId};

use super::encoder::Encoder;
use crate::linear::Linear;
use crate::mapping::label;

impl Encoder<'_> {
    pub(super) fn share_out_the_frames(&mut self) {
        for device in self.graph.device_ids() {
            for stage in 0..self.stages {
                let name = format!("share_{}_{}", self.device_name(device), stage + 1);
                let share = self.program.continuous(name.clone(), 0.0, 1.0);
                self.program.at_most(format!("if_member_{name}"), &share, &self.member[device][stage]);
                for task in self.graph.task_ids() {
                    let is_elsewhere = Linear::ONE - self.is_in(task, stage);
                    let does = &self.does[task][device];
                    self.program.at_most(format!("up_to_{name}"), does, &share + &is_elsewhere);
                    self.program.at_most(format!("all_of_{name}"), &share - is_elsewhere, does);
                }
            }
        }
        for task in self.graph.task_ids() {
            let frames: Linear = self.does[task].iter().sum();
            self.program.equal(format!("every_frame_{}", self.task_name(task)), frames, 1.0);
        }
    }

    pub(super) fn bound_period_by_loads(&mut self) {
        let graph = self.graph;
        let edges: BTreeSet<Edge> = graph.edges().collect();
        let free: BTreeMap<_, _> = edges.into_iter().map(|edge| (edge, self.is_free(edge))).collect();
        for device in graph.device_ids() {
            let time = |task: TaskId| self.scaled(graph.tasks[task].time[device].unwrap_or(0));
            let mut load: Linear = graph.task_ids().map(|task| &self.does[task][device] * time(task)).sum();
            for buffer in &graph.buffers {
                let is_free_for = |to| buffer.producer.map_or(Linear::ZERO, |from| free[&Edge { from, to }].clone());
                let unless_free = |task: TaskId, reader: TaskId| &self.does[task][device] - is_free_for(reader);
                let up = buffer.consumers.iter().map(|reader| unless_free(*reader, *reader)).collect();
                let down = match buffer.producer {
                    None => Vec::new(),
                    Some(writer) if buffer.output => vec![self.does[writer][device].clone()],
                    Some(writer) => buffer.consumers.iter().map(|reader| unless_free(writer, *reader)).collect(),
                };
                let name = format!("{}_{}", label(&buffer.name), self.device_name(device));
                load += self.at_least_each(format!("up_{name}"), up) * self.scaled(buffer.h2d[device]);
                load += self.at_least_each(format!("down_{name}"), down) * self.scaled(buffer.d2h[device]);
            }
            self.program.at_most(format!("load_{}", self.device_name(device)), load, &self.value);
        }
    }

    /// An expression that can be above 0 only if the edge needs no copy.
    fn is_free(&mut self, Edge { from, to }: Edge) -> Linear {
        let name = format!("{}_{}", self.task_name(from), self.task_name(to));
        let stages_apart = self.by[from].iter().zip(&self.by[to]).map(|(writer, reader)| writer - reader).collect();
        let mut is_free = Linear::ONE - self.at_least_each(format!("apart_{name}"), stages_apart);
        for (device, context) in self.graph.peers().iter_enumerated() {
            if context.len() > 1 && context.first() == Some(device) {
                is_free += Linear::ONE
                    - self.leaves(format!("leaves_{}_{name}", self.device_name(device)), [from, to], *context);
            }
        }
        is_free
    }

    /// A variable that is at least 1 if a device outside the context runs one of the tasks.
    fn leaves(&mut self, name: String, tasks: [TaskId; 2], context: DeviceSet) -> Linear {
        let outside = self.graph.device_ids().filter(|device| !context.contains(*device));
        let runs_on = |device: DeviceId| tasks.map(|task| self.runs[task][device].clone());
        let runs = outside.flat_map(runs_on).collect();
        self.at_least_each(name, runs)
    }
}
