//! Sources and data that a program hands over with a model, in place of files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::data::Frames;

/// What a model takes from memory. As everywhere, the buffer name `cost` also stands for every `cost[...]`.
#[derive(Debug, Clone, Default)]
pub struct Attachments {
    /// Kernel sources and headers, by the name that the model or an `#include` uses. They win over the disk.
    pub sources: BTreeMap<PathBuf, String>,
    /// The frames of inputs, by buffer name. They replace the model's `file`, `range` or `generate`.
    pub contents: BTreeMap<String, Frames>,
    /// The right frames of outputs, by buffer name. They replace the model's `expected` or `expected_value`.
    pub expected: BTreeMap<String, Frames>,
}
