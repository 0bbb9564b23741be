//! Takes the results of shards, or of other machines, into one store.

use std::path::{Path, PathBuf};

use cutset_store::Store;

use crate::failure::Failure;

/// What a merge has done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    pub new_trials: usize,
    /// The devices that the store now has results for.
    pub devices: Vec<String>,
    /// The parts that were passed over. A shard that is killed as it starts leaves one, and so does a failed copy.
    pub empty_parts: Vec<PathBuf>,
}

pub fn merge(store: &Path, parts: &[PathBuf]) -> Result<Merged, Failure> {
    let is_empty = |part: &PathBuf| part.metadata().is_ok_and(|file| file.len() == 0);
    let (empty_parts, parts): (Vec<_>, Vec<_>) = parts.iter().cloned().partition(is_empty);

    // A slip in any name shows before the first is merged. They are not kept open, since there may be thousands.
    for part in &parts {
        Store::open_existing(part)?;
    }
    let store = Store::open(store)?;
    let mut new_trials = 0;
    for part in &parts {
        new_trials += store.merge(&Store::open_existing(part)?)?;
    }
    let devices = store.devices()?.iter().map(|hardware| hardware.identity()).collect();
    Ok(Merged { new_trials, devices, empty_parts })
}
