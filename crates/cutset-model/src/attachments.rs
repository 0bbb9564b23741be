//! Sources and data that a program hands over with a model, in place of files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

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
    /// By the whole name of a task. They replace its kernel's `reference`.
    pub references: BTreeMap<String, SuppliedReference>,
}

/// Works out a task's right outputs from its inputs. Both are in the order of its ports.
#[derive(Clone)]
pub struct SuppliedReference(pub Arc<ReferenceFunction>);

type ReferenceFunction = dyn Fn(&[&[u8]]) -> Result<Vec<Vec<u8>>, String> + Send + Sync;

impl fmt::Debug for SuppliedReference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("SuppliedReference")
    }
}
