//! Learns each device's pace from rehearsals, and corrects a cost graph by it.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices.

use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::DeviceId;
use cutset_plan::plan::Work;
use cutset_report::map::ratio;

use super::mapped::{Mapped, Pace, value_of};

const UNCHANGED: Pace = Pace { copy_in: 1.0, run: 1.0, copy_out: 1.0 };

/// What is known of each device's pace.
pub struct Paces {
    /// In a placement of its own.
    alone: Vec<Option<Pace>>,
    /// Beside other devices.
    together: Vec<Option<Pace>>,
}

/// What a brief run of one placement took.
#[derive(Debug, Clone, PartialEq)]
pub struct Rehearsal {
    pub period: Nanos,
    pub stages: Vec<Work>,
}

impl Paces {
    pub fn unknown(device_count: usize) -> Self {
        Self { alone: vec![None; device_count], together: vec![None; device_count] }
    }

    /// Replaces what was known of the devices that `mapped` uses.
    pub fn learn(&mut self, devices: &[Device], isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) {
        let of_the_work = paces_of_the_work(isolated, mapped, rehearsal);
        // What the loads leave unexplained is the hand-over between threads. It is spread over all of the work.
        let explained = value_of(&paced(isolated, &of_the_work), mapped.mode, mapped.devices());
        let hand_over = explained.map_or(1.0, |explained| ratio(rehearsal.period, explained));
        for stage in &mapped.stages {
            let pace = Some(slowed(of_the_work[stage.device.0], hand_over));
            if mapped.answer.score.devices_used > 1 {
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

    /// Each device's pace beside others.
    pub fn together(&self) -> Vec<Pace> {
        self.together
            .iter()
            .zip(&self.alone)
            .map(|(together, alone)| together.or(*alone).unwrap_or(UNCHANGED))
            .collect()
    }

    /// Each device's pace by itself. Company never speeds a device up, so a bound at the pace of company holds for
    /// every placement on several devices.
    pub fn alone(&self) -> Vec<Pace> {
        let both = self.alone.iter().zip(self.together());
        both.map(|(alone, together)| faster(alone.unwrap_or(UNCHANGED), together)).collect()
    }
}

/// The graph with each device's costs multiplied by its pace.
pub fn paced(graph: &CostGraph, paces: &[Pace]) -> CostGraph {
    let scaled = |cost: Cost, factor: f64| (cost as f64 * factor).round() as Cost;
    let mut graph = graph.clone();
    for (device, pace) in graph.device_ids().zip(paces) {
        for task in &mut graph.tasks {
            task.time[device] = task.time[device].map(|time| scaled(time, pace.run));
        }
        for buffer in &mut graph.buffers {
            buffer.h2d[device] = scaled(buffer.h2d[device], pace.copy_in);
            buffer.d2h[device] = scaled(buffer.d2h[device], pace.copy_out);
        }
    }
    graph
}

/// For each device, what its stages took against what their times alone add up to.
fn paces_of_the_work(isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) -> Vec<Pace> {
    let loads = cutset_mapper::stage_loads(isolated, &mapped.stages);
    let factor = |measured, predicted| if predicted == 0 { 1.0 } else { ratio(measured, predicted) };
    let of_device = |device: DeviceId| {
        let own_stages = (0..mapped.stages.len()).filter(|at| mapped.stages[*at].device == device);
        let measured: Work = own_stages.clone().filter_map(|at| rehearsal.stages.get(at).copied()).sum();
        let predicted: Work = own_stages.map(|at| Work::from(loads[at])).sum();
        Pace {
            copy_in: factor(measured.h2d_ns, predicted.h2d_ns),
            run: factor(measured.run_ns, predicted.run_ns),
            copy_out: factor(measured.d2h_ns, predicted.d2h_ns),
        }
    };
    isolated.device_ids().map(of_device).collect()
}

fn slowed(pace: Pace, factor: f64) -> Pace {
    Pace { copy_in: pace.copy_in * factor, run: pace.run * factor, copy_out: pace.copy_out * factor }
}

fn faster(one: Pace, other: Pace) -> Pace {
    Pace {
        copy_in: one.copy_in.min(other.copy_in),
        run: one.run.min(other.run),
        copy_out: one.copy_out.min(other.copy_out),
    }
}
