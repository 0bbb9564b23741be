//! Devices that can take each other's place, and how many of each kind a part of a placement has taken.

use cutset_plan::DeviceSet;
use cutset_plan::ids::DeviceId;

use crate::problem::Problem;

pub(super) struct Kind {
    pub devices: DeviceSet,
    /// The device whose costs stand for all.
    pub first: DeviceId,
    /// The place of the kind's count in a [`Usage`].
    shift: u32,
    /// The width of that count, with a spare bit above it.
    bits: u32,
}

pub(super) struct Kinds {
    pub list: Vec<Kind>,
    /// The usage of every device.
    all: Usage,
    /// The spare bit of each count, which shows a borrow or a carry.
    spare_bits: u128,
    max_devices: usize,
}

/// A count for each kind, side by side in one number. So two are added or compared at once, whatever the kinds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Usage {
    counts: u128,
    pub total: usize,
}

impl Kinds {
    /// A count takes at most two bits for each of its devices, so those of 64 devices fit.
    pub fn of(problem: &Problem) -> Self {
        let mut kinds =
            Self { list: Vec::new(), all: Usage::default(), spare_bits: 0, max_devices: problem.max_devices };
        let mut shift = 0;
        for first in problem.distinct(problem.all_devices()).iter() {
            let devices = problem.twins[first];
            let bits = devices.len().ilog2() + 2;
            let kind = Kind { devices, first, shift, bits };
            kinds.all = kinds.all.with(&kind, devices.len());
            kinds.spare_bits |= 1 << (shift + bits - 1);
            kinds.list.push(kind);
            shift += bits;
        }
        kinds
    }

    /// Whether `less` has no more of any kind than `more`.
    #[inline]
    pub fn is_within(&self, less: Usage, more: Usage) -> bool {
        ((more.counts | self.spare_bits) - less.counts) & self.spare_bits == self.spare_bits
    }

    /// Returns `None` if there are not so many devices, or that many may not be used.
    #[inline]
    pub fn add(&self, one: Usage, other: Usage) -> Option<Usage> {
        let left = Usage { counts: self.all.counts - one.counts, total: 0 };
        let sum = Usage { counts: one.counts + other.counts, total: one.total + other.total };
        (self.is_within(other, left) && sum.total <= self.max_devices).then_some(sum)
    }

    /// Takes so many devices of each kind out of `free`.
    pub fn take(&self, usage: Usage, free: &mut DeviceSet) -> DeviceSet {
        let of_kind = |kind: &Kind| (kind.devices & *free).iter().take(usage.of(kind));
        let taken: DeviceSet = self.list.iter().flat_map(of_kind).collect();
        *free = *free - taken;
        taken
    }
}

impl Usage {
    #[inline]
    pub fn with(self, kind: &Kind, count: usize) -> Self {
        Self { counts: self.counts + ((count as u128) << kind.shift), total: self.total + count }
    }

    #[inline]
    pub fn of(self, kind: &Kind) -> usize {
        (self.counts >> kind.shift) as usize & ((1 << kind.bits) - 1)
    }
}
