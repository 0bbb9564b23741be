//! The data that each task is tuned on, and the outputs that its candidates must match.
//!
//! A task has one reference for all devices, so their results are compared with each other too. Its outputs are the
//! inputs of the tasks downstream. Nothing runs until something has to be measured.

use std::sync::Arc;

use cutset_device::worker::{PortData, Request};
use cutset_model::data::Data;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::launch::Launch;
use cutset_model::model::{BufferId, TaskId};
use cutset_model::space::{Configuration, Settings, describe};
use cutset_space::Index;
use rand::SeedableRng;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::expected::{Expected, POISONS};
use super::trial::Attempt;
use super::worker::{Setback, Supply, failed};
use super::{Tuner, keys};
use crate::Error;
use crate::measurement::{Outcome, Trial};
use crate::strategy::Candidates;
use crate::study::Reference;

/// For each input set.
type Contents = Vec<Arc<[u8]>>;

#[derive(Default)]
pub(super) struct Truth {
    /// `None` for a task that nothing can vouch for.
    recipes: FxHashMap<TaskId, Option<Recipe>>,
    values: FxHashMap<BufferId, Contents>,
    poisons: FxHashMap<BufferId, Contents>,
    /// The failures on the way to a reference, by task and device, and how many of them are new.
    pub failures: FxHashMap<(TaskId, usize), (Vec<Trial>, usize)>,
}

#[derive(Clone)]
pub(super) struct Recipe {
    pub key: String,
    pub reference: Reference,
}

impl Tuner<'_> {
    pub(super) fn recipe(&mut self, task: TaskId) -> Result<Option<Recipe>, Error> {
        for earlier in self.upstream(task, |tuner, task| tuner.truth.recipes.contains_key(&task)) {
            let recipe = self.choose_reference(earlier)?;
            self.truth.recipes.insert(earlier, recipe);
        }
        Ok(self.truth.recipes[&task].clone())
    }

    /// The inputs and the expected outputs of a task that has a recipe.
    pub(super) fn supply(&mut self, task: TaskId) -> Result<Arc<Supply>, Error> {
        self.produce(task)?;
        self.buffers(task, true)
    }

    /// `task` and the kernels that it depends on, in order, as far back as those that are `done`.
    fn upstream(&self, task: TaskId, done: impl Fn(&Self, TaskId) -> bool) -> Vec<TaskId> {
        let (mut found, mut open) = (std::collections::BTreeSet::new(), vec![task]);
        while let Some(next) = open.pop() {
            if !done(self, next) && found.insert(next) {
                open.extend(self.model[next].ports.iter().filter_map(|port| self.kernel_writing(port.from?)));
            }
        }
        found.into_iter().collect()
    }

    fn kernel_writing(&self, buffer: BufferId) -> Option<TaskId> {
        self.model[buffer].writer.filter(|writer| self.model[*writer].kernel.is_some())
    }

    fn choose_reference(&mut self, id: TaskId) -> Result<Option<Recipe>, Error> {
        let (model, kernel) = (self.model, self.kernel(id));
        let mut ingredients = vec![keys::code(model, &model[id], kernel), model.input_sets.to_string()];
        for port in &model[id].ports {
            match port.from.map(|buffer| (buffer, self.kernel_writing(buffer))) {
                Some((buffer, Some(writer))) => {
                    let Some(recipe) = &self.truth.recipes[&writer] else { return Ok(None) };
                    ingredients.push(format!(
                        "{} {:?}",
                        recipe.key,
                        model[writer].ports.iter().position(|port| port.to == Some(buffer))
                    ));
                }
                Some((buffer, None)) => {
                    ingredients.extend(self.values(buffer)?.iter().map(|bytes| keys::of_bytes(bytes)))
                }
                None => {}
            }
            for (buffer, data) in
                port.to.iter().filter_map(|buffer| Some((&model[*buffer], model[*buffer].expected.as_ref()?)))
            {
                (0..model.input_sets).try_for_each(|set| {
                    buffer.generate(data, set).map(|bytes| ingredients.push(keys::of_bytes(&bytes)))
                })?;
            }
        }
        let rival = kernel.reference.as_ref().map(|other| (keys::code(model, &model[id], other), &other.baseline));
        let key = keys::digest(&json!([ingredients, kernel.baseline, rival]));

        let mut outputs = model[id].ports.iter().filter_map(|port| port.to).map(|buffer| &model[buffer]);
        let remembered = self.store.fact::<Reference>(&format!("reference {key}"))?;
        let reference = match remembered.filter(|reference| self.stands(id, reference)) {
            _ if outputs.clone().next().is_some() && outputs.all(|output| output.expected.is_some()) => {
                Reference::Expected
            }
            Some(reference) => reference,
            None => {
                let Some(reference) = self.find_reference(id, &key)? else { return Ok(None) };
                self.store.set_fact(&format!("reference {key}"), &reference)?;
                reference
            }
        };
        Ok(Some(Recipe { key: keys::digest(&json!([key, reference])), reference }))
    }

    /// Whether a remembered choice is still the one to make. A configuration that the user has since excluded may
    /// have been excluded for being wrong.
    fn stands(&self, task: TaskId, reference: &Reference) -> bool {
        let kernel = self.kernel(task);
        let can_run = |kernel: &Kernel, values: &[Value]| !self.able_devices(task, kernel, values).is_empty();
        let values = |config: &Settings| config.values().copied().collect::<Vec<_>>();
        match reference {
            Reference::Kernel { config, .. } => {
                kernel.reference.as_ref().is_some_and(|other| can_run(other, &values(config)))
            }
            Reference::Baseline { config } => can_run(kernel, &values(config)),
            Reference::FirstToRun { config } => {
                let is_listed = self.indexes[task.0][0].space().locate_settings(config).is_some();
                is_listed
                    && can_run(kernel, &values(config))
                    && !kernel.baseline.as_ref().is_some_and(|baseline| can_run(kernel, baseline))
            }
            _ => false,
        }
    }

    /// Tries the reference kernel; or the baseline, and then other configurations within the budget.
    fn find_reference(&mut self, task: TaskId, key: &str) -> Result<Option<Reference>, Error> {
        let kernel = self.kernel(task);
        if let Some(other) = &kernel.reference {
            let first = |device: &usize| {
                let index = Index::new(&self.model.space(other, &self.devices[*device])).ok()?;
                index.first().map(|first| index.space().values(&first))
            };
            let values =
                other.baseline.clone().or_else(|| self.by_preference(task).iter().find_map(first)).unwrap_or_default();
            let reference = Reference::Kernel { name: other.name.clone(), config: named(other, &values) };
            return self.rerun(task, &reference).map(|()| Some(reference));
        }
        if let Some(values) = &kernel.baseline {
            for device in self.able_devices(task, kernel, values) {
                if self.try_as_reference(task, key, device, values)? {
                    return Ok(Some(Reference::Baseline { config: named(kernel, values) }));
                }
            }
        }
        for device in self.by_preference(task) {
            let candidates = Candidates { index: self.indexes[task.0][device].clone(), only: None };
            let (budget, clock) = (
                self.site.options.budget.of(&candidates),
                self.site.options.time.map(|time| (std::time::Instant::now(), time)),
            );
            let (mut random, mut tried) = (rand_pcg::Pcg64Mcg::seed_from_u64(0), rustc_hash::FxHashSet::default());
            tried.extend(
                self.truth
                    .failures
                    .get(&(task, device))
                    .iter()
                    .flat_map(|(trials, _)| trials)
                    .map(|trial| trial.configuration.clone()),
            );
            // The first values are the plainest, but if they fail, their neighbours are likely to fail too.
            let mut order = candidates.iter().take(3).chain(std::iter::from_fn(|| candidates.sample(&mut random)));
            while (tried.len() as u64) < budget
                && (tried.is_empty() || clock.is_none_or(|(start, time)| start.elapsed() < time))
            {
                let next = order.find(|next| tried.insert(next.clone())).expect("the budget is within the space");
                let values = candidates.index.space().values(&next);
                if self.try_as_reference(task, key, device, &values)? {
                    return Ok(Some(Reference::FirstToRun { config: named(kernel, &values) }));
                }
            }
        }
        Ok(None)
    }

    /// A failure is a trial like any other: it is stored, and not tried again.
    fn try_as_reference(&mut self, task: TaskId, key: &str, device: usize, values: &[Value]) -> Result<bool, Error> {
        let (ledger, key) =
            (self.ledger(task, device), keys::by_recipe(&format!("unreferenced {key}"), &self.devices[device]));
        let configuration = ledger.index.space().locate(values);
        let known = self.store.find_study(&key)?.map(|study| ledger.trials(study)).transpose()?.unwrap_or_default();
        let (trial, is_new) = match known.into_iter().find(|trial| Some(&trial.configuration) == configuration.as_ref())
        {
            Some(trial) => (trial, false),
            None => {
                let Err(measurement) = self.run_reference(task, ledger.kernel, values, device)? else {
                    return Ok(true);
                };
                let Some(configuration) = configuration else { return Ok(false) };
                let trial = Trial { configuration, measurement: *measurement };
                ledger.save(ledger.open(&[&key])?, &trial)?;
                (trial, true)
            }
        };
        let (trials, new) = self.truth.failures.entry((task, device)).or_default();
        trials.push(trial);
        *new += usize::from(is_new);
        Ok(false)
    }

    /// Makes sure that the outputs of `task`, which has a recipe, are known.
    fn produce(&mut self, task: TaskId) -> Result<(), Error> {
        let is_known = |tuner: &Self, task: TaskId| {
            tuner.model[task]
                .ports
                .iter()
                .filter_map(|port| port.to)
                .all(|buffer| tuner.truth.values.contains_key(&buffer))
        };
        for earlier in self.upstream(task, is_known) {
            match self.truth.recipes[&earlier].clone().expect("a recipe needs those upstream").reference {
                Reference::Expected => self.keep_outputs(earlier, FxHashMap::default())?,
                reference => self.rerun(earlier, &reference)?,
            }
        }
        Ok(())
    }

    /// Runs a reference that has been decided on, on the first device where it works.
    fn rerun(&mut self, task: TaskId, reference: &Reference) -> Result<(), Error> {
        let own = self.kernel(task);
        let (kernel, config) = match reference {
            Reference::Kernel { config, .. } => (own.reference.as_deref().unwrap_or(own), config),
            Reference::Baseline { config } | Reference::FirstToRun { config } => (own, config),
            _ => unreachable!("only a kernel can be run"),
        };
        let (values, mut cause) =
            (config.values().copied().collect::<Vec<_>>(), "it is feasible on no device that is present".to_owned());
        for device in
            if values.len() == kernel.parameters.len() { self.able_devices(task, kernel, &values) } else { Vec::new() }
        {
            match self.run_reference(task, kernel, &values, device)? {
                Ok(()) => return Ok(()),
                Err(failure) => {
                    cause = format!("{} on `{}`: {}", failure.outcome, self.devices[device].name, failure.log)
                }
            }
        }
        let (task, config) = (&self.model[task].name, describe(config));
        Err(Error::NoReference(format!(
            "the reference of task `{task}`, kernel `{}` with {config}, does not run: {cause}",
            kernel.name
        )))
    }

    fn run_reference(
        &mut self,
        task: TaskId,
        kernel: &Kernel,
        values: &[Value],
        device: usize,
    ) -> Result<Result<(), Box<crate::Measurement>>, Error> {
        let model = self.model;
        model[task]
            .ports
            .iter()
            .filter_map(|port| self.kernel_writing(port.from?))
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|writer| self.produce(writer))?;
        let (supply, start) = (self.buffers(task, false)?, std::time::Instant::now());
        let launch = super::launch(model, task, kernel, values, &self.devices[device])?;
        let outputs = self.run_twice(task, device, launch, &supply);
        self.spent_on_references += start.elapsed();
        match outputs {
            Ok(outputs) => self.keep_outputs(task, outputs).map(Ok),
            Err(Setback::Trial(failure)) => Ok(Err(failure)),
            Err(Setback::Signature(message)) => {
                Err(Error::Input(Diagnostic::error(message).at(kernel.location.clone()).into()))
            }
            Err(Setback::Fatal(error)) => Err(error),
        }
    }

    fn run_twice(
        &mut self,
        task: TaskId,
        device: usize,
        launch: Launch,
        supply: &Arc<Supply>,
    ) -> Result<FxHashMap<BufferId, Vec<Expected>>, Setback> {
        let (model, worker) = (self.model, self.worker(device));
        Attempt::new(Configuration(Vec::new()), launch).load(worker, supply)?;
        let first = worker.call(&Request::Produce { shelf: 0, poison: POISONS[0] }, &[])?.1;
        let second = worker.call(&Request::Produce { shelf: 0, poison: POISONS[1] }, &[])?.1;
        let written = model[task].ports.iter().filter_map(|port| Some((port, port.to?)));
        let mut outputs: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for ((port, id), runs) in written.cycle().zip(first.into_iter().zip(second)) {
            let expected = Expected::from_two_runs(
                model[id].kernel_layout().element,
                model[id].tolerance,
                port.from.is_some(),
                runs.into(),
            );
            outputs.entry(id).or_default().push(
                expected.map_err(|cause| failed(Outcome::WrongOutput, format!("in `{}`, {cause}", port.argument)))?,
            );
        }
        Ok(outputs)
    }

    /// What the model states about an output comes before what the reference made of it.
    fn keep_outputs(&mut self, task: TaskId, mut produced: FxHashMap<BufferId, Vec<Expected>>) -> Result<(), Error> {
        for id in self.model[task].ports.iter().filter_map(|port| port.to) {
            let buffer = &self.model[id];
            let stated = |data, set| {
                buffer.generate(data, set).map(|values| Expected::stated(buffer.kernel_layout().element.scalar, values))
            };
            let sets = match &buffer.expected {
                Some(data) => (0..self.model.input_sets).map(|set| stated(data, set)).collect::<Result<_, _>>()?,
                None => produced.remove(&id).unwrap_or_default(),
            };
            if let Some(count) =
                sets.iter().map(|set| set.unwritten).max().filter(|count| *count > 0 && buffer.tolerance.is_some())
            {
                self.progress.warn(&format!(
                    "the reference leaves {count} values of `{}` unwritten; give the buffer a `fill`",
                    buffer.name
                ));
            }
            let (values, poisons) = sets.into_iter().map(|set| (Arc::from(set.values), Arc::from(set.poison))).unzip();
            self.truth.values.insert(id, values);
            self.truth.poisons.insert(id, poisons);
        }
        Ok(())
    }

    fn buffers(&mut self, task: TaskId, with_expected: bool) -> Result<Arc<Supply>, Error> {
        let (model, mut supply) = (self.model, Supply { sets: Vec::new(), blobs: Vec::new() });
        for set in 0..model.input_sets as usize {
            let mut ports = Vec::new();
            for port in &model[task].ports {
                let (buffer, element) = (&model[port.buffer()], model[port.buffer()].kernel_layout().element);
                supply.blobs.push(match port.from {
                    Some(input) => self.values(input)?[set].clone(),
                    None if with_expected => self.truth.poisons[&port.buffer()][set].clone(),
                    None => vec![0; buffer.bytes as usize].into(),
                });
                let expected = port
                    .to
                    .zip(buffer.tolerance)
                    .filter(|_| with_expected)
                    .map(|(id, tolerance)| (&self.truth.values[&id][set], tolerance));
                supply.blobs.extend(expected.map(|(values, _)| values.clone()));
                let allowance = expected.map(|(values, tolerance)| tolerance.allowance(element.scalar, values));
                ports.push(PortData {
                    name: port.argument.clone(),
                    element,
                    is_read: port.from.is_some(),
                    is_written: port.to.is_some(),
                    allowance,
                });
            }
            supply.sets.push(ports);
        }
        Ok(Arc::new(supply))
    }

    /// What a kernel wrote, which must be known by now, or else what the host provides.
    fn values(&mut self, id: BufferId) -> Result<&Contents, Error> {
        if !self.truth.values.contains_key(&id) {
            let buffer = &self.model[id];
            let generate = |set| match buffer.data {
                Some(_) => buffer.input(set),
                // A task without a kernel writes it.
                None => buffer.generate(&Data::default_for(buffer.kernel_layout().element), set),
            };
            self.truth.values.insert(
                id,
                (0..self.model.input_sets).map(|set| generate(set).map(Arc::from)).collect::<Result<_, _>>()?,
            );
        }
        Ok(&self.truth.values[&id])
    }

    /// The devices that are present and open to the task, CPUs last.
    fn by_preference(&self, task: TaskId) -> Vec<usize> {
        let is_open =
            |at: &usize| self.devices[*at].address.is_some() && self.model[task].may_use(&self.devices[*at].name);
        let mut devices: Vec<_> = (0..self.devices.len()).filter(is_open).collect();
        devices.sort_by_key(|at| self.devices[*at].is_cpu());
        let mut seen = rustc_hash::FxHashSet::default();
        devices.retain(|at| seen.insert((&self.devices[*at].hardware, Arc::as_ptr(&self.indexes[task.0][*at]))));
        devices
    }

    fn able_devices(&self, task: TaskId, kernel: &Kernel, values: &[Value]) -> Vec<usize> {
        let is_able = |at: &usize| self.model.space(kernel, &self.devices[*at]).is_feasible(values) == Ok(true);
        self.by_preference(task).into_iter().filter(is_able).collect()
    }
}

pub(super) fn named(kernel: &Kernel, values: &[Value]) -> Settings {
    kernel.parameters.iter().map(|parameter| parameter.name.clone()).zip(values.iter().copied()).collect()
}
