//! Has a worker process carry out requests, and finds the task to blame if that crashes or its reference run hangs.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use cutset_device::process::{Child, Launcher, Scratch};
use cutset_model::device::Device;
use cutset_model::stop::Stop;

use super::protocol::{Manner, Order, ROLE, WorkerMessage};
use crate::error::RunError;
use crate::request::{Findings, RunRequest};
use crate::task_in_frame::TaskInFrame;

/// An interruption or a missed deadline is noticed within this time.
const TICK: Duration = Duration::from_millis(100);

/// It keeps its worker from one request to the next, so that a driver compiles each kernel once.
pub struct Runner {
    worker: Option<Worker>,
    launcher: Launcher,
    pins_threads: bool,
}

/// How a request is getting on.
pub enum RunEvent<'a> {
    /// The number of frames done, over all of the request's jobs.
    Frames(u64),
    /// A warning, such as that another process has the device.
    Notice(&'a str),
}

struct Worker {
    child: Child,
    /// The folder must outlive the child.
    _scratch: Scratch,
}

enum RunEnd {
    Finished(Findings),
    Crashed { how: String, last_started: Option<TaskInFrame> },
}

/// A launch of the reference run, as the worker last reported it. A pipeline watches its own launches.
#[derive(Clone, Copy)]
struct ReferenceLaunch {
    work: TaskInFrame,
    since: Instant,
}

impl Runner {
    pub fn new(platform: &[Device], launcher: Launcher) -> Self {
        // A GPU's driver spins on a core while it waits, which would hold up a thread that is pinned there.
        let pins_threads = platform.iter().all(Device::is_cpu);
        Self { worker: None, launcher, pins_threads }
    }

    pub fn run(
        &mut self,
        request: &RunRequest,
        stop: &Stop,
        observer: &dyn Fn(RunEvent),
    ) -> Result<Findings, RunError> {
        let first_crash = match self.attempt(request, Manner::Normal, stop, observer)? {
            RunEnd::Finished(findings) => return Ok(findings),
            RunEnd::Crashed { how, .. } => how,
        };
        Err(match self.attempt(request, Manner::TaskByTask, stop, observer)? {
            RunEnd::Crashed { how, last_started: Some(work) } => request.jobs[0].failure(work, &how),
            RunEnd::Crashed { .. } => {
                RunError::Failed(format!("the pipeline crashed before its first task: {first_crash}"))
            }
            RunEnd::Finished(_) => RunError::Failed(format!(
                "the pipeline crashed, but not when run again a task at a time: {first_crash}"
            )),
        })
    }

    /// The worker is kept only after a success. Otherwise it is dropped, which kills it.
    fn attempt(
        &mut self,
        request: &RunRequest,
        manner: Manner,
        stop: &Stop,
        observer: &dyn Fn(RunEvent),
    ) -> Result<RunEnd, RunError> {
        let mut worker = match self.worker.take() {
            Some(running) => running,
            None => self.start_worker().map_err(cannot_start)?,
        };
        worker.child.send(&Order { request: Cow::Borrowed(request), manner }, &[]).map_err(cannot_start)?;
        let mut last_started = None;
        let mut in_reference = None;
        while !stop.is_due() {
            let report = match worker.child.receive(TICK) {
                Ok(Some((report, _))) => report,
                Ok(None) => {
                    keep_deadline(request, in_reference)?;
                    continue;
                }
                Err(_) => return explain_loss(worker, request, in_reference, last_started, stop),
            };
            match report {
                WorkerMessage::Frames(done) => observer(RunEvent::Frames(done)),
                WorkerMessage::Notice(notice) => observer(RunEvent::Notice(&notice)),
                WorkerMessage::Reference(work) => {
                    in_reference = work.map(|work| ReferenceLaunch { work, since: Instant::now() })
                }
                WorkerMessage::Starting(work) => last_started = Some(work),
                WorkerMessage::Ended(outcome) => {
                    let findings = outcome?;
                    self.worker = Some(worker);
                    return Ok(RunEnd::Finished(findings));
                }
            }
        }
        Err(RunError::Interrupted)
    }

    fn start_worker(&self) -> std::io::Result<Worker> {
        let scratch = Scratch::new()?;
        let spawn = if self.pins_threads { Child::spawn_pinned } else { Child::spawn };
        Ok(Worker { child: spawn(&self.launcher, ROLE, &scratch)?, _scratch: scratch })
    }
}

/// Fails if a launch of the reference run has gone on for too long.
fn keep_deadline(request: &RunRequest, in_reference: Option<ReferenceLaunch>) -> Result<(), RunError> {
    let Some((reference, launch)) = request.reference.as_ref().zip(in_reference) else { return Ok(()) };
    let in_time = request.deadlines.check(launch.work.frame == 0, launch.since.elapsed());
    in_time.map_err(|cause| reference.failure(launch.work, &cause))
}

/// What it means that the worker is gone.
fn explain_loss(
    worker: Worker,
    request: &RunRequest,
    in_reference: Option<ReferenceLaunch>,
    last_started: Option<TaskInFrame>,
    stop: &Stop,
) -> Result<RunEnd, RunError> {
    let how = worker.child.post_mortem();
    // A signal to every process of a job may reach the worker first.
    if stop.is_due() {
        return Err(RunError::Interrupted);
    }
    match request.reference.as_ref().zip(in_reference) {
        Some((reference, launch)) => Err(reference.failure(launch.work, &how)),
        None => Ok(RunEnd::Crashed { how, last_started }),
    }
}

fn cannot_start(error: std::io::Error) -> RunError {
    RunError::Machine(format!("cannot start a worker process: {error}"))
}
