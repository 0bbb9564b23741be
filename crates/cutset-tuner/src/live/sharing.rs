//! Which tasks are tuned as one, and what each of them gets from that tuning.

use std::sync::Arc;

use cutset_model::device::DeviceId;
use cutset_model::kernel::{Argument, Role};
use cutset_model::model::TaskId;
use indexmap::IndexMap;

use super::Tuner;
use super::confirm::Confirmed;
use super::job::Job;
use crate::store::keys;
use crate::{TaskOnDevice, TaskTuning, TuneError};

impl<'a> Tuner<'a> {
    /// The first task of each group is tuned for all of it.
    pub(super) fn groups(&self, tasks: &[TaskId]) -> Vec<Vec<TaskId>> {
        let mut groups: IndexMap<String, Vec<TaskId>> = IndexMap::new();
        for &id in tasks {
            let task = &self.model[id];
            // An expected output is checked in every candidate only by tuning the task that writes it.
            let mut outputs = task.ports.iter().filter_map(|port| port.to);
            let has_expectations = outputs.any(|output| self.model[output].expected.is_some());
            let key = if task.share_tuning && !has_expectations { self.size_key(id) } else { task.name.clone() };
            groups.entry(key).or_default().push(id);
        }
        groups.into_values().collect()
    }

    /// Tasks of one size share a tuning. An integer scalar may be a size, such as a loop's count, so it must be equal
    /// too, except between the instances of one repeated task.
    fn size_key(&self, id: TaskId) -> String {
        let task = &self.model[id];
        let is_scalar = |argument: &Argument| matches!(argument.role, Role::Scalar(_));
        let is_count = |argument: &&Argument| is_scalar(argument) && !argument.element.scalar.is_float();
        let first_instance = self.model.task_ids().find(|other| self.model[*other].location.span == task.location.span);
        let counts = keys::arguments(self.kernel(first_instance.unwrap_or(id)).arguments.iter().filter(is_count));

        let mut kernel = self.kernel(id).clone();
        kernel.arguments.retain(|argument| !is_scalar(argument));
        let code = keys::code(self.model, task, &kernel);
        let spaces: Vec<_> = self.indexes[id.0].iter().map(Arc::as_ptr).collect();
        format!("{} {code} {counts} {spaces:?} {:?}", kernel.name, self.targets(id))
    }

    /// The results of a finished job, for each task of its group on each of its devices.
    pub(super) fn share_out(&mut self, job: &Job<'a>, sharers: &[TaskId]) -> Result<Vec<TaskTuning>, TuneError> {
        let leader = job.ledger.task;
        let confirmed = self.confirm(leader, job, job.trials.clone())?;
        let own = result(leader, job, confirmed);
        let mut results = on_each_device(TaskTuning { measured: job.measured, ..own.clone() }, job);
        for &task in sharers {
            let confirmed = self.confirm(task, job, own.study.trials.clone())?;
            if confirmed.study.best().is_none() && own.study.best().is_some() {
                results.extend(self.tune_apart(task, job)?);
                continue;
            }
            let mut shared = TaskTuning {
                shared_with: Some(TaskOnDevice { task: leader, device: own.device }),
                ..result(task, job, confirmed)
            };
            let is_alike = shared.study.trials == own.study.trials && shared.study.reference == own.study.reference;
            if is_alike {
                shared.study = own.study.clone();
            }
            shared.has_own_verdicts = !is_alike || shared.unverified != own.unverified;
            results.extend(on_each_device(shared, job));
        }
        Ok(results)
    }

    /// Tunes a task for which nothing that `shared` found is right.
    fn tune_apart(&mut self, task: TaskId, shared: &Job) -> Result<Vec<TaskTuning>, TuneError> {
        let mut jobs = self.jobs(task)?;
        jobs.retain(|job| job.devices == shared.devices);
        self.tune_group(&[task], jobs)
    }
}

fn result(task: TaskId, job: &Job, Confirmed { study, unverified, caveats }: Confirmed) -> TaskTuning {
    TaskTuning { unverified, caveats, ..TaskTuning::new(task, DeviceId(job.devices[0]), Arc::new(study)) }
}

/// Identical devices have the same verdicts.
fn on_each_device(first: TaskTuning, job: &Job) -> Vec<TaskTuning> {
    let source = first
        .shared_with
        .filter(|_| !first.has_own_verdicts)
        .unwrap_or(TaskOnDevice { task: first.task, device: first.device });
    let twin = |device: &usize| TaskTuning {
        device: DeviceId(*device),
        measured: 0,
        shared_with: Some(source),
        has_own_verdicts: false,
        ..first.clone()
    };
    std::iter::once(first.clone()).chain(job.devices[1..].iter().map(twin)).collect()
}
