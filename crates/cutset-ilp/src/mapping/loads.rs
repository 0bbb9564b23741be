//! Throughput and latency. For buffer b with producer p, `near[t, d]` being 1 if t is in d's context:
//!
//! ```text
//! up[b, d]   >= on[c, d] - near[p, d]      for each consumer c; a host input has no second term
//! down[b, d] >= on[p, d] - near[c, d]      for each consumer c; an output has no second term
//! load[d]     = sum of time[t, d] on[t, d] + sum of h2d[b, d] up[b, d] + sum of d2h[b, d] down[b, d]
//! ```
//!
//! The period is at least each load, or with overlap each of its three sums. The latency is the sum of the loads.

use std::collections::BTreeSet;

use super::{Encoder, Objective, Stages};
use crate::program::Linear;

impl Encoder<'_> {
    pub(super) fn bound_value_by_loads(&mut self) {
        let mut total = Linear::default();
        for (device, own) in self.graph.devices.iter().enumerate() {
            let (parts, value) = (self.load_parts(device), self.value.clone());
            match self.question.objective {
                Objective::Period { overlap: true, .. } => {
                    for (part, name) in parts.into_iter().zip(["run", "h2d", "d2h"]) {
                        self.program.at_most(format!("{name}_{}", own.name), part, value.clone());
                    }
                }
                Objective::Period { .. } => {
                    self.program.at_most(format!("load_{}", own.name), parts.into_iter().sum(), value)
                }
                _ => total = total + parts.into_iter().sum(),
            }
        }
        if !total.terms.is_empty() || total.constant > 0.0 {
            self.program.at_most("latency".into(), total, self.value.clone());
        }
    }

    pub(super) fn keep_stages_feed_forward(&mut self) {
        let edges: BTreeSet<_> = self.graph.edges().filter(|(from, to)| from != to).collect();
        let task = |at: usize| &self.graph.tasks[at].name;
        for &(from, to) in &edges {
            for (later, earlier) in self.by[to].iter().zip(&self.by[from]) {
                if *later != Linear::default() && *earlier != Linear::from(1.0) {
                    self.program.at_most(
                        format!("forward_{}_{}", task(from), task(to)),
                        later.clone(),
                        earlier.clone(),
                    );
                }
            }
        }
        if let Objective::Period { stages: Stages::AnyOrder, .. } = self.question.objective {
            self.rank_the_devices(&edges);
        }
    }

    /// A device that feeds another has a lower rank. The big M is the number of devices, the span of the ranks.
    fn rank_the_devices(&mut self, edges: &BTreeSet<(usize, usize)>) {
        let (devices, span) = (&self.graph.devices, self.graph.devices.len() as f64);
        let ranks: Vec<_> = devices
            .iter()
            .map(|device| self.program.continuous(format!("rank_{}", device.name), 0.0, span - 1.0))
            .collect();
        for (a, b) in (0..devices.len()).flat_map(|a| (0..devices.len()).map(move |b| (a, b))).filter(|(a, b)| a != b) {
            let name = format!("feeds_{}_{}", devices[a].name, devices[b].name);
            let feeds = self.program.binary(name.clone());
            for (from, to) in edges {
                let both = self.on[*from][a].clone() + self.on[*to][b].clone();
                self.program.at_most(format!("set_{name}"), both, feeds.clone() + 1.0.into());
            }
            self.program.at_most(
                format!("order_{name}"),
                ranks[a].clone() + feeds * span,
                ranks[b].clone() + (span - 1.0).into(),
            );
        }
    }

    /// Running, copying in, and copying out.
    fn load_parts(&mut self, device: usize) -> [Linear; 3] {
        let (graph, mut up, mut down) = (self.graph, Linear::default(), Linear::default());
        let on = |encoder: &Self, task: usize| encoder.on[task][device].clone().merged();
        for buffer in &graph.buffers {
            let (name, h2d, d2h) = (
                format!("{}_{}", buffer.name, graph.devices[device].name),
                self.scaled(buffer.h2d[device]),
                self.scaled(buffer.d2h[device]),
            );
            if h2d > 0.0 {
                let is_here = buffer.producer.map_or_else(Linear::default, |producer| self.near(producer, device));
                let readers = buffer.consumers.iter().map(|consumer| (on(self, *consumer), is_here.clone()));
                up = up + self.any(format!("up_{name}"), readers.collect()) * h2d;
            }
            if let Some(producer) = buffer.producer.filter(|_| d2h > 0.0) {
                let stays = if buffer.output {
                    vec![Linear::default()]
                } else {
                    buffer.consumers.iter().map(|consumer| self.near(*consumer, device)).collect()
                };
                down = down
                    + self.any(
                        format!("down_{name}"),
                        stays.into_iter().map(|stays| (on(self, producer), stays)).collect(),
                    ) * d2h;
            }
        }
        let run =
            graph.tasks.iter().enumerate().map(|(at, task)| on(self, at) * self.scaled(task.time[device].unwrap_or(0)));
        [run.sum(), up, down]
    }
}
