//! Chooses what a task's candidates are compared with, and remembers the choice.
//!
//! A task has one reference for all devices, so their results are compared with each other too.

use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::TaskId;
use cutset_model::space::Settings;
use cutset_space::Index;
use rand::SeedableRng;

use super::Tuner;
use crate::TuneError;
use crate::candidates::{Candidates, Shard};
use crate::measurement::Trial;
use crate::store::keys;
use crate::study::Reference;

/// How a task's inputs and expected outputs are made, as a key that takes no device to work out.
#[derive(Clone)]
pub(super) struct Recipe {
    pub key: String,
    pub reference: Reference,
}

impl Tuner<'_> {
    pub(super) fn recipe(&mut self, task: TaskId) -> Result<Option<Recipe>, TuneError> {
        for earlier in self.upstream(task, |tuner, task| tuner.truth.recipes.contains_key(&task)) {
            let recipe = self.choose_reference(earlier)?;
            self.truth.recipes.insert(earlier, recipe);
        }
        Ok(self.truth.recipes[&task].clone())
    }

    /// A key for the task's code and data. `of_writer` gives one for a task upstream, if there is one.
    pub(super) fn ingredients(
        &mut self,
        id: TaskId,
        of_writer: fn(&Self, TaskId) -> Option<String>,
    ) -> Result<Option<String>, TuneError> {
        let model = self.model;
        let mut data = Vec::new();
        for port in &model[id].ports {
            match port.from.map(|buffer| (buffer, self.kernel_writing(buffer))) {
                Some((buffer, Some(writer))) => {
                    let Some(key) = of_writer(self, writer) else { return Ok(None) };
                    let position = model[writer].ports.iter().position(|port| port.to == Some(buffer));
                    data.push(keys::output_of(&key, position.expect("a buffer's writer has a port for it")));
                }
                Some((buffer, None)) => data.extend(self.values(buffer)?.iter().map(|bytes| keys::of_bytes(bytes))),
                None => {}
            }
            let Some(output) = port.to.map(|id| &model[id]) else { continue };
            let Some(expected) = &output.expected else { continue };
            for set in 0..model.input_sets {
                data.push(keys::of_bytes(&output.generate(expected, set)?));
            }
        }
        Ok(Some(keys::ingredients(model, &model[id], self.kernel(id), &data)))
    }

    fn choose_reference(&mut self, id: TaskId) -> Result<Option<Recipe>, TuneError> {
        let (model, key) = (
            self.model,
            self.ingredients(id, |tuner, writer| Some(tuner.truth.recipes[&writer].as_ref()?.key.clone()))?,
        );
        let Some(key) = key else { return Ok(None) };

        let mut outputs = model[id].ports.iter().filter_map(|port| port.to).map(|buffer| &model[buffer]);
        let remembered = self.store.fact::<Reference>(&format!("reference {key}"))?;
        let may_reuse = self.may_reuse(&format!("reference {key}"));
        let reference = match remembered.filter(|reference| may_reuse && self.stands(id, reference)) {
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
        Ok(Some(Recipe { key: keys::recipe(&key, &reference), reference }))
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
    fn find_reference(&mut self, task: TaskId, key: &str) -> Result<Option<Reference>, TuneError> {
        let kernel = self.kernel(task);
        if let Some(other) = &kernel.reference {
            let first = |device: &usize| {
                let index = Index::new(&self.model.space(other, &self.devices[*device])).ok()?;
                index.first().map(|first| index.space().values(&first))
            };
            let values =
                other.baseline.clone().or_else(|| self.by_preference(task).iter().find_map(first)).unwrap_or_default();
            let reference = Reference::Kernel { name: other.name.clone(), config: other.settings(&values) };
            return self.rerun(task, &reference).map(|()| Some(reference));
        }
        if let Some(values) = &kernel.baseline {
            for device in self.able_devices(task, kernel, values) {
                if self.try_as_reference(task, key, device, values)? {
                    return Ok(Some(Reference::Baseline { config: kernel.settings(values) }));
                }
            }
        }
        for device in self.by_preference(task) {
            let candidates = Candidates::new(&self.indexes[task.0][device], Shard::WHOLE);
            let (budget, clock) = (
                self.site.options.budget.of(candidates.index.count()),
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
                    return Ok(Some(Reference::FirstToRun { config: kernel.settings(&values) }));
                }
            }
        }
        Ok(None)
    }

    /// A failure is a trial like any other: it is stored, and not tried again.
    fn try_as_reference(
        &mut self,
        task: TaskId,
        key: &str,
        device: usize,
        values: &[Value],
    ) -> Result<bool, TuneError> {
        let ledger = self.ledger(task, device);
        let key = keys::by_recipe(&format!("unreferenced {key}"), &ledger.device.hardware);
        let configuration = ledger.index.space().locate(values);
        let study = self.store.find_study(&key)?.filter(|_| !self.site.options.is_fresh);
        let known = study.map(|study| ledger.trials(study)).transpose()?.unwrap_or_default();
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
}
