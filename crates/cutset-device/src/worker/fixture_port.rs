//! One of a task's buffers on the device, with what it holds before a launch and must hold afterwards.

use std::borrow::Cow;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use cutset_model::data::{Allowance, Check, Compare, Comparison, Mismatch, Part};

use super::comparer::Comparer;
use super::fenced::FencedBuffer;
use super::mirror::Mirror;
use super::poison;
use super::protocol::{PortData, Requirement, WorkerFailure};
use crate::backend::{Backend, HostMemory};
use crate::error::DeviceError;

/// Each number of so small an output may be a result of its own kind, so each gets every kind of poison in turn.
const MAX_NUMBERS_IN_TURNS: u64 = 16;

pub(super) struct FixturePort {
    pub data: PortData,
    pub buffer: FencedBuffer,
    pub initial: HostMemory,
    /// What a small output holds in each turn after the first.
    pub later_poisons: Vec<Vec<u8>>,
    /// It is empty if the port is not verified.
    pub expected: Vec<ExpectedPart>,
    mirror: Option<Mirror>,
    /// All ports are read back into this memory, which has room for the largest.
    staging: Rc<RefCell<HostMemory>>,
}

pub(super) struct ExpectedPart {
    part: Part,
    numbers: Vec<u8>,
    allowance: Allowance,
}

impl FixturePort {
    /// Takes the port's one or two blobs from `blobs`.
    pub fn upload(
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
        let expected = match &data.requirement {
            Some(requirement) => expected_parts(requirement, &blobs.next().expect("a verified port has two blobs")),
            None => Vec::new(),
        };
        let buffer = FencedBuffer::new(backend, &data.name, initial.len(), data.image, seed)?;
        let mut port = Self { data, buffer, initial, later_poisons: Vec::new(), expected, mirror: None, staging };
        port.vary_the_poison();
        port.restore(backend)?;
        Ok(port)
    }

    fn vary_the_poison(&mut self) {
        let Some(Requirement { check, .. }) = &self.data.requirement else { return };
        // Only then does each number have a right value of its own.
        if self.data.is_read || check.compare != Compare::Each {
            return;
        }
        let mix_in_extremes = |contents: &mut [u8], turn| {
            self.data.element.edit_columns(contents, |column, _, numbers| {
                poison::mix_in_extremes(numbers, &self.expected[column].comparison(), turn);
            });
        };
        if check.layout.numbers() <= MAX_NUMBERS_IN_TURNS {
            for turn in 1..poison::TURNS {
                let mut later = self.initial.to_vec();
                mix_in_extremes(&mut later, turn);
                self.later_poisons.push(later);
            }
        }
        mix_in_extremes(&mut self.initial, 0);
    }

    pub fn can_be_mirrored(&self) -> bool {
        self.data.image.is_none() && Mirror::suits(self.initial.len())
    }

    /// It must hold its initial contents.
    pub fn mirror(&mut self, backend: &dyn Backend, comparer: Rc<Comparer>) -> Result<(), DeviceError> {
        self.mirror = Some(Mirror::of(backend, comparer, &self.buffer.inner, !self.expected.is_empty())?);
        Ok(())
    }

    pub fn restore(&self, backend: &dyn Backend) -> Result<(), DeviceError> {
        match &self.mirror {
            Some(mirror) => mirror.restore(backend, &self.buffer.inner),
            None => backend.write(&self.buffer.inner, 0, &self.initial),
        }
    }

    pub fn is_unchanged(&self, backend: &dyn Backend) -> Result<bool, DeviceError> {
        match &self.mirror {
            Some(mirror) => mirror.is_unchanged(backend, &self.buffer.inner),
            None => Ok(*self.download(backend)? == self.initial[..]),
        }
    }

    /// The largest difference, if it has an output that is known to pass.
    pub fn known_error(&self, backend: &dyn Backend) -> Result<Option<f64>, DeviceError> {
        self.mirror.as_ref().map_or(Ok(None), |mirror| mirror.known_error(backend, &self.buffer.inner))
    }

    /// Notes that its output has passed, with this largest difference.
    pub fn accept(&self, backend: &dyn Backend, error: f64) -> Result<(), DeviceError> {
        self.mirror.as_ref().map_or(Ok(()), |mirror| mirror.accept(backend, &self.buffer.inner, error))
    }

    /// The result must be dropped before another port is downloaded.
    pub fn download(&self, backend: &dyn Backend) -> Result<RefMut<'_, [u8]>, DeviceError> {
        let mut found = RefMut::map(self.staging.borrow_mut(), |staging| &mut staging[..self.initial.len()]);
        backend.read(&self.buffer.inner, 0, &mut found)?;
        Ok(found)
    }

    /// The numbers of each expected part in `contents`.
    pub fn split<'a>(&self, contents: &'a [u8]) -> Vec<Cow<'a, [u8]>> {
        self.check().split(contents)
    }

    /// `found` has the numbers of the part at this position.
    pub fn wrong_output(&self, position: usize, mismatch: &Mismatch, found: &[u8], advice: &str) -> WorkerFailure {
        let part = &self.expected[position].part;
        let size = part.element.scalar.bytes();
        let first_wrong = mismatch.first * size..(mismatch.first + 1) * size;
        let was_there = |poison: &[u8]| self.split(poison)[position][first_wrong.clone()] == found[first_wrong.clone()];
        let mut poisons = self.later_poisons.iter().map(Vec::as_slice).chain([&self.initial[..]]);
        let is_unwritten = self.check().compare == Compare::Each && poisons.any(was_there);
        let remark = if is_unwritten { ", as before the launch" } else { advice };
        WorkerFailure::WrongOutput(format!("in `{}`, {}{remark}", self.data.name, part.describe(mismatch)))
    }

    fn check(&self) -> &Check {
        &self.data.requirement.as_ref().expect("only a verified port has parts").check
    }
}

impl ExpectedPart {
    pub fn comparison(&self) -> Comparison<'_> {
        self.part.comparison(&self.numbers, self.allowance)
    }
}

fn expected_parts(Requirement { check, allowances }: &Requirement, contents: &[u8]) -> Vec<ExpectedPart> {
    let parts = check.parts().into_iter().zip(check.split(contents)).zip(allowances);
    parts.map(|((part, numbers), &allowance)| ExpectedPart { part, numbers: numbers.into_owned(), allowance }).collect()
}
