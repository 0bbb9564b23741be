//! How a device can fail.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum DeviceError {
    /// The machine has no such device. The text says what to install.
    #[error("{0}")]
    NotInstalled(String),
    /// The program does not compile. The text is the compiler's log.
    #[error("{0}")]
    Build(String),
    /// The source and the model disagree about a kernel's name or arguments.
    #[error("{0}")]
    Signature(String),
    /// The built kernel is past a limit of the device.
    #[error("{0}")]
    Infeasible(String),
    /// A size or a scalar has no usable value on this data, so its step was not launched.
    #[error("{0}")]
    Refused(String),
    /// The driver failed. After this, nothing in the context can be trusted.
    #[error("{0}")]
    Driver(String),
}
