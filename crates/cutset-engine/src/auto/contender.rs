//! One placement of one shape, with what its rehearsals have shown.

use std::rc::Rc;

use cutset_model::device::Device;
use cutset_plan::PlacedStage;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::DeviceId;
use cutset_report::map::ratio;

use super::shape::Shape;
use super::verdict::Timing;
use super::workshop::Arranged;
use crate::map::{Mapped, Pace, shown_by, value_of};
use crate::project::Project;
use crate::rehearse::Pass;

pub(super) struct Contender {
    pub shape: Shape,
    pub arranged: Rc<Arranged>,
    pub mapped: Mapped,
    /// Its period as it was expected before any pass.
    pub predicted: Cost,
    pub passes: Vec<Pass>,
    /// Why it was not run, or is out of the running.
    pub setback: Option<String>,
}

impl Contender {
    pub fn new(shape: Shape, arranged: Rc<Arranged>, mapped: Mapped) -> Self {
        Self { shape, arranged, predicted: mapped.value(), mapped, passes: Vec::new(), setback: None }
    }

    /// `None` until it has run.
    pub fn timing(&self) -> Option<Timing> {
        Timing::of(&self.passes)
    }

    /// Its measured period, unless it is out of the running.
    pub fn period(&self) -> Option<Cost> {
        self.timing().filter(|_| self.setback.is_none()).map(|timing| timing.period)
    }

    /// Whether it has work for one of the platform's devices, or for a part of that.
    pub fn uses(&self, device: DeviceId, platform: &[Device]) -> bool {
        let devices = self.shape.devices(platform);
        self.mapped.placement().used().iter().any(|used| devices[used.0].1 == device)
    }

    /// Whether the two would run alike, whichever shapes they are of.
    pub fn runs_like(&self, other: &Self) -> bool {
        let devices = |own: &Self| {
            let used = own.mapped.stages.iter().flat_map(PlacedStage::devices);
            used.map(|device| own.arranged.tuned.project.device(device).clone()).collect::<Vec<_>>()
        };
        let tasks = |own: &Self| {
            own.mapped.stages.iter().map(|stage| (stage.tasks.clone(), stage.replicas.len())).collect::<Vec<_>>()
        };
        // Among lanes, copies already run beside kernels.
        let has_lanes = devices(self).iter().all(|device| device.lane_count() > 1);
        let flows_alike = has_lanes || self.arranged.costs.flow == other.arranged.costs.flow;
        let is_tuned = |own: &Self| own.shape.division.is_some_and(|division| division.is_tuned);
        flows_alike
            && is_tuned(self) == is_tuned(other)
            && tasks(self) == tasks(other)
            && devices(self) == devices(other)
    }

    /// The paces that it was solved at, corrected for each device of which its last pass shows anything.
    pub fn learned_paces(&self) -> Vec<Pace> {
        let Arranged { tuned, costs } = &*self.arranged;
        let known = &self.mapped.correction.paces;
        let Some(pass) = self.passes.last() else { return known.clone() };
        let shown = shown_by(&tuned.project.devices, &costs.isolated, &self.mapped, &pass.rehearsal);
        shown.into_iter().zip(known).map(|(shown, known)| shown.unwrap_or(*known)).collect()
    }

    /// The paces that it was solved at, all times one factor so that it has its measured period. That keeps its proof.
    pub fn final_paces(&self) -> Vec<Pace> {
        let factor = self.timing().map_or(1.0, |timing| ratio(timing.period, self.mapped.value()));
        self.mapped.correction.paces.iter().map(|pace| pace.times(factor)).collect()
    }

    /// Whether `other`, a solve of the same shape at other paces, is no better than this placement is there.
    pub fn is_as_good_as(&self, other: &Mapped) -> bool {
        value_of(&other.graph, &self.mapped).is_some_and(|value| value <= other.value())
    }
}

/// The most frames that any stage works on at once.
pub(super) fn width(project: &Project, mapped: &Mapped) -> usize {
    let lanes = |stage: &PlacedStage| stage.devices().map(|device| project.device(device).lane_count()).sum();
    mapped.stages.iter().map(lanes).max().unwrap_or(1)
}
