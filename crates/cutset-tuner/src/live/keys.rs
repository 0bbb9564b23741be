//! What identifies a result. A change here orphans users' stores, so a test pins them.
//!
//! A study has two keys. Its *recipe* says how its inputs and its reference are made, so it needs no device. Its
//! *content* has the data itself, so that an edit which changes no data, here or upstream, invalidates nothing.
//! A trial's key is its configuration with the launch worked out from it. No key holds a list of candidates.

use cutset_model::device::Device;
use cutset_model::kernel::{Argument, Kernel, Role};
use cutset_model::launch::Launch;
use cutset_model::model::{Model, Task};
use cutset_model::space::Settings;
use serde::Serialize;
use serde_json::json;

use super::worker::Supply;

pub fn digest(value: &impl Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("keys have string keys"))
}

pub(super) fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// All that decides what a kernel computes, but for its configuration and its inputs.
pub(super) fn code(model: &Model, task: &Task, kernel: &Kernel) -> String {
    let names: Vec<_> = kernel.parameters.iter().map(|parameter| &parameter.name).collect();
    let outputs: Vec<_> =
        task.ports.iter().map(|port| port.to.map(|id| (model[id].fill, model[id].tolerance))).collect();
    let Kernel { sources, options, derived, arguments, steps, iterations, swaps, .. } = kernel;
    digest(&json!([sources, options, names, derived, arguments, steps, iterations, swaps, outputs]))
}

/// Tasks of one size share a tuning. An integer scalar may be a size, such as a loop's count, so it must be equal
/// too, except between the instances of one repeated task.
pub(super) fn sizes(model: &Model, task: &Task, kernel: &Kernel) -> String {
    let is_scalar = |argument: &Argument| matches!(argument.role, Role::Scalar(_));
    let first_instance = model
        .tasks
        .iter()
        .find(|other| other.location.span == task.location.span)
        .and_then(|first| first.kernel.as_deref());
    let counts = first_instance
        .unwrap_or(kernel)
        .arguments
        .iter()
        .filter(|argument| is_scalar(argument) && !argument.element.scalar.is_float());
    let mut sized = kernel.clone();
    sized.arguments.retain(|argument| !is_scalar(argument));
    digest(&json!([kernel.name, code(model, task, &sized), counts.collect::<Vec<_>>()]))
}

pub(super) fn by_recipe(recipe: &str, device: &Device) -> String {
    digest(&json!(["recipe", recipe, device.hardware.identity()]))
}

pub(super) fn by_content(kernel: &Kernel, device: &Device, supply: &Supply) -> String {
    let blobs: Vec<_> = supply.blobs.iter().map(|blob| of_bytes(blob)).collect();
    let ports: Vec<_> = supply
        .sets
        .iter()
        .flatten()
        .map(|port| (port.element, port.is_read, port.is_written, port.allowance))
        .collect();
    digest(&json!(["content", kernel.source_for(device.hardware.kind), ports, blobs, device.hardware.identity()]))
}

pub(super) fn trial(settings: &Settings, launch: &Launch, device: &Device) -> String {
    let mut settings: Vec<_> = settings.iter().map(|(name, value)| (name, value.canonical())).collect();
    settings.sort_by_key(|(name, _)| *name);
    let mut macros = launch.program.macros.clone();
    macros.sort();
    let private: Vec<_> = launch.private.iter().map(|buffer| buffer.bytes).collect();
    let step = |step: &cutset_model::launch::StepLaunch| {
        let arguments: Vec<_> = step.arguments.iter().map(|argument| (argument.element, &argument.passed)).collect();
        json!([step.entry, step.global, step.local, arguments])
    };
    let steps: Vec<_> = launch.steps.iter().map(step).collect();
    // A platform file can override this limit, and the built kernel is judged by it.
    let local_memory = device.hardware.limits.local_memory;
    digest(&json!([
        settings,
        macros,
        launch.program.options,
        private,
        launch.fills,
        steps,
        launch.iterations,
        launch.swaps,
        local_memory
    ]))
}
