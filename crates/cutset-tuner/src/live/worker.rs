//! One worker process, under deadlines. Whatever goes wrong costs this process and nothing more.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cutset_device::DeviceError;
use cutset_device::Notice;
use cutset_device::process::{Blobs, Child, Launcher, Scratch};
use cutset_device::worker::{ROLE, WorkerFailure, WorkerReply, WorkerRequest};
use cutset_model::device::{Device, Hardware};
use cutset_model::units::{Nanos, format_time};

use super::supply::Supply;
use crate::measurement::{Measurement, Outcome};
use crate::{Progress, TuneError, TunerOptions};

/// How soon an interruption or a missed deadline is noticed.
const TICK: Duration = Duration::from_millis(25);
/// For starting a driver and for uploads, which are no candidate's doing.
const SET_UP_TIME: Duration = Duration::from_secs(120);
const MAX_LOG_BYTES: usize = 16 << 10;

/// What all of a run's workers share.
pub(super) struct Site<'a> {
    pub options: TunerOptions,
    pub progress: &'a dyn Progress,
    pub scratch: Scratch,
    /// How many workers are verifying at once. While they share a device, a launch's clock runs slower.
    pub crowd: AtomicUsize,
}

pub(super) enum Setback {
    /// The candidate's fault.
    Trial(Box<Measurement>),
    /// The source and the model disagree.
    Signature(String),
    Fatal(TuneError),
}

impl From<TuneError> for Setback {
    fn from(error: TuneError) -> Self {
        Self::Fatal(error)
    }
}

/// It starts its process when needed, and again after losing it.
pub(super) struct Worker<'a> {
    site: Arc<Site<'a>>,
    pub device: Device,
    child: Option<Child>,
    is_opening: bool,
    supplied: Option<Arc<Supply>>,
}

impl<'a> Worker<'a> {
    pub fn new(site: &Arc<Site<'a>>, device: &Device) -> Self {
        Self { site: site.clone(), device: device.clone(), child: None, is_opening: false, supplied: None }
    }

    /// Starts the process, without waiting for its driver.
    pub fn wake(&mut self) -> Result<(), TuneError> {
        if self.child.is_none() {
            let mut child =
                Child::spawn(&self.site.options.launcher, ROLE, &self.site.scratch).map_err(cannot_start)?;
            child.send(&WorkerRequest::Open(Box::new(self.device.clone())), &[]).map_err(cannot_start)?;
            (self.child, self.is_opening, self.supplied) = (Some(child), true, None);
        }
        Ok(())
    }

    pub fn supply(&mut self, supply: &Arc<Supply>) -> Result<(), TuneError> {
        if self.child.is_none() || !self.supplied.as_ref().is_some_and(|supplied| Arc::ptr_eq(supplied, supply)) {
            self.set_up(&WorkerRequest::Supply(supply.port_data()), &supply.blobs())?;
            self.supplied = Some(supply.clone());
        }
        Ok(())
    }

    /// A request whose failure is the machine's.
    pub fn set_up(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) -> Result<WorkerReply, TuneError> {
        self.open()?;
        self.send(request, blobs);
        self.await_set_up()
    }

    pub fn call(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) -> Result<(WorkerReply, Blobs), Setback> {
        self.open()?;
        self.send(request, blobs);
        self.await_reply(self.site.options.build_timeout).map_err(|setback| match setback {
            // Stored, this would stay a failure after the disk has room again.
            Setback::Trial(failed) if self.site.scratch.is_full() || failed.log.contains("No space left on device") => {
                TuneError::Machine(format!("the disk that holds {} is full", self.site.scratch.path().display())).into()
            }
            other => other,
        })
    }

    fn open(&mut self) -> Result<(), TuneError> {
        self.wake()?;
        if std::mem::take(&mut self.is_opening) { self.await_set_up().map(drop) } else { Ok(()) }
    }

    /// A failure to send shows when the reply is awaited.
    fn send(&mut self, request: &WorkerRequest, blobs: &[&[u8]]) {
        _ = self.child.as_mut().map(|child| child.send(request, blobs));
    }

    fn await_set_up(&mut self) -> Result<WorkerReply, TuneError> {
        self.await_reply(SET_UP_TIME).map(|(reply, _)| reply).map_err(|setback| match setback {
            Setback::Fatal(error) => error,
            Setback::Signature(cause) => TuneError::Machine(cause),
            Setback::Trial(failed) => {
                TuneError::Machine(format!("cannot use device `{}`: {}", self.device.name, failed.log))
            }
        })
    }

    /// The child is put back only if it can still be trusted. Otherwise it is dropped, which kills it.
    fn await_reply(&mut self, patience: Duration) -> Result<(WorkerReply, Blobs), Setback> {
        let options = &self.site.options;
        let mut child = self.child.take().expect("a request was sent");
        let mut phase = Phase::Preparing;
        let mut waited = Duration::ZERO;
        loop {
            let tick = Instant::now();
            let mut enter = |next| {
                phase = next;
                waited = Duration::ZERO;
            };
            match child.receive(TICK) {
                Ok(Some((WorkerReply::Preparing, _))) => enter(Phase::Preparing),
                Ok(Some((WorkerReply::Running, _))) => enter(Phase::Running),
                Ok(Some((WorkerReply::Notice(notice @ Notice::Waiting { .. }), _))) => {
                    enter(Phase::Queueing(Some(notice)))
                }
                Ok(Some((WorkerReply::Notice(notice), _))) => self.site.progress.warn(&notice.to_string()),
                Ok(Some((WorkerReply::Failed(failure), _))) => {
                    self.child = failure.is_harmless().then_some(child);
                    return Err(blame(failure, &self.device));
                }
                Ok(Some(answer)) => {
                    self.child = Some(child);
                    return Ok(answer);
                }
                // Time for which this process was itself suspended is not the candidate's.
                Ok(None) => waited += self.charge(&mut phase, tick.elapsed().min(4 * TICK)),
                Err(_) => return Err(failed(Outcome::Crashed, child.post_mortem())),
            }
            let (what, deadline) =
                if phase == Phase::Running { ("a launch", options.launch_timeout) } else { ("the build", patience) };
            if options.stop.is_due() {
                return Err(TuneError::Interrupted.into());
            } else if waited > deadline {
                let log = format!("{what} took longer than {}", format_time(deadline.as_nanos() as Nanos));
                let deadlines = Some(deadlines(options));
                return Err(Setback::Trial(Box::new(Measurement {
                    deadlines,
                    ..Measurement::failed(Outcome::TimedOut, log)
                })));
            }
        }
    }

    /// How much of a silence counts towards the deadline.
    fn charge(&self, phase: &mut Phase, silence: Duration) -> Duration {
        match phase {
            Phase::Preparing => silence,
            Phase::Running => silence / self.site.crowd.load(Ordering::Relaxed).max(1) as u32,
            Phase::Queueing(notice) => {
                // A shorter wait may be for one of this run's own workers.
                if let Some(notice) = notice.take() {
                    self.site.progress.warn(&notice.to_string());
                }
                Duration::ZERO
            }
        }
    }
}

/// What a worker last said that it was doing.
#[derive(PartialEq)]
enum Phase {
    Preparing,
    Running,
    /// It waits for the device. The notice is taken once the user has been told.
    Queueing(Option<Notice>),
}

pub(super) fn deadlines(options: &TunerOptions) -> cutset_store::Deadlines {
    [options.build_timeout, options.launch_timeout].map(|time| time.as_nanos() as Nanos).into()
}

fn blame(failure: WorkerFailure, device: &Device) -> Setback {
    let outcome = match failure {
        WorkerFailure::NoMeter(cause) => return no_meter(device, &cause).into(),
        WorkerFailure::Device(DeviceError::Signature(message)) => return Setback::Signature(message),
        WorkerFailure::Device(DeviceError::Build(_)) => Outcome::BuildFailed,
        WorkerFailure::Device(DeviceError::Infeasible(_)) => Outcome::Infeasible,
        WorkerFailure::Device(DeviceError::Driver(_) | DeviceError::NotInstalled(_)) => Outcome::LaunchFailed,
        WorkerFailure::WrongOutput(_) => Outcome::WrongOutput,
        WorkerFailure::OutOfBounds(_) => Outcome::OutOfBounds,
    };
    failed(outcome, failure.to_string())
}

pub(super) fn no_meter(device: &Device, cause: &str) -> TuneError {
    TuneError::Machine(format!(
        "`{}` has no metric `energy`: {cause}. Leave the metric out, or the device",
        device.name
    ))
}

pub(super) fn failed(outcome: Outcome, log: String) -> Setback {
    Setback::Trial(Box::new(Measurement::failed(outcome, shortened(log))))
}

pub(super) fn shortened(mut log: String) -> String {
    log.truncate(log.floor_char_boundary(MAX_LOG_BYTES));
    log
}

/// A worker whose memory a kernel has overwritten may say anything.
pub(super) fn nonsense(reply: &WorkerReply) -> Setback {
    failed(Outcome::Crashed, format!("the worker process gave an unexpected reply: {reply:?}"))
}

fn cannot_start(error: std::io::Error) -> TuneError {
    TuneError::Machine(format!("cannot start a worker process: {error}"))
}

/// This machine's devices. Another process asks, so that a broken driver cannot take this one down.
pub fn discover(launcher: &Launcher) -> Result<Vec<Hardware>, TuneError> {
    let scratch = Scratch::new().map_err(cannot_start)?;
    let mut child = Child::spawn(launcher, ROLE, &scratch).map_err(cannot_start)?;
    match child.send(&WorkerRequest::Discover, &[]).and_then(|()| child.receive(SET_UP_TIME)) {
        Ok(Some((WorkerReply::Devices(found), _))) => Ok(found),
        Ok(Some((WorkerReply::Failed(failure), _))) => Err(TuneError::Machine(failure.to_string())),
        _ => Err(TuneError::Machine(format!("an OpenCL driver failed to list its devices: {}", child.post_mortem()))),
    }
}
