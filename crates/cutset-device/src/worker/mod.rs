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
use crate::opencl;

/// What follows [`crate::process::SUBCOMMAND`] to start one.
pub const ROLE: &str = "device";

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Discover,
    Open(Box<Device>),
    /// The task's buffers, for each input set. The blobs are, for each port in turn, what it holds before a launch
    /// and then, if it has an allowance, what it must hold afterwards.
    Supply(Vec<Vec<PortData>>),
    /// Builds for another worker. The reply has the binary as its blob.
    Compile(Launch),
    /// Puts a launch on a shelf, from the binary if there is a blob, and else from source.
    Load {
        shelf: usize,
        launch: Launch,
    },
    /// Runs it on fresh buffers, and checks all of them.
    Verify {
        shelf: usize,
    },
    /// Runs it with its outputs set to this byte. The reply's blobs are the written ports of each set.
    Produce {
        shelf: usize,
        poison: u8,
    },
    Time {
        shelf: usize,
        repeats: usize,
    },
    Energy {
        shelf: usize,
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
pub enum Reply {
    /// No answer yet: the build's deadline starts again.
    Preparing,
    /// No answer yet: a launch's deadline starts.
    Running,
    /// No answer yet. While it waits for the device, no deadline applies.
    Notice(Notice),
    Failed(Failure),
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
    /// Each sample is the mean over the input sets. For copies there are two: to the device, and from it.
    Times(Vec<Nanos>),
    /// Of one run, with its standard error.
    Joules([f64; 2]),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Failure {
    #[error(transparent)]
    OpenCl(#[from] opencl::Error),
    #[error("{0}")]
    WrongOutput(String),
    #[error("{0}")]
    OutOfBounds(String),
    /// The device's energy cannot be read.
    #[error("{0}")]
    NoMeter(String),
}

impl Failure {
    /// Whether the worker is still to be trusted.
    pub fn is_harmless(&self) -> bool {
        !matches!(self, Self::OpenCl(opencl::Error::Driver(_)) | Self::OutOfBounds(_))
    }
}
