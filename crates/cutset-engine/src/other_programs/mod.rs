//! Programs that were not written for cutset: a model from one, and a plan applied to one.
//!
//! The front end runs the program itself, with the environment that it gets here, since the terminal and the signals
//! are its own.

mod capture;
mod launch;
mod loader;
mod replayer;

pub use capture::{Capture, CaptureOptions};
pub use launch::TunedLaunch;
