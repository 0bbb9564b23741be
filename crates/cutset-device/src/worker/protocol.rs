//! The messages between the tuner and a worker.

use cutset_model::data::{Allowance, Check, Type};
use cutset_model::device::{Api, Device, Hardware};
use cutset_model::image::Image;
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;
use cutset_plan::rounds::Rounds;
use serde::{Deserialize, Serialize};

use crate::backend::Resources;
use crate::error::DeviceError;
use crate::notice::Notice;
use crate::runnable::Turn;

/// What follows [`crate::process::SUBCOMMAND`] to start this worker.
pub const ROLE: &str = "device";

/// A worker holds several candidates at once, each under a number that the tuner chooses.
#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerRequest {
    Discover {
        api: Api,
        with_images: bool,
    },
    Open(Box<Device>),
    /// As `Open`, for a worker that gets only `Compile`. If its API can build without the device, that stays closed.
    OpenToBuild(Box<Device>),
    /// Gives the task's buffers, for each input set. The blobs are, for each port in turn, what it holds before a
    /// launch and then, if it is verified, what it must hold afterwards.
    Supply(Vec<PortSet>),
    /// Builds for another worker. The reply's blobs are the binaries of its programs.
    Compile(Launch),
    /// Makes a launch the candidate of this number, from the binaries if there are blobs, and else from source.
    Load {
        candidate: usize,
        launch: Launch,
    },
    /// Runs the candidate on fresh buffers, and checks all of them.
    Verify {
        candidate: usize,
    },
    /// Runs the candidate with its outputs set to `poison`. The reply's blobs are the written ports of each set.
    Produce {
        candidate: usize,
        poison: u8,
    },
    /// The reply's blobs are what the ports at these positions hold now, in the first input set.
    Download(Vec<usize>),
    Time {
        candidate: usize,
        repeats: usize,
    },
    Energy {
        candidate: usize,
    },
    /// Runs a whole loop, to learn what its tasks see. The reply is `Rounds`. Its blobs are, for each of those rounds,
    /// the contents of each task's ports just before it, and then those of every written cell at the end.
    TraceLoop(Box<LoopRequest>),
    /// The reply is `LoopTime`.
    TimeLoop(Box<LoopRequest>),
    /// Times a copy to the device, and one from it.
    TimeCopies {
        bytes: u64,
    },
    /// Times a copy from one of the device's buffers to another.
    TimeDuplicate {
        bytes: u64,
    },
    /// Times what a launch costs beside its kernel.
    TimeOverhead,
    IdlePower,
}

/// One frame of a loop. The request's blobs are the contents of its entering cells.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoopRequest {
    pub rounds: Rounds,
    /// One for each of its tasks.
    pub launches: Vec<Launch>,
    /// One for each of its cells.
    pub cells: Vec<CellData>,
    pub frame: u64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct CellData {
    pub bytes: u64,
    pub image: Option<Image>,
}

/// One input set of a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PortSet {
    pub turn: Turn,
    pub ports: Vec<PortData>,
}

/// One of a task's buffers, without its contents.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PortData {
    pub name: String,
    pub element: Type,
    pub image: Option<Image>,
    pub is_read: bool,
    pub is_written: bool,
    /// `None` if it is not verified.
    pub requirement: Option<Requirement>,
}

/// How a buffer is compared with its expected output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Requirement {
    pub check: Check,
    /// How far each of the check's parts may be off.
    pub allowances: Vec<Allowance>,
}

/// A request gets any number of the first three, and then one of the others.
#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerReply {
    /// The build's deadline starts again.
    Preparing,
    /// A launch's deadline starts.
    Running,
    /// While a worker waits for its device, no deadline applies.
    Notice(Notice),
    Failed(WorkerFailure),
    Done,
    Devices(Vec<Hardware>),
    Built {
        log: String,
        /// It is not known before a device has loaded the program.
        resources: Option<Resources>,
    },
    /// `error` is the largest difference from the expected outputs.
    Verified {
        error: f64,
    },
    /// Each sample of a candidate is the mean over the input sets.
    Times(Vec<Nanos>),
    /// An early, a middle and a late round, or fewer of a short loop.
    Rounds(Vec<u64>),
    LoopTime {
        time: Nanos,
        rounds: u64,
    },
    CopyTimes {
        upload: Nanos,
        download: Nanos,
    },
    Power {
        milliwatts: u64,
    },
    /// The energy of one run.
    Energy {
        joules: f64,
        standard_error: f64,
    },
}

/// Sends one of the replies that come before a request's answer.
pub(super) type Tell<'a> = &'a dyn Fn(WorkerReply);

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum WorkerFailure {
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("{0}")]
    WrongOutput(String),
    #[error("{0}")]
    OutOfBounds(String),
    /// A loop has reached its limit.
    #[error("{0}")]
    Endless(String),
    /// The device's energy cannot be read.
    #[error("{0}")]
    NoMeter(String),
}

impl WorkerFailure {
    /// Whether the worker is still to be trusted.
    pub fn is_harmless(&self) -> bool {
        !matches!(self, Self::Device(DeviceError::Driver(_)) | Self::OutOfBounds(_))
    }
}
