//! A project with what tuning found: the configuration that each task runs with on each device.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutset_expr::Value;
use cutset_model::device::Device;
use cutset_model::units::Nanos;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::tune::{Steering, TimeSpent};
use cutset_store::Store;
use cutset_tuner::{Calibration, LoopTime, Study, TaskTuning, Trial};

use crate::project::Project;

pub struct TunedProject {
    pub project: Project,
    /// Sorted by task and device.
    pub results: Vec<TaskTuning>,
    /// The copy and launch times of the devices that are present or recalled.
    pub calibrations: BTreeMap<DeviceId, Calibration>,
    /// What each loop, by its position, takes on each device that can run all its tasks.
    pub loop_times: BTreeMap<(usize, DeviceId), LoopTime>,
    /// The watts that each device's counter shows while nothing runs, if the mapper needs them.
    pub idle_powers: BTreeMap<DeviceId, f64>,
    /// The trials that the mapper has picked in place of their studies' own choices, by their positions.
    pub picks: BTreeMap<(TaskId, DeviceId), usize>,
    /// `None` if no device was used.
    pub store: Option<Arc<Store>>,
    pub(super) spent: TimeSpent,
    pub(super) steering: Option<Steering>,
    pub(super) is_interrupted: bool,
}

/// A device of a tuned project.
pub type Origin<'a> = (&'a TunedProject, DeviceId);

impl TunedProject {
    pub(super) fn without_results(project: Project) -> Self {
        Self {
            project,
            results: Vec::new(),
            calibrations: BTreeMap::new(),
            loop_times: BTreeMap::new(),
            idle_powers: BTreeMap::new(),
            picks: BTreeMap::new(),
            store: None,
            spent: TimeSpent::default(),
            steering: None,
            is_interrupted: false,
        }
    }

    /// The same model on other devices, each of which takes all its results from a device of a tuned project.
    pub fn on_devices(&self, devices: Vec<(Device, Origin)>) -> Self {
        let origins: Vec<_> = devices.iter().map(|(_, origin)| *origin).collect();
        let indexes_of = |task: TaskId| {
            origins.iter().filter_map(|(tuned, device)| tuned.project.indexes[task.0].get(device.0).cloned()).collect()
        };
        let mut arranged = Self::without_results(Project {
            model: self.project.model.clone(),
            overrides: self.project.overrides.clone(),
            devices: devices.into_iter().map(|(device, _)| device).collect(),
            indexes: self.project.model.task_ids().map(indexes_of).collect(),
            tasks: self.project.tasks.clone(),
        });
        arranged.store = self.store.clone();
        for (&(tuned, origin), device) in origins.iter().zip((0..).map(DeviceId)) {
            let results = tuned.results.iter().filter(|result| result.device == origin);
            arranged.results.extend(results.map(|result| TaskTuning::new(result.task, device, result.study.clone())));
            arranged.calibrations.extend(tuned.calibrations.get(&origin).map(|own| (device, own.clone())));
            let loops = tuned.loop_times.iter().filter(|((_, timed), _)| *timed == origin);
            arranged.loop_times.extend(loops.map(|((position, _), time)| ((*position, device), *time)));
        }
        arranged.results.sort_by_key(|result| (result.task, result.device));
        arranged
    }

    pub fn result(&self, task: TaskId, device: DeviceId) -> Option<&TaskTuning> {
        let at = self.results.binary_search_by_key(&(task, device), |result| (result.task, result.device)).ok()?;
        Some(&self.results[at])
    }

    pub fn study(&self, task: TaskId, device: DeviceId) -> Option<&Study> {
        Some(&self.result(task, device)?.study)
    }

    pub fn chosen_trial(&self, task: TaskId, device: DeviceId) -> Option<&Trial> {
        let study = self.study(task, device)?;
        self.picks.get(&(task, device)).map(|pick| &study.trials[*pick]).or(study.chosen())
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
            self.chosen_trial(task, device)?.configuration.clone()
        };
        Some(index.space().values(&configuration))
    }

    /// The measured time of the configuration that tuning chose.
    pub fn measured_time(&self, task: TaskId, device: DeviceId) -> Option<Nanos> {
        self.chosen_trial(task, device)?.measurement.time()
    }
}
