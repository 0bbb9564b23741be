//! The process that builds, verifies and times candidates, and what is said to it.

mod calibration;
mod energy;
mod fenced;
mod fixture;
mod server;

use cutset_model::data::{Allowance, Element};
use cutset_model::device::{Device, Hardware};
use cutset_model::units::Nanos;
use cutset_plan::launch::Launch;
use serde::{Deserialize, Serialize};
pub use server::serve;

use crate::lock::Notice;

/// What follows [`crate::process::SUBCOMMAND`] to start one.
pub const ROLE: &str = "device";

#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerRequest {
    Discover,
    Open(Box<Device>),
    /// The task's buffers, for each input set. The blobs are, for each port in turn, what it holds before a launch
    /// and then, if it has an allowance, what it must hold afterwards.
    Supply(Vec<Vec<PortData>>),
    /// Builds for another worker. The reply has the binary as its blob.
    Compile(Launch),
    /// Puts a launch on a candidate, from the binary if there is a blob, and else from source.
    Load {
        candidate: usize,
        launch: Launch,
    },
    /// Runs it on fresh buffers, and checks all of them.
    Verify {
        candidate: usize,
    },
    /// Runs it with its outputs set to this byte. The reply's blobs are the written ports of each set.
    Produce {
        candidate: usize,
        poison: u8,
    },
    Time {
        candidate: usize,
        repeats: usize,
    },
    Energy {
        candidate: usize,
    },
    TimeCopies {
        bytes: u64,
    },
    TimeDuplicate {
        bytes: u64,
    },
    TimeOverhead,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PortData {
    pub name: String,
    pub element: Element,
    pub is_read: bool,
    pub is_written: bool,
    /// How far it may be from the expected output. `None` if it is not verified.
    pub allowance: Option<Allowance>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum WorkerReply {
    /// No answer yet: the build's deadline starts again.
    Preparing,
    /// No answer yet: a launch's deadline starts.
    Running,
    /// No answer yet. While it waits for the device, no deadline applies.
    Notice(Notice),
    Failed(WorkerFailure),
    Done,
    Devices(Vec<Hardware>),
    Built {
        log: String,
        local_memory: u64,
    },
    /// With the largest difference from the expected outputs.
    Verified {
        error: f64,
    },
    /// Each sample is the mean over the input sets.
    Times(Vec<Nanos>),
    CopyTimes {
        upload: Nanos,
        download: Nanos,
    },
    /// Of one run, with its standard error.
    Energy {
        joules: f64,
        standard_error: f64,
    },
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum WorkerFailure {
    #[error(transparent)]
    Device(#[from] crate::DeviceError),
    #[error("{0}")]
    WrongOutput(String),
    #[error("{0}")]
    OutOfBounds(String),
    /// The device's energy cannot be read.
    #[error("{0}")]
    NoMeter(String),
}

impl WorkerFailure {
    /// Whether the worker is still to be trusted.
    pub fn is_harmless(&self) -> bool {
        !matches!(self, Self::Device(crate::DeviceError::Driver(_)) | Self::OutOfBounds(_))
    }
}
