//! Chooses what each task's candidates are compared with, and remembers the choice in the store.
//!
//! A task has one reference for all devices, so their results are compared with each other too.

use std::sync::Arc;

use cutset_model::device::DeviceId;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::{Loop, TaskId};
use cutset_model::space::{Configuration, Settings};
use cutset_model::stop::Stop;
use cutset_space::Index;
use cutset_store::{Measurement, Reference, keys};
use rand::SeedableRng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::Contents;
use super::context::TuningContext;
use super::pool::WorkerPools;
use super::reference_devices::{able_devices, devices_for_kernel, preferred_devices};
use super::reference_runner::{ReferenceOutcome, ReferenceRunner};
use super::stored_study::StoredStudy;
use super::target::Target;
use super::upstream::{kernel_writing, outputs_of, stated_outputs, upstream};
use crate::candidates::{Candidates, Random};
use crate::error::{TuneError, check_stop};
use crate::shard::Shard;
use crate::task_tuning::TaskOnDevice;
use crate::trial::Trial;

/// The first configurations have the plainest values, so this many are tried in order. If they fail, their neighbours
/// are likely to fail too, so the rest are random.
const TRIED_IN_ORDER: usize = 3;

pub(super) struct References<'a> {
    context: Arc<TuningContext<'a>>,
    pub runner: ReferenceRunner<'a>,
    /// A task that nothing can vouch for has `None`.
    recipes: FxHashMap<TaskId, Option<Recipe>>,
    outlines: FxHashMap<TaskId, String>,
    failures: FxHashMap<TaskOnDevice, EarlyFailures>,
}

/// How a task's inputs and expected outputs are made.
#[derive(Clone)]
pub(super) struct Recipe {
    /// This key takes no device to work out.
    pub key: String,
    pub reference: Reference,
}

/// The configurations that failed on the way to a reference. They are trials like any other.
#[derive(Default)]
pub(super) struct EarlyFailures {
    pub trials: Vec<Trial>,
    /// How many of them were not in the store.
    pub new: usize,
}

/// The tries at a reference on one device.
struct Tries<'a> {
    target: Target<'a>,
    /// The key of the study that keeps their failures.
    study_key: String,
    stored_failures: FxHashMap<Configuration, Measurement>,
}

impl<'a> References<'a> {
    pub fn new(context: &Arc<TuningContext<'a>>) -> Self {
        Self {
            context: context.clone(),
            runner: ReferenceRunner::new(context),
            recipes: FxHashMap::default(),
            outlines: FxHashMap::default(),
            failures: FxHashMap::default(),
        }
    }

    /// Returns a task's recipe, unless it or a task before it has no reference that runs.
    pub fn recipe(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<Option<Recipe>, TuneError> {
        let model = self.context.model;
        // The recipes of a loop's tasks are complete only with the last one.
        let is_done = |task| self.recipes.contains_key(&model.loop_of(task).map_or(task, Loop::last_task));
        for earlier in upstream(model, task, is_done) {
            let recipe = self.make_recipe(earlier, pools)?;
            self.recipes.insert(earlier, recipe);
            if let Some(own) = model.loop_of(earlier).filter(|own| own.last_task() == earlier) {
                self.close_recipes_of(own);
            }
        }
        Ok(self.recipes[&task].clone())
    }

    /// Until now, the recipes of a loop's tasks have been those of its first round.
    fn close_recipes_of(&mut self, own: &Loop) {
        let first_round: Option<Vec<_>> =
            own.tasks.iter().map(|task| Some(&*self.recipes[task].as_ref()?.key)).collect();
        let whole = first_round.map(|keys| keys::of_loop(self.context.model, own, &keys));
        for &task in &own.tasks {
            let in_the_loop = |(first, whole): (Recipe, _)| Recipe { key: keys::in_loop(&first.key, whole), ..first };
            let closed = self.recipes[&task].clone().zip(whole.as_deref()).map(in_the_loop);
            self.recipes.insert(task, closed);
        }
    }

    /// Returns a key for a task's code and data that leaves out all references, so that it takes no device.
    pub fn outline(&mut self, task: TaskId) -> Result<&str, TuneError> {
        let model = self.context.model;
        let is_done = |task| self.outlines.contains_key(&model.loop_of(task).map_or(task, Loop::last_task));
        for earlier in upstream(model, task, is_done) {
            let key_of = |writer| self.outlines.get(&writer).map(String::as_str);
            let outline = ingredients(&self.context, &mut self.runner.contents, earlier, key_of)?;
            self.outlines.insert(earlier, outline.expect("the tasks before it have outlines"));
            if let Some(own) = model.loop_of(earlier).filter(|own| own.last_task() == earlier) {
                self.close_outlines_of(own);
            }
        }
        Ok(&self.outlines[&task])
    }

    fn close_outlines_of(&mut self, own: &Loop) {
        let first_round: Vec<_> = own.tasks.iter().map(|task| self.outlines[task].as_str()).collect();
        let whole = keys::of_loop(self.context.model, own, &first_round);
        for &task in &own.tasks {
            self.outlines.insert(task, keys::in_loop(&self.outlines[&task], &whole));
        }
    }

    /// Hands over the failures that the search for a reference met on a device.
    pub fn take_failures(&mut self, task: TaskId, device: DeviceId) -> EarlyFailures {
        self.failures.remove(&TaskOnDevice { task, device }).unwrap_or_default()
    }

    fn make_recipe(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<Option<Recipe>, TuneError> {
        let key_of = |writer| self.recipes[&writer].as_ref().map(|recipe| recipe.key.as_str());
        let Some(key) = ingredients(&self.context, &mut self.runner.contents, task, key_of)? else { return Ok(None) };
        let model = self.context.model;
        if let Some(function) = model.supplied_references.get(&model[task].name) {
            // Nothing but its outputs can show that a function has changed.
            let outputs = self.runner.run_supplied(task, function, pools)?;
            let key = keys::recipe(&keys::of_bytes((key + &outputs).as_bytes()), &Reference::Expected);
            return Ok(Some(Recipe { key, reference: Reference::Expected }));
        }
        let Some(reference) = self.choose(task, &key, pools)? else { return Ok(None) };
        self.runner.decide(task, reference.clone());
        Ok(Some(Recipe { key: keys::recipe(&key, &reference), reference }))
    }

    fn choose(
        &mut self,
        task: TaskId,
        ingredients: &str,
        pools: &mut WorkerPools<'a>,
    ) -> Result<Option<Reference>, TuneError> {
        let TuningContext { model, store, .. } = *self.context;
        let outputs = outputs_of(model, task).count();
        if outputs > 0 && stated_outputs(model, task).count() == outputs {
            return Ok(Some(Reference::Expected));
        }
        let key = keys::fact::reference(ingredients);
        if !self.context.begin_renewal(&key)
            && let Some(remembered) = store.fact(&key)?
            && self.still_stands(task, &remembered)
        {
            return Ok(Some(remembered));
        }
        let found = self.find(task, ingredients, pools)?;
        if let Some(reference) = &found {
            store.set_fact(&key, reference)?;
        }
        Ok(found)
    }

    /// Whether a remembered choice is still the one to make. A configuration that the user has since excluded may
    /// have been excluded for being wrong.
    fn still_stands(&self, task: TaskId, reference: &Reference) -> bool {
        let kernel = self.context.kernel(task);
        let can_run = |kernel: &Kernel, values: &[Value]| !able_devices(&self.context, task, kernel, values).is_empty();
        let values = |config: &Settings| config.values().copied().collect::<Vec<_>>();
        match reference {
            Reference::Kernel { config, .. } => {
                kernel.reference.as_ref().is_some_and(|other| can_run(other, &values(config)))
            }
            Reference::Baseline { config } => can_run(kernel, &values(config)),
            Reference::FirstToRun { config } => {
                let is_listed = self.context.index(task, DeviceId(0)).space().locate_settings(config).is_some();
                let has_a_baseline = kernel.baseline.as_ref().is_some_and(|baseline| can_run(kernel, baseline));
                is_listed && can_run(kernel, &values(config)) && !has_a_baseline
            }
            Reference::Expected | Reference::Recording | Reference::None => false,
        }
    }

    /// Tries the reference kernel; or else the baseline, and then other configurations.
    fn find(
        &mut self,
        task: TaskId,
        ingredients: &str,
        pools: &mut WorkerPools<'a>,
    ) -> Result<Option<Reference>, TuneError> {
        let kernel = self.context.kernel(task);
        if let Some(other) = &kernel.reference {
            let config = other.settings(&self.values_of_reference_kernel(task, other));
            let reference = Reference::Kernel { name: other.name.clone(), config };
            self.runner.run_decided(task, &reference, pools)?;
            return Ok(Some(reference));
        }
        if let Some(values) = &kernel.baseline {
            for device in able_devices(&self.context, task, kernel, values) {
                let mut tries = self.tries(task, device, ingredients)?;
                if self.try_configuration(&mut tries, values, pools)? {
                    return Ok(Some(Reference::Baseline { config: kernel.settings(values) }));
                }
            }
        }
        for device in preferred_devices(&self.context, task) {
            let mut tries = self.tries(task, device, ingredients)?;
            if let Some(values) = self.first_to_run(&mut tries, pools)? {
                return Ok(Some(Reference::FirstToRun { config: kernel.settings(&values) }));
            }
        }
        Ok(None)
    }

    /// A reference kernel runs with its baseline, or else with its first feasible configuration.
    fn values_of_reference_kernel(&self, task: TaskId, kernel: &Kernel) -> Vec<Value> {
        let first_on = |device: DeviceId| {
            let index = Index::new(&self.context.model.space(kernel, self.context.device(device))).ok()?;
            index.first().map(|first| index.space().values(&first))
        };
        let first = || devices_for_kernel(&self.context, task, kernel).into_iter().find_map(first_on);
        kernel.baseline.clone().or_else(first).unwrap_or_default()
    }

    /// Tries configurations until one runs, or the search's budget or time is spent.
    fn first_to_run(
        &mut self,
        tries: &mut Tries<'a>,
        pools: &mut WorkerPools<'a>,
    ) -> Result<Option<Vec<Value>>, TuneError> {
        let Target { task, device_id: device, index, .. } = tries.target;
        let options = self.context.options();
        let budget = options.budget.of(index.count());
        let clock = options.time.map_or_else(Stop::default, |time| Stop::default().or_after(time));

        let failed = self.failures.get(&TaskOnDevice { task, device }).into_iter().flat_map(|early| &early.trials);
        let mut tried: FxHashSet<_> = failed.map(|trial| trial.configuration.clone()).collect();
        let candidates = Candidates::new(index, Shard::WHOLE);
        let mut random = Random::seed_from_u64(0);
        let order = candidates.iter().take(TRIED_IN_ORDER).chain(std::iter::from_fn(|| candidates.sample(&mut random)));
        for next in order {
            if tried.len() as u64 >= budget || (clock.is_due() && !tried.is_empty()) {
                break;
            }
            let values = index.space().values(&next);
            if tried.insert(next) && self.try_configuration(tries, &values, pools)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }

    fn tries(&self, task: TaskId, device: DeviceId, ingredients: &str) -> Result<Tries<'a>, TuneError> {
        let target = Target::new(&self.context, task, device);
        let study_key = keys::before_reference(ingredients, &target.device.hardware);
        let mut stored_failures = FxHashMap::default();
        if !self.context.options().is_fresh
            && let Some(study) = StoredStudy::find(&target, &study_key)?
        {
            stored_failures.extend(study.trials(false)?.into_iter().map(|own| (own.configuration, own.measurement)));
        }
        Ok(Tries { target, study_key, stored_failures })
    }

    /// Returns whether a configuration works as the reference. If it does, its outputs are kept. If it does not, that
    /// is a trial, which is stored and not made again.
    fn try_configuration(
        &mut self,
        tries: &mut Tries<'a>,
        values: &[Value],
        pools: &mut WorkerPools<'a>,
    ) -> Result<bool, TuneError> {
        check_stop(&self.context.options().stop)?;
        let target = &tries.target;
        let place = TaskOnDevice { task: target.task, device: target.device_id };
        // A baseline need not be among the listed values.
        let listed = target.index.space().locate(values);
        if let Some((configuration, measurement)) =
            listed.as_ref().and_then(|own| tries.stored_failures.remove_entry(own))
        {
            self.failures.entry(place).or_default().trials.push(Trial { configuration, measurement });
            return Ok(false);
        }
        let Some(measurement) = self.run_and_keep(target, values, pools)? else { return Ok(true) };
        if let Some(configuration) = listed {
            let trial = Trial { configuration, measurement };
            StoredStudy::open(target, &[&tries.study_key])?.save(&trial)?;
            let failures = self.failures.entry(place).or_default();
            failures.trials.push(trial);
            failures.new += 1;
        }
        Ok(false)
    }

    /// Runs a configuration and keeps its outputs, or else returns its failure.
    fn run_and_keep(
        &mut self,
        target: &Target<'a>,
        values: &[Value],
        pools: &mut WorkerPools<'a>,
    ) -> Result<Option<Measurement>, TuneError> {
        let outputs = match self.runner.run(target, target.kernel, values, pools)? {
            ReferenceOutcome::Produced(outputs) => outputs,
            ReferenceOutcome::Failed(failure) => return Ok(Some(*failure)),
        };
        // The user vouches for the baseline. Any other that gets a stated output wrong is not trusted with the rest.
        let is_baseline = target.kernel.baseline.as_deref() == Some(values);
        if !is_baseline && let Some(failure) = self.runner.contradiction(target.task, &outputs)? {
            return Ok(Some(failure));
        }
        self.runner.contents.keep_outputs(target.task, outputs)?;
        Ok(None)
    }
}

/// Returns a key for a task's code and data, unless `key_of` has none for a task that writes one of its inputs.
fn ingredients<'k>(
    context: &TuningContext,
    contents: &mut Contents,
    task: TaskId,
    key_of: impl Fn(TaskId) -> Option<&'k str>,
) -> Result<Option<String>, TuneError> {
    let model = context.model;
    let mut data = Vec::new();
    for port in &model[task].ports {
        if let Some(input) = port.from {
            if let Some(writer) = kernel_writing(model, input) {
                let Some(key) = key_of(writer) else { return Ok(None) };
                let position = model[writer].ports.iter().position(|port| port.to == Some(input));
                data.push(keys::output_of(key, position.expect("a buffer's writer has a port for it")));
            } else {
                data.extend(contents.values(input)?.iter().map(|bytes| keys::of_bytes(bytes)));
            }
        }
        if let Some(output) = port.to {
            for set in 0..model.input_sets {
                data.extend(contents.stated(output, set)?.map(|bytes| keys::of_bytes(&bytes)));
            }
        }
    }
    Ok(Some(keys::ingredients(model, &model[task], context.kernel(task), &data)))
}
