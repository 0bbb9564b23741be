//! The work and the memory that building a diagram may use.

use cutset_model::stop::Stop;

/// The steps for one group of parameters.
pub(crate) const MAX_STEPS: u64 = 100_000_000;
/// The memory for all the indexes of a model.
pub(crate) const MAX_BYTES: usize = 512 << 20;

/// What a build may still use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance<'a> {
    /// One step tries one value, or adds one edge.
    pub steps: u64,
    pub bytes: usize,
    pub stop: &'a Stop,
}

/// Why a build was given up.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum GaveUp {
    TooLarge,
    Stopped,
}

impl Allowance<'_> {
    /// Reading the clock at every step would take longer than the step.
    const STEPS_BETWEEN_POLLS: u64 = 1 << 16;

    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), GaveUp> {
        let left = self.steps.checked_sub(steps).ok_or(GaveUp::TooLarge)?;
        let is_time_to_poll = left / Self::STEPS_BETWEEN_POLLS != self.steps / Self::STEPS_BETWEEN_POLLS;
        self.steps = left;
        if is_time_to_poll { self.check_stop() } else { Ok(()) }
    }

    /// Fails at once where spending this many steps would fail later.
    pub fn require_steps(&self, steps: u64) -> Result<(), GaveUp> {
        if steps <= self.steps { Ok(()) } else { Err(GaveUp::TooLarge) }
    }

    pub fn require_bytes(&self, bytes: usize) -> Result<(), GaveUp> {
        if bytes <= self.bytes { Ok(()) } else { Err(GaveUp::TooLarge) }
    }

    pub fn check_stop(&self) -> Result<(), GaveUp> {
        if self.stop.is_due() { Err(GaveUp::Stopped) } else { Ok(()) }
    }
}
