//! Runs references, to learn the outputs that a task's candidates must match.
//!
//! Those outputs are also the inputs of the tasks downstream. Nothing runs until something has to be measured.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_device::process::Blobs;
use cutset_model::device::DeviceId;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::TaskId;
use cutset_model::space::{Settings, describe};
use cutset_store::{Measurement, Outcome, Reference};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Contents, Produced, Purpose};
use super::context::TuningContext;
use super::expected::{Expected, FIRST_POISON, Output, SECOND_POISON, TwoRuns};
use super::pool::WorkerPools;
use super::setback::{Setback, killed_again};
use super::target::Target;
use super::task_data::TaskData;
use super::upstream::{kernels_feeding, outputs_of, upstream};
use crate::error::TuneError;

pub(super) struct ReferenceRunner<'a> {
    context: Arc<TuningContext<'a>>,
    pub contents: Contents<'a>,
    /// The reference of each task that has one so far.
    decided: FxHashMap<TaskId, Reference>,
    /// A worker that has the very same data need not be sent it again, so the latest is kept.
    latest: Option<LatestData>,
    pub spent: Duration,
}

struct LatestData {
    task: TaskId,
    data: Arc<TaskData>,
}

/// How the run of a would-be reference ended.
pub(super) enum ReferenceOutcome {
    Produced(Produced),
    Failed(Box<Measurement>),
}

impl<'a> ReferenceRunner<'a> {
    pub fn new(context: &Arc<TuningContext<'a>>) -> Self {
        let contents = Contents::new(context);
        Self { context: context.clone(), contents, decided: FxHashMap::default(), latest: None, spent: Duration::ZERO }
    }

    /// Notes a task's reference. It runs only when its outputs are needed.
    pub fn decide(&mut self, task: TaskId, reference: Reference) {
        self.decided.insert(task, reference);
    }

    /// Returns the inputs and the expected outputs of a task whose reference is decided.
    pub fn task_data(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<Arc<TaskData>, TuneError> {
        if let Some(latest) = self.latest.as_ref().filter(|latest| latest.task == task) {
            return Ok(latest.data.clone());
        }
        self.produce_outputs(task, pools)?;
        let data = self.contents.task_data(task, Purpose::Candidates)?;
        self.latest = Some(LatestData { task, data: data.clone() });
        Ok(data)
    }

    /// Makes sure that the outputs of a task, and of all before it, are known.
    fn produce_outputs(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<(), TuneError> {
        for earlier in upstream(self.context.model, task, |task| self.contents.has_outputs_of(task)) {
            let reference =
                self.decided.get(&earlier).expect("a task has a reference only if all before it do").clone();
            self.run_decided(earlier, &reference, pools)?;
        }
        Ok(())
    }

    /// Runs a reference that has been decided on, on the first device where it works, and keeps its outputs.
    pub fn run_decided(
        &mut self,
        task: TaskId,
        reference: &Reference,
        pools: &mut WorkerPools<'a>,
    ) -> Result<(), TuneError> {
        let own = self.context.kernel(task);
        match reference {
            Reference::Expected => {
                self.contents.require_room_for_outputs(task)?;
                self.contents.keep_outputs(task, Produced::default())
            }
            Reference::Kernel { config, .. } => {
                self.run_anywhere(task, own.reference.as_deref().unwrap_or(own), config, pools)
            }
            Reference::Baseline { config } | Reference::FirstToRun { config } => {
                self.run_anywhere(task, own, config, pools)
            }
            Reference::Recording | Reference::None => unreachable!("no task on a device is given such a reference"),
        }
    }

    fn run_anywhere(
        &mut self,
        task: TaskId,
        kernel: &Kernel,
        config: &Settings,
        pools: &mut WorkerPools<'a>,
    ) -> Result<(), TuneError> {
        let values: Vec<_> = config.values().copied().collect();
        let mut cause = "it is feasible on no device that is present".to_owned();
        for device in able_devices(&self.context, task, kernel, &values) {
            let target = Target::new(&self.context, task, device);
            match self.run(&target, kernel, &values, pools)? {
                ReferenceOutcome::Produced(outputs) => return self.contents.keep_outputs(task, outputs),
                ReferenceOutcome::Failed(failure) => {
                    cause = format!("{} on `{}`: {}", failure.outcome, target.device.name, failure.log);
                }
            }
        }
        Err(TuneError::NoReference(format!(
            "the reference of task `{}`, kernel `{}` with {}, does not run: {cause}",
            self.context.model[task].name,
            kernel.name,
            describe(config)
        )))
    }

    /// Runs a kernel twice on a task's inputs. It is for the caller to keep the outputs.
    pub fn run(
        &mut self,
        target: &Target<'a>,
        kernel: &Kernel,
        values: &[Value],
        pools: &mut WorkerPools<'a>,
    ) -> Result<ReferenceOutcome, TuneError> {
        for writer in kernels_feeding(self.context.model, target.task) {
            self.produce_outputs(writer, pools)?;
        }
        self.contents.require_room_for_outputs(target.task)?;
        let data = self.contents.task_data(target.task, Purpose::Reference)?;

        let start = Instant::now();
        let mut attempt = target.attempt_with(kernel, values)?;
        let runs = attempt.with_retry(pools[&target.device.hardware].first_measurer(), |attempt, worker| {
            attempt.load(worker, &data)?;
            let first = attempt.produce(worker, FIRST_POISON)?;
            let second = attempt.produce(worker, SECOND_POISON)?;
            Ok(paired(first, second))
        });
        let outputs = runs.and_then(|runs| expected_outputs(target, runs));
        self.spent += start.elapsed();

        match outputs {
            Ok(outputs) => Ok(ReferenceOutcome::Produced(outputs)),
            Err(Setback::Failed(failure)) => Ok(ReferenceOutcome::Failed(failure)),
            Err(Setback::Signature(message)) => Err(Diagnostic::error(message).at(kernel.location.clone()).into()),
            Err(Setback::Killed(cause)) => Err(killed_again(&attempt.description, &cause)),
            Err(Setback::Fatal(error)) => Err(error),
        }
    }

    /// Returns the failure of a run that got wrong an output which the model states.
    pub fn contradiction(&self, task: TaskId, produced: &Produced) -> Result<Option<Measurement>, TuneError> {
        let model = self.context.model;
        for output in outputs_of(model, task) {
            let buffer = &model[output];
            let Some(check) = buffer.check() else { continue };
            for (found, set) in produced.get(&output).into_iter().flatten().zip(0..) {
                if let Some(stated) = self.contents.stated(output, set)?
                    && let Err(mismatch) = check.compare_widely(&stated, &found.values)
                {
                    let log = format!("in `{}`, {mismatch}", buffer.name);
                    return Ok(Some(Measurement::failed(Outcome::WrongOutput, log)));
                }
            }
        }
        Ok(None)
    }
}

fn paired(first: Blobs, second: Blobs) -> Vec<TwoRuns> {
    first.into_iter().zip(second).map(|(first, second)| TwoRuns { first, second }).collect()
}

/// `runs` has each written port of the first input set, then each of the second, and so on.
fn expected_outputs(target: &Target, runs: Vec<TwoRuns>) -> Result<Produced, Setback> {
    let model = target.context.model;
    let written = model[target.task].ports.iter().filter_map(|port| Some((port, port.to?)));
    let mut outputs = Produced::default();
    for ((port, id), runs) in written.cycle().zip(runs) {
        let check = model[id].check();
        let element = &model[id].kernel_layout().element;
        let expected =
            Expected::from_two_runs(Output { element, check: check.as_ref(), is_in_place: port.from.is_some() }, runs)
                .map_err(|cause| Setback::failed(Outcome::WrongOutput, format!("in `{}`, {cause}", port.argument)))?;
        outputs.entry(id).or_default().push(expected);
    }
    Ok(outputs)
}

/// Returns the devices that may run a task's reference, with CPUs last. Of identical ones, it has only the first.
pub(super) fn preferred_devices(context: &TuningContext, task: TaskId) -> Vec<DeviceId> {
    let is_open = |id: &DeviceId| {
        let device = context.device(*id);
        device.address.is_some() && context.model[task].may_use(&device.name)
    };
    let mut open: Vec<_> = context.device_ids().filter(is_open).collect();
    open.sort_by_key(|id| context.device(*id).is_cpu());

    let mut seen = FxHashSet::default();
    let mut distinct = Vec::new();
    for id in open {
        if seen.insert((&context.device(id).hardware, Arc::as_ptr(context.index(task, id)))) {
            distinct.push(id);
        }
    }
    distinct
}

/// Returns those of the preferred devices on which these values are a feasible configuration of a kernel.
pub(super) fn able_devices(context: &TuningContext, task: TaskId, kernel: &Kernel, values: &[Value]) -> Vec<DeviceId> {
    if values.len() != kernel.parameters.len() {
        return Vec::new();
    }
    let mut devices = preferred_devices(context, task);
    devices.retain(|id| context.model.space(kernel, context.device(*id)).is_feasible(values) == Ok(true));
    devices
}
