//! What the layer saw, made sense of.

mod contents;
mod flow;
pub mod frames;
mod history;
mod regions;

pub use contents::Contents;
pub use flow::{Flow, Piece, Source};
pub use frames::{Frames, MAX_TASKS};
pub use history::{History, Port, Snapshot, Version};
pub use regions::rows;
