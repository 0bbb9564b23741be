//! Runs captured launches again, in workers.

use std::time::Duration;

use cutset_capture::{ReplayError, Replayer};
use cutset_device::worker::PortData;
use cutset_layer::trace;
use cutset_model::device::{Api, Device};
use cutset_model::model::{Model, TaskId, TaskPort};
use cutset_model::platform::every_device;
use cutset_model::space::{Rule, evaluate};
use cutset_model::stop::Stop;
use cutset_plan::launch::Launch;
use cutset_tuner::{LaunchFailure, SingleLaunches, TuneError, TunerOptions};

use crate::context::Observer;
use crate::event::{Event, Progress};
use crate::workers::Workers;

const ACTIVITY: &str = "running the launches again";
/// The program has built and run each kernel, so these are only for one that other contents keep from ending.
const BUILD_TIMEOUT: Duration = Duration::from_secs(300);
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(60);

pub struct WorkerReplayer<'a> {
    /// The error says why nothing can run.
    machine: Result<Machine, String>,
    observer: &'a Observer,
}

struct Machine {
    devices: Vec<Device>,
    launches: SingleLaunches,
}

impl<'a> WorkerReplayer<'a> {
    pub fn new(workers: &Workers, stop: Stop, observer: &'a Observer) -> Self {
        let options = TunerOptions::without_a_model(workers.launcher.clone(), stop, BUILD_TIMEOUT, LAUNCH_TIMEOUT);
        let machine = cutset_tuner::discover(&workers.launcher, Api::OpenCl, true)
            .and_then(|found| Ok(Machine { devices: every_device(&found), launches: SingleLaunches::new(options)? }));
        Self { machine: machine.map_err(|error| error.to_string()), observer }
    }
}

impl Replayer for WorkerReplayer<'_> {
    fn run(
        &mut self,
        model: &Model,
        wanted: &trace::Device,
        frame: usize,
        contents: &[&[u8]],
    ) -> Result<Vec<Vec<u8>>, ReplayError> {
        let Machine { devices, launches } = self.machine.as_mut().map_err(|why| ReplayError::NotTried(why.clone()))?;
        let device = devices.iter().find(|own| own.hardware.product == wanted.product);
        let device = device
            .ok_or_else(|| ReplayError::NotTried(format!("cutset does not find the device {}", wanted.product)))?;
        let launch = baseline(model, device).map_err(ReplayError::Failed)?;
        let ports = &model[TaskId(0)].ports;
        let described = ports.iter().map(|port| describe(model, port)).collect();
        let mut outputs = match launches.run(device, launch, frame as u64, described, contents) {
            Ok(outputs) => outputs.into_iter(),
            Err(LaunchFailure::Failed(log)) => {
                return Err(ReplayError::Failed(cutset_report::tune::gist(&log).to_owned()));
            }
            Err(LaunchFailure::Tuner(TuneError::Interrupted)) => {
                self.machine = Err("cutset was interrupted".to_owned());
                return Err(ReplayError::NotTried("cutset was interrupted".to_owned()));
            }
            Err(LaunchFailure::Tuner(error)) => return Err(ReplayError::NotTried(error.to_string())),
        };
        Ok(ports.iter().map(|port| port.to.and_then(|_| outputs.next()).unwrap_or_default()).collect())
    }

    fn report_progress(&self, done: usize, total: usize) {
        let progress = Progress { activity: ACTIVITY, done: done as u64, total: total as u64, best: None };
        (self.observer)(if done < total { Event::Progress(progress) } else { Event::ProgressEnded(ACTIVITY) });
    }
}

fn baseline(model: &Model, device: &Device) -> Result<Launch, String> {
    let task = &model[TaskId(0)];
    let kernel = task.kernel.as_ref().expect("a captured task has a kernel");
    let values = kernel.baseline.as_ref().expect("a captured kernel has a baseline");
    let space = model.space(kernel, device);
    let is_broken = |rule: &&Rule| !evaluate(&rule.term, values).is_ok_and(|holds| holds.is_true());
    match space.rules.iter().find(is_broken) {
        Some(broken) => Err(format!("it breaks the rule that {}", broken.text)),
        None => Launch::new(model, task, kernel, values, device),
    }
}

fn describe(model: &Model, port: &TaskPort) -> PortData {
    let buffer = &model[port.buffer()];
    PortData {
        name: port.argument.clone(),
        element: buffer.kernel_layout().element.clone(),
        image: buffer.image,
        is_read: true,
        is_written: port.to.is_some(),
        requirement: None,
    }
}
