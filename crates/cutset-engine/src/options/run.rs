//! The options of running.

use std::path::PathBuf;

use crate::failure::Failure;

const MAX_FRAMES: u64 = 1 << 40;

/// Which frames a pipeline is run on, and where its results go.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How many frames to stream. The default is those of the inputs, or else 200.
    pub frames: Option<u64>,
    /// Output buffers, each with the path to write it to. `{}` in a path is the frame's number.
    pub outputs: Vec<(String, String)>,
    /// Output buffers, each with a file or a folder of its right frames: the truth for its quality if it has one,
    /// and else what it must match.
    pub expected: Vec<(String, PathBuf)>,
    /// Also run each single device, an equal split, and the placement without tuning.
    pub baselines: bool,
    /// Write a timeline that Perfetto opens to this file.
    pub timeline: Option<PathBuf>,
}

impl RunOptions {
    pub(super) fn validate(&self) -> Result<(), Failure> {
        if self.frames.is_some_and(|frames| !(1..=MAX_FRAMES).contains(&frames)) {
            return Err(format!("--frames: expected 1 to {MAX_FRAMES}").into());
        }
        if self.baselines && !self.outputs.is_empty() {
            return Err("--output cannot be used with --baselines".into());
        }
        Ok(())
    }
}
