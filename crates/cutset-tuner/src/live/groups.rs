//! Decides which tasks are tuned as one.

use std::sync::Arc;

use cutset_model::data::Scalar;
use cutset_model::kernel::{Argument, Role};
use cutset_model::model::TaskId;
use cutset_store::keys;
use indexmap::IndexMap;

use super::context::TuningContext;
use super::upstream::outputs_of;

/// Tasks of one size, which share a tuning.
pub(super) struct Group {
    /// This task is tuned for all.
    pub leader: TaskId,
    pub sharers: Vec<TaskId>,
}

pub(super) fn groups(context: &TuningContext, tasks: &[TaskId]) -> Vec<Group> {
    let model = context.model;
    let mut groups: IndexMap<String, Group> = IndexMap::new();
    for &task in tasks {
        // An expected output is checked in every candidate only by tuning the task that writes it.
        let has_expectations = outputs_of(model, task).any(|output| model[output].expected.is_some());
        // In a loop, and with sizes from buffers, the data decide how much work there is.
        let follows_its_data = model[task].in_loop.is_some() || !context.kernel(task).stored().is_empty();
        let may_share = model[task].share_tuning && !has_expectations && !follows_its_data;
        let key = if may_share { size_key(context, task) } else { model[task].name.clone() };
        match groups.get_mut(&key) {
            Some(group) => group.sharers.push(task),
            None => _ = groups.insert(key, Group { leader: task, sharers: Vec::new() }),
        }
    }
    groups.into_values().collect()
}

/// Returns a text that is equal for tasks of one size. An integer scalar may be a size, such as a loop's count, so it
/// must be equal too, except between the instances of one repeated task.
fn size_key(context: &TuningContext, id: TaskId) -> String {
    let model = context.model;
    let task = &model[id];
    let is_scalar = |argument: &Argument| matches!(argument.role, Role::Scalar(_));
    let is_count =
        |argument: &&Argument| is_scalar(argument) && !argument.element.scalars().into_iter().all(Scalar::is_float);
    let first_instance = model.task_ids().find(|other| model[*other].location.span == task.location.span);
    let counts = keys::arguments(context.kernel(first_instance.unwrap_or(id)).arguments.iter().filter(is_count));

    let mut kernel = context.kernel(id).clone();
    kernel.arguments.retain(|argument| !is_scalar(argument));
    let code = keys::code(model, task, &kernel);
    let spaces: Vec<_> = context.device_ids().map(|device| Arc::as_ptr(context.index(id, device))).collect();
    format!("{} {code} {counts} {spaces:?} {:?}", kernel.name, context.devices_for(id))
}
