//! A model on a platform, with its feasible spaces: what every step starts from.

pub mod devices;
pub mod search;
pub mod sweep;

use std::sync::Arc;

use cutset_expr::Value;
use cutset_model::Override;
use cutset_model::device::Device;
use cutset_model::diagnostic::Diagnostics;
use cutset_model::kernel::Kernel;
use cutset_model::model::{Model, TaskId};
use cutset_model::stop::Stop;
use cutset_model::units::Nanos;
use cutset_plan::ids::DeviceId;
use cutset_plan::launch::Launch;
use cutset_space::Index;
use devices::HardwareNeed;

use crate::context::Context;
use crate::failure::Failure;
use crate::given::GivenFiles;
use crate::names::select_all;

/// Every task has a space on every device, and a result. This allows the most tasks on the most devices that are mapped.
const MAX_SPACES: usize = 640_000;

#[derive(Clone)]
pub struct Project {
    pub model: Model,
    /// The constants that were replaced.
    pub overrides: Vec<Override>,
    pub devices: Vec<Device>,
    /// For each task, its feasible configurations on each device. A task without a kernel has none.
    pub indexes: Vec<Vec<Arc<Index>>>,
    /// The tasks with kernels that the user asked about.
    pub tasks: Vec<TaskId>,
}

/// Which tasks and devices a project has.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// All of them, as a placement needs.
    Everything,
    /// Those that the options name.
    AsAsked,
}

impl Project {
    /// Loads the model at one point of a sweep, finds its devices, and indexes its spaces.
    pub fn open(
        context: &Context,
        point: &[Override],
        selection: Selection,
        need: HardwareNeed,
    ) -> Result<Self, Failure> {
        context.require_a_model()?;
        let options = context.options;
        let overrides = [&context.overrides(), point].concat();
        let (mut model, platform) = both(context.load_model(&overrides), devices::load_platform(&options.platform))?;
        context.warn_of(&model.warnings);
        let inputs = GivenFiles { context, model: &model }.inputs()?;
        model.replace_inputs(&inputs);

        let mut devices = devices::for_model(context, &model, platform.as_ref(), need)?;
        if options.tune.replay.is_some() {
            // Times from elsewhere say nothing of a device here, so nothing may be rehearsed or run on it.
            for device in &mut devices {
                device.address = None;
            }
        }
        let mut tasks: Vec<_> = model.task_ids().filter(|task| model[*task].kernel.is_some()).collect();
        if selection == Selection::AsAsked {
            devices = select_devices(devices, &options.devices)?;
            tasks = select_tasks(&model, tasks, &options.tasks)?;
        }
        let indexes = index_spaces(&model, &devices, context.stop)?;
        Ok(Self { model, overrides, devices, indexes, tasks })
    }

    /// The same model on one other device.
    pub fn on(&self, device: Device, stop: &Stop) -> Result<Self, Failure> {
        let devices = vec![device];
        let indexes = index_spaces(&self.model, &devices, stop)?;
        Ok(Self {
            model: self.model.clone(),
            overrides: self.overrides.clone(),
            devices,
            indexes,
            tasks: self.tasks.clone(),
        })
    }

    pub fn device_ids(&self) -> impl Iterator<Item = DeviceId> + use<> {
        (0..self.devices.len()).map(DeviceId)
    }

    pub fn device(&self, device: DeviceId) -> &Device {
        &self.devices[device.0]
    }

    pub fn is_present(&self, device: DeviceId) -> bool {
        self.device(device).address.is_some()
    }

    /// The kernel of a task that is known to have one.
    pub fn kernel(&self, task: TaskId) -> &Kernel {
        self.model[task].kernel.as_deref().expect("only a task with a kernel has a space or a configuration")
    }

    /// The time that the model gives for a task on a device, in place of a measurement.
    pub fn written_time(&self, task: TaskId, device: DeviceId) -> Option<Nanos> {
        self.model[task].written_time(&self.device(device).name)
    }

    /// Whether the model's pins and bans let the task go on the device.
    pub fn may_use(&self, task: TaskId, device: DeviceId) -> bool {
        self.model[task].may_use(&self.device(device).name)
    }

    /// A kernel that is only replayed may have none.
    pub fn has_a_source(&self, task: TaskId, device: DeviceId) -> bool {
        self.kernel(task).source_for(&self.device(device).hardware).is_some()
    }

    /// Works out a configuration of a task that is known to have a kernel.
    pub fn launch(&self, task: TaskId, device: DeviceId, values: &[Value]) -> Result<Launch, Failure> {
        let own = &self.model[task];
        let launch = Launch::new(&self.model, own, self.kernel(task), values, self.device(device));
        launch.map_err(|cause| format!("task `{}`: {cause}", own.name).into())
    }

    /// The feasible configurations of a task that is known to have a kernel.
    pub fn index(&self, task: TaskId, device: DeviceId) -> &Arc<Index> {
        &self.indexes[task.0][device.0]
    }
}

fn select_devices(devices: Vec<Device>, wanted: &[String]) -> Result<Vec<Device>, Failure> {
    if wanted.is_empty() {
        return Ok(devices);
    }
    let names: Vec<_> = devices.iter().map(|device| device.name.as_str()).collect();
    let selected: Vec<DeviceId> = select_all("device", wanted, &names)?;
    let numbered = devices.into_iter().enumerate();
    Ok(numbered.filter(|(at, _)| selected.contains(&DeviceId(*at))).map(|(_, device)| device).collect())
}

fn select_tasks(model: &Model, tasks: Vec<TaskId>, wanted: &[String]) -> Result<Vec<TaskId>, Failure> {
    if wanted.is_empty() {
        return Ok(tasks);
    }
    let names: Vec<_> = model.tasks.iter().map(|task| task.name.as_str()).collect();
    let selected: Vec<TaskId> = select_all("task", wanted, &names)?;
    Ok(tasks.into_iter().filter(|task| selected.contains(task)).collect())
}

/// All spaces are indexed in one call, so that equal ones share an index.
fn index_spaces(model: &Model, devices: &[Device], stop: &Stop) -> Result<Vec<Vec<Arc<Index>>>, Failure> {
    let kernels = model.tasks.iter().filter_map(|task| task.kernel.as_ref());
    let task_count = kernels.clone().count();
    if task_count * devices.len() > MAX_SPACES {
        let device_count = devices.len();
        return Err(
            format!("{task_count} tasks on {device_count} devices are past the limit of {MAX_SPACES} spaces").into()
        );
    }
    let spaces: Vec<_> = kernels.flat_map(|kernel| devices.iter().map(|device| model.space(kernel, device))).collect();
    let mut built = Index::of_each(&spaces, stop)?.into_iter();
    let mut indexes = Vec::new();
    for task in &model.tasks {
        let count = if task.kernel.is_some() { devices.len() } else { 0 };
        indexes.push(built.by_ref().take(count).collect());
    }
    Ok(indexes)
}

/// Both values, or the mistakes of both.
fn both<A, B>(first: Result<A, Diagnostics>, second: Result<B, Diagnostics>) -> Result<(A, B), Diagnostics> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(Diagnostics([first.0, second.0].concat())),
        (Err(mistakes), _) | (_, Err(mistakes)) => Err(mistakes),
    }
}
