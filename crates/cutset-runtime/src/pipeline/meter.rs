//! What a lane records about its own work.

use cutset_model::units::Nanos;
use cutset_plan::plan::Work;

pub(super) struct Meter {
    /// The sums over the timed frames.
    pub work: Work,
    /// How many of those the lane took.
    pub frames: u64,
    pub traced: Vec<TracedOperation>,
}

/// One operation in one frame, on the pipeline's clock.
#[derive(Clone, Copy)]
pub(super) struct TracedOperation {
    /// A position among the lane's operations.
    pub operation: usize,
    pub frame: u64,
    pub start: Nanos,
    pub end: Nanos,
}

impl Meter {
    /// The room is reserved now, so that tracing allocates nothing in a frame.
    pub fn with_room(traced_operations: usize) -> Self {
        Self { work: Work::default(), frames: 0, traced: Vec::with_capacity(traced_operations) }
    }

    /// An operation that takes several batches, as a loop does, gets one span.
    pub fn trace(&mut self, part: TracedOperation) {
        match self.traced.last_mut() {
            Some(last) if last.operation == part.operation && last.frame == part.frame => last.end = part.end,
            _ => self.traced.push(part),
        }
    }
}
