//! Builds the kernels of a lane's operations.

use cutset_device::Runnable;
use cutset_device::rounds::RunnableLoop;
use cutset_model::model::TaskId;
use cutset_plan::layout::Operation;

use super::queues::{Care, LaneQueue};
use super::shared::Shared;
use super::split::SplitTask;
use crate::error::RunError;
use crate::launches::Builds;

/// The kernels of one of a lane's operations.
pub(super) enum Kernels {
    /// It is a copy.
    None,
    Task(Runnable),
    Split(SplitTask),
    Loop(RunnableLoop),
}

/// Returns an entry for each of a lane's operations.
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
            Operation::Upload { .. } | Operation::Download { .. } | Operation::Duplicate { .. } => {
                kernels.push(Kernels::None)
            }
        }
    }
    Ok(kernels)
}
