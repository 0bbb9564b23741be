//! Which kernels a task's inputs come from.

use std::collections::BTreeSet;

use cutset_model::model::{BufferId, Model, TaskId};

/// Returns `task` and the kernels that it depends on, earliest first, as far back as those that are done. A task
/// in a loop depends on all the others in it.
pub(super) fn upstream(model: &Model, task: TaskId, is_done: impl Fn(TaskId) -> bool) -> BTreeSet<TaskId> {
    let mut found = BTreeSet::new();
    let mut open = vec![task];
    while let Some(next) = open.pop() {
        if !is_done(next) && found.insert(next) {
            open.extend(kernels_feeding(model, next));
            open.extend(model.loop_of(next).into_iter().flat_map(|own| &own.tasks));
        }
    }
    found
}

/// Returns the tasks with kernels that write a task's inputs.
pub(super) fn kernels_feeding(model: &Model, task: TaskId) -> impl Iterator<Item = TaskId> {
    model[task].ports.iter().filter_map(|port| kernel_writing(model, port.from?))
}

/// Returns the task that writes a buffer, if it has a kernel.
pub(super) fn kernel_writing(model: &Model, buffer: BufferId) -> Option<TaskId> {
    model[buffer].writer.filter(|writer| model[*writer].kernel.is_some())
}

/// Returns the buffers that a task writes.
pub(super) fn outputs_of(model: &Model, task: TaskId) -> impl Iterator<Item = BufferId> {
    model[task].ports.iter().filter_map(|port| port.to)
}

/// Returns the outputs of a task that the model states. In a loop it states only those of the last round.
pub(super) fn stated_outputs(model: &Model, task: TaskId) -> impl Iterator<Item = BufferId> {
    outputs_of(model, task).filter(move |output| model[*output].expected.is_some() && model[task].in_loop.is_none())
}
