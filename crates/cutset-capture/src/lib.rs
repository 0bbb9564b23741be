//! From a program that nobody has changed to a model.
//!
//! [`Layer`] goes under the program. `recording/` reads what it saw: the launches, which wrote what another read, and
//! which of them repeat. `model/` runs each launch of a frame again to learn what it does with its memory, and writes
//! the TOML. This crate knows nothing of tuning or mapping, and reaches a device only through [`Replayer`].

mod conversion;
mod layer;
mod model;
mod recording;

pub use conversion::write_models;
pub use layer::Layer;
pub use model::{ReplayError, Replayer};
