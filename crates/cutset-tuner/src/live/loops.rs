//! Has a worker run a whole loop: to learn what its tasks see in later rounds, or to time it.

use std::sync::Arc;

use cutset_device::Turn;
use cutset_device::worker::{CellData, LoopRequest, WorkerReply, WorkerRequest};
use cutset_model::device::Device;
use cutset_model::model::{Buffer, BufferId, Loop, Model, TaskId};
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;
use cutset_plan::rounds::{Cell, Rounds};
use cutset_store::keys;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Produced, Sets};
use super::setback::{Setback, killed_again};
use super::task_data::{PortContents, TaskData};
use super::worker::{FinalReply, Worker};
use crate::error::TuneError;

/// Each input set gives up to three rounds, so only the first few give any.
const SETS_WITH_SNAPSHOTS: u64 = 4;

/// What a loop takes in a frame, as a mean over the input sets. The store holds it, so fields may only be added.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LoopTime {
    pub time: Nanos,
    pub rounds: f64,
}

/// A loop with a launch for each of its tasks, on one device.
pub(super) struct LoopOnDevice<'a> {
    pub model: &'a Model,
    pub own: &'a Loop,
    pub device: &'a Device,
    pub launches: Vec<Launch>,
    /// Which configurations these are, as an error says it.
    pub configurations: &'a str,
}

#[derive(Default)]
pub(super) struct Trace {
    pub snapshots: FxHashMap<TaskId, Vec<Snapshot>>,
    /// What the last round leaves, in each buffer that no later version has overwritten.
    pub finals: FxHashMap<BufferId, Sets>,
}

/// What a task's ports held before it ran in one round.
pub(super) struct Snapshot {
    turn: Turn,
    ports: Vec<Arc<[u8]>>,
}

impl LoopOnDevice<'_> {
    /// The loop's inputs must be known by now.
    pub fn trace(&self, contents: &mut Contents, worker: &mut Worker) -> Result<Trace, TuneError> {
        let model = self.model;
        let rounds = Rounds::of(model, self.own);
        let mut trace = Trace::default();
        for frame in 0..model.input_sets {
            let FinalReply { reply, blobs } = self.call(WorkerRequest::TraceLoop, frame, contents, worker)?;
            let WorkerReply::Rounds(watched) = reply else {
                return Err(self.failure(frame, Setback::unexpected(&reply)));
            };
            let mut blobs = blobs.into_iter();
            let mut next = |buffer: BufferId| {
                let bytes = blobs.next().expect("the worker sends each port and each written cell");
                Arc::from(&*model[buffer].kernel_layout().element.with_zeroed_padding(&bytes))
            };
            for round in watched {
                for &task in &self.own.tasks {
                    let ports = model[task].ports.iter().map(|port| next(port.buffer())).collect();
                    let snapshot = Snapshot { turn: Turn { frame, round }, ports };
                    trace.snapshots.entry(task).or_default().extend((frame < SETS_WITH_SNAPSHOTS).then_some(snapshot));
                }
            }
            for buffer in last_versions(model, &rounds) {
                trace.finals.entry(buffer).or_default().push(next(buffer));
            }
        }
        Ok(trace)
    }

    /// Each task was verified on a few rounds only. This fails unless all of them end as the references do.
    pub fn verify(&self, contents: &mut Contents, worker: &mut Worker) -> Result<(), TuneError> {
        let leaves_the_loop =
            |buffer: &Buffer| buffer.is_output || buffer.readers.iter().any(|task| !self.own.tasks.contains(task));
        for (id, found) in self.trace(contents, worker)?.finals {
            let buffer = &self.model[id];
            let Some(check) = buffer.check().filter(|_| leaves_the_loop(buffer)) else { continue };
            let mut comparisons =
                contents.values(id)?.iter().zip(&found).map(|(right, found)| check.compare_widely(right, found));
            if let Some(Err(mismatch)) = comparisons.find(Result::is_err) {
                return Err(TuneError::NoReference(format!(
                    "loop `{}` ends with another `{}` than its references give: {mismatch}\nThat was on `{}`, with {}. Exclude \
                     what is wrong with a constraint, or give the buffer a `tolerance` if rounding has added up",
                    self.own.name, buffer.name, self.device.name, self.configurations
                )));
            }
        }
        Ok(())
    }

    pub fn time(&self, contents: &mut Contents, worker: &mut Worker) -> Result<LoopTime, TuneError> {
        let sets = self.model.input_sets;
        let mut total = LoopTime { time: 0, rounds: 0.0 };
        for frame in 0..sets {
            let reply = self.call(WorkerRequest::TimeLoop, frame, contents, worker)?.reply;
            let WorkerReply::LoopTime { time, rounds } = reply else {
                return Err(self.failure(frame, Setback::unexpected(&reply)));
            };
            total.time += time;
            total.rounds += rounds as f64;
        }
        Ok(LoopTime { time: total.time / sets, rounds: total.rounds / sets as f64 })
    }

    fn call(
        &self,
        request_for: fn(Box<LoopRequest>) -> WorkerRequest,
        frame: u64,
        contents: &mut Contents,
        worker: &mut Worker,
    ) -> Result<FinalReply, TuneError> {
        let rounds = Rounds::of(self.model, self.own);
        let mut cells = Vec::new();
        let mut entering = Vec::new();
        for &cell in &rounds.cells {
            let (Cell::Entering(buffer) | Cell::Written(buffer) | Cell::SpareOf(buffer)) = cell;
            cells.push(CellData { bytes: self.model[buffer].bytes, image: self.model[buffer].image });
            if cell == Cell::Entering(buffer) {
                entering.push(contents.values(buffer)?[frame as usize].clone());
            }
        }
        let request = request_for(Box::new(LoopRequest { rounds, launches: self.launches.clone(), cells, frame }));
        let blobs: Vec<&[u8]> = entering.iter().map(|bytes| &**bytes).collect();

        worker.forget_data();
        let mut answer = worker.call(&request, &blobs);
        if worker.environment.allows_retry(&answer) {
            answer = worker.call(&request, &blobs);
        }
        answer.map_err(|setback| self.failure(frame, setback))
    }

    fn failure(&self, input_set: u64, setback: Setback) -> TuneError {
        let name = &self.own.name;
        let cause = match setback {
            Setback::Failed(failure) => failure.log,
            Setback::Signature(cause) => cause,
            Setback::Killed(cause) => return killed_again(&format!("the loop `{name}`"), &cause),
            Setback::Fatal(error) => return error,
        };
        TuneError::NoReference(format!(
            "loop `{name}` was stopped in frame {}: {cause}\nThat was on `{}`, with {}",
            self.model.frame_of_input_set(input_set),
            self.device.name,
            self.configurations
        ))
    }
}

/// For each written cell, the buffer that it holds at the end of a round.
fn last_versions(model: &Model, rounds: &Rounds) -> Vec<BufferId> {
    let mut versions = vec![None; rounds.cells.len()];
    for task in &rounds.tasks {
        for (port, &cell) in model[task.id].ports.iter().zip(&task.ports) {
            versions[cell] = port.to.or(versions[cell]);
        }
    }
    versions.into_iter().flatten().collect()
}

/// A task's data in the rounds of its `snapshots`. Without `outputs`, it is for the reference that will produce them.
pub(super) fn task_data(
    model: &Model,
    task: TaskId,
    snapshots: &[Snapshot],
    outputs: Option<&Produced>,
) -> Arc<TaskData> {
    let mut sets = Vec::new();
    for (set, snapshot) in snapshots.iter().enumerate() {
        let mut ports = Vec::new();
        for (port, seen) in model[task].ports.iter().zip(&snapshot.ports) {
            let expected = outputs.zip(port.to).map(|(outputs, output)| &outputs[&output][set]);
            let initial = match expected {
                Some(expected) if port.from.is_none() => expected.poison.as_slice().into(),
                _ => seen.clone(),
            };
            let required = expected.map(|expected| expected.values.as_slice().into());
            ports.push(PortContents::new(port, &model[port.buffer()], initial, required));
        }
        sets.push(ports);
    }
    let turns = snapshots.iter().map(|snapshot| snapshot.turn).collect();
    Arc::new(TaskData { sets, turns, rule: keys::rule(model, &model[task]) })
}
