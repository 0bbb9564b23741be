//! Copies of a port on its GPU, with which most trials need no transfer of it.

use std::cell::Cell;
use std::rc::Rc;

use super::comparer::{Comparer, WORD_BYTES};
use crate::backend::{Backend, DeviceMemory};
use crate::error::DeviceError;

/// A smaller port is fetched as fast as a kernel compares it.
const MIN_BYTES: usize = 1 << 20;

pub(super) struct Mirror {
    comparer: Rc<Comparer>,
    /// What the port holds before a launch.
    initial: DeviceMemory,
    /// The last output that passed on the host. Only a verified port has room for one.
    accepted: Option<DeviceMemory>,
    /// That output's largest difference, once there is one.
    error: Cell<Option<f64>>,
}

impl Mirror {
    pub fn suits(bytes: usize) -> bool {
        bytes >= MIN_BYTES && bytes.is_multiple_of(WORD_BYTES)
    }

    /// `port` holds what it is to hold before each launch.
    pub fn of(
        backend: &dyn Backend,
        comparer: Rc<Comparer>,
        port: &DeviceMemory,
        is_verified: bool,
    ) -> Result<Self, DeviceError> {
        let initial = backend.allocate(port.bytes())?;
        backend.wait(backend.copy(port, &initial)?)?;
        let accepted = is_verified.then(|| backend.allocate(port.bytes())).transpose()?;
        Ok(Self { comparer, initial, accepted, error: Cell::new(None) })
    }

    pub fn restore(&self, backend: &dyn Backend, port: &DeviceMemory) -> Result<(), DeviceError> {
        backend.wait(backend.copy(&self.initial, port)?)
    }

    pub fn is_unchanged(&self, backend: &dyn Backend, port: &DeviceMemory) -> Result<bool, DeviceError> {
        self.comparer.are_equal(backend, port, &self.initial)
    }

    /// The largest difference, if the port has the very bytes that have passed before.
    pub fn known_error(&self, backend: &dyn Backend, port: &DeviceMemory) -> Result<Option<f64>, DeviceError> {
        let Some((accepted, error)) = self.accepted.as_ref().zip(self.error.get()) else { return Ok(None) };
        Ok(self.comparer.are_equal(backend, port, accepted)?.then_some(error))
    }

    pub fn accept(&self, backend: &dyn Backend, port: &DeviceMemory, error: f64) -> Result<(), DeviceError> {
        if let Some(accepted) = &self.accepted {
            backend.wait(backend.copy(port, accepted)?)?;
            self.error.set(Some(error));
        }
        Ok(())
    }
}
