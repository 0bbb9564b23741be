//! What identifies a result: version 1 of the store's keys.
//!
//! A study has two keys. Its *recipe* says how its inputs and its reference are made, so it needs no device. Its
//! *content* has the data itself, so that an edit which changes no data, here or upstream, invalidates nothing.
//! A trial's key is its configuration with the launch worked out from it. No key holds a list of candidates.
//!
//! The keys are a format. Each is the digest of JSON that is written out here and in [`fields`], so that no change to
//! another type can orphan a store. A feature that needs more in a key adds it only where the feature is used.

mod fields;

use cutset_model::data::Element;
use cutset_model::device::Hardware;
use cutset_model::expr::Value;
use cutset_model::kernel::{Argument, Kernel};
use cutset_model::model::{Model, Task};
use cutset_model::space::Settings;
use cutset_plan::launch::Launch;
use serde_json::{Value as Json, json};

use crate::measurement::Trial;
use crate::study::Reference;

/// One buffer argument in one input set, as a content key has it.
pub(crate) struct PortOutline {
    pub element: Element,
    pub is_read: bool,
    pub is_written: bool,
    /// The most that any one number may differ by, leaving out `each`. `None` if the port is not verified.
    pub widest_difference: Option<f64>,
    /// The tolerance's `each`.
    pub each: f64,
}

pub fn digest(value: &impl serde::Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("keys have string keys"))
}

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// All that decides what a kernel computes, but for its configuration and its inputs.
pub(crate) fn code(model: &Model, task: &Task, kernel: &Kernel) -> String {
    let sources = list(&kernel.sources, |source| json!([source.kind.map(fields::device_kind), &*source.text]));
    let names = list(kernel.parameters.iter(), |parameter| json!(parameter.name));
    let derived = list(&kernel.derived, |derived| json!([derived.name, fields::term(&derived.term)]));
    let output = |id| {
        let buffer: &cutset_model::model::Buffer = &model[id];
        json!([buffer.fill.map(fields::value), buffer.tolerance.map(fields::tolerance)])
    };
    digest(&json!([
        sources,
        kernel.options,
        names,
        derived,
        list(&kernel.arguments, fields::argument),
        list(&kernel.steps, fields::step),
        fields::term(&kernel.iterations),
        list(&kernel.swaps, |swap| json!([swap.read, swap.written])),
        list(&task.ports, |port| json!(port.to.map(output))),
    ]))
}

pub(crate) fn arguments<'a>(arguments: impl IntoIterator<Item = &'a Argument>) -> String {
    digest(&list(arguments, fields::argument))
}

/// A task's code and data, before its reference is chosen. `data` has a key for each input and stated output.
pub(crate) fn ingredients(model: &Model, task: &Task, kernel: &Kernel, data: &[String]) -> String {
    let baseline = |kernel: &Kernel| kernel.baseline.as_ref().map(|values| list(values, |value| fields::value(*value)));
    let own = [code(model, task, kernel), model.input_sets.to_string()];
    let reference = kernel.reference.as_ref().map(|other| json!([code(model, task, other), baseline(other)]));
    let parts = [&own[..], data].concat();
    digest(&json!([parts, baseline(kernel), reference]))
}

/// The key of what the task with the key `writer` writes to its port at `position`.
pub(crate) fn output_of(writer: &str, position: usize) -> String {
    format!("{writer} Some({position})")
}

pub(crate) fn recipe(ingredients: &str, reference: &Reference) -> String {
    digest(&json!([ingredients, fields::reference(reference)]))
}

pub(crate) fn by_recipe(recipe: &str, hardware: &Hardware) -> String {
    digest(&json!(["recipe", recipe, hardware.identity()]))
}

/// `blobs` are the ports' contents before a launch, and what they must hold afterwards.
pub(crate) fn by_content<'a>(
    kernel: &Kernel,
    hardware: &Hardware,
    ports: &[PortOutline],
    blobs: impl IntoIterator<Item = &'a [u8]>,
) -> String {
    let source = kernel.source_for(hardware.kind).map(|text| &**text);
    let blobs = list(blobs, |blob| json!(of_bytes(blob)));
    digest(&json!(["content", source, list(ports, fields::port), blobs, hardware.identity()]))
}

pub(crate) fn trial(settings: &Settings, launch: &Launch, hardware: &Hardware) -> String {
    let mut settings: Vec<(&String, &Value)> = settings.iter().collect();
    settings.sort_by_key(|(name, _)| *name);
    let mut macros = launch.program.macros.clone();
    macros.sort();
    digest(&json!([
        list(settings, |(name, value)| json!([name, fields::value(value.canonical())])),
        macros,
        launch.program.options,
        list(&launch.private, |buffer| json!(buffer.bytes)),
        launch.fills,
        list(&launch.steps, fields::step_launch),
        launch.iterations,
        list(&launch.swaps, fields::swap),
        // A platform file can override this limit, and the built kernel is judged by it.
        hardware.limits.local_memory,
    ]))
}

/// Names the outputs that have the default tolerance, which [`code`] does not tell from a stated `rel`.
pub(crate) fn rule(model: &Model, task: &Task) -> String {
    let has_default = |position: &usize| {
        let tolerance = task.ports[*position].to.and_then(|output| model[output].tolerance);
        tolerance.is_some_and(|tolerance| tolerance.rounding > 0.0)
    };
    let ports: Vec<_> = (0..task.ports.len()).filter(has_default).map(|position| position.to_string()).collect();
    if ports.is_empty() { String::new() } else { format!("rounding in {}", ports.join(",")) }
}

/// Whether the trial with the key `trial` is right for the task whose study has the key `study`, under `rule`.
pub(crate) fn verdict(study: &str, trial: &str, rule: &str) -> String {
    format!("verdict {}", digest(&json!([study, trial, rule])))
}

/// The state of a study, which changes with any new trial or sample.
pub(crate) fn trials(trials: &[Trial]) -> String {
    let mut each: Vec<_> = trials.iter().map(|trial| (trial.measurement.outcome, &trial.measurement.samples)).collect();
    each.sort_unstable();
    digest(&list(each, |(outcome, samples)| json!([outcome.to_string(), samples])))
}

fn list<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> Json) -> Json {
    items.into_iter().map(write).collect()
}
