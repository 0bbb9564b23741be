//! A task's buffers on the device for one set of inputs, and the checks of what a launch leaves in them.

use std::cell::RefCell;
use std::rc::Rc;

use cutset_model::data::{Comparison, Noise, NoiseProbe, Nudge, largest_magnitude};

use super::fenced::FencedBuffer;
use super::fixture_port::FixturePort;
use super::protocol::{PortSet, WorkerFailure};
use crate::backend::Backend;
use crate::error::DeviceError;
use crate::process::Blobs;
use crate::runnable::Turn;

const ADVICE_ON_A_REMAINDER: &str = ". If it is what remains of far larger terms, give a `tolerance = { abs = ... }`";

/// The task's buffers for one set of inputs.
pub(super) struct InputSet {
    pub turn: Turn,
    ports: Vec<FixturePort>,
}

/// What a launch left in the outputs.
pub(super) struct Inspection {
    /// The largest difference in the outputs that passed.
    pub error: f64,
    pub doubts: Vec<Doubt>,
}

/// A part of an output that fails unless its differences are rounding noise.
pub(super) struct Doubt {
    port: usize,
    part: usize,
    found: Vec<u8>,
    probe: NoiseProbe,
}

impl InputSet {
    /// The arguments are those of [`super::WorkerRequest::Supply`].
    pub fn upload_all(backend: &dyn Backend, sets: Vec<PortSet>, blobs: Blobs) -> Result<Vec<Self>, DeviceError> {
        // A driver refuses an allocation of no bytes.
        let largest = blobs.iter().map(Vec::len).max().unwrap_or(1);
        let staging = Rc::new(RefCell::new(backend.allocate_on_host(largest)?));
        let mut blobs = blobs.into_iter();
        let mut uploaded = Vec::new();
        for set in sets {
            let mut ports = Vec::new();
            for (data, seed) in set.ports.into_iter().zip(1..) {
                ports.push(FixturePort::upload(backend, data, seed, &mut blobs, staging.clone())?);
            }
            uploaded.push(Self { turn: set.turn, ports });
        }
        Ok(uploaded)
    }

    /// The ports that would gain from copies on a GPU.
    pub fn large_ports(&mut self) -> impl Iterator<Item = &mut FixturePort> {
        self.ports.iter_mut().filter(|port| port.can_be_mirrored())
    }

    pub fn buffers(&self) -> impl Iterator<Item = &FencedBuffer> {
        self.ports.iter().map(|port| &port.buffer)
    }

    /// Gives every written buffer its initial contents, or `poison` if it is only written.
    pub fn reset(&self, backend: &dyn Backend, poison: u8) -> Result<(), DeviceError> {
        for port in self.written_ports() {
            if port.data.is_read {
                port.restore(backend)?;
            } else {
                backend.fill(&port.buffer.inner, &[poison])?;
            }
        }
        Ok(())
    }

    /// How many launches it takes to verify a candidate.
    pub fn poisonings(&self) -> usize {
        1 + self.ports.iter().map(|port| port.later_poisons.len()).max().unwrap_or(0)
    }

    /// Gives every written buffer what it holds before one of those launches.
    pub fn poison_for(&self, backend: &dyn Backend, turn: usize) -> Result<(), DeviceError> {
        for port in self.written_ports() {
            match turn.checked_sub(1).and_then(|later| port.later_poisons.get(later)) {
                Some(poison) => backend.write(&port.buffer.inner, 0, poison)?,
                None => port.restore(backend)?,
            }
        }
        Ok(())
    }

    /// Gives the buffers that are updated in place their initial contents.
    pub fn restore_updated(&self, backend: &dyn Backend) -> Result<(), DeviceError> {
        for port in self.read_ports().filter(|port| port.data.is_written) {
            port.restore(backend)?;
        }
        Ok(())
    }

    pub fn restore_inputs(&self, backend: &dyn Backend) -> Result<(), DeviceError> {
        for port in self.read_ports() {
            port.restore(backend)?;
        }
        Ok(())
    }

    pub fn nudges(&self) -> Vec<Nudge> {
        Nudge::series(self.read_ports().flat_map(|port| port.data.element.scalars()))
    }

    pub fn nudge_inputs(&self, backend: &dyn Backend, nudge: Nudge) -> Result<(), DeviceError> {
        for (port, stream) in self.read_ports().zip(0..) {
            let mut nudged = port.initial.to_vec();
            nudge.apply_to(&port.data.element, &mut nudged, stream);
            backend.write(&port.buffer.inner, 0, &nudged)?;
        }
        Ok(())
    }

    /// Fails if the launch changed a buffer that it may only read. It mends every such buffer first.
    pub fn check_inputs(&self, backend: &dyn Backend) -> Result<(), WorkerFailure> {
        let mut changed = None;
        for port in self.ports.iter().filter(|port| !port.data.is_written) {
            if !port.is_unchanged(backend)? {
                port.restore(backend)?;
                changed = Some(&port.data.name);
            }
        }
        match changed {
            Some(name) => {
                Err(WorkerFailure::WrongOutput(format!("the kernel wrote to `{name}`, whose access is `read`")))
            }
            None => Ok(()),
        }
    }

    pub fn outputs(&self, backend: &dyn Backend) -> Result<Blobs, DeviceError> {
        self.written_ports().map(|port| Ok(port.download(backend)?.to_vec())).collect()
    }

    pub fn contents(&self, backend: &dyn Backend, port: usize) -> Result<Vec<u8>, DeviceError> {
        Ok(self.ports[port].download(backend)?.to_vec())
    }

    /// Compares the outputs with what is expected. It fails if one of them is wrong whatever its noise.
    pub fn inspect(&self, backend: &dyn Backend) -> Result<Inspection, WorkerFailure> {
        let mut inspection = Inspection { error: 0.0, doubts: Vec::new() };
        for position in (0..self.ports.len()).filter(|position| !self.ports[*position].expected.is_empty()) {
            self.inspect_port(backend, position, &mut inspection)?;
        }
        Ok(inspection)
    }

    fn inspect_port(
        &self,
        backend: &dyn Backend,
        position: usize,
        inspection: &mut Inspection,
    ) -> Result<(), WorkerFailure> {
        let port = &self.ports[position];
        if let Some(error) = port.known_error(backend)? {
            inspection.error = inspection.error.max(error);
            return Ok(());
        }
        let earlier_doubts = inspection.doubts.len();
        let mut error = 0.0f64;
        let contents = port.download(backend)?;
        for (part, (expected, found)) in port.expected.iter().zip(port.split(&contents)).enumerate() {
            let comparison = expected.comparison();
            match comparison.check(&found) {
                Ok(difference) => error = error.max(difference),
                Err(mismatch) if mismatch.may_be_noise(|| self.largest_input()) => {
                    let probe = NoiseProbe::new(&comparison, found.to_vec());
                    inspection.doubts.push(Doubt { port: position, part, found: found.into_owned(), probe });
                }
                Err(mismatch) => return Err(port.wrong_output(part, &mismatch, &found, mismatch.advice())),
            }
        }
        inspection.error = inspection.error.max(error);
        if inspection.doubts.len() == earlier_doubts {
            port.accept(backend, error)?;
        }
        Ok(())
    }

    /// Notes how far a doubtful output has moved in a launch on nudged inputs.
    pub fn observe(&self, backend: &dyn Backend, nudge: Nudge, doubt: &mut Doubt) -> Result<(), DeviceError> {
        let port = &self.ports[doubt.port];
        doubt.probe.observe(nudge, &port.split(&port.download(backend)?)[doubt.part]);
        Ok(())
    }

    /// Returns the largest difference, if the noise that was observed explains it.
    pub fn resolve(&self, doubt: &Doubt) -> Result<f64, WorkerFailure> {
        let port = &self.ports[doubt.port];
        let comparison = port.expected[doubt.part].comparison();
        let noise = doubt.probe.conclude(comparison.reference);
        let with_noise = Comparison { noise: Some(Noise(&noise)), ..comparison };
        with_noise.check(&doubt.found).map_err(|mismatch| {
            let advice = if mismatch.advice().is_empty() { ADVICE_ON_A_REMAINDER } else { mismatch.advice() };
            port.wrong_output(doubt.part, &mismatch, &doubt.found, advice)
        })
    }

    fn largest_input(&self) -> f64 {
        let columns = self.read_ports().flat_map(|port| port.data.element.split(&port.initial));
        let floats = columns.filter(|(element, _)| element.scalar.is_float());
        floats.map(|(element, numbers)| largest_magnitude(element.scalar, &numbers)).fold(0.0, f64::max)
    }

    fn read_ports(&self) -> impl Iterator<Item = &FixturePort> {
        self.ports.iter().filter(|port| port.data.is_read)
    }

    fn written_ports(&self) -> impl Iterator<Item = &FixturePort> {
        self.ports.iter().filter(|port| port.data.is_written)
    }
}
