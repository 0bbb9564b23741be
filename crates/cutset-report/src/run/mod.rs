//! What a pipeline took, beside its prediction.

mod data;
mod text;
mod verification;

pub use data::{Busy, MIN_TIMED_FRAMES, ReferenceKind, Run, SweepPoint, TaskReference, TimedBaseline, TimedStage};
pub use text::change;
pub(crate) use text::qualities;
