//! One actor's thread: it builds its kernels, and goes through its operations for each frame.

use std::convert::Infallible;

use cutset_device::Runnable;
use cutset_device::rounds::RunnableLoop;
use cutset_model::model::TaskId;
use cutset_plan::layout::Operation;

use super::frame_work::FrameWork;
use super::looping;
use super::shared::{ActorQueue, Shared};
use crate::error::RunError;
use crate::launches::Builds;

/// The actor after the host, which is the first to work on a frame.
const FIRST_ACTOR: usize = 1;

/// The kernels of one of an actor's operations.
pub(super) enum Kernels {
    Task(Runnable),
    Loop(RunnableLoop),
}

/// Returns an entry for each of an actor's operations that runs tasks.
pub(super) fn build<'a>(
    shared: &'a Shared,
    queue: &ActorQueue,
    builds: &mut Builds<'a>,
) -> Result<Vec<Kernels>, RunError> {
    let mut prepare = |task: TaskId| {
        let launch = &shared.job.launches[task];
        let prepared = match shared.options.supplied.get(&task) {
            Some(closure) => Ok(Runnable::supplied(closure.clone(), launch.clone())),
            None => builds.prepare(queue.device, &*queue.backend, launch),
        };
        prepared.map_err(|cause| RunError::does_not_build(shared.job.task_name(task), &cause))
    };
    let mut kernels = Vec::new();
    for operation in &shared.layout.actors[queue.actor].operations {
        match operation {
            Operation::Run(run) => kernels.push(Kernels::Task(prepare(run.task)?)),
            Operation::Loop(run) => {
                let rounds = shared.job.rounds(run.position);
                let tasks = rounds.tasks.iter().map(|task| prepare(task.id)).collect::<Result<_, _>>()?;
                kernels.push(Kernels::Loop(RunnableLoop::new(rounds.clone(), tasks)));
            }
            Operation::Upload { .. } | Operation::Download { .. } | Operation::Duplicate { .. } => {}
        }
    }
    Ok(kernels)
}

/// Works on one frame after another. The error says why the pipeline has ended, or must end.
pub(super) fn work(shared: &Shared, queue: &ActorQueue, kernels: &mut [Kernels]) -> Result<Infallible, RunError> {
    let needs_the_device = !kernels.is_empty() || !shared.job.flow.copies_beside_kernels();
    loop {
        let frame = shared.progress.wait(queue.actor)?;
        let device_guard = if needs_the_device { Some(shared.device_locks[queue.device.0].lock()) } else { None };
        if queue.actor == FIRST_ACTOR {
            shared.note_entry(frame);
        }
        carry_out(FrameWork { shared, queue, frame }, kernels)?;
        drop(device_guard);
        shared.progress.finish_frame(queue.actor);
    }
}

fn carry_out(work: FrameWork, kernels: &mut [Kernels]) -> Result<(), RunError> {
    let mut kernels = kernels.iter_mut();
    for (operation, planned) in work.shared.layout.actors[work.queue.actor].operations.iter().enumerate() {
        match planned {
            Operation::Upload { from, to, .. } => work.upload(operation, *from, *to)?,
            Operation::Duplicate { task, from, to } => work.duplicate(operation, *task, *from, *to)?,
            Operation::Download { from, to, .. } => work.download(operation, *from, *to)?,
            Operation::Run(_) | Operation::Loop(_) => match (planned, kernels.next()) {
                (Operation::Run(run), Some(Kernels::Task(task))) => work.run(operation, run, task)?,
                (Operation::Loop(run), Some(Kernels::Loop(own))) => looping::run(work, operation, run, own)?,
                _ => unreachable!("the kernels are built in the order of the operations"),
            },
        }
    }
    work.finish_batch()
}
