//! The period and the latency. For buffer b with producer p, `near[t, d]` being 1 if t is in d's context:
//!
//! ```text
//! up[b, d]   >= on[c, d] - near[p, d]      for each consumer c; a host input has no second term
//! down[b, d] >= on[p, d] - near[c, d]      for each consumer c; an output has no second term
//! load[d]     = sum of time[t, d] on[t, d] + sum of h2d[b, d] up[b, d] + sum of d2h[b, d] down[b, d]
//! ```
//!
//! The period is at least each load, or with overlap each of its three sums. The latency is the sum of the loads.

use cutset_plan::cost_graph::CostBuffer;
use cutset_plan::ids::{DeviceId, TaskId};

use super::encoder::{Condition, Encoder, label};
use crate::linear::Linear;

/// The three sums of a device's load.
struct LinearLoad {
    run: Linear,
    copy_in: Linear,
    copy_out: Linear,
}

impl Encoder<'_> {
    pub(super) fn bound_period_by_loads(&mut self, overlap: bool) {
        for device in self.graph.device_ids() {
            let name = self.device_name(device);
            let LinearLoad { run, copy_in, copy_out } = self.load(device);
            if overlap {
                self.program.at_most(format!("run_{name}"), run, &self.value);
                self.program.at_most(format!("h2d_{name}"), copy_in, &self.value);
                self.program.at_most(format!("d2h_{name}"), copy_out, &self.value);
            } else {
                self.program.at_most(format!("load_{name}"), run + copy_in + copy_out, &self.value);
            }
        }
    }

    pub(super) fn bound_latency_by_loads(&mut self) {
        let mut total = Linear::ZERO;
        for device in self.graph.device_ids() {
            let LinearLoad { run, copy_in, copy_out } = self.load(device);
            total += run + copy_in + copy_out;
        }
        if total != Linear::ZERO {
            self.program.at_most("latency".into(), total, &self.value);
        }
    }

    fn load(&mut self, device: DeviceId) -> LinearLoad {
        let mut copy_in = Linear::ZERO;
        let mut copy_out = Linear::ZERO;
        for buffer in &self.graph.buffers {
            let h2d = self.scaled(buffer.h2d[device]);
            if h2d > 0.0 {
                copy_in += self.up(buffer, device) * h2d;
            }
            let d2h = self.scaled(buffer.d2h[device]);
            if d2h > 0.0 {
                copy_out += self.down(buffer, device) * d2h;
            }
        }
        LinearLoad { run: self.run_time(device), copy_in, copy_out }
    }

    /// An expression that is at least 1 if the device copies the buffer in.
    fn up(&mut self, buffer: &CostBuffer, device: DeviceId) -> Linear {
        let is_made_nearby = buffer.producer.map_or(Linear::ZERO, |producer| self.near(producer, device));
        let is_needed =
            |reader: &TaskId| Condition { holds: self.is_on(*reader, device), unless: is_made_nearby.clone() };
        let conditions = buffer.consumers.iter().map(is_needed).collect();
        self.any(format!("up_{}_{}", label(&buffer.name), self.device_name(device)), conditions)
    }

    /// An expression that is at least 1 if the device copies the buffer out.
    fn down(&mut self, buffer: &CostBuffer, device: DeviceId) -> Linear {
        let Some(producer) = buffer.producer else { return Linear::ZERO };
        let is_made_here_unless = |unless| Condition { holds: self.is_on(producer, device), unless };
        let conditions = if buffer.output {
            vec![is_made_here_unless(Linear::ZERO)]
        } else {
            buffer.consumers.iter().map(|reader| is_made_here_unless(self.near(*reader, device))).collect()
        };
        self.any(format!("down_{}_{}", label(&buffer.name), self.device_name(device)), conditions)
    }

    fn is_on(&self, task: TaskId, device: DeviceId) -> Linear {
        self.on[task][device].clone().merged()
    }
}
