//! A task's buffers on the device, with what they hold before a launch and must hold afterwards.

use cutset_model::data::{Allowance, Comparison, Mismatch, Noise, NoiseProbe, Nudge};

use super::fenced::Fenced;
use super::{PortData, WorkerFailure};
use crate::opencl::{DeviceError, Pinned, Queue};
use crate::process::Blobs;

#[derive(Default)]
pub(super) struct Fixture {
    sets: Vec<Vec<Port>>,
    /// Room for the largest buffer.
    staging: Option<Pinned>,
}

struct Port {
    data: PortData,
    buffer: Fenced,
    initial: Pinned,
    expected: Option<(Vec<u8>, Allowance)>,
}

/// What a launch left in the outputs of one input set.
pub(super) struct Inspection {
    /// The largest difference in the outputs that passed.
    pub error: f64,
    /// The outputs that fail unless they are rounding noise.
    pub doubts: Vec<Doubt>,
}

pub(super) struct Doubt {
    port: usize,
    found: Vec<u8>,
    probe: NoiseProbe,
}

impl Fixture {
    pub fn new(queue: &Queue, sets: Vec<Vec<PortData>>, blobs: Blobs) -> Result<Self, DeviceError> {
        let staging = blobs.iter().map(Vec::len).max().map(|largest| queue.handle().pin(largest)).transpose()?;
        let mut blobs = blobs.into_iter();
        let mut port = |(data, seed): (PortData, u32)| {
            let bytes = blobs.next().expect("each port has a blob");
            let buffer = Fenced::new(queue, &data.name, bytes.len(), seed)?;
            let mut initial = queue.handle().pin(bytes.len())?;
            initial.copy_from_slice(&bytes);
            buffer.write(queue, &initial)?;
            let expected = data.allowance.and_then(|allowance| Some((blobs.next()?, allowance)));
            Ok(Port { data, buffer, initial, expected })
        };
        let sets = sets.into_iter().map(|ports| ports.into_iter().zip(1..).map(&mut port).collect());
        Ok(Self { sets: sets.collect::<Result<_, DeviceError>>()?, staging })
    }

    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    pub fn buffers(&self, set: usize) -> impl Iterator<Item = &Fenced> {
        self.sets[set].iter().map(|port| &port.buffer)
    }

    /// Gives every written buffer its initial contents, or `poison` if it is only written.
    pub fn reset(&self, queue: &Queue, set: usize, poison: Option<u8>) -> Result<(), DeviceError> {
        for port in self.sets[set].iter().filter(|port| port.data.is_written) {
            match poison {
                Some(byte) if !port.data.is_read => drop(queue.fill(&port.buffer.inner, &[byte])?),
                _ => port.buffer.write(queue, &port.initial)?,
            }
        }
        Ok(())
    }

    pub fn restore_in_place(&self, queue: &Queue, set: usize) -> Result<(), DeviceError> {
        let mut in_place = self.inputs(set).filter(|port| port.data.is_written);
        in_place.try_for_each(|port| port.buffer.write(queue, &port.initial))
    }

    pub fn restore_inputs(&self, queue: &Queue, set: usize) -> Result<(), DeviceError> {
        self.inputs(set).try_for_each(|port| port.buffer.write(queue, &port.initial))
    }

    pub fn nudges(&self, set: usize) -> Vec<Nudge> {
        Nudge::series(self.inputs(set).map(|port| port.data.element.scalar))
    }

    pub fn nudge_inputs(&self, queue: &Queue, set: usize, nudge: Nudge) -> Result<(), DeviceError> {
        for (port, stream) in self.inputs(set).zip(0..) {
            let mut nudged = port.initial.to_vec();
            nudge.apply(port.data.element.scalar, &mut nudged, stream);
            port.buffer.write(queue, &nudged)?;
        }
        Ok(())
    }

    /// Fails if the launch changed a buffer that it may only read, and then mends that buffer.
    pub fn check_inputs(&mut self, queue: &Queue, set: usize) -> Result<(), WorkerFailure> {
        let mut changed = None;
        for port in self.sets[set].iter().filter(|port| !port.data.is_written) {
            if *port.read(queue, &mut self.staging)? != *port.initial {
                port.buffer.write(queue, &port.initial)?;
                changed = Some(&port.data.name);
            }
        }
        let complaint =
            |name| WorkerFailure::WrongOutput(format!("the kernel wrote to `{name}`, whose access is `read`"));
        changed.map(complaint).map_or(Ok(()), Err)
    }

    pub fn outputs(&mut self, queue: &Queue, set: usize) -> Result<Blobs, DeviceError> {
        let written = self.sets[set].iter().filter(|port| port.data.is_written);
        written.map(|port| Ok(port.read(queue, &mut self.staging)?.to_vec())).collect()
    }

    /// Compares the outputs with what is expected. Fails if one of them is wrong whatever its noise.
    pub fn inspect(&mut self, queue: &Queue, set: usize) -> Result<Inspection, WorkerFailure> {
        let mut inspection = Inspection { error: 0.0, doubts: Vec::new() };
        for (position, port) in self.sets[set].iter().enumerate() {
            let Some(comparison) = port.comparison() else { continue };
            let found = port.read(queue, &mut self.staging)?;
            match comparison.check(found) {
                Ok(difference) => inspection.error = inspection.error.max(difference),
                Err(mismatch) if mismatch.may_be_noise => {
                    let probe = NoiseProbe::new(&comparison, found.to_vec());
                    inspection.doubts.push(Doubt { port: position, found: found.to_vec(), probe });
                }
                Err(mismatch) => return Err(port.complaint(&mismatch, found)),
            }
        }
        Ok(inspection)
    }

    /// Notes how far a doubtful output has moved in a launch on nudged inputs.
    pub fn observe(&mut self, queue: &Queue, set: usize, nudge: Nudge, doubt: &mut Doubt) -> Result<(), DeviceError> {
        doubt.probe.observe(nudge, self.sets[set][doubt.port].read(queue, &mut self.staging)?);
        Ok(())
    }

    /// The largest difference, if the noise that was observed explains it.
    pub fn resolve(&self, set: usize, doubt: &Doubt) -> Result<f64, WorkerFailure> {
        let port = &self.sets[set][doubt.port];
        let comparison = port.comparison().expect("only a compared output is in doubt");
        let noise = doubt.probe.conclude(comparison.reference);
        let with_noise = Comparison { noise: Some(Noise(&noise)), ..comparison };
        with_noise.check(&doubt.found).map_err(|mismatch| port.complaint(&mismatch, &doubt.found))
    }

    fn inputs(&self, set: usize) -> impl Iterator<Item = &Port> {
        self.sets[set].iter().filter(|port| port.data.is_read)
    }
}

impl Port {
    fn read<'a>(&self, queue: &Queue, staging: &'a mut Option<Pinned>) -> Result<&'a [u8], DeviceError> {
        let found = &mut staging.as_mut().expect("a port implies staging")[..self.initial.len()];
        queue.read(&self.buffer.inner, 0, found)?;
        Ok(found)
    }

    fn comparison(&self) -> Option<Comparison<'_>> {
        let (reference, allowance) = self.expected.as_ref()?;
        Some(Comparison { element: self.data.element, reference, allowance: *allowance, noise: None })
    }

    fn complaint(&self, mismatch: &Mismatch, found: &[u8]) -> WorkerFailure {
        let size = self.data.element.scalar.bytes();
        let place = mismatch.first * size..(mismatch.first + 1) * size;
        let is_unwritten = found[place.clone()] == self.initial[place];
        let remark = if is_unwritten { ", as before the launch" } else { mismatch.advice() };
        WorkerFailure::WrongOutput(format!("in `{}`, {mismatch}{remark}", self.data.name))
    }
}
