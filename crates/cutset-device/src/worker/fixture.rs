//! A task's buffers on the device, each between two fences that show stray writes.

use cutset_model::data::compare;

use super::{Failure, PortData};
use crate::opencl::{Error, Memory, Pinned, Queue};
use crate::process::Blobs;

/// Wide enough for a write that is several image rows out.
const FENCE_BYTES: usize = 64 << 10;

/// A buffer, as a window into a larger one.
pub(super) struct Fenced {
    name: String,
    pub inner: Memory,
    outer: Memory,
    fence: Vec<u8>,
}

impl Fenced {
    /// Each buffer has its own pattern, so that `y[i] = x[i]` past both ends still changes a fence. The words are
    /// floats in 1..2, so that a stray `+=` does too.
    pub fn new(queue: &Queue, name: &str, bytes: usize, seed: u32) -> Result<Self, Error> {
        let width = queue.handle().margin(bytes, FENCE_BYTES)?;
        let word = |at: u32| 0x3f80_0000 | (at ^ seed << 16).wrapping_mul(0x9e37_79b1) >> 9;
        let fence: Vec<u8> = (0..width as u32 / 4).flat_map(|at| word(at).to_ne_bytes()).collect();
        let outer = queue.handle().allocate(bytes + 2 * width)?;
        [0, width + bytes]
            .into_iter()
            .filter(|_| width > 0)
            .try_for_each(|start| queue.write(&outer, start, &fence))?;
        Ok(Self { name: name.to_owned(), inner: outer.window(width, bytes)?, outer, fence })
    }

    pub fn check_fences(&self, queue: &Queue) -> Result<(), Failure> {
        let (width, mut found) = (self.fence.len(), vec![0; self.fence.len()]);
        for start in [0, width + self.inner.bytes].into_iter().filter(|_| width > 0) {
            queue.read(&self.outer, start, &mut found)?;
            if found != self.fence {
                let mut damaged = (0..width).filter(|at| found[*at] != self.fence[*at]);
                let place = match start {
                    0 => format!("{} bytes before the start", width - damaged.next().unwrap_or(0)),
                    _ => format!("{} bytes past the end", damaged.next_back().unwrap_or(0) + 1),
                };
                return Err(Failure::OutOfBounds(format!("the kernel wrote up to {place} of `{}`", self.name)));
            }
        }
        Ok(())
    }

    fn write(&self, queue: &Queue, bytes: &[u8]) -> Result<(), Error> {
        queue.write(&self.inner, 0, bytes)
    }
}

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
    expected: Option<Vec<u8>>,
}

impl Fixture {
    pub fn new(queue: &Queue, sets: Vec<Vec<PortData>>, blobs: Blobs) -> Result<Self, Error> {
        let staging = blobs.iter().map(Vec::len).max().map(|largest| queue.handle().pin(largest)).transpose()?;
        let mut blobs = blobs.into_iter();
        let mut port = |(data, seed): (PortData, u32)| {
            let bytes = blobs.next().expect("each port has a blob");
            let (buffer, mut initial) =
                (Fenced::new(queue, &data.name, bytes.len(), seed)?, queue.handle().pin(bytes.len())?);
            initial.copy_from_slice(&bytes);
            buffer.write(queue, &initial)?;
            Ok(Port { expected: data.allowance.and_then(|_| blobs.next()), data, buffer, initial })
        };
        let sets = sets.into_iter().map(|ports| ports.into_iter().zip(1..).map(&mut port).collect());
        Ok(Self { sets: sets.collect::<Result<_, Error>>()?, staging })
    }

    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    pub fn buffers(&self, set: usize) -> impl Iterator<Item = &Fenced> {
        self.sets[set].iter().map(|port| &port.buffer)
    }

    /// Gives every written buffer its initial contents, or `poison` if it is only written.
    pub fn reset(&self, queue: &Queue, set: usize, poison: Option<u8>) -> Result<(), Error> {
        self.sets[set].iter().filter(|port| port.data.is_written).try_for_each(|port| match poison {
            Some(byte) if !port.data.is_read => queue.fill(&port.buffer.inner, &[byte]).map(drop),
            _ => port.buffer.write(queue, &port.initial),
        })
    }

    pub fn restore_in_place(&self, queue: &Queue, set: usize) -> Result<(), Error> {
        let mut in_place = self.sets[set].iter().filter(|port| port.data.is_read && port.data.is_written);
        in_place.try_for_each(|port| port.buffer.write(queue, &port.initial))
    }

    /// Checks the fences and the inputs. It adds the outputs to `collected`, or else compares them and returns the
    /// largest difference.
    pub fn inspect(&mut self, queue: &Queue, set: usize, mut collected: Option<&mut Blobs>) -> Result<f64, Failure> {
        let ports = &self.sets[set];
        ports.iter().try_for_each(|port| port.buffer.check_fences(queue))?;
        let (mut error, mut wrong) = (0.0f64, None);
        for Port { data, buffer, initial, expected } in ports {
            let found = &mut self.staging.as_mut().expect("a port implies staging")[..initial.len()];
            queue.read(&buffer.inner, 0, found)?;
            match (&mut collected, expected.as_ref().zip(data.allowance)) {
                _ if !data.is_written && *found != **initial => {
                    buffer.write(queue, initial)?;
                    wrong = Some(format!("the kernel wrote to `{}`, whose access is `read`", data.name));
                }
                (Some(collected), _) if data.is_written => collected.push(found.to_vec()),
                (None, Some((expected, allowance))) => match compare(data.element, expected, found, allowance) {
                    Ok(difference) => error = error.max(difference),
                    Err(mismatch) => {
                        let size = data.element.scalar.bytes();
                        let place = mismatch.first * size..(mismatch.first + 1) * size;
                        let note = if found[place.clone()] == initial[place] { ", as before the launch" } else { "" };
                        wrong.get_or_insert(format!("in `{}`, {mismatch}{note}", data.name));
                    }
                },
                _ => {}
            }
        }
        wrong.map_or(Ok(error), |message| Err(Failure::WrongOutput(message)))
    }
}
