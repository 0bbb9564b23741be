//! One lane's thread: it builds its kernels, and goes through its operations for each frame that it takes.

use std::convert::Infallible;

use cutset_device::Runnable;
use cutset_device::rounds::RunnableLoop;
use cutset_model::model::TaskId;
use cutset_model::units::Nanos;
use cutset_plan::layout::Operation;

use super::frame_work::FrameWork;
use super::looping;
use super::queues::{Care, LaneQueue};
use super::shared::Shared;
use super::split::SplitTask;
use crate::error::RunError;
use crate::launches::Builds;

/// The actor after the host, which is the first to work on a frame.
const FIRST_ACTOR: usize = 1;
/// In a longer frame, keeping a record of each launch costs nothing that matters.
const MAX_LEAN_FRAME: Nanos = 100_000_000;

/// The kernels of one of a lane's operations.
pub(super) enum Kernels {
    Task(Runnable),
    Split(SplitTask),
    Loop(RunnableLoop),
}

/// Returns an entry for each of a lane's operations that runs tasks.
pub(super) fn build<'a>(
    shared: &'a Shared,
    queue: &LaneQueue,
    builds: &mut Builds<'a>,
) -> Result<Vec<Kernels>, RunError> {
    let job = &shared.job;
    let lane = shared.lane(queue);
    let prepare = |task: TaskId, builds: &mut Builds<'a>| {
        let launch = job.launch_on(task, queue.device);
        let prepared = match shared.options.supplied.get(&task) {
            Some(closure) => Ok(Runnable::supplied(closure.clone(), launch.clone())),
            None => builds.prepare(job.device(queue.device), lane.number, queue.backend(Care::Watched), launch),
        };
        prepared.map_err(|cause| RunError::does_not_build(job.task_name(task), &cause))
    };
    let mut kernels = Vec::new();
    for operation in &lane.operations {
        match operation {
            Operation::Run(run) if run.helpers.is_empty() => kernels.push(Kernels::Task(prepare(run.task, builds)?)),
            Operation::Run(run) => {
                let own = prepare(run.task, builds)?;
                kernels.push(Kernels::Split(SplitTask::new(shared, queue, run.task, own, builds)?));
            }
            Operation::Loop(run) => {
                let rounds = job.rounds(run.position);
                let tasks = rounds.tasks.iter().map(|task| prepare(task.id, builds)).collect::<Result<_, _>>()?;
                kernels.push(Kernels::Loop(RunnableLoop::new(rounds.clone(), tasks)));
            }
            Operation::Upload { .. } | Operation::Download { .. } | Operation::Duplicate { .. } => {}
        }
    }
    Ok(kernels)
}

/// Works on one frame after another. The error says why the pipeline has ended, or must end.
pub(super) fn work(shared: &Shared, queue: &LaneQueue, kernels: &mut [Kernels]) -> Result<Infallible, RunError> {
    let needs_the_device = !kernels.is_empty() || !shared.job.flow.copies_beside_kernels();
    let turns = &shared.lane_locks[queue.device.0][shared.lane(queue).number];
    let mut last_frame_took = None;
    loop {
        let frame = shared.progress.take_frame(queue.actor)?;
        let turn = needs_the_device.then(|| turns.lock());
        if queue.actor == FIRST_ACTOR {
            shared.note_entry(frame);
        }
        let is_observed = shared.options.traced.contains(&frame) || shared.options.before_each_task.is_some();
        let care = match last_frame_took {
            None => Care::First,
            Some(time) if time < MAX_LEAN_FRAME && !is_observed => Care::Lean,
            Some(_) => Care::Watched,
        };
        let began = shared.now();
        carry_out(FrameWork { shared, queue, frame, care }, kernels)?;
        last_frame_took = Some(shared.now() - began);
        drop(turn);
        shared.progress.finish_frame(queue.actor, frame);
    }
}

fn carry_out(work: FrameWork, kernels: &mut [Kernels]) -> Result<(), RunError> {
    let mut kernels = kernels.iter_mut();
    for (operation, planned) in work.shared.lane(work.queue).operations.iter().enumerate() {
        match planned {
            Operation::Upload { from, to, .. } => work.upload(operation, *from, *to)?,
            Operation::Duplicate { task, from, to } => work.duplicate(operation, *task, *from, *to)?,
            Operation::Download { from, to, .. } => work.download(operation, *from, *to)?,
            Operation::Run(_) | Operation::Loop(_) => match (planned, kernels.next()) {
                (Operation::Run(run), Some(Kernels::Task(task))) => work.run(operation, run, task)?,
                (Operation::Run(run), Some(Kernels::Split(task))) => task.run(work, operation, run)?,
                (Operation::Loop(run), Some(Kernels::Loop(own))) => looping::run(work, operation, run, own)?,
                _ => unreachable!("the kernels are built in the order of the operations"),
            },
        }
    }
    work.finish_frame()
}
