//! The data that each task is tuned on, and the outputs that its candidates must match.
//!
//! The outputs of a task's reference are the inputs of the tasks downstream. Nothing runs until something has
//! to be measured.

use std::sync::Arc;

use cutset_device::worker::{PortData, WorkerRequest};
use cutset_model::data::Data;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::{BufferId, TaskId, TaskPort};
use cutset_model::space::{Configuration, describe};
use cutset_plan::launch::Launch;
use rustc_hash::FxHashMap;

use super::Tuner;
use super::expected::{Expected, POISONS};
use super::reference::Recipe;
use super::supply::{SuppliedPort, Supply};
use super::trial::Attempt;
use super::worker::{Setback, failed};
use crate::TuneError;
use crate::measurement::{Outcome, Trial};
use crate::store::keys;
use crate::study::Reference;

/// For each input set.
type Contents = Vec<Arc<[u8]>>;

#[derive(Default)]
pub(super) struct Truth {
    /// `None` for a task that nothing can vouch for.
    pub recipes: FxHashMap<TaskId, Option<Recipe>>,
    /// A recipe's key, without the references.
    pub outlines: FxHashMap<TaskId, String>,
    values: FxHashMap<BufferId, Contents>,
    poisons: FxHashMap<BufferId, Contents>,
    /// The latest supply, which a worker that has it need not be sent again.
    supplied: Option<(TaskId, Arc<Supply>)>,
    /// The failures on the way to a reference, by task and device, and how many of them are new.
    pub failures: FxHashMap<(TaskId, usize), (Vec<Trial>, usize)>,
}

impl Tuner<'_> {
    /// The inputs and the expected outputs of a task that has a recipe.
    pub(super) fn supply(&mut self, task: TaskId) -> Result<Arc<Supply>, TuneError> {
        if let Some((_, supply)) = self.truth.supplied.as_ref().filter(|(latest, _)| *latest == task) {
            return Ok(supply.clone());
        }
        self.produce(task)?;
        let supply = self.buffers(task, true)?;
        self.truth.supplied = Some((task, supply.clone()));
        Ok(supply)
    }

    /// `task` and the kernels that it depends on, in order, as far back as those that are `done`.
    pub(super) fn upstream(&self, task: TaskId, done: impl Fn(&Self, TaskId) -> bool) -> Vec<TaskId> {
        let (mut found, mut open) = (std::collections::BTreeSet::new(), vec![task]);
        while let Some(next) = open.pop() {
            if !done(self, next) && found.insert(next) {
                open.extend(self.model[next].ports.iter().filter_map(|port| self.kernel_writing(port.from?)));
            }
        }
        found.into_iter().collect()
    }

    pub(super) fn kernel_writing(&self, buffer: BufferId) -> Option<TaskId> {
        self.model[buffer].writer.filter(|writer| self.model[*writer].kernel.is_some())
    }

    /// Makes sure that the outputs of `task`, which has a recipe, are known.
    fn produce(&mut self, task: TaskId) -> Result<(), TuneError> {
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
    pub(super) fn rerun(&mut self, task: TaskId, reference: &Reference) -> Result<(), TuneError> {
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
        Err(TuneError::NoReference(format!(
            "the reference of task `{task}`, kernel `{}` with {config}, does not run: {cause}",
            kernel.name
        )))
    }

    pub(super) fn run_reference(
        &mut self,
        task: TaskId,
        kernel: &Kernel,
        values: &[Value],
        device: usize,
    ) -> Result<Result<(), Box<crate::Measurement>>, TuneError> {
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
                Err(TuneError::Input(Diagnostic::error(message).at(kernel.location.clone()).into()))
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
        let model = self.model;
        let worker = self.worker(device);
        Attempt::new(Configuration(Vec::new()), launch).load(worker, supply)?;
        let first = worker.call(&WorkerRequest::Produce { candidate: 0, poison: POISONS[0] }, &[])?.1;
        let second = worker.call(&WorkerRequest::Produce { candidate: 0, poison: POISONS[1] }, &[])?.1;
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
    fn keep_outputs(
        &mut self,
        task: TaskId,
        mut produced: FxHashMap<BufferId, Vec<Expected>>,
    ) -> Result<(), TuneError> {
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
                self.site.progress.warn(&format!(
                    "the reference leaves {count} values of `{}` unwritten. If `global`, the shape and the scalars are right, give the buffer a `fill`",
                    buffer.name
                ));
            }
            let (values, poisons) = sets.into_iter().map(|set| (Arc::from(set.values), Arc::from(set.poison))).unzip();
            self.truth.values.insert(id, values);
            self.truth.poisons.insert(id, poisons);
        }
        Ok(())
    }

    fn buffers(&mut self, task: TaskId, with_expected: bool) -> Result<Arc<Supply>, TuneError> {
        let model = self.model;
        let mut sets = Vec::new();
        for set in 0..model.input_sets as usize {
            let ports = model[task].ports.iter().map(|port| self.supplied_port(port, set, with_expected));
            sets.push(ports.collect::<Result<_, _>>()?);
        }
        Ok(Arc::new(Supply { sets, rule: keys::rule(model, &model[task]) }))
    }

    fn supplied_port(&mut self, port: &TaskPort, set: usize, with_expected: bool) -> Result<SuppliedPort, TuneError> {
        let buffer = &self.model[port.buffer()];
        let element = buffer.kernel_layout().element;
        let initial = match port.from {
            Some(input) => self.values(input)?[set].clone(),
            None if with_expected => self.truth.poisons[&port.buffer()][set].clone(),
            None => vec![0; buffer.bytes as usize].into(),
        };
        let verified = port.to.zip(buffer.tolerance).filter(|_| with_expected);
        let expected = verified.map(|(output, tolerance)| (self.truth.values[&output][set].clone(), tolerance));
        let data = PortData {
            name: port.argument.clone(),
            element,
            is_read: port.from.is_some(),
            is_written: port.to.is_some(),
            allowance: expected.as_ref().map(|(values, tolerance)| tolerance.allowance(element.scalar, values)),
        };
        Ok(SuppliedPort { data, initial, expected })
    }

    /// What a kernel wrote, which must be known by now, or else what the host provides.
    pub(super) fn values(&mut self, id: BufferId) -> Result<&Contents, TuneError> {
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
    pub(super) fn by_preference(&self, task: TaskId) -> Vec<usize> {
        let is_open =
            |at: &usize| self.devices[*at].address.is_some() && self.model[task].may_use(&self.devices[*at].name);
        let mut devices: Vec<_> = (0..self.devices.len()).filter(is_open).collect();
        devices.sort_by_key(|at| self.devices[*at].is_cpu());
        let mut seen = rustc_hash::FxHashSet::default();
        devices.retain(|at| seen.insert((&self.devices[*at].hardware, Arc::as_ptr(&self.indexes[task.0][*at]))));
        devices
    }

    pub(super) fn able_devices(&self, task: TaskId, kernel: &Kernel, values: &[Value]) -> Vec<usize> {
        let is_able = |at: &usize| self.model.space(kernel, &self.devices[*at]).is_feasible(values) == Ok(true);
        self.by_preference(task).into_iter().filter(is_able).collect()
    }
}
