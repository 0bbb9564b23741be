//! What every part of one tuning run reads: the model, the devices, their spaces, the store and the options.

use std::sync::Arc;

use cutset_model::device::{Device, DeviceId};
use cutset_model::kernel::Kernel;
use cutset_model::model::{Model, TaskId};
use cutset_space::Index;
use cutset_store::Store;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::environment::Environment;
use crate::options::TunerOptions;

/// For each task, for each device, its feasible configurations. A task without a kernel has none.
pub type Indexes = [Vec<Arc<Index>>];

pub(super) struct TuningContext<'a> {
    pub model: &'a Model,
    pub devices: &'a [Device],
    pub indexes: &'a Indexes,
    pub store: &'a Store,
    pub environment: Arc<Environment<'a>>,
    /// The keys of the facts that a fresh run has measured again.
    pub renewed: Mutex<FxHashSet<String>>,
}

impl<'a> TuningContext<'a> {
    pub fn options(&self) -> &TunerOptions {
        &self.environment.options
    }

    pub fn warn(&self, message: &str) {
        self.environment.progress.warn(message);
    }

    pub fn kernel(&self, task: TaskId) -> &'a Kernel {
        self.model[task].kernel.as_deref().expect("only a task with a kernel is tuned")
    }

    pub fn device(&self, device: DeviceId) -> &'a Device {
        &self.devices[device.0]
    }

    pub fn device_ids(&self) -> impl Iterator<Item = DeviceId> + use<> {
        (0..self.devices.len()).map(DeviceId)
    }

    pub fn index(&self, task: TaskId, device: DeviceId) -> &'a Arc<Index> {
        &self.indexes[task.0][device.0]
    }

    /// Returns the devices that a task is tuned for: those that are present or recalled, are open to it, and have no
    /// time written by hand.
    pub fn devices_for(&self, task: TaskId) -> Vec<DeviceId> {
        let task = &self.model[task];
        let is_tuned_for = |device: &Device| {
            let is_known = device.address.is_some() || device.is_recalled();
            is_known && task.may_use(&device.name) && task.written_time(&device.name).is_none()
        };
        self.device_ids().filter(|device| is_tuned_for(self.device(*device))).collect()
    }

    /// Returns whether the caller must measure a fact anew, whatever the store has. A fresh run does that once for each.
    pub fn begin_renewal(&self, key: &str) -> bool {
        self.options().is_fresh && self.renewed.lock().insert(key.to_owned())
    }
}
