//! Maps a model, runs the placement briefly, and maps again with what that showed.
//!
//! Tuning times a kernel alone, with its data in the cache. In a pipeline it follows other kernels, and shares the
//! memory bus and the host's cores with other devices. A rehearsal gives each device's *pace*: how much longer its
//! copies in, its kernels and its copies out take there.

use cutset_model::cost_graph::{Cost, CostGraph};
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
        let unknown = vec![None; project.devices.len()];
        let (mut paces, mut rehearsed) = (Paces { alone: unknown.clone(), together: unknown }, Vec::new());
        let mut placed = Self { project, tuned, mapped, isolated, runner: Runner::default() };
        let rounds = if flags.transfer_scale.is_empty() && !placed.has_costs_by_hand() { flags.rehearsals } else { 0 };
        while rehearsed.len() < rounds.into() && !rehearsed.contains(&placed.mapped.placement.devices) {
            let Some(rehearsal) = placed.rehearse(tune, console)? else { break };
            rehearsed.push(placed.mapped.placement.devices.clone());
            paces.learn(&placed, &rehearsal);
            placed.mapped = placed.map_at(&paces, flags, tune, console)?;
            placed.mapped.report.rehearsals = rehearsed.len();
        }
        Ok(placed)
    }

    pub fn plan(&self) -> Result<cutset_model::plan::Plan, Failure> {
        plan::plan(&self.project, &self.tuned, &self.mapped, &self.isolated)
    }

    /// It replaces what the store has of this kind for this placement at these costs.
    pub fn remember(&self, kind: &str, fact: &impl Serialize) -> Result<(), Failure> {
        Ok(self.tuned.store.as_ref().map_or(Ok(()), |store| store.set_fact(&self.key(kind), fact))?)
    }

    pub fn recall<T: DeserializeOwned>(&self, kind: &str) -> Result<Option<T>, Failure> {
        Ok(self.tuned.store.as_ref().map_or(Ok(None), |store| store.fact(&self.key(kind)))?)
    }

    fn key(&self, kind: &str) -> String {
        let (mapped, hardware) = (&self.mapped, self.project.devices.iter().map(|device| device.hardware.identity()));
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

    fn rehearse(&mut self, tune: &TuneFlags, console: &Console) -> Result<Option<Rehearsal>, Failure> {
        let Self { project, tuned, mapped, .. } = &*self;
        let known = self.recall(REHEARSAL)?;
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
                self.remember(REHEARSAL, &rehearsal).map(|()| Some(rehearsal))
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
        let solve = |paces: Vec<[f64; 3]>, flags: &MapFlags| {
            let mut mapped =
                model_mapping::map(&self.project, &self.tuned, &paced(&self.isolated, &paces), flags, tune, console)?;
            let pace = |(device, [h2d, run, d2h]): (&cutset_model::device::Device, [f64; 3])| Pace {
                device: device.name.clone(),
                h2d,
                run,
                d2h,
            };
            mapped.report.paces = self.project.devices.iter().zip(paces).map(pace).collect();
            Ok::<_, Failure>(mapped)
        };
        let single = solve(paces.alone(), &MapFlags { max_devices: Some(1), mapping_lp: None, ..flags.clone() });
        match (solve(paces.together(), flags), single) {
            (Ok(mut any), Ok(mut single)) => {
                any.report.adopt_single_devices(&single.report);
                if any.score.value < single.score.value {
                    return Ok(any);
                }
                single.report.comparison = any.report.comparison;
                single.report.weaken_bound(any.report.bound);
                Ok(single)
            }
            (Err(_), Ok(single)) => Ok(single),
            (any, Err(_)) => any,
        }
    }
}

impl Paces {
    fn learn(&mut self, Placed { mapped, isolated, .. }: &Placed, rehearsal: &Rehearsal) {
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
        let known = if mapped.score.devices_used == 1 { &mut self.alone } else { &mut self.together };
        for stage in &mapped.stages {
            known[stage.device] = Some(paces[stage.device].map(|pace| pace * hand_over));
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
