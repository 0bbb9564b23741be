//! A task's buffers on the device, with what they hold before a launch and must hold afterwards.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use cutset_model::data::{Allowance, Comparison, Mismatch, Noise, NoiseProbe, Nudge, largest_magnitude};

use super::fenced::FencedBuffer;
use super::poison;
use super::protocol::{PortData, WorkerFailure};
use crate::backend::{Backend, HostMemory};
use crate::error::DeviceError;
use crate::process::Blobs;

/// Each number of so small an output may be a result of its own kind, so each gets every kind of poison in turn.
const MAX_NUMBERS_IN_TURNS: usize = 16;
const ADVICE_ON_A_REMAINDER: &str = ". If it is what remains of far larger terms, give a `tolerance = { abs = ... }`";

/// The task's buffers for one set of inputs.
pub(super) struct InputSet {
    /// A kernel sees this as the frame.
    pub number: u64,
    ports: Vec<FixturePort>,
}

struct FixturePort {
    data: PortData,
    buffer: FencedBuffer,
    initial: HostMemory,
    /// What a small output holds in each turn after the first.
    later_poisons: Vec<Vec<u8>>,
    expected: Option<Expected>,
    /// All ports are read back into this memory, which has room for the largest.
    staging: Rc<RefCell<HostMemory>>,
}

struct Expected {
    contents: Vec<u8>,
    allowance: Allowance,
}

/// What a launch left in the outputs.
pub(super) struct Inspection {
    /// The largest difference in the outputs that passed.
    pub error: f64,
    pub doubts: Vec<Doubt>,
}

/// An output that fails unless its differences are rounding noise.
pub(super) struct Doubt {
    port: usize,
    found: Vec<u8>,
    probe: NoiseProbe,
}

impl InputSet {
    /// The arguments are those of [`super::WorkerRequest::Supply`].
    pub fn upload_all(backend: &dyn Backend, sets: Vec<Vec<PortData>>, blobs: Blobs) -> Result<Vec<Self>, DeviceError> {
        // A driver refuses an allocation of no bytes.
        let largest = blobs.iter().map(Vec::len).max().unwrap_or(1);
        let staging = Rc::new(RefCell::new(backend.allocate_on_host(largest)?));
        let mut blobs = blobs.into_iter();
        let mut uploaded = Vec::new();
        for (set, number) in sets.into_iter().zip(0..) {
            let mut ports = Vec::new();
            for (data, seed) in set.into_iter().zip(1..) {
                ports.push(FixturePort::upload(backend, data, seed, &mut blobs, staging.clone())?);
            }
            uploaded.push(Self { number, ports });
        }
        Ok(uploaded)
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
    pub fn turns(&self) -> usize {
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
        Nudge::series(self.read_ports().map(|port| port.data.element.scalar))
    }

    pub fn nudge_inputs(&self, backend: &dyn Backend, nudge: Nudge) -> Result<(), DeviceError> {
        for (port, stream) in self.read_ports().zip(0..) {
            let mut nudged = port.initial.to_vec();
            nudge.apply(port.data.element.scalar, &mut nudged, stream);
            backend.write(&port.buffer.inner, 0, &nudged)?;
        }
        Ok(())
    }

    /// Fails if the launch changed a buffer that it may only read. It mends every such buffer first.
    pub fn check_inputs(&self, backend: &dyn Backend) -> Result<(), WorkerFailure> {
        let mut changed = None;
        for port in self.ports.iter().filter(|port| !port.data.is_written) {
            if *port.download(backend)? != port.initial[..] {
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

    /// Compares the outputs with what is expected. It fails if one of them is wrong whatever its noise.
    pub fn inspect(&self, backend: &dyn Backend) -> Result<Inspection, WorkerFailure> {
        let mut inspection = Inspection { error: 0.0, doubts: Vec::new() };
        for (position, port) in self.ports.iter().enumerate() {
            let Some(comparison) = port.comparison() else { continue };
            let found = port.download(backend)?;
            match comparison.check(&found) {
                Ok(difference) => inspection.error = inspection.error.max(difference),
                Err(mismatch) if mismatch.may_be_noise(|| self.largest_input()) => {
                    let probe = NoiseProbe::new(&comparison, found.to_vec());
                    inspection.doubts.push(Doubt { port: position, found: found.to_vec(), probe });
                }
                Err(mismatch) => return Err(port.wrong_output(&mismatch, &found, mismatch.advice())),
            }
        }
        Ok(inspection)
    }

    /// Notes how far a doubtful output has moved in a launch on nudged inputs.
    pub fn observe(&self, backend: &dyn Backend, nudge: Nudge, doubt: &mut Doubt) -> Result<(), DeviceError> {
        doubt.probe.observe(nudge, &self.ports[doubt.port].download(backend)?);
        Ok(())
    }

    /// Returns the largest difference, if the noise that was observed explains it.
    pub fn resolve(&self, doubt: &Doubt) -> Result<f64, WorkerFailure> {
        let port = &self.ports[doubt.port];
        let comparison = port.comparison().expect("only a compared output is in doubt");
        let noise = doubt.probe.conclude(comparison.reference);
        let with_noise = Comparison { noise: Some(Noise(&noise)), ..comparison };
        with_noise.check(&doubt.found).map_err(|mismatch| {
            let advice = if mismatch.advice().is_empty() { ADVICE_ON_A_REMAINDER } else { mismatch.advice() };
            port.wrong_output(&mismatch, &doubt.found, advice)
        })
    }

    fn largest_input(&self) -> f64 {
        let floats = self.read_ports().filter(|port| port.data.element.scalar.is_float());
        floats.map(|port| largest_magnitude(port.data.element.scalar, &port.initial)).fold(0.0, f64::max)
    }

    fn read_ports(&self) -> impl Iterator<Item = &FixturePort> {
        self.ports.iter().filter(|port| port.data.is_read)
    }

    fn written_ports(&self) -> impl Iterator<Item = &FixturePort> {
        self.ports.iter().filter(|port| port.data.is_written)
    }
}

impl FixturePort {
    /// Takes the port's one or two blobs from `blobs`.
    fn upload(
        backend: &dyn Backend,
        data: PortData,
        seed: u32,
        blobs: &mut impl Iterator<Item = Vec<u8>>,
        staging: Rc<RefCell<HostMemory>>,
    ) -> Result<Self, DeviceError> {
        let contents = blobs.next().expect("each port has a blob");
        let mut initial = backend.allocate_on_host(contents.len())?;
        initial.copy_from_slice(&contents);
        drop(contents);
        let expected = match data.allowance {
            Some(allowance) => blobs.next().map(|contents| Expected { contents, allowance }),
            None => None,
        };
        let buffer = FencedBuffer::new(backend, &data.name, initial.len(), seed)?;
        let mut port = Self { data, buffer, initial, later_poisons: Vec::new(), expected, staging };
        port.vary_the_poison();
        port.restore(backend)?;
        Ok(port)
    }

    fn vary_the_poison(&mut self) {
        let Some(expected) = self.expected.as_ref().filter(|_| !self.data.is_read) else { return };
        let comparison = expected.comparison(&self.data);
        if self.initial.len() <= MAX_NUMBERS_IN_TURNS * self.data.element.scalar.bytes() {
            for turn in 1..poison::TURNS {
                let mut later = self.initial.to_vec();
                poison::mix_in_extremes(&mut later, &comparison, turn);
                self.later_poisons.push(later);
            }
        }
        poison::mix_in_extremes(&mut self.initial, &comparison, 0);
    }

    fn restore(&self, backend: &dyn Backend) -> Result<(), DeviceError> {
        backend.write(&self.buffer.inner, 0, &self.initial)
    }

    /// The result must be dropped before another port is downloaded.
    fn download(&self, backend: &dyn Backend) -> Result<RefMut<'_, [u8]>, DeviceError> {
        let mut found = RefMut::map(self.staging.borrow_mut(), |staging| &mut staging[..self.initial.len()]);
        backend.read(&self.buffer.inner, 0, &mut found)?;
        Ok(found)
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(self.expected.as_ref()?.comparison(&self.data))
    }

    fn wrong_output(&self, mismatch: &Mismatch, found: &[u8], advice: &str) -> WorkerFailure {
        let size = self.data.element.scalar.bytes();
        let first_wrong = mismatch.first * size..(mismatch.first + 1) * size;
        let mut poisons = self.later_poisons.iter().map(Vec::as_slice).chain([&self.initial[..]]);
        let is_unwritten = poisons.any(|poison| poison[first_wrong.clone()] == found[first_wrong.clone()]);
        let remark = if is_unwritten { ", as before the launch" } else { advice };
        WorkerFailure::WrongOutput(format!("in `{}`, {mismatch}{remark}", self.data.name))
    }
}

impl Expected {
    fn comparison(&self, port: &PortData) -> Comparison<'_> {
        Comparison { element: port.element, reference: &self.contents, allowance: self.allowance, noise: None }
    }
}
