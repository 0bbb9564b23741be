//! A set of a cost graph's devices, in one word.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::ids::DeviceId;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct DeviceSet(u64);

impl DeviceSet {
    /// The most devices that a set can hold.
    pub const CAPACITY: usize = u64::BITS as usize;
    pub const EMPTY: Self = Self(0);

    /// The devices numbered from 0 to `count - 1`. There must be at least one.
    #[inline]
    pub fn all(count: usize) -> Self {
        Self(u64::MAX >> (Self::CAPACITY - count))
    }

    #[inline]
    pub fn only(device: DeviceId) -> Self {
        Self(1 << device.0)
    }

    #[inline]
    pub fn with(self, device: DeviceId) -> Self {
        self | Self::only(device)
    }

    #[inline]
    pub fn without(self, device: DeviceId) -> Self {
        self - Self::only(device)
    }

    #[inline]
    pub fn insert(&mut self, device: DeviceId) {
        *self = self.with(device);
    }

    #[inline]
    pub fn contains(self, device: DeviceId) -> bool {
        self.0 >> device.0 & 1 == 1
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The member with the lowest number.
    #[inline]
    pub fn first(self) -> Option<DeviceId> {
        (!self.is_empty()).then_some(DeviceId(self.0.trailing_zeros() as usize))
    }

    /// The members in rising order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = DeviceId> + Clone {
        let mut rest = self;
        std::iter::from_fn(move || {
            let lowest = rest.first()?;
            rest.0 &= rest.0 - 1;
            Some(lowest)
        })
    }

    /// The members that pass `test`.
    #[inline]
    pub fn filter(self, test: impl Fn(DeviceId) -> bool) -> Self {
        self.iter().filter(|device| test(*device)).collect()
    }
}

impl FromIterator<DeviceId> for DeviceSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = DeviceId>>(devices: I) -> Self {
        devices.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl BitOr for DeviceSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for DeviceSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for DeviceSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for DeviceSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
