//! Learns each device's pace from rehearsals, and corrects a cost graph by it.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices.

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::DeviceId;
use cutset_plan::plan::Work;
use cutset_report::map::ratio;

use super::mapped::{Mapped, Pace, value_of};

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
    /// An entry for each device of each stage.
    pub stages: Vec<Work>,
}

impl Paces {
    pub fn unknown(device_count: usize) -> Self {
        Self { alone: vec![None; device_count], together: vec![None; device_count] }
    }

    /// Replaces what was known of the devices that `mapped` uses.
    pub fn learn(&mut self, devices: &[Device], isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) {
        let learned = shown_by(devices, isolated, mapped, rehearsal);
        if mapped.answer.score.devices_used > 1 {
            for (known, learned) in self.together.iter_mut().zip(learned) {
                *known = learned.or(*known);
            }
            return;
        }
        // Alone, identical devices are alike.
        let used = mapped.stages[0].device.0;
        for (known, _) in self.alone.iter_mut().zip(devices).filter(|(_, device)| are_alike(device, &devices[used])) {
            *known = learned[used];
        }
    }

    /// Each device's pace beside others.
    pub fn together(&self) -> Vec<Pace> {
        self.together
            .iter()
            .zip(&self.alone)
            .map(|(together, alone)| together.or(*alone).unwrap_or(Pace::UNCHANGED))
            .collect()
    }

    /// Each device's pace by itself. Company never speeds a device up, so a bound at the pace of company holds for
    /// every placement on several devices.
    pub fn alone(&self) -> Vec<Pace> {
        let both = self.alone.iter().zip(self.together());
        both.map(|(alone, together)| faster(alone.unwrap_or(Pace::UNCHANGED), together)).collect()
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

/// The paces at which `mapped` has the period of its rehearsal. A device of which that shows nothing has none.
pub fn shown_by(devices: &[Device], isolated: &CostGraph, mapped: &Mapped, rehearsal: &Rehearsal) -> Vec<Option<Pace>> {
    let of_the_work = paces_of_the_work(devices, isolated, mapped, rehearsal);
    // What the loads leave unexplained is the hand-over between threads. It is spread over all of the work.
    let known: Vec<_> = of_the_work.iter().map(|pace| pace.unwrap_or(Pace::UNCHANGED)).collect();
    let hand_over =
        value_of(&paced(isolated, &known), mapped).map_or(1.0, |explained| ratio(rehearsal.period, explained));
    of_the_work.into_iter().map(|pace| pace.map(|pace| pace.times(hand_over))).collect()
}

/// For each device, what its stages took against what their times alone add up to. With replicated stages, identical
/// devices get one pace, so that the search can still count them instead of trying each.
fn paces_of_the_work(
    devices: &[Device],
    isolated: &CostGraph,
    mapped: &Mapped,
    rehearsal: &Rehearsal,
) -> Vec<Option<Pace>> {
    let loads = cutset_mapper::stage_loads(isolated, &mapped.stages).into_iter().flatten();
    let users = mapped.stages.iter().flat_map(PlacedStage::devices);
    let entries: Vec<_> = users.zip(loads).zip(&rehearsal.stages).collect();
    let factor = |measured, predicted| if predicted == 0 { 1.0 } else { ratio(measured, predicted) };
    let of_device = |device: DeviceId| {
        let is_pooled =
            |user: DeviceId| mapped.mode == Mode::Replicated && are_alike(&devices[user.0], &devices[device.0]);
        let own: Vec<_> = entries.iter().filter(|((user, _), _)| *user == device || is_pooled(*user)).collect();
        // A slow replica may have had no frame.
        let timed = || own.iter().filter(|(_, measured)| measured.total() > 0);
        let measured: Work = timed().map(|(_, measured)| **measured).sum();
        let predicted: Work = timed().map(|((_, load), _)| Work::from(*load)).sum();
        (!own.is_empty()).then(|| Pace {
            copy_in: factor(measured.h2d_ns, predicted.h2d_ns),
            run: factor(measured.run_ns, predicted.run_ns),
            copy_out: factor(measured.d2h_ns, predicted.d2h_ns),
        })
    };
    isolated.device_ids().map(of_device).collect()
}

pub fn are_alike(one: &Device, other: &Device) -> bool {
    one.hardware == other.hardware && one.lane_count() == other.lane_count()
}

fn faster(one: Pace, other: Pace) -> Pace {
    Pace {
        copy_in: one.copy_in.min(other.copy_in),
        run: one.run.min(other.run),
        copy_out: one.copy_out.min(other.copy_out),
    }
}
