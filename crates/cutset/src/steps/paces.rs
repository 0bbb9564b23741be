//! A device's *pace*: how many times as long its copies in, its kernels and its copies out take in a pipeline.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices.

use cutset_model::device::Device;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::plan::Work;
use cutset_report::map::ratio;

use super::map::Mapped;
use super::plan;
use super::rehearse::Rehearsal;

/// For each device: in a placement of its own, and beside others.
pub struct Paces {
    alone: Vec<Option<[f64; 3]>>,
    together: Vec<Option<[f64; 3]>>,
}

impl Paces {
    pub fn unknown(devices: usize) -> Self {
        Self { alone: vec![None; devices], together: vec![None; devices] }
    }

    /// It replaces what was known of the devices that `mapped` uses.
    pub fn learn(&mut self, devices: &[Device], isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) {
        let paces = paces_of_the_work(isolated, mapped, rehearsal);
        // What the loads leave unexplained is the hand-over between threads. It is spread over all of the work.
        let bare = plan::value(&paced(isolated, &paces), mapped.mode, &mapped.placement.devices);
        let hand_over = bare.map_or(1.0, |bare| ratio(rehearsal.period, bare));
        for stage in &mapped.stages {
            let pace = Some(paces[stage.device.0].map(|pace| pace * hand_over));
            if mapped.score.devices_used > 1 {
                self.together[stage.device.0] = pace;
                continue;
            }
            // Alone, identical devices are alike.
            for (known, device) in self.alone.iter_mut().zip(devices) {
                if device.hardware == devices[stage.device.0].hardware {
                    *known = pace;
                }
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

/// For each device, what its stages took against what their times alone add up to.
fn paces_of_the_work(isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) -> Vec<[f64; 3]> {
    let loads = cutset_mapper::stage_loads(isolated, &mapped.stages);
    let of_device = |device: usize| {
        let stages = mapped.stages.iter().zip(&loads).zip(&rehearsal.stages);
        let own = stages.filter(|((stage, _), _)| stage.device.0 == device);
        let measured: Work = own.clone().map(|(_, work)| *work).sum();
        let predicted: Work = own.map(|((_, load), _)| Work::from(*load)).sum();
        let pace = |measured, predicted| if predicted == 0 { 1.0 } else { ratio(measured, predicted) };
        [
            pace(measured.h2d_ns, predicted.h2d_ns),
            pace(measured.run_ns, predicted.run_ns),
            pace(measured.d2h_ns, predicted.d2h_ns),
        ]
    };
    (0..isolated.devices.len()).map(of_device).collect()
}

pub fn paced(graph: &CostGraph, paces: &[[f64; 3]]) -> CostGraph {
    let scaled = |cost: Cost, pace: f64| (cost as f64 * pace).round() as Cost;
    let mut graph = graph.clone();
    for (device, &[h2d, run, d2h]) in graph.device_ids().zip(paces) {
        for task in &mut graph.tasks {
            task.time[device] = task.time[device].map(|time| scaled(time, run));
        }
        for buffer in &mut graph.buffers {
            buffer.h2d[device] = scaled(buffer.h2d[device], h2d);
            buffer.d2h[device] = scaled(buffer.d2h[device], d2h);
        }
    }
    graph
}
