//! The keys of facts. Like the other keys they are a format, and their spelling is frozen.

use cutset_model::device::Hardware;
use serde_json::json;

use super::digests::{by_recipe, digest};

/// The first word of the key of a fact that has a date.
pub(crate) const DATED: &str = "dated";
/// The first word of the key of a device's description.
pub(crate) const DEVICE: &str = "device";
/// The first words of a key from [`latest_study`]. In a merge, such a fact replaces the one that is there.
pub(crate) const LATEST_STUDY: &str = "latest study";

/// Returns the key of the reference that was chosen for a task with these ingredients.
pub fn reference(ingredients: &str) -> String {
    format!("reference {ingredients}")
}

/// Returns the key of the fact that names a task's latest study on a device. `outline` is the key of the task's
/// ingredients without any reference, so it can be worked out where the device is not present.
pub fn latest_study(outline: &str, hardware: &Hardware) -> String {
    format!("{LATEST_STUDY} {}", by_recipe(outline, hardware))
}

/// Returns the key of whether a trial is right, under `rule`, for the task whose study has the key `study`.
pub fn verdict(study: &str, trial: &str, rule: &str) -> String {
    format!("verdict {}", digest(&json!([study, trial, rule])))
}

/// Returns the key of the list of a study's outputs whose check says little.
pub fn weak_outputs(study: &str, rule: &str) -> String {
    format!("weak outputs of {study} {rule}")
}

/// Returns the key of what a device takes for each command in a queue.
pub fn launch_overhead(hardware: &Hardware) -> String {
    format!("launch overhead on {}", hardware.identity())
}

/// Returns the key of the milliwatts that a device's counter shows while nothing runs.
pub fn idle_power(hardware: &Hardware) -> String {
    format!("idle power of {}", hardware.identity())
}

/// Returns the key of what copies of this size take, to a device and from it.
pub fn copy_times(bytes: u64, hardware: &Hardware) -> String {
    format!("copies of {bytes} bytes on {}", hardware.identity())
}

/// Returns the key of what a copy of this size takes within a device.
pub fn duplicate_time(bytes: u64, hardware: &Hardware) -> String {
    format!("a duplicate of {bytes} bytes on {}", hardware.identity())
}

/// Returns the key of what a loop takes as a whole. `outline` is that of its last task, and `trials` are its tasks'.
pub fn loop_time(outline: &str, trials: &[String], hardware: &Hardware) -> String {
    format!("loop time {} on {}", digest(&json!([outline, trials])), hardware.identity())
}

/// Returns the key of how many rounds a loop takes.
pub fn loop_rounds(outline: &str) -> String {
    format!("loop rounds {outline}")
}

pub(crate) fn device(hardware: &Hardware) -> String {
    format!("{DEVICE} {}", hardware.identity())
}

pub(crate) fn dated(key: &str) -> String {
    format!("{DATED} {key}")
}
