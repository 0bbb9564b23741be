//! Why a recording cannot be read, and the limits on one.

use std::collections::TryReserveError;
use std::io;

use cutset_model::stop::Stop;

use crate::error::TuneError;

/// The limit on a recording's text, once it is unpacked.
pub(super) const MAX_BYTES: u64 = 1 << 30;
pub(super) const MAX_ROWS: usize = 10_000_000;
/// The limit on one row of a table, or one entry or field of a JSON file.
pub(super) const MAX_ROW_BYTES: usize = 4 << 20;
/// The limit on a table's columns, and on a JSON file's fields and metrics.
pub(super) const MAX_NAMES: usize = 10_000;

#[derive(Debug)]
pub(super) enum ReadError {
    /// The file is at fault, for this reason.
    Invalid(String),
    OutOfMemory,
    Interrupted,
}

impl ReadError {
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }

    pub fn too_many(what: &str, limit: usize) -> Self {
        Self::Invalid(format!("it is past the limit of {limit} {what}"))
    }

    pub fn too_long(what: &str) -> Self {
        Self::Invalid(format!("{what} is past the limit of {} MiB", MAX_ROW_BYTES >> 20))
    }

    pub fn check(stop: &Stop) -> Result<(), Self> {
        if stop.is_due() { Err(Self::Interrupted) } else { Ok(()) }
    }

    pub fn in_file(self, name: &str) -> TuneError {
        match self {
            Self::Invalid(cause) => TuneError::Input(format!("{name}: {cause}").into()),
            Self::OutOfMemory => TuneError::Machine(format!("there is not enough memory to read {name}")),
            Self::Interrupted => TuneError::Interrupted,
        }
    }
}

impl From<TryReserveError> for ReadError {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::OutOfMemory { Self::OutOfMemory } else { Self::Invalid(error.to_string()) }
    }
}
