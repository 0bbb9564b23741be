//! Runs of a lane's operations that are recorded once, and replayed with one call in each frame.
//!
//! A frame's commands differ from another's only in the copies of the rings that they use. Those come round again,
//! so a run has a recording for each frame of that cycle.

use std::ops::Range;

use cutset_device::backend::{CommandId, Recording};
use cutset_device::{Backend, DeviceError, Turn};
use cutset_model::model::TaskId;
use cutset_plan::layout::{Operation, Place};

use super::frame_work::FrameWork;
use super::kernels::Kernels;
use super::queues::{Care, LaneQueue};
use super::shared::Shared;
use crate::error::RunError;

/// Recording takes about ten microseconds for each command, before the first frame.
const MAX_RECORDED_COMMANDS: u64 = 20_000;

pub(super) struct Replay {
    pub operations: Range<usize>,
    first_task: TaskId,
    last_task: TaskId,
    /// Earlier frames have commands of their own, such as those that read a state's initial value.
    first_frame: u64,
    /// Frame f has number f mod their count.
    recordings: Vec<Recording>,
}

/// Records every run that can be. `kernels` has an entry for each of the lane's operations.
pub(super) fn record(shared: &Shared, queue: &LaneQueue, kernels: &mut [Kernels]) -> Result<Vec<Replay>, DeviceError> {
    let operations = &shared.lane(queue).operations;
    let counts: Vec<_> = operations.iter().zip(&*kernels).map(|(own, kernels)| fixed_commands(own, kernels)).collect();
    let mut replays = Vec::new();
    let mut start = 0;
    for counts in counts.chunk_by(|one, next| one.is_some() == next.is_some()) {
        let run = start..start + counts.len();
        start = run.end;
        let commands: u64 = counts.iter().flatten().sum();
        let cycle = cycle_of(shared, &operations[run.clone()]);
        if commands > 1 && commands.saturating_mul(cycle) <= MAX_RECORDED_COMMANDS {
            replays.extend(Replay::record(shared, queue, run, cycle, kernels)?);
        }
    }
    Ok(replays)
}

impl Replay {
    /// Returns `None` if the queue cannot record.
    fn record(
        shared: &Shared,
        queue: &LaneQueue,
        run: Range<usize>,
        cycle: u64,
        kernels: &mut [Kernels],
    ) -> Result<Option<Self>, DeviceError> {
        let backend = queue.backend(Care::Lean);
        let operations = &shared.lane(queue).operations[run.clone()];
        let first_frame = 1 + operations.iter().flat_map(frames_with_a_clear).max().unwrap_or(0);
        let mut recordings = Vec::new();
        for frame in (first_frame.next_multiple_of(cycle)..).take(cycle as usize) {
            let mut enqueue_all = || {
                for (operation, kernels) in operations.iter().zip(&mut kernels[run.clone()]) {
                    enqueue(shared, backend, operation, kernels, frame)?;
                }
                Ok(())
            };
            let Some(recording) = backend.record(&mut enqueue_all)? else { return Ok(None) };
            recordings.push(recording);
        }
        let first_task = task_of(&operations[0]);
        let last_task = task_of(&operations[operations.len() - 1]);
        Ok(Some(Self { operations: run, first_task, last_task, first_frame, recordings }))
    }

    /// Whether it stands for the operations from this one on, in this work.
    pub fn serves(&self, work: FrameWork, operation: usize) -> bool {
        self.operations.start == operation && work.care == Care::Lean && work.frame >= self.first_frame
    }

    pub fn run(&self, work: FrameWork) -> Result<(), RunError> {
        let recording = &self.recordings[work.frame as usize % self.recordings.len()];
        let mut command = CommandId(0);
        work.add_to_batch(self.operations.start, self.first_task, |on_queued| {
            command = work.backend().replay(recording)?;
            on_queued(command)
        })?;
        // A failure then names both ends of the run.
        work.add_to_batch(self.operations.end - 1, self.last_task, |on_queued| on_queued(command))
    }
}

/// How many commands an operation queues, unless the host has a part in it or it depends on the frame's number.
fn fixed_commands(operation: &Operation, kernels: &Kernels) -> Option<u64> {
    match (operation, kernels) {
        (Operation::Duplicate { .. }, _) => Some(1),
        (Operation::Run(run), Kernels::Task(task)) => {
            let launch = task.launch();
            let is_fixed = !launch.waits_between_steps() && !launch.reads_the_frame();
            is_fixed.then(|| launch.commands() + run.clears.len() as u64)
        }
        _ => None,
    }
}

fn enqueue(
    shared: &Shared,
    backend: &dyn Backend,
    operation: &Operation,
    kernels: &mut Kernels,
    frame: u64,
) -> Result<(), DeviceError> {
    let memory = |place| shared.memory(place, frame);
    match (operation, kernels) {
        (Operation::Duplicate { from, to, .. }, _) => {
            backend.copy(memory(*from), memory(Place::Current(*to))).map(drop)
        }
        (Operation::Run(run), Kernels::Task(task)) => {
            for clear in run.clears.iter().filter(|clear| clear.only_in_frame.is_none()) {
                backend.fill(memory(Place::Current(clear.ring)), &[0])?;
            }
            task.enqueue(backend, |slot| memory(run.slots[slot]), Turn { frame, round: 0 }, |_| Ok(()))
        }
        _ => unreachable!("only operations with fixed commands are recorded"),
    }
}

/// After so many frames, the operations use the same copies again.
fn cycle_of(shared: &Shared, operations: &[Operation]) -> u64 {
    let depth = |(Place::Current(ring) | Place::Previous { ring, .. }): Place| shared.layout.rings[ring].depth as u64;
    let mut cycle = 1u64;
    for depth in operations.iter().flat_map(places_of).map(depth) {
        let factor = (1..=depth).find(|factor| cycle.saturating_mul(*factor).is_multiple_of(depth));
        cycle = cycle.saturating_mul(factor.unwrap_or(depth));
    }
    cycle
}

fn places_of(operation: &Operation) -> Vec<Place> {
    match operation {
        Operation::Duplicate { from, to, .. } => vec![*from, Place::Current(*to)],
        Operation::Run(run) => run.slots.clone(),
        _ => Vec::new(),
    }
}

fn frames_with_a_clear(operation: &Operation) -> Vec<u64> {
    let Operation::Run(run) = operation else { return Vec::new() };
    run.clears.iter().filter_map(|clear| clear.only_in_frame).collect()
}

fn task_of(operation: &Operation) -> TaskId {
    match operation {
        Operation::Duplicate { task, .. } => *task,
        Operation::Run(run) => run.task,
        _ => unreachable!("only operations with fixed commands are recorded"),
    }
}
