//! Finds the mistakes in a file that show without a build.

use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::model::{Buffer, Model};
use cutset_model::platform::Platform;

use crate::context::Context;
use crate::failure::Failure;
use crate::project::devices::{self, HardwareNeed};
use crate::project::{Project, Selection};

/// What a valid file turned out to hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Checked {
    Model { tasks: usize, inputs: Vec<String>, outputs: Vec<String> },
    Platform,
    CostGraph { tasks: usize, devices: usize },
}

pub fn check(context: &Context) -> Result<Checked, Failure> {
    if let Some(graph) = context.cost_graph()? {
        return Ok(Checked::CostGraph { tasks: graph.tasks.len(), devices: graph.devices.len() });
    }
    if Platform::is_meant_by(&context.file) {
        Platform::from_file(&context.file)?;
        return Ok(Checked::Platform);
    }
    let model = Project::open(context, &[], Selection::Everything, HardwareNeed::Unused)?.model;
    let unreadable: Vec<_> = model.buffers.iter().flat_map(|buffer| buffer.unreadable_files()).collect();
    if !unreadable.is_empty() {
        return Err(Diagnostics(unreadable).into());
    }
    if let Some(reasons) = &model.unrunnable {
        context.warn_of(&as_warnings(reasons));
    }
    Ok(Checked::Model {
        tasks: model.tasks.len(),
        inputs: buffer_names(&model, Buffer::is_streamed),
        outputs: buffer_names(&model, |buffer| buffer.is_output),
    })
}

pub fn check_files(context: &Context) -> Result<(), Failure> {
    context.require_a_model()?;
    context.warn_of(&context.load_model(&context.overrides())?.warnings);
    devices::load_platform(&context.options.platform)?;
    Ok(())
}

/// The reasons why a model cannot be run, as warnings, since it can still be pruned and replayed.
pub fn as_warnings(reasons: &Diagnostics) -> Diagnostics {
    let soften = |reason: &Diagnostic| Diagnostic {
        is_error: false,
        message: format!("it can be pruned and replayed, but not run: {}", reason.message),
        ..reason.clone()
    };
    Diagnostics(reasons.0.iter().filter(|reason| reason.is_error).map(soften).collect())
}

fn buffer_names(model: &Model, is_wanted: fn(&Buffer) -> bool) -> Vec<String> {
    model.buffers.iter().filter(|buffer| is_wanted(buffer)).map(|buffer| buffer.name.clone()).collect()
}
