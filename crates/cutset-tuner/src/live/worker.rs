//! One worker process, under deadlines. Whatever goes wrong costs this process and nothing more.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cutset_device::Notice;
use cutset_device::machine::MachineFailure;
use cutset_device::process::{Blobs, Child};
use cutset_device::worker::{ROLE, WorkerReply, WorkerRequest};
use cutset_model::device::Device;
use cutset_model::units::{Nanos, format_time};
use cutset_store::{Measurement, Outcome};

use super::builds::PoclFiles;
use super::environment::Environment;
use super::setback::Setback;
use super::task_data::TaskData;
use crate::error::{TuneError, check_stop};
use crate::options::TunerOptions;

/// An interruption or a missed deadline is noticed within this time.
const TICK: Duration = Duration::from_millis(25);
/// This is the deadline for starting a driver and for uploads, which are no candidate's doing.
pub(super) const SET_UP_TIME: Duration = Duration::from_secs(120);

/// A worker on one device. It starts its process when that is needed, and again after losing it.
pub(super) struct Worker<'a> {
    pub environment: Arc<Environment<'a>>,
    pub device: Device,
    /// Whether it only builds for others.
    is_a_builder: bool,
    process: Option<Process>,
}

struct Process {
    child: Child,
    /// Whether the reply to the request to open the device is still to be read.
    is_opening: bool,
    data: Option<Arc<TaskData>>,
    pocl_files: PoclFiles,
}

/// A worker's final reply to a request.
pub(super) struct FinalReply {
    pub reply: WorkerReply,
    pub blobs: Blobs,
}

/// What a worker last said that it was doing, and how much of that has counted towards a deadline.
struct Activity {
    phase: Phase,
    elapsed: Duration,
}

enum Phase {
    Preparing,
    Running,
    /// It waits for the device. The notice is taken once the user has been told.
    Queueing(Option<Notice>),
}

impl<'a> Worker<'a> {
    pub fn new(environment: &Arc<Environment<'a>>, device: &Device) -> Self {
        Self { environment: environment.clone(), device: device.clone(), is_a_builder: false, process: None }
    }

    pub fn only_building(self) -> Self {
        Self { is_a_builder: true, ..self }
    }

    /// Starts the process if there is none, without waiting for its driver.
    pub fn start(&mut self) -> Result<(), TuneError> {
        if self.process.is_none() {
            let Environment { options, scratch, .. } = &*self.environment;
            let mut child = Child::spawn_with_one_queue(&options.launcher, ROLE, scratch).map_err(cannot_start)?;
            let open = if self.is_a_builder { WorkerRequest::OpenToBuild } else { WorkerRequest::Open };
            // A failure to send shows when the reply is awaited.
            _ = child.send(&open(Box::new(self.device.clone())), &[]);
            let pocl_files = PoclFiles::new(child.own_cache());
            self.process = Some(Process { child, is_opening: true, data: None, pocl_files });
        }
        Ok(())
    }

    /// Starts the process if there is none, and waits for its driver.
    pub fn await_start(&mut self) -> Result<(), Setback> {
        self.start()?;
        if self.process.as_mut().is_some_and(|process| std::mem::take(&mut process.is_opening)) {
            self.await_set_up()?;
        }
        Ok(())
    }

    /// It is `None` unless a process is running on a CPU of PoCL's.
    pub fn pocl_files(&mut self) -> Option<&mut PoclFiles> {
        let is_pocls = self.device.is_cpu() && self.device.hardware.is_pocl();
        self.process.as_mut().filter(|_| is_pocls).map(|process| &mut process.pocl_files)
    }

    /// Kills the process without waiting for its end, as dropping the worker does.
    pub fn begin_to_end(&mut self) {
        if let Some(process) = &mut self.process {
            process.child.kill();
        }
    }

    /// Ends the process, so that the next request starts a new one.
    pub fn discard_process(&mut self) {
        self.process = None;
    }

    /// Notes that a request is about to replace the task's buffers in the worker.
    pub fn forget_data(&mut self) {
        if let Some(process) = &mut self.process {
            process.data = None;
        }
    }

    /// Gives the worker a task's buffers, unless it has them.
    pub fn upload(&mut self, data: &Arc<TaskData>) -> Result<(), Setback> {
        let held = self.process.as_ref().and_then(|process| process.data.as_ref());
        if held.is_some_and(|held| Arc::ptr_eq(held, data)) {
            return Ok(());
        }
        self.set_up(&WorkerRequest::Supply(data.descriptions()), &data.blobs())?;
        if let Some(process) = &mut self.process {
            process.data = Some(data.clone());
        }
        Ok(())
    }

    /// Makes a request that involves no candidate, so any failure is the machine's.
    pub fn set_up(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) -> Result<WorkerReply, Setback> {
        self.send(request, blobs)?;
        self.await_set_up()
    }

    /// Makes a request about a candidate, under the user's deadlines.
    pub fn call(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) -> Result<FinalReply, Setback> {
        self.send(request, blobs)?;
        self.await_answer(self.environment.options.build_timeout)
    }

    fn send(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) -> Result<(), Setback> {
        self.await_start()?;
        let process = self.process.as_mut().expect("a worker that answers keeps its process");
        // A failure to send shows when the reply is awaited.
        _ = process.child.send(request, blobs);
        Ok(())
    }

    fn await_set_up(&mut self) -> Result<WorkerReply, Setback> {
        let cause = match self.await_answer(SET_UP_TIME) {
            Ok(answer) => return Ok(answer.reply),
            Err(Setback::Failed(failure)) => match MachineFailure::in_log(&failure.log, "") {
                Some(MachineFailure::Killed(cause)) => return Err(Setback::Killed(cause)),
                _ => failure.log,
            },
            Err(Setback::Signature(cause)) => cause,
            Err(other) => return Err(other),
        };
        self.discard_process();
        Err(TuneError::Machine(format!("cannot use device `{}`: {cause}", self.device.name)).into())
    }

    /// The process is put back only if it can still be trusted. Otherwise it is dropped, which kills it.
    fn await_answer(&mut self, time_to_prepare: Duration) -> Result<FinalReply, Setback> {
        let mut process = self.process.take().expect("a request was sent");
        let mut activity = Activity::new(Phase::Preparing);
        loop {
            let tick = Instant::now();
            let Ok(message) = process.child.receive(TICK) else {
                return Err(Setback::failed(Outcome::Crashed, process.child.post_mortem()));
            };
            match message {
                // Time for which this process was itself suspended is not the candidate's.
                None => activity.add_silence(tick.elapsed().min(4 * TICK), &self.environment),
                Some((WorkerReply::Preparing, _)) => activity = Activity::new(Phase::Preparing),
                Some((WorkerReply::Running, _)) => activity = Activity::new(Phase::Running),
                Some((WorkerReply::Notice(notice @ Notice::Waiting { .. }), _)) => {
                    activity = Activity::new(Phase::Queueing(Some(notice)));
                }
                Some((WorkerReply::Notice(notice), _)) => self.environment.progress.warn(&notice.to_string()),
                Some((WorkerReply::Failed(failure), _)) => {
                    self.process = failure.is_harmless().then_some(process);
                    return Err(Setback::reported(failure, &self.device));
                }
                Some((reply, blobs)) => {
                    self.process = Some(process);
                    return Ok(FinalReply { reply, blobs });
                }
            }
            check_stop(&self.environment.options.stop)?;
            activity.check_deadline(time_to_prepare, &self.environment.options)?;
        }
    }
}

impl Activity {
    fn new(phase: Phase) -> Self {
        Self { phase, elapsed: Duration::ZERO }
    }

    fn add_silence(&mut self, silence: Duration, environment: &Environment) {
        match &mut self.phase {
            Phase::Preparing => self.elapsed += silence,
            Phase::Running => self.elapsed += silence / environment.verifying.load(Ordering::Relaxed).max(1),
            Phase::Queueing(notice) => {
                // The user is told only now, since a shorter wait may be for one of this run's own workers.
                if let Some(notice) = notice.take() {
                    environment.progress.warn(&notice.to_string());
                }
            }
        }
    }

    fn check_deadline(&self, time_to_prepare: Duration, options: &TunerOptions) -> Result<(), Setback> {
        let is_running = matches!(self.phase, Phase::Running);
        let deadline = if is_running { options.launch_timeout } else { time_to_prepare };
        if self.elapsed <= deadline {
            return Ok(());
        }
        let what = if is_running { "a launch" } else { "the build" };
        let log = format!("{what} took longer than {}", format_time(deadline.as_nanos() as Nanos));
        let failure =
            Measurement { deadlines: Some(options.deadlines()), ..Measurement::failed(Outcome::TimedOut, log) };
        Err(Setback::Failed(Box::new(failure)))
    }
}

pub(super) fn cannot_start(error: std::io::Error) -> TuneError {
    TuneError::Machine(format!("cannot start a worker process: {error}"))
}
