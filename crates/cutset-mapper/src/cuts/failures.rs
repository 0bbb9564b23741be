//! Remembers the states from which the search has found no better placement.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::tree::Cut;
use super::usages::Usage;

const MAX_BYTES: usize = 256 << 20;
/// About what an entry of the hash set takes beside its origins.
const BYTES_PER_OPEN_STATE: usize = 128;

pub(super) struct Failures {
    cuts: usize,
    /// For each usage in which every context is wholly used or wholly unused, a bit for each cut. A row is empty
    /// until it is needed.
    closed: Vec<Vec<u64>>,
    open: FxHashSet<OpenState>,
    bytes: usize,
}

/// A state in which some context has both used and unused devices.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct OpenState {
    pub usage: Usage,
    pub cut: Cut,
    /// For each buffer that crosses the cut, the first unused device that could read it without a copy, or a number
    /// that is no device's.
    pub origins: Vec<u8>,
}

impl Failures {
    pub fn new(usages: usize, cuts: usize) -> Self {
        Self { cuts, closed: vec![Vec::new(); usages], open: FxHashSet::default(), bytes: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }

    /// The last of `cuts` that has not failed with this usage.
    #[inline]
    pub fn last_untried(&self, usage: Usage, cuts: Range<Cut>) -> Option<Cut> {
        let mut end = cuts.end;
        while end > cuts.start {
            let word = (end - 1) / 64;
            let before_end = u64::MAX >> (63 - (end - 1) % 64);
            let untried = !self.closed[usage].get(word).unwrap_or(&0) & before_end;
            if untried != 0 {
                return Some(word * 64 + untried.ilog2() as usize).filter(|cut| *cut >= cuts.start);
            }
            end = word * 64;
        }
        None
    }

    pub fn add(&mut self, usage: Usage, cut: Cut) {
        if self.closed[usage].is_empty() {
            self.closed[usage] = vec![0; self.cuts.div_ceil(64)];
            self.bytes += self.cuts / 8;
        }
        self.closed[usage][cut / 64] |= 1 << (cut % 64);
    }

    pub fn has_open(&self, state: &OpenState) -> bool {
        self.open.contains(state)
    }

    pub fn add_open(&mut self, state: OpenState) {
        self.bytes += BYTES_PER_OPEN_STATE + state.origins.len();
        self.open.insert(state);
    }
}
