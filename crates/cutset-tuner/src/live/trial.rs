//! The steps of one trial, as requests to workers.

use std::sync::Arc;
use std::time::Instant;

use cutset_device::worker::{WorkerReply, WorkerRequest};
use cutset_model::metric;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;

use super::supply::Supply;
use super::worker::{Setback, Worker, nonsense, shortened};
use crate::measurement::{Measurement, Outcome};
use crate::{TuneError, timing};

/// A candidate on its way through the workers.
pub(super) struct Attempt {
    pub configuration: Configuration,
    pub launch: Launch,
    /// Which of a worker's shelves holds it.
    pub shelf: usize,
    binary: Option<Vec<u8>>,
    pub measurement: Measurement,
}

impl Attempt {
    pub fn new(configuration: Configuration, launch: Launch) -> Self {
        Self { configuration, launch, shelf: 0, binary: None, measurement: Measurement::default() }
    }

    /// Builds it for another worker.
    pub fn compile(&mut self, builder: &mut Worker) -> Result<(), Setback> {
        let answer = clocked(&mut self.measurement.spent.building, || {
            builder.call(&WorkerRequest::Compile(self.launch.clone()), &[])
        })?;
        self.binary = answer.1.into_iter().next();
        self.note_build(answer.0)
    }

    pub fn load(&mut self, worker: &mut Worker, supply: &Arc<Supply>) -> Result<(), Setback> {
        worker.supply(supply)?;
        self.measurement.rule.clone_from(&supply.rule);
        let (request, binary) =
            (WorkerRequest::Load { candidate: self.shelf, launch: self.launch.clone() }, self.binary.take());
        let (reply, _) =
            clocked(&mut self.measurement.spent.building, || worker.call(&request, binary.as_deref().as_slice()))?;
        self.note_build(reply)
    }

    pub fn verify(&mut self, worker: &mut Worker) -> Result<(), Setback> {
        match clocked(&mut self.measurement.spent.verifying, || {
            worker.call(&WorkerRequest::Verify { candidate: self.shelf }, &[])
        })?
        .0
        {
            WorkerReply::Verified { error } => _ = self.measurement.metrics.insert(metric::ERROR.into(), error),
            other => return Err(nonsense(&other)),
        }
        Ok(())
    }

    pub fn time(&mut self, worker: &mut Worker, best: Option<Nanos>) -> Result<(), Setback> {
        while let repeats @ 1.. = timing::more_samples(&self.measurement.samples, best) {
            let samples = self.sample(worker, repeats)?;
            self.measurement.samples.extend(samples);
        }
        Ok(())
    }

    pub fn sample(&mut self, worker: &mut Worker, repeats: usize) -> Result<Vec<Nanos>, Setback> {
        match clocked(&mut self.measurement.spent.timing, || {
            worker.call(&WorkerRequest::Time { candidate: self.shelf, repeats }, &[])
        })?
        .0
        {
            WorkerReply::Times(samples) if samples.len() == repeats => Ok(samples),
            other => Err(nonsense(&other)),
        }
    }

    pub fn meter(&mut self, worker: &mut Worker) -> Result<(), Setback> {
        let reply = clocked(&mut self.measurement.spent.timing, || {
            worker.call(&WorkerRequest::Energy { candidate: self.shelf }, &[])
        })?
        .0;
        let WorkerReply::Energy { joules, standard_error: noise } = reply else { return Err(nonsense(&reply)) };
        self.measurement.metrics.insert(metric::ENERGY.into(), joules);
        self.measurement.noise.insert(metric::ENERGY.into(), noise);
        Ok(())
    }

    /// The measurement, given how its steps ended.
    pub fn conclude(self, ending: Result<(), Setback>) -> Result<Measurement, TuneError> {
        let failure = match ending {
            Ok(()) => return Ok(self.measurement),
            Err(Setback::Fatal(error)) => return Err(error),
            Err(Setback::Signature(message)) => Measurement::failed(Outcome::BuildFailed, message),
            Err(Setback::Trial(failure)) => *failure,
        };
        let log = format!("{}\n{}", failure.log, self.measurement.log).trim().to_owned();
        Ok(Measurement { log, spent: self.measurement.spent, rule: self.measurement.rule, ..failure })
    }

    fn note_build(&mut self, reply: WorkerReply) -> Result<(), Setback> {
        let WorkerReply::Built { log, local_memory } = reply else { return Err(nonsense(&reply)) };
        if self.measurement.log.is_empty() {
            self.measurement.log = shortened(log);
        }
        self.measurement.metrics.insert(metric::LOCAL_MEMORY.into(), local_memory as f64);
        Ok(())
    }
}

fn clocked<T>(total: &mut Nanos, action: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = action();
    *total += start.elapsed().as_nanos() as Nanos;
    result
}
