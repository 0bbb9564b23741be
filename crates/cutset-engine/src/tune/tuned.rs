//! A project with what tuning found: the configuration that each task runs with on each device.

use std::collections::BTreeMap;

use cutset_expr::Value;
use cutset_model::units::Nanos;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::tune::TimeSpent;
use cutset_store::Store;
use cutset_tuner::{Calibration, LoopTime, Study};

use crate::project::Project;

pub struct TunedProject {
    pub project: Project,
    /// Sorted by task and device.
    pub results: Vec<cutset_tuner::TaskTuning>,
    /// The copy and launch times of the devices that are present or recalled.
    pub calibrations: BTreeMap<DeviceId, Calibration>,
    /// What each loop, by its position, takes on each device that can run all its tasks.
    pub loop_times: BTreeMap<(usize, DeviceId), LoopTime>,
    /// `None` if no device was used.
    pub store: Option<Store>,
    pub(super) spent: TimeSpent,
    pub(super) is_interrupted: bool,
}

impl TunedProject {
    pub(super) fn without_results(project: Project) -> Self {
        Self {
            project,
            results: Vec::new(),
            calibrations: BTreeMap::new(),
            loop_times: BTreeMap::new(),
            store: None,
            spent: TimeSpent::default(),
            is_interrupted: false,
        }
    }

    pub fn study(&self, task: TaskId, device: DeviceId) -> Option<&Study> {
        let at = self.results.binary_search_by_key(&(task, device), |result| (result.task, result.device)).ok()?;
        Some(&self.results[at].study)
    }

    /// The parameters' values that a task runs with. Beside a time written by hand they are the baseline's, or else
    /// those of the first feasible configuration.
    pub fn chosen(&self, task: TaskId, device: DeviceId) -> Option<Vec<Value>> {
        let kernel = self.project.model[task].kernel.as_ref()?;
        let index = self.project.index(task, device);
        let configuration = if self.project.written_time(task, device).is_some() {
            let baseline = kernel.baseline.as_ref().and_then(|values| index.space().locate(values));
            baseline.filter(|baseline| index.contains(baseline)).or_else(|| index.first())?
        } else {
            self.study(task, device)?.chosen()?.configuration.clone()
        };
        Some(index.space().values(&configuration))
    }

    /// The measured time of the configuration that tuning chose.
    pub fn measured_time(&self, task: TaskId, device: DeviceId) -> Option<Nanos> {
        self.study(task, device)?.chosen()?.measurement.time()
    }
}
