//! Maps a model, runs the placement briefly, and maps again with what that showed.

use cutset_model::cost_graph::{Cost, CostGraph};
use cutset_model::device::Device;
use cutset_model::plan::Work;
use cutset_model::units::Nanos;
use cutset_report::map::Pace;
use cutset_report::run::MIN_TIMED_FRAMES;
use cutset_runtime::{Job, Runner, Trial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::map::Mapped;
use super::paces::{Paces, paced};
use super::plan::{self, Choice};
use super::tune::Tuned;
use super::{costs, model_mapping};
use crate::arguments::{MapFlags, TuneFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::Project;

pub const REHEARSAL: &str = "rehearsal";
const TIME_TO_REHEARSE: Nanos = 1_000_000_000;
const MAX_FRAMES: u64 = 200;

/// A tuned model with its placement.
pub struct Placed {
    pub project: Project,
    pub tuned: Tuned,
    pub mapped: Mapped,
    /// The costs before any rehearsal.
    pub isolated: CostGraph,
    pub runner: Runner,
}

/// What a run of one placement took. The store holds it, so fields may only be added.
#[derive(Serialize, Deserialize)]
pub struct Rehearsal {
    pub period: Nanos,
    pub stages: Vec<Work>,
}

impl Placed {
    pub fn new(
        project: Project,
        tuned: Tuned,
        flags: &MapFlags,
        tune: &TuneFlags,
        console: &Console,
    ) -> Result<Self, Failure> {
        let isolated = costs::cost_graph(&project, &tuned, super::map::mode(flags)?)?;
        let mapped = model_mapping::map(&project, &tuned, &isolated, flags, tune, console)?;
        let mut placed = Self { runner: Runner::new(&project.devices), project, tuned, mapped, isolated };
        if flags.transfer_scale.is_empty() && !placed.has_costs_by_hand() {
            placed.correct(flags, tune, console)?;
        }
        Ok(placed)
    }

    fn correct(&mut self, flags: &MapFlags, tune: &TuneFlags, console: &Console) -> Result<(), Failure> {
        let (mut paces, mut rehearsed) = (Paces::unknown(self.project.devices.len()), Vec::new());
        for round in 0..flags.rehearsals {
            if rehearsed.contains(&self.mapped.placement.devices) || console.stop().is_due() {
                break;
            }
            // The best single device has its turn too, or the two would be compared at unlike costs.
            let wants_a_rival = round == 0 && self.mapped.score.devices_used > 1;
            let rival =
                wants_a_rival.then(|| self.solve(paces.alone(), &on_one_device(flags), tune, console).ok()).flatten();
            for mapped in [self.mapped.clone()].into_iter().chain(rival) {
                let Some(rehearsal) = self.rehearse(&mapped, tune, console)? else { break };
                paces.learn(self, &mapped, &rehearsal);
                rehearsed.push(mapped.placement.devices);
            }
            if !rehearsed.contains(&self.mapped.placement.devices) || console.stop().is_due() {
                break;
            }
            self.mapped = self.map_at(&paces, flags, tune, console)?;
            self.mapped.report.rehearsals = rehearsed.len();
        }
        Ok(())
    }

    pub fn plan(&self) -> Result<cutset_model::plan::Plan, Failure> {
        plan::plan(&self.project, &self.tuned, &self.mapped, &self.isolated)
    }

    /// It replaces what the store has of this kind for this placement at these costs.
    pub fn remember(&self, kind: &str, mapped: &Mapped, fact: &impl Serialize) -> Result<(), Failure> {
        Ok(self.tuned.store.as_ref().map_or(Ok(()), |store| store.set_fact(&self.key(kind, mapped), fact))?)
    }

    pub fn recall<T: DeserializeOwned>(&self, kind: &str, mapped: &Mapped) -> Result<Option<T>, Failure> {
        Ok(self.tuned.store.as_ref().map_or(Ok(None), |store| store.fact(&self.key(kind, mapped)))?)
    }

    fn key(&self, kind: &str, mapped: &Mapped) -> String {
        let hardware = self.project.devices.iter().map(|device| device.hardware.identity());
        let stages: Vec<_> = mapped.stages.iter().map(|stage| (stage.device, &stage.tasks)).collect();
        let all = (&self.isolated, hardware.collect::<Vec<_>>(), plan::flow(mapped.mode), stages);
        format!("{kind} {}", cutset_tuner::digest(&all))
    }

    /// The user has then said what things cost.
    fn has_costs_by_hand(&self) -> bool {
        let Project { model, devices, .. } = &self.project;
        model.tasks.iter().any(|task| !task.times.is_empty())
            || model.buffers.iter().any(|buffer| buffer.copy_times.iter().any(|times| !times.is_empty()))
            || devices.iter().any(|device| device.links != [None; 2])
    }

    fn rehearse(&mut self, mapped: &Mapped, tune: &TuneFlags, console: &Console) -> Result<Option<Rehearsal>, Failure> {
        let Self { project, tuned, .. } = &*self;
        let known = self.recall(REHEARSAL, mapped)?;
        if known.is_some() || plan::obstacle(project, &mapped.placement.devices).is_some() {
            return Ok(known);
        }
        let stages = plan::stages(project, tuned, &mapped.graph, &mapped.placement, Choice::Tuned)?;
        let job = Job::new(&project.model, &project.devices, &stages, plan::flow(mapped.mode))?;
        let frames = (TIME_TO_REHEARSE / mapped.score.value.max(1)).clamp(MIN_TIMED_FRAMES, MAX_FRAMES);
        let trial = Trial::rehearsal(job, frames, tune.deadlines());
        match super::run::execute(&mut self.runner, &trial, "rehearsing", console) {
            Ok(mut findings) => {
                let measured = findings.runs.swap_remove(0);
                let rehearsal = Rehearsal { period: measured.period, stages: measured.stages };
                self.remember(REHEARSAL, mapped, &rehearsal).map(|()| Some(rehearsal))
            }
            // As in a solve, Ctrl-C leaves the best placement so far.
            Err(failure) if failure.kind == Kind::Interrupted => Ok(None),
            Err(failure) => {
                console.warn(format!(
                    "the rehearsal failed, so the costs are not corrected: {}",
                    failure.diagnostics.0[0].message
                ));
                Ok(None)
            }
        }
    }

    /// The better of the best placement at the pace of company, and the best single device at its own.
    fn map_at(&self, paces: &Paces, flags: &MapFlags, tune: &TuneFlags, console: &Console) -> Result<Mapped, Failure> {
        let solve = |paces, flags: &MapFlags| self.solve(paces, flags, tune, console);
        let (any, rival) = (solve(paces.together(), flags), solve(paces.alone(), &on_one_device(flags)));
        // The rival is an answer only if it also meets the user's demands.
        let single = solve(paces.alone(), &MapFlags { max_devices: Some(1), mapping_lp: None, ..flags.clone() });
        let (mut best, bound) = match (any, single) {
            (Ok(any), Ok(mut single)) if single.score.value <= any.score.value => {
                single.report.comparison = any.report.comparison;
                (single, any.report.bound)
            }
            (Err(_), Ok(single)) => {
                let unhurried = solve(paces.together(), &MapFlags { max_period: None, ..flags.clone() });
                (single, unhurried.map_or(0, |any| any.report.bound))
            }
            (any, _) => (any?, Cost::MAX),
        };
        best.report.weaken_bound(rival.as_ref().map_or(bound, |rival| rival.report.bound.min(bound)));
        rival.iter().for_each(|rival| best.report.adopt_single_devices(&rival.report));
        Ok(best)
    }

    fn solve(
        &self,
        paces: Vec<[f64; 3]>,
        flags: &MapFlags,
        tune: &TuneFlags,
        console: &Console,
    ) -> Result<Mapped, Failure> {
        let mut mapped =
            model_mapping::map(&self.project, &self.tuned, &paced(&self.isolated, &paces), flags, tune, console)?;
        let pace = |(device, [h2d, run, d2h]): (&Device, [f64; 3])| Pace { device: device.name.clone(), h2d, run, d2h };
        mapped.report.paces = self.project.devices.iter().zip(paces).map(pace).collect();
        Ok(mapped)
    }
}

fn on_one_device(flags: &MapFlags) -> MapFlags {
    MapFlags { max_devices: Some(1), max_period: None, placement: None, mapping_lp: None, ..flags.clone() }
}
