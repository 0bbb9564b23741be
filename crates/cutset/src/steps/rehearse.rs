//! Maps a model, runs the placement briefly, and maps again with what that showed.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices. A rehearsal gives each device's *pace*: how much longer its
//! copies in, its kernels and its copies out take there.

use cutset_model::cost_graph::{Cost, CostGraph};
use cutset_model::device::Device;
use cutset_model::plan::Work;
use cutset_model::units::Nanos;
use cutset_report::map::{Pace, ratio};
use cutset_report::run::MIN_TIMED_FRAMES;
use cutset_runtime::{Job, Runner, Trial};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::map::Mapped;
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

/// For each device: in a placement of its own, and beside others.
struct Paces {
    alone: Vec<Option<[f64; 3]>>,
    together: Vec<Option<[f64; 3]>>,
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
        let unknown = vec![None; self.project.devices.len()];
        let (mut paces, mut rehearsed) = (Paces { alone: unknown.clone(), together: unknown }, Vec::new());
        for round in 0..flags.rehearsals {
            if rehearsed.contains(&self.mapped.placement.devices) {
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
            if !rehearsed.contains(&self.mapped.placement.devices) {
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
        match super::run::execute(
            &mut self.runner,
            &Trial::rehearsal(job, frames, tune.deadlines()),
            "rehearsing",
            console,
        ) {
            Ok(mut findings) => {
                let measured = findings.runs.swap_remove(0);
                let rehearsal = Rehearsal { period: measured.period, stages: measured.stages };
                self.remember(REHEARSAL, mapped, &rehearsal).map(|()| Some(rehearsal))
            }
            Err(failure) if failure.kind == Kind::Interrupted => Err(failure),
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

impl Paces {
    fn learn(&mut self, Placed { project, isolated, .. }: &Placed, mapped: &Mapped, rehearsal: &Rehearsal) {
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

    fn together(&self) -> Vec<[f64; 3]> {
        self.together.iter().zip(&self.alone).map(|(together, alone)| together.or(*alone).unwrap_or([1.0; 3])).collect()
    }

    /// Company never speeds a device up. So the bound at the pace of company holds for every placement of several.
    fn alone(&self) -> Vec<[f64; 3]> {
        let pace = |(alone, together): (&Option<[f64; 3]>, [f64; 3])| {
            std::array::from_fn(|at| alone.map_or(1.0, |pace| pace[at]).min(together[at]))
        };
        self.alone.iter().zip(self.together()).map(pace).collect()
    }
}

fn paced(graph: &CostGraph, paces: &[[f64; 3]]) -> CostGraph {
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
