//! `check`: every mistake that shows without a build.

use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::model::Buffer;
use cutset_model::platform::Platform;
use cutset_plan::cost_graph::CostGraph;
use serde_json::json;

use crate::arguments::{Input, Only};
use crate::console::Console;
use crate::failure::Failure;
use crate::project::{Hardware, Project};

pub fn check(input: &Input, console: &mut Console) -> Result<(), Failure> {
    let file = SourceFile::read(&input.model)?;
    let (kind, contents) = if let Some(graph) = CostGraph::from_file(&file).transpose()? {
        ("cost graph", format!(" of {} tasks on {} devices", graph.tasks.len(), graph.devices.len()))
    } else if Platform::is_meant_by(&file) {
        Platform::from_file(&file).map(|_| ("platform", String::new()))?
    } else {
        let Project { model, .. } = Project::open(&file, input, &Only::default(), Hardware::Unused, console)?;
        let unreadable = model.buffers.iter().flat_map(|buffer| buffer.unreadable_files()).collect::<Vec<_>>();
        if !unreadable.is_empty() {
            return Err(Diagnostics(unreadable).into());
        }
        model.unrunnable.iter().for_each(|reasons| console.report(&only_prunable(reasons)));
        let names = |is_one: fn(&Buffer) -> bool| {
            cutset_report::abridged(model.buffers.iter().filter(|buffer| is_one(buffer)).map(|buffer| &buffer.name), 12)
        };
        let (inputs, outputs) = (names(Buffer::is_streamed), names(|buffer| buffer.is_output));
        ("model", format!("\n  tasks: {}\n  inputs: {inputs}\n  outputs: {outputs}", model.tasks.len()))
    };
    console.show("check", &json!({ "valid": true, "kind": kind }), || {
        format!("{} is a valid {kind}{contents}", input.model.display())
    });
    Ok(())
}

pub fn only_prunable(reasons: &Diagnostics) -> Diagnostics {
    let soften = |reason: &Diagnostic| Diagnostic {
        is_error: false,
        message: format!("it can be pruned and replayed, but not run: {}", reason.message),
        ..reason.clone()
    };
    Diagnostics(reasons.0.iter().filter(|reason| reason.is_error).map(soften).collect())
}
