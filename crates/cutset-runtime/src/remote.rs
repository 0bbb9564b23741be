//! A [`RunRequest`] in a worker process, where a kernel's crash or its `printf` cannot reach the user's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_device::lock::{DeviceLocks, Use};
use cutset_device::process::{Child, Launcher, Parent, Scratch};
use cutset_model::device::Device;
use cutset_model::model::TaskId;
use cutset_model::stop::Stop;
use cutset_model::units::{Nanos, format_time};
use serde::{Deserialize, Serialize};

use crate::{Findings, RunError, RunRequest};

/// What follows [`cutset_device::process::SUBCOMMAND`] to start the worker.
pub const ROLE: &str = "pipeline";
const TICK: Duration = Duration::from_millis(100);

/// It keeps its worker from one trial to the next, so that a driver compiles each kernel once.
pub struct Runner {
    worker: Option<Worker>,
    launcher: Launcher,
    pins_threads: bool,
}

/// How a trial is getting on.
pub enum RunEvent<'a> {
    /// The number of frames done, over all of the trial's jobs.
    Frames(u64),
    /// A warning, such as that another process has the device.
    Notice(&'a str),
}

struct Worker {
    child: Child,
    /// It must outlive the child.
    _scratch: Scratch,
}

#[derive(Serialize, Deserialize)]
enum Request<T> {
    Run(T),
    RunAloud(T),
}

#[derive(Serialize, Deserialize)]
enum Report {
    Frames(u64),
    Notice(String),
    /// A task of the reference run is at work on a frame, or none is.
    Reference(Option<(TaskId, u64)>),
    /// A task of a run aloud starts on a frame.
    Starting(TaskId, u64),
    Ended(Result<Findings, RunError>),
}

enum RunEnd {
    Finished(Findings),
    Crashed { how: String, last_started: Option<(TaskId, u64)> },
}

impl Runner {
    /// A GPU's driver spins on a core while it waits, which would hold up a thread that is pinned there.
    pub fn new(platform: &[Device], launcher: Launcher) -> Self {
        Self { worker: None, launcher, pins_threads: platform.iter().all(Device::is_cpu) }
    }

    pub fn run(&mut self, trial: &RunRequest, stop: &Stop, observer: &dyn Fn(RunEvent)) -> Result<Findings, RunError> {
        let first_crash = match self.ask(Request::Run(trial), stop, observer)? {
            RunEnd::Finished(findings) => return Ok(findings),
            RunEnd::Crashed { how, .. } => how,
        };
        Err(match self.ask(Request::RunAloud(trial), stop, observer)? {
            RunEnd::Crashed { how, last_started: Some((task, frame)) } => trial.jobs[0].failure(task, frame, &how),
            RunEnd::Crashed { .. } => {
                RunError::Failed(format!("the pipeline crashed before its first task: {first_crash}"))
            }
            RunEnd::Finished(_) => RunError::Failed(format!(
                "the pipeline crashed, but not when run again a task at a time: {first_crash}"
            )),
        })
    }

    /// A worker that has seen a failure is not used again.
    fn ask(
        &mut self,
        request: Request<&RunRequest>,
        stop: &Stop,
        observer: &dyn Fn(RunEvent),
    ) -> Result<RunEnd, RunError> {
        let (Request::Run(trial) | Request::RunAloud(trial)) = request;
        let mut worker = match self.worker.take() {
            Some(running) => running,
            None => self.start_worker().map_err(cannot_start)?,
        };
        worker.child.send(&request, &[]).map_err(cannot_start)?;
        let mut last_started = None;
        let mut in_reference = None;
        let mut last_heard = Instant::now();
        while !stop.is_due() {
            let report = match worker.child.receive(TICK) {
                Ok(Some((report, _))) => report,
                Ok(None) => {
                    in_reference.map_or(Ok(()), |(task, frame)| keep_deadline(trial, task, frame, last_heard))?;
                    continue;
                }
                Err(_) => {
                    let how = worker.child.post_mortem();
                    return match trial.reference.as_ref().zip(in_reference) {
                        Some((reference, (task, frame))) => Err(reference.failure(task, frame, &how)),
                        None => Ok(RunEnd::Crashed { how, last_started }),
                    };
                }
            };
            last_heard = Instant::now();
            match report {
                Report::Frames(done) => observer(RunEvent::Frames(done)),
                Report::Notice(notice) => observer(RunEvent::Notice(&notice)),
                Report::Reference(running) => in_reference = running,
                Report::Starting(task, frame) => last_started = Some((task, frame)),
                Report::Ended(result) => {
                    self.worker = result.is_ok().then_some(worker);
                    return result.map(RunEnd::Finished);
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

/// Fails if a launch of the reference run has gone on for too long. A pipeline watches its own.
fn keep_deadline(trial: &RunRequest, task: TaskId, frame: u64, started: Instant) -> Result<(), RunError> {
    let deadline = if frame == 0 { trial.deadlines.first_frame } else { trial.deadlines.later };
    let Some(reference) = trial.reference.as_ref().filter(|_| started.elapsed() > deadline) else { return Ok(()) };
    let cause = format!("it ran for more than {}", format_time(deadline.as_nanos() as Nanos));
    Err(reference.failure(task, frame, &cause))
}

fn cannot_start(error: std::io::Error) -> RunError {
    RunError::Machine(format!("cannot start a worker process: {error}"))
}

/// Runs the parent's trials until it goes away.
pub fn serve() -> std::io::Result<()> {
    let parent = Arc::new(Parent::<Request<RunRequest>>::attach()?);
    loop {
        let (request, _) = parent.next();
        let result = match request {
            Request::Run(trial) => run_alone(&trial, &parent),
            Request::RunAloud(trial) => {
                let parent = parent.clone();
                let announce = move |task, frame| parent.reply(&Report::Starting(task, frame), &[]);
                trial.run_aloud(Arc::new(announce)).map(|()| Findings::default())
            }
        };
        parent.reply(&Report::Ended(result), &[]);
    }
}

/// Runs a trial once no other cutset process uses its devices.
fn run_alone(trial: &RunRequest, parent: &Parent<Request<RunRequest>>) -> Result<Findings, RunError> {
    let locks = DeviceLocks::of(&trial.devices());
    let _turn = locks.take(Use::Exclusive, &|notice| parent.reply(&Report::Notice(notice.to_string()), &[]));
    let mut done = 0;
    let mut spoke = Instant::now();
    let mut on_frame = || {
        done += 1;
        if spoke.elapsed() > TICK {
            parent.reply(&Report::Frames(done), &[]);
            spoke = Instant::now();
        }
    };
    trial.run(&mut on_frame, &|running| parent.reply(&Report::Reference(running), &[]))
}
