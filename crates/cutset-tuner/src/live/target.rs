//! One task on one device, and how its configurations are launched there.

use std::sync::Arc;

use cutset_model::device::{Device, DeviceId};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::expr::Value;
use cutset_model::kernel::Kernel;
use cutset_model::model::TaskId;
use cutset_model::space::{Configuration, describe};
use cutset_plan::launch::Launch;
use cutset_space::Index;
use cutset_store::keys;

use super::attempt::Attempt;
use super::context::TuningContext;
use crate::error::TuneError;

/// What a search tunes.
#[derive(Clone)]
pub(super) struct Target<'a> {
    pub context: Arc<TuningContext<'a>>,
    pub task: TaskId,
    pub device_id: DeviceId,
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub index: &'a Arc<Index>,
}

impl<'a> Target<'a> {
    pub fn new(context: &Arc<TuningContext<'a>>, task: TaskId, device_id: DeviceId) -> Self {
        Self {
            context: context.clone(),
            task,
            device_id,
            kernel: context.kernel(task),
            device: context.device(device_id),
            index: context.index(task, device_id),
        }
    }

    pub fn task_name(&self) -> &'a str {
        &self.context.model[self.task].name
    }

    /// Whether the device is in this machine. Only the store has results for any other.
    pub fn is_present(&self) -> bool {
        self.device.address.is_some()
    }

    /// Names the way in which the task's outputs are compared today. A trial stores this as its `rule`.
    pub fn comparison_key(&self) -> String {
        keys::rule(self.context.model, &self.context.model[self.task])
    }

    /// Returns a configuration's key within a study.
    pub fn trial_key(&self, configuration: &Configuration) -> Result<String, TuneError> {
        let space = self.index.space();
        let launch = self.launch(self.kernel, &space.values(configuration))?;
        Ok(keys::trial(&space.settings(configuration), &launch, &self.device.hardware))
    }

    pub fn attempt(&self, configuration: &Configuration) -> Result<Attempt, TuneError> {
        self.attempt_with(self.kernel, &self.index.space().values(configuration))
    }

    /// Prepares an attempt with any values, and with the task's own kernel or its reference kernel.
    pub fn attempt_with(&self, kernel: &Kernel, values: &[Value]) -> Result<Attempt, TuneError> {
        let description = format!("`{}` with {}", kernel.name, describe(&kernel.settings(values)));
        Ok(Attempt::new(self.launch(kernel, values)?, description))
    }

    /// A feasible configuration that cannot be worked out is a mistake in the model.
    pub fn launch(&self, kernel: &Kernel, values: &[Value]) -> Result<Launch, TuneError> {
        let model = self.context.model;
        Launch::new(model, &model[self.task], kernel, values, self.device).map_err(|cause| {
            let message = format!("{cause}, at {}", describe(&kernel.settings(values)));
            Diagnostic::error(message).at(kernel.location.clone()).into()
        })
    }
}
