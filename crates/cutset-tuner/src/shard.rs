//! How several jobs divide a space and a budget between them.
//!
//! The library `cutset` passes this type on, so what is public of it must keep working.
#![warn(missing_docs)]

use std::str::FromStr;

/// The most shards that a tuning may have.
pub const MAX_SHARDS: u64 = 100_000;

/// Every `count`th configuration, from number `index`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    /// This shard's number, from 0.
    pub index: u64,
    /// How many shards there are.
    pub count: u64,
}

impl Shard {
    /// The one shard of a tuning that is not divided.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Returns how many of `total` things are this shard's.
    pub(crate) fn share_of(self, total: u64) -> u64 {
        total.saturating_sub(self.index).div_ceil(self.count)
    }

    /// Returns the items that are this shard's.
    pub(crate) fn take<T>(self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.skip(self.index as usize).step_by(self.count as usize)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((index, count)) = text.split_once('/')
            && let Ok(index) = index.trim().parse()
            && let Ok(count) = count.trim().parse()
            && index < count
            && count <= MAX_SHARDS
        {
            return Ok(Self { index, count });
        }
        Err(format!("expected I/N, such as 0/8, with I from 0 to N - 1 and N up to {MAX_SHARDS}"))
    }
}
