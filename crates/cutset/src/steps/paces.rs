//! A device's *pace*: how many times as long its copies in, its kernels and its copies out take in a pipeline.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices.

use cutset_model::cost_graph::{Cost, CostGraph};
use cutset_report::map::ratio;

use super::map::Mapped;
use super::plan;
use super::rehearse::{Placed, Rehearsal};

/// For each device: in a placement of its own, and beside others.
pub struct Paces {
    alone: Vec<Option<[f64; 3]>>,
    together: Vec<Option<[f64; 3]>>,
}

impl Paces {
    pub fn unknown(devices: usize) -> Self {
        Self { alone: vec![None; devices], together: vec![None; devices] }
    }

    pub fn learn(&mut self, Placed { project, isolated, .. }: &Placed, mapped: &Mapped, rehearsal: &Rehearsal) {
        let (loads, mut paces) =
            (cutset_mapper::stage_loads(isolated, &mapped.stages), vec![[1.0; 3]; self.alone.len()]);
        let mut totals = vec![[(0, 0); 3]; paces.len()];
        for ((stage, load), work) in mapped.stages.iter().zip(loads).zip(&rehearsal.stages) {
            let parts = [(work.h2d_ns, load.h2d), (work.run_ns, load.run), (work.d2h_ns, load.d2h)];
            totals[stage.device]
                .iter_mut()
                .zip(parts)
                .for_each(|(total, part)| *total = (total.0 + part.0, total.1 + part.1));
        }
        for (pace, totals) in paces.iter_mut().zip(totals) {
            *pace = totals.map(|(measured, predicted)| if predicted == 0 { 1.0 } else { ratio(measured, predicted) });
        }
        // What the loads leave unexplained is the hand-over between threads. It is spread over all of the work.
        let bare = plan::value(&paced(isolated, &paces), mapped.mode, &mapped.placement.devices);
        let hand_over = bare.map_or(1.0, |bare| ratio(rehearsal.period, bare));
        for stage in &mapped.stages {
            let pace = Some(paces[stage.device].map(|pace| pace * hand_over));
            if mapped.score.devices_used > 1 {
                self.together[stage.device] = pace;
            } else {
                // Alone, identical devices are alike.
                let twins = self
                    .alone
                    .iter_mut()
                    .zip(&project.devices)
                    .filter(|(_, own)| own.hardware == project.devices[stage.device].hardware);
                twins.for_each(|(known, _)| *known = pace);
            }
        }
    }

    pub fn together(&self) -> Vec<[f64; 3]> {
        self.together.iter().zip(&self.alone).map(|(together, alone)| together.or(*alone).unwrap_or([1.0; 3])).collect()
    }

    /// Company never speeds a device up. So the bound at the pace of company holds for every placement of several.
    pub fn alone(&self) -> Vec<[f64; 3]> {
        let pace = |(alone, together): (&Option<[f64; 3]>, [f64; 3])| {
            std::array::from_fn(|at| alone.map_or(1.0, |pace| pace[at]).min(together[at]))
        };
        self.alone.iter().zip(self.together()).map(pace).collect()
    }
}

pub fn paced(graph: &CostGraph, paces: &[[f64; 3]]) -> CostGraph {
    let (mut graph, scale) =
        (graph.clone(), |cost: &mut Cost, pace: f64| *cost = (*cost as f64 * pace).round() as Cost);
    for (device, [h2d, run, d2h]) in paces.iter().enumerate() {
        graph.tasks.iter_mut().flat_map(|task| &mut task.time[device]).for_each(|time| scale(time, *run));
        for buffer in &mut graph.buffers {
            scale(&mut buffer.h2d[device], *h2d);
            scale(&mut buffer.d2h[device], *d2h);
        }
    }
    graph
}
