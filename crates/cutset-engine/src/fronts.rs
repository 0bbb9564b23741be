//! A tuned model with all its configurations that are worth a choice, as a cost graph with alternatives and energies.

use std::collections::{BTreeMap, BTreeSet};

use cutset_mapper::Mode;
use cutset_model::metric::ENERGY;
use cutset_model::space::describe;
use cutset_plan::cost_graph::{Alternative, Cost, Energy, Pick};
use cutset_plan::ids::{DeviceId, PerTask, TaskId};
use cutset_tuner::{TaskTuning, Trial};

use crate::costs::{Costs, overheads};
use crate::failure::Failure;
use crate::tune::TunedProject;

/// With times in nanoseconds, a power is then in watts.
const ENERGY_UNIT: &str = "nJ";
const UNITS_PER_JOULE: f64 = 1e9;

pub struct Fronts {
    pub costs: Costs,
    /// The position in its study of the trial behind each entry of a task.
    trials: BTreeMap<(TaskId, DeviceId, Pick), usize>,
}

/// A trial that is verified for a task.
#[derive(Clone, Copy)]
struct Candidate {
    trial: usize,
    time: Cost,
    energy: Option<Energy>,
    scratch: u64,
}

impl Fronts {
    /// Each task's own entry is its configuration with the least scratch, which `tuned` then has as picked.
    pub fn of(tuned: &mut TunedProject, mode: Mode, has_energy: bool) -> Result<Self, Failure> {
        let mut all = BTreeMap::new();
        let mut unshared = BTreeSet::new();
        for result in &tuned.results {
            let candidates = candidates(tuned, result, has_energy)?;
            let Some(leanest) = candidates.first() else { continue };
            // Which buffers two tasks can share would depend on both their choices.
            if candidates.iter().any(|other| other.scratch != leanest.scratch) {
                unshared.insert((result.task, result.device));
            }
            all.insert((result.task, result.device), candidates);
        }
        tuned.picks = all.iter().map(|(place, candidates)| (*place, candidates[0].trial)).collect();

        let mut fronts = Self { costs: Costs::with_own_scratch(tuned, mode, &unshared)?, trials: BTreeMap::new() };
        if has_energy {
            fronts.add_powers(tuned);
        }
        for ((task, device), candidates) in all {
            fronts.add_candidates(tuned, task, device, &candidates);
        }
        Ok(fronts)
    }

    /// The position in its study of the trial that a task runs with. A time that is written by hand has none.
    pub fn trial(&self, task: TaskId, device: DeviceId, pick: Pick) -> Option<usize> {
        self.trials.get(&(task, device, pick)).copied()
    }

    /// Has `tuned` use these picks on these devices, and its studies' own choices on all others.
    pub fn apply(&self, tuned: &mut TunedProject, devices: &PerTask<DeviceId>, picks: &PerTask<Pick>) {
        let picked = |(task, &device)| Some(((task, device), self.trial(task, device, picks[task])?));
        tuned.picks = devices.iter_enumerated().filter_map(picked).collect();
    }

    fn add_powers(&mut self, tuned: &TunedProject) {
        let graph = &mut self.costs.isolated;
        graph.energy_unit = ENERGY_UNIT.to_owned();
        for (id, device) in graph.devices.iter_mut_enumerated() {
            device.power = tuned.project.device(id).power.busy;
            device.idle_power = idle_power(tuned, id);
        }
    }

    fn add_candidates(&mut self, tuned: &TunedProject, task: TaskId, device: DeviceId, candidates: &[Candidate]) {
        let host = tuned.project.device(device);
        let study = tuned.study(task, device).expect("candidates are from a study");
        let entry = &mut self.costs.isolated.tasks[task];
        let own = candidates[0];
        let Some(time) = entry.time[device] else { return };
        if let Some(energy) = own.energy {
            // In a loop, its time is that of all rounds.
            let rounds = time as f64 / own.time.max(1) as f64;
            entry.energy.resize(entry.time.len(), None);
            entry.energy[device] = Some((energy as f64 * rounds) as Energy);
        }
        self.trials.insert((task, device, None), own.trial);
        for other in &candidates[1..] {
            self.trials.insert((task, device, Some(entry.alternatives.len())), other.trial);
            let further = (other.scratch - own.scratch) * host.lane_count() as u64;
            entry.alternatives.push(Alternative {
                name: describe(&study.settings(&study.trials[other.trial])),
                device: host.name.clone(),
                time: other.time,
                energy: other.energy,
                memory: (further > 0).then_some(entry.memory + further),
            });
        }
    }
}

/// Those that no other beats in time, energy and scratch, by rising scratch and then time.
fn candidates(tuned: &TunedProject, result: &TaskTuning, has_energy: bool) -> Result<Vec<Candidate>, Failure> {
    let project = &tuned.project;
    let &TaskTuning { task, device, ref study, .. } = result;
    let has_a_source = project.has_a_source(task, device);
    let is_metered = has_energy && project.device(device).power.busy.is_none();
    let idling = siblings(tuned, device).map(|sibling| idle_power(tuned, sibling)).sum::<f64>();

    let mut all = Vec::new();
    for (position, trial) in study.trials.iter().enumerate().filter(|(_, trial)| may_be_picked(tuned, result, trial)) {
        let Some(time) = trial.measurement.competing_time() else { continue };
        let joules = trial.measurement.metrics.get(ENERGY).filter(|_| is_metered);
        let energy = joules.map(|joules| (joules * UNITS_PER_JOULE - idling * time as f64).max(0.0) as Energy);
        let mut candidate = Candidate { trial: position, time, energy, scratch: 0 };
        if has_a_source {
            let launch = project.launch(task, device, &study.index.space().values(&trial.configuration))?;
            candidate.time += overheads(tuned, task, device, &launch);
            candidate.scratch = launch.private.iter().map(|buffer| buffer.bytes).sum();
        }
        all.extend((energy.is_some() || !is_metered).then_some(candidate));
    }
    all.sort_by_key(|own| (own.scratch, own.time, own.energy));
    let mut unbeaten: Vec<Candidate> = Vec::new();
    for own in all {
        if !unbeaten.iter().any(|other| other.time <= own.time && other.energy <= own.energy) {
            unbeaten.push(own);
        }
    }
    Ok(unbeaten)
}

/// The front is verified for every task that shares it, and another trial only for the task that it was made for.
fn may_be_picked(tuned: &TunedProject, result: &TaskTuning, trial: &Trial) -> bool {
    let Some(chosen) = result.study.chosen() else { return false };
    // A loop is timed as a whole, in one configuration.
    if tuned.project.model[result.task].in_loop.is_some() || result.study.has_a_rule_to_pick_by() {
        return std::ptr::eq(trial, chosen);
    }
    let is_own = result.shared_with.is_none_or(|source| source.task == result.task);
    let is_on_the_front = result.study.front().any(|member| std::ptr::eq(member, trial));
    is_on_the_front || (is_own && trial.measurement.rule == chosen.measurement.rule)
}

/// The parts of one CPU have one counter, and share what it shows while they idle.
fn idle_power(tuned: &TunedProject, device: DeviceId) -> f64 {
    let measured = tuned.idle_powers.get(&device).map(|watts| watts / siblings(tuned, device).count() as f64);
    tuned.project.device(device).power.idle.or(measured).unwrap_or(0.0)
}

/// The devices that are parts of the same hardware, itself included.
fn siblings(tuned: &TunedProject, device: DeviceId) -> impl Iterator<Item = DeviceId> {
    let whole = |id| {
        let own = tuned.project.device(id);
        own.address.as_ref().map(|address| (own.hardware.kind, address.index))
    };
    tuned
        .project
        .device_ids()
        .filter(move |other| *other == device || whole(device).is_some_and(|own| Some(own) == whole(*other)))
}
