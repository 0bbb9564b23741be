//! Runs single launches on given contents, in a worker and under deadlines. Nothing is timed, compared or stored.

use std::sync::Arc;

use cutset_device::Turn;
use cutset_device::process::Blobs;
use cutset_device::worker::{PortData, PortSet, WorkerRequest};
use cutset_model::device::Device;
use cutset_plan::launch::Launch;

use super::environment::Environment;
use super::setback::Setback;
use super::worker::Worker;
use crate::error::TuneError;
use crate::options::TunerOptions;

pub struct SingleLaunches {
    environment: Arc<Environment<'static>>,
    /// It is on the device of the last launch.
    worker: Option<Worker<'static>>,
}

pub enum LaunchFailure {
    /// The launch itself failed, with this log.
    Failed(String),
    Tuner(TuneError),
}

impl SingleLaunches {
    pub fn new(options: TunerOptions) -> Result<Self, TuneError> {
        Ok(Self { environment: Environment::new(options, &())?, worker: None })
    }

    /// `contents` has an entry for each port. The result has one for each that is written.
    pub fn run(
        &mut self,
        device: &Device,
        launch: Launch,
        frame: u64,
        ports: Vec<PortData>,
        contents: &[&[u8]],
    ) -> Result<Blobs, LaunchFailure> {
        self.worker.take_if(|worker| worker.device.name != device.name);
        let worker = self.worker.get_or_insert_with(|| Worker::new(&self.environment, device));
        worker.set_up(&WorkerRequest::Supply(vec![PortSet { turn: Turn { frame, round: 0 }, ports }]), contents)?;
        worker.call(&WorkerRequest::Load { candidate: 0, launch }, &[])?;
        Ok(worker.call(&WorkerRequest::Produce { candidate: 0, poison: 0 }, &[])?.blobs)
    }
}

impl From<Setback> for LaunchFailure {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Failed(measurement) => Self::Failed(measurement.log),
            Setback::Signature(cause) => Self::Failed(cause),
            Setback::Killed(cause) => Self::Tuner(TuneError::Machine(cause)),
            Setback::Fatal(error) => Self::Tuner(error),
        }
    }
}
