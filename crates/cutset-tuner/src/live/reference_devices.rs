//! Where a task's reference can run.

use std::sync::Arc;

use cutset_model::device::DeviceId;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::TaskId;
use cutset_store::Reference;
use rustc_hash::FxHashSet;

use super::context::TuningContext;

/// The kernel and the configuration that a task's reference runs.
pub(super) struct Configured<'a> {
    pub task: TaskId,
    pub kernel: &'a Kernel,
    pub values: Vec<Value>,
}

impl<'a> Configured<'a> {
    pub fn of(context: &TuningContext<'a>, task: TaskId, reference: &Reference) -> Self {
        let own = context.kernel(task);
        let (kernel, config) = match reference {
            Reference::Kernel { config, .. } => (own.reference.as_deref().unwrap_or(own), config),
            Reference::Baseline { config } | Reference::FirstToRun { config } => (own, config),
            Reference::Expected | Reference::Recording | Reference::None => unreachable!("such a reference never runs"),
        };
        Self { task, kernel, values: config.values().copied().collect() }
    }

    pub fn able_devices(&self, context: &TuningContext) -> Vec<DeviceId> {
        able_devices(context, self.task, self.kernel, &self.values)
    }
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

/// The preferred devices. A native reference kernel needs a CPU, wherever its task is pinned.
pub(super) fn devices_for_kernel(context: &TuningContext, task: TaskId, kernel: &Kernel) -> Vec<DeviceId> {
    let mut devices = preferred_devices(context, task);
    let is_a_present_cpu = |id: &DeviceId| context.device(*id).is_cpu() && context.device(*id).address.is_some();
    let is_another_kernel = !std::ptr::eq(kernel, context.kernel(task));
    if is_another_kernel && kernel.is_native_on_a_cpu() && !devices.iter().any(is_a_present_cpu) {
        devices.extend(context.device_ids().find(is_a_present_cpu));
    }
    devices
}

/// Returns those of the preferred devices on which these values are a feasible configuration of a kernel.
pub(super) fn able_devices(context: &TuningContext, task: TaskId, kernel: &Kernel, values: &[Value]) -> Vec<DeviceId> {
    if values.len() != kernel.parameters.len() {
        return Vec::new();
    }
    let mut devices = devices_for_kernel(context, task, kernel);
    devices.retain(|id| context.model.space(kernel, context.device(*id)).is_feasible(values) == Ok(true));
    devices
}
