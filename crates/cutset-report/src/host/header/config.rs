//! One configuration as a `cutset_config`: its options, and the sizes of its launches and arrays.

use cutset_plan::launch::{Launch, Passed, StepLaunch};
use indexmap::IndexMap;

use super::syntax::{Definitions, braced, literal};
use crate::host::data::Configured;

/// Defines the arrays that the struct points to, and returns its initialiser. `number` tells those from others'.
pub(super) fn config(definitions: &mut Definitions, number: usize, configured: &Configured, size: &str) -> String {
    let Configured { task, device, launch, options, time_ns, .. } = configured;
    let launches: Vec<_> = launch.steps.iter().map(launch_sizes).collect();
    let arrays: Vec<_> =
        array_bytes(launch).into_iter().map(|(name, bytes)| braced(&[&literal(name), &bytes])).collect();
    braced(&[
        &literal(task),
        &literal(&device.name),
        &literal(&device.hardware.product),
        &device.hardware.compute_units,
        &literal(size),
        &literal(options),
        &format!("{time_ns}ull"),
        &launch.iterations,
        &definitions.array("cutset_launch", &format!("launch_{number}"), &launches),
        &definitions.array("cutset_array", &format!("array_{number}"), &arrays),
    ])
}

fn launch_sizes(step: &StepLaunch) -> String {
    braced(&[&literal(&step.entry), &step.global.len(), &work_size(&step.global), &work_size(&step.local)])
}

pub(super) fn work_size(extents: &[usize]) -> String {
    let extents: Vec<_> = extents.iter().map(usize::to_string).collect();
    if extents.is_empty() { "{0}".to_owned() } else { format!("{{{}}}", extents.join(", ")) }
}

/// The `__local` arguments and the private buffers, by name.
fn array_bytes(launch: &Launch) -> IndexMap<&str, u64> {
    let mut arrays = IndexMap::new();
    for argument in launch.steps.iter().flat_map(|step| &step.arguments) {
        if let Passed::LocalBytes(bytes) = argument.passed {
            arrays.insert(argument.name.as_str(), bytes as u64);
        }
    }
    arrays.extend(launch.private.iter().map(|buffer| (buffer.name.as_str(), buffer.bytes)));
    arrays
}
