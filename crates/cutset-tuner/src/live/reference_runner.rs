//! Runs references, to learn the outputs that a task's candidates must match.
//!
//! Those outputs are also the inputs of the tasks downstream. Nothing runs until something has to be measured.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_device::process::Blobs;
use cutset_model::SuppliedReference;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::{BufferId, Loop, TaskId};
use cutset_model::space::describe;
use cutset_store::{Measurement, Outcome, Reference, keys};
use rustc_hash::FxHashMap;

use super::contents::{Contents, Produced, Purpose, Sets};
use super::context::TuningContext;
use super::expected::{Expected, FIRST_POISON, Output, SECOND_POISON, TwoRuns};
use super::loops::{self, LoopOnDevice, Snapshot};
use super::pool::WorkerPools;
use super::reference_devices::Configured;
use super::setback::{Setback, killed_again};
use super::target::Target;
use super::task_data::TaskData;
use super::upstream::{kernels_feeding, stated_outputs, upstream};
use crate::error::TuneError;

pub(super) struct ReferenceRunner<'a> {
    context: Arc<TuningContext<'a>>,
    pub contents: Contents<'a>,
    /// The reference of each task that has one so far.
    decided: FxHashMap<TaskId, Reference>,
    /// For each task of a loop that has run whole, what it saw in some rounds.
    snapshots: FxHashMap<TaskId, Vec<Snapshot>>,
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
        Self {
            context: context.clone(),
            contents,
            decided: FxHashMap::default(),
            snapshots: FxHashMap::default(),
            latest: None,
            spent: Duration::ZERO,
        }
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
        let data = match self.context.model[task].in_loop {
            Some(_) => self.data_in_rounds(task, pools)?,
            None => self.contents.task_data(task, Purpose::Candidates)?,
        };
        self.latest = Some(LatestData { task, data: data.clone() });
        Ok(data)
    }

    /// The task's reference runs again on what it saw in each of those rounds, which shows what it writes there.
    fn data_in_rounds(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<Arc<TaskData>, TuneError> {
        let model = self.context.model;
        let inputs = loops::task_data(model, task, &self.snapshots[&task], None);
        let outputs = self.run_anywhere(task, &self.decided[&task].clone(), &inputs, pools)?;
        for (output, sets) in &outputs {
            self.contents.warn_of_unwritten_values(&model[*output], sets);
        }
        Ok(loops::task_data(model, task, &self.snapshots[&task], Some(&outputs)))
    }

    /// Makes sure that the outputs of a task, and of all before it, are known. Those of a loop are its last round's.
    pub fn produce_outputs(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<(), TuneError> {
        let model = self.context.model;
        let is_known = |task: TaskId| match model[task].in_loop {
            Some(_) => self.snapshots.contains_key(&task),
            None => self.contents.has_outputs_of(task),
        };
        for earlier in upstream(model, task, is_known) {
            match model.loop_of(earlier) {
                None => self.run_decided(earlier, &self.reference_of(earlier), pools)?,
                Some(own) if earlier == own.last_task() => self.run_loop(own, pools)?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Makes sure that a task's inputs are known. In a loop, they are those of the first round.
    fn produce_inputs(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<(), TuneError> {
        let model = self.context.model;
        for writer in kernels_feeding(model, task) {
            if model.loop_of(task).is_none_or(|own| !own.tasks.contains(&writer)) {
                self.produce_outputs(writer, pools)?;
            } else if !self.contents.has_outputs_of(writer) {
                self.run_decided(writer, &self.reference_of(writer), pools)?;
            }
        }
        Ok(())
    }

    fn reference_of(&self, task: TaskId) -> Reference {
        self.decided.get(&task).expect("a task has a reference only if all before it do").clone()
    }

    /// Runs a loop of references on a device that suits them all, and keeps what its last round leaves.
    fn run_loop(&mut self, own: &'a Loop, pools: &mut WorkerPools<'a>) -> Result<(), TuneError> {
        let context = self.context.clone();
        let chosen: Vec<_> =
            own.tasks.iter().map(|task| Configured::of(&context, *task, &self.reference_of(*task))).collect();
        let able: Vec<_> = chosen.iter().map(|one| one.able_devices(&context)).collect();
        let Some(&device) = able[0].iter().find(|device| able.iter().all(|others| others.contains(device))) else {
            return Err(TuneError::NoReference(format!(
                "no device can run the references of all tasks in loop `{}`; give them baselines that suit one",
                own.name
            )));
        };
        let launch = |one: &Configured| Target::new(&context, one.task, device).launch(one.kernel, &one.values);
        let launches = chosen.iter().map(launch).collect::<Result<_, _>>()?;
        let device = context.device(device);
        let whole =
            LoopOnDevice { model: context.model, own, device, launches, configurations: "its tasks' references" };

        let start = Instant::now();
        let trace = whole.trace(&mut self.contents, pools[&device.hardware].first_measurer())?;
        self.spent += start.elapsed();
        for (buffer, sets) in trace.finals {
            self.check_final(own, buffer, &sets)?;
            self.contents.keep_final(buffer, sets);
        }
        self.snapshots.extend(trace.snapshots);
        Ok(())
    }

    /// No single task can be blamed if a loop ends with other contents than the model states.
    fn check_final(&self, own: &Loop, id: BufferId, sets: &Sets) -> Result<(), TuneError> {
        let buffer = &self.context.model[id];
        for (found, set) in sets.iter().zip(0..) {
            if let Some((check, stated)) = buffer.check().zip(self.contents.stated(id, set)?)
                && let Err(mismatch) = check.compare_widely(&stated, found)
            {
                return Err(TuneError::NoReference(format!(
                    "with its tasks' references, loop `{}` does not end with the expected `{}`: {mismatch}",
                    own.name, buffer.name
                )));
            }
        }
        Ok(())
    }

    /// Runs a reference that has been decided on, and keeps its outputs.
    pub fn run_decided(
        &mut self,
        task: TaskId,
        reference: &Reference,
        pools: &mut WorkerPools<'a>,
    ) -> Result<(), TuneError> {
        if *reference == Reference::Expected {
            self.contents.require_room_for_outputs(task)?;
            return self.contents.keep_outputs(task, Produced::default());
        }
        let inputs = self.first_inputs(task, pools)?;
        let outputs = self.run_anywhere(task, reference, &inputs, pools)?;
        self.contents.keep_outputs(task, outputs)
    }

    /// Decides on a function as a task's reference, and keeps its outputs. Returns their digests.
    pub fn run_supplied(
        &mut self,
        task: TaskId,
        function: &SuppliedReference,
        pools: &mut WorkerPools<'a>,
    ) -> Result<String, TuneError> {
        let model = self.context.model;
        let mut produced = Produced::default();
        let mut digests = String::new();
        for ports in &self.first_inputs(task, pools)?.sets {
            let read = ports.iter().filter(|port| port.description.is_read);
            let inputs: Vec<_> = read.map(|port| &*port.initial).collect();
            let outputs = function.0(&inputs).map_err(|cause| {
                TuneError::NoReference(format!("the reference of task `{}` failed: {cause}", model[task].name))
            })?;
            for (id, values) in model[task].ports.iter().filter_map(|port| port.to).zip(outputs) {
                digests += &keys::of_bytes(&values);
                produced.entry(id).or_default().push(Expected::stated(&model[id].kernel_layout().element, values));
            }
        }
        self.decide(task, Reference::Expected);
        self.contents.keep_outputs(task, produced)?;
        Ok(digests)
    }

    /// Runs a reference on the first device where it works.
    fn run_anywhere(
        &mut self,
        task: TaskId,
        reference: &Reference,
        inputs: &Arc<TaskData>,
        pools: &mut WorkerPools<'a>,
    ) -> Result<Produced, TuneError> {
        let chosen = Configured::of(&self.context, task, reference);
        let mut cause = "it is feasible on no device that is present".to_owned();
        for device in chosen.able_devices(&self.context) {
            let target = Target::new(&self.context, task, device);
            match self.run_on(&target, chosen.kernel, &chosen.values, inputs, pools)? {
                ReferenceOutcome::Produced(outputs) => return Ok(outputs),
                ReferenceOutcome::Failed(failure) => {
                    cause = format!("{} on `{}`: {}", failure.outcome, target.device.name, failure.log);
                }
            }
        }
        Err(TuneError::NoReference(format!(
            "the reference of task `{}`, kernel `{}` with {}, does not run: {cause}",
            self.context.model[task].name,
            chosen.kernel.name,
            describe(&chosen.kernel.settings(&chosen.values))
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
        let inputs = self.first_inputs(target.task, pools)?;
        self.run_on(target, kernel, values, &inputs, pools)
    }

    /// A task's data for its reference. In a loop, it is that of the first round.
    fn first_inputs(&mut self, task: TaskId, pools: &mut WorkerPools<'a>) -> Result<Arc<TaskData>, TuneError> {
        self.produce_inputs(task, pools)?;
        self.contents.require_room_for_outputs(task)?;
        self.contents.task_data(task, Purpose::Reference)
    }

    fn run_on(
        &mut self,
        target: &Target<'a>,
        kernel: &Kernel,
        values: &[Value],
        data: &Arc<TaskData>,
        pools: &mut WorkerPools<'a>,
    ) -> Result<ReferenceOutcome, TuneError> {
        let start = Instant::now();
        let mut attempt = target.attempt_with(kernel, values)?;
        let runs = attempt.with_retry(pools[&target.device.hardware].first_measurer(), |attempt, worker| {
            attempt.load(worker, data)?;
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
        for output in stated_outputs(model, task) {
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
    for ((port, id), runs) in written.clone().cycle().zip(runs) {
        let check = model[id].check_of_a_launch();
        let element = &model[id].kernel_layout().element;
        let output = Output {
            element,
            check: check.as_ref(),
            is_in_place: port.from.is_some(),
            is_in_a_loop: model[target.task].in_loop.is_some(),
        };
        let expected = Expected::from_two_runs(output, runs)
            .map_err(|cause| Setback::failed(Outcome::WrongOutput, format!("in `{}`, {cause}", port.argument)))?;
        outputs.entry(id).or_default().push(expected);
    }
    // Its data may leave a kernel nothing to do, in the first round of a loop or in some of the input sets.
    let may_be_idle = model[target.task].in_loop.is_some() || !target.kernel.stored().is_empty();
    for (port, id) in written.filter(|(_, id)| !may_be_idle && model[*id].tolerance.is_some()) {
        if outputs[&id].iter().all(|set| set.unwritten as u64 == model[id].kernel_layout().numbers()) {
            let log = format!("in `{}`, the kernel writes nothing to it", port.argument);
            return Err(Setback::failed(Outcome::WrongOutput, log));
        }
    }
    Ok(outputs)
}
