//! The ways in which a request to a worker can go wrong.

use cutset_device::DeviceError;
use cutset_device::machine::MachineFailure;
use cutset_device::worker::{WorkerFailure, WorkerReply};
use cutset_model::device::Device;
use cutset_store::{Measurement, Outcome};

use crate::error::TuneError;

const MAX_LOG_BYTES: usize = 16 << 10;

/// Why a request has no answer.
pub(super) enum Setback {
    /// The candidate failed, and this is its trial's measurement.
    Failed(Box<Measurement>),
    /// The source and the model disagree about the kernel's arguments.
    Signature(String),
    /// A signal from outside ended the worker. The request may be made again.
    Killed(String),
    /// Tuning cannot go on.
    Fatal(TuneError),
}

impl Setback {
    pub fn failed(outcome: Outcome, log: String) -> Self {
        Self::Failed(Box::new(Measurement::failed(outcome, shortened(log))))
    }

    /// Classifies a failure that a worker reported.
    pub fn reported(failure: WorkerFailure, device: &Device) -> Self {
        let outcome = match failure {
            WorkerFailure::NoMeter(cause) => return no_meter(device, &cause).into(),
            WorkerFailure::Device(DeviceError::NotInstalled(_)) => {
                return TuneError::Machine(failure.to_string()).into();
            }
            WorkerFailure::Device(DeviceError::Signature(message)) => return Self::Signature(message),
            WorkerFailure::Device(DeviceError::Build(_)) => Outcome::BuildFailed,
            WorkerFailure::Device(DeviceError::Infeasible(_)) => Outcome::Infeasible,
            WorkerFailure::Device(DeviceError::Driver(_) | DeviceError::Refused(_)) => Outcome::LaunchFailed,
            WorkerFailure::Endless(_) => Outcome::TimedOut,
            WorkerFailure::WrongOutput(_) => Outcome::WrongOutput,
            WorkerFailure::OutOfBounds(_) => Outcome::OutOfBounds,
        };
        Self::failed(outcome, failure.to_string())
    }

    /// A worker whose memory a kernel has overwritten may say anything.
    pub fn unexpected(reply: &WorkerReply) -> Self {
        Self::failed(Outcome::Crashed, format!("the worker process gave an unexpected reply: {reply:?}"))
    }
}

impl From<TuneError> for Setback {
    fn from(error: TuneError) -> Self {
        Self::Fatal(error)
    }
}

impl From<MachineFailure> for Setback {
    fn from(failure: MachineFailure) -> Self {
        match failure {
            MachineFailure::Killed(cause) => Self::Killed(cause),
            MachineFailure::Lacks(cause) => Self::Fatal(TuneError::Machine(cause)),
        }
    }
}

/// Makes the error for a worker that was killed in a second try at `work`, too.
pub(super) fn killed_again(work: &str, cause: &str) -> TuneError {
    TuneError::Machine(format!(
        "a worker was killed again while it had {work}: {cause}. If memory ran out, lower --jobs, or exclude that with \
         a constraint. The results so far are saved"
    ))
}

pub(super) fn no_meter(device: &Device, cause: &str) -> TuneError {
    TuneError::Machine(format!(
        "`{}` has no metric `energy`: {cause}. Give it a `power` in a platform file, or leave it out",
        device.name
    ))
}

pub(super) fn shortened(mut log: String) -> String {
    log.truncate(log.floor_char_boundary(MAX_LOG_BYTES));
    log
}
