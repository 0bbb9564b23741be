//! Maps a tuned model: within its exact memory, and at the paces that rehearsals have shown.

use cutset_mapper::{Footprint, Placement};
use cutset_model::device::Device;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_report::map::Pace;

use super::map::{self, Mapped, Terms};
use super::paces::{Paces, paced};
use super::tune::Tuned;
use crate::arguments::MapFlags;
use crate::console::Console;
use crate::failure::Failure;
use crate::project::Project;

/// Shares of the time that is left. A solve at corrected costs may be followed by others, each with less to gain.
const CORRECTED_SHARE: f64 = 0.7;
const SINGLE_DEVICE_SHARE: f64 = 0.1;

pub struct ModelMapper<'a> {
    pub project: &'a Project,
    pub tuned: &'a Tuned,
    /// The costs before any rehearsal.
    pub isolated: &'a CostGraph,
    pub footprint: Footprint,
    pub flags: &'a MapFlags,
    pub threads: usize,
    pub console: &'a Console,
}

impl ModelMapper<'_> {
    /// At the times that tuning measured, in a share of the time that is left.
    pub fn map_isolated(&self, share: f64, starts: &[Placement]) -> Result<Mapped, Failure> {
        self.solve(self.isolated.clone(), self.flags, &Terms { share, starts, ..self.terms() })
    }

    /// The better of the best placement at the pace of company, and the best single device at its own. With `kept`,
    /// it scores that placement instead.
    pub fn map_paced(&self, paces: &Paces, starts: &[Placement], kept: Option<&Placement>) -> Result<Mapped, Failure> {
        let terms = Terms { share: CORRECTED_SHARE, starts, kept, ..self.terms() };
        let rival = self.best_single_device(paces);
        // The rival is an answer only if it also meets the user's demands.
        let on_one_device = MapFlags { max_devices: Some(1), mapping_lp: None, ..self.flags.clone() };
        let single = self.solve_paced(paces.alone(), &on_one_device, &Terms { share: SINGLE_DEVICE_SHARE, ..terms });
        let any = self.solve_paced(paces.together(), self.flags, &terms);
        let (mut best, bound) = match (any, single) {
            (Ok(any), Ok(mut single)) if single.score.value <= any.score.value => {
                single.report.comparison = any.report.comparison;
                (single, any.proof.bound())
            }
            (Err(_), Ok(single)) => {
                let unhurried = MapFlags { max_period: None, ..self.flags.clone() };
                let any = self.solve_paced(paces.together(), &unhurried, &terms);
                (single, any.map_or(0, |any| any.proof.bound()))
            }
            (any, _) => (any?, Cost::MAX),
        };
        best.weaken_proof(bound);
        if let Some(rival) = rival {
            best.weaken_proof(rival.proof.bound());
            best.report.adopt_single_devices(&rival.report);
        }
        Ok(best)
    }

    /// `None` if no device can run everything.
    pub fn best_single_device(&self, paces: &Paces) -> Option<Mapped> {
        let flags = MapFlags {
            max_devices: Some(1),
            max_period: None,
            placement: None,
            mapping_lp: None,
            ..self.flags.clone()
        };
        self.solve_paced(paces.alone(), &flags, &Terms { share: SINGLE_DEVICE_SHARE, ..self.terms() }).ok()
    }

    pub fn describe_paces(&self, paces: Vec<[f64; 3]>) -> Vec<Pace> {
        let pace = |(device, [h2d, run, d2h]): (&Device, [f64; 3])| Pace { device: device.name.clone(), h2d, run, d2h };
        self.project.devices.iter().zip(paces).map(pace).collect()
    }

    fn solve_paced(&self, paces: Vec<[f64; 3]>, flags: &MapFlags, terms: &Terms) -> Result<Mapped, Failure> {
        let mut mapped = self.solve(paced(self.isolated, &paces), flags, terms)?;
        mapped.report.paces = self.describe_paces(paces);
        Ok(mapped)
    }

    fn solve(&self, graph: CostGraph, flags: &MapFlags, terms: &Terms) -> Result<Mapped, Failure> {
        let project = self.project;
        let mut mapped = map::map_on_terms(graph, flags, terms, self.console)?;
        for (task, &device) in project.model.task_ids().zip(&mapped.placement.devices) {
            if let Some(values) = self.tuned.chosen(project, task, device.0) {
                let settings = project.indexes[task.0][device.0].space().named(&values);
                mapped.report.configs.insert(project.model[task].name.clone(), settings);
            }
        }
        Ok(mapped)
    }

    fn terms(&self) -> Terms<'_> {
        Terms { footprint: Some(&self.footprint), ..Terms::plain(self.threads) }
    }
}
