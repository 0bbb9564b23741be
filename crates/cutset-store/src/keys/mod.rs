//! What identifies a result: version 1 of the store's keys.
//!
//! A study has two keys. Its *recipe* says how its inputs and its reference are made, so it needs no device. Its
//! *content* has the data itself, so that an edit which changes no data, here or upstream, invalidates nothing.
//! A trial's key is its configuration with the launch worked out from it. No key holds a list of candidates.
//!
//! The keys are a format. Each is the digest of JSON that is written out here and in `fields.rs`, so that no change to
//! another type can orphan a store. A feature that needs more in a key adds it only where the feature is used.

mod digests;
pub mod fact;
mod fields;

use cutset_model::device::Hardware;
use cutset_model::expr::Value;
use cutset_model::kernel::{Argument, Kernel, KernelSource};
use cutset_model::model::{BufferId, Loop, Model, Task};
use cutset_model::space::Settings;
use cutset_plan::launch::{Launch, Program};
use serde_json::{Value as Json, json};

pub use self::digests::{by_recipe, digest, of_bytes};
pub use self::fields::PortOutline;
use self::fields::{list, list_if_any, with_extras};
use crate::measurement::Measurement;
use crate::reference::Reference;

/// Returns the key of all that decides what a kernel computes, but for its configuration and its inputs.
pub fn code(model: &Model, task: &Task, kernel: &Kernel) -> String {
    let sources = list(&kernel.sources, |own| source(kernel, own));
    let names = list(kernel.parameters.iter(), |parameter| json!(parameter.name));
    let derived = list(&kernel.derived, fields::derived);
    let output = |id: BufferId| {
        let buffer = &model[id];
        let mut written = vec![json!(buffer.fill.map(fields::value)), json!(buffer.tolerance.map(fields::tolerance))];
        written.extend(fields::compare(buffer.compare));
        written.extend(buffer.is_free_in_rounds.then(|| json!("free in rounds")));
        json!(written)
    };
    let mut parts = vec![
        sources,
        json!(kernel.options),
        names,
        derived,
        list(&kernel.arguments, fields::argument),
        list(&kernel.steps, fields::step),
        fields::term(&kernel.iterations),
        list(&kernel.swaps, |swap| json!([swap.read, swap.written])),
        list(&task.ports, |port| {
            with_extras(json!(port.to.map(output)), [("aliases", list_if_any(&port.aliases, |name| json!(name)))])
        }),
    ];
    if !kernel.floating.is_empty() {
        parts.push(json!({ "floating": kernel.floating }));
    }
    digest(&json!(parts))
}

fn source(kernel: &Kernel, source: &KernelSource) -> Json {
    let extras = [
        ("options", (source.options != kernel.options).then(|| json!(source.options))),
        ("entry", source.entry.as_ref().map(|entry| json!(entry))),
        ("toolchain", source.language.toolchain().map(fields::toolchain)),
        ("cuda", source.language.is_cuda().then_some(json!(true))),
    ];
    with_extras(json!([source.kind.map(fields::device_kind), &*source.text]), extras)
}

/// Returns the key of some of a kernel's arguments.
pub fn arguments<'a>(arguments: impl IntoIterator<Item = &'a Argument>) -> String {
    digest(&list(arguments, fields::argument))
}

/// Returns the key of a task's code and data, before its reference is chosen. `data` has a key for each input and
/// stated output.
pub fn ingredients(model: &Model, task: &Task, kernel: &Kernel, data: &[String]) -> String {
    let baseline = |kernel: &Kernel| kernel.baseline.as_ref().map(|values| list(values, |value| fields::value(*value)));
    let own = [code(model, task, kernel), model.input_sets.to_string()];
    let reference = kernel.reference.as_ref().map(|other| json!([code(model, task, other), baseline(other)]));
    let parts = [&own[..], data].concat();
    digest(&json!([parts, baseline(kernel), reference]))
}

/// Returns the key of what the task with the key `writer` writes to its port at `position`.
pub fn output_of(writer: &str, position: usize) -> String {
    format!("{writer} Some({position})")
}

/// Returns the key of how a task's inputs and expected outputs are made.
pub fn recipe(ingredients: &str, reference: &Reference) -> String {
    digest(&json!([ingredients, fields::reference(reference)]))
}

/// Returns the key of the study that holds the failures on the way to a task's reference.
pub fn before_reference(ingredients: &str, hardware: &Hardware) -> String {
    by_recipe(&format!("unreferenced {ingredients}"), hardware)
}

/// Returns a study's key by content. `blobs` are what the ports hold before a launch, and must hold afterwards.
pub fn by_content<'a>(
    kernel: &Kernel,
    hardware: &Hardware,
    ports: &[PortOutline],
    blobs: impl IntoIterator<Item = &'a [u8]>,
) -> String {
    let source = kernel.source_for(hardware).map(|text| &**text);
    let blobs = list(blobs, |blob| json!(of_bytes(blob)));
    digest(&json!(["content", source, list(ports, fields::port), blobs, hardware.identity()]))
}

/// Returns the key by content of a study whose input sets are these frames and rounds.
pub fn in_rounds(by_content: String, turns: impl Iterator<Item = (u64, u64)> + Clone) -> String {
    let has_later_rounds = turns.clone().any(|(_, round)| round > 0);
    if has_later_rounds {
        digest(&json!([by_content, list(turns, |(frame, round)| json!([frame, round]))]))
    } else {
        by_content
    }
}

/// Returns the key of a whole loop. `tasks` has the key of each of its tasks in the first round.
pub fn of_loop(model: &Model, own: &Loop, tasks: &[&str]) -> String {
    // A buffer is known by the ports that have it, so that its name does not matter.
    let ports = || own.tasks.iter().flat_map(|task| &model[*task].ports).enumerate();
    let buffer = |id: BufferId| {
        let readers = list(ports().filter(|(_, port)| port.from == Some(id)), |(position, _)| json!(position));
        json!([readers, ports().position(|(_, port)| port.to == Some(id))])
    };
    let carries = list(&own.carries, |carry| json!([buffer(carry.read), buffer(carry.written)]));
    let until =
        own.until.as_ref().map(|until| json!([fields::term(&until.term), list(&until.numbers, |(_, id)| buffer(*id))]));
    digest(&json!(["loop", tasks, carries, until, own.max_rounds]))
}

/// Returns the key of a task in a loop, whose data in later rounds depends on all of the loop.
pub fn in_loop(task: &str, whole_loop: &str) -> String {
    digest(&json!([task, whole_loop]))
}

/// Returns a trial's key within its study.
pub fn trial(settings: &Settings, launch: &Launch, hardware: &Hardware) -> String {
    let mut settings: Vec<(&String, &Value)> = settings.iter().collect();
    settings.sort_by_key(|(name, _)| *name);
    let macros = |program: &Program| {
        let mut sorted = program.macros.clone();
        sorted.sort();
        json!(sorted)
    };
    let program = launch.program();
    let written = json!([
        list(settings, |(name, value)| json!([name, fields::value(value.canonical())])),
        macros(program),
        program.options,
        list(&launch.private, |buffer| json!(buffer.bytes)),
        launch.fills,
        list(&launch.steps, fields::step_launch),
        launch.iterations,
        list(&launch.swaps, fields::swap),
        // A platform file can override this limit, and the built kernel is judged by it.
        hardware.limits.local_memory,
    ]);
    let extras = [
        ("programs", list_if_any(&launch.programs[1..], macros)),
        ("lacks_a_pragma", launch.programs.iter().any(|program| program.lacks_a_pragma).then_some(json!(true))),
        ("toolchain", program.language.toolchain().map(fields::toolchain)),
        ("copies_in", list_if_any(&launch.copies_in, fields::slot_copy)),
        ("copies_out", list_if_any(&launch.copies_out, fields::slot_copy)),
        ("readings", list_if_any(&launch.readings, fields::reading)),
    ];
    digest(&with_extras(written, extras))
}

/// Names the outputs that have the default tolerance, which [`code`] does not tell from a stated `rel`.
pub fn rule(model: &Model, task: &Task) -> String {
    let has_default = |position: &usize| {
        let tolerance = task.ports[*position].to.and_then(|output| model[output].tolerance);
        tolerance.is_some_and(|tolerance| tolerance.rounding > 0.0)
    };
    let ports: Vec<_> = (0..task.ports.len()).filter(has_default).map(|position| position.to_string()).collect();
    if ports.is_empty() { String::new() } else { format!("rounding in {}", ports.join(",")) }
}

/// Returns the digest of a study's state, which changes with any new trial or sample.
pub fn trials<'a>(measurements: impl IntoIterator<Item = &'a Measurement>) -> String {
    let mut each: Vec<_> = measurements.into_iter().map(|one| (one.outcome, &one.samples)).collect();
    each.sort_unstable();
    digest(&list(each, |(outcome, samples)| json!([outcome.to_string(), samples])))
}
