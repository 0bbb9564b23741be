//! What tuning chose and where the tasks go, in the terms of the report's header and options.

use cutset_expr::Value;
use cutset_model::Override;
use cutset_model::device::Device;
use cutset_model::diagnostic::Diagnostic;
use cutset_model::model::{Loop, Model, TaskPort};
use cutset_model::units::Nanos;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::abridged;
use cutset_report::host::{Configured, HostCode, HostLoop, ParameterValue, PlacedTask, Port, RenamedMacro, TunedSize};
use cutset_report::map::Mapping;

use super::build_options::BuildOptions;
use crate::context::Context;
use crate::failure::Failure;
use crate::project::Project;
use crate::tune::TunedProject;

const MAX_NAMED_MACROS: usize = 5;

/// The configuration that tuning chose for each task on each device. `point` is the project's point of the sweep.
pub fn tuned_size(context: &Context, tuned: &TunedProject, point: &[Override]) -> Result<TunedSize, Failure> {
    let project = &tuned.project;
    let mut configurations = Vec::new();
    for result in &tuned.results {
        let Some(trial) = tuned.chosen_trial(result.task, result.device) else { continue };
        let Some(time) = trial.measurement.time() else { continue };
        let values = result.study.index.space().values(&trial.configuration);
        configurations.push(configured(context, project, result.task, result.device, &values, time)?);
    }
    let position = point.iter().filter_map(|constant| number(&project.model, &constant.name)).collect();
    let loops = project.model.loops.iter().map(|own| host_loop(&project.model, own)).collect();
    Ok(TunedSize { set: project.overrides.clone(), position, configurations, placement: Vec::new(), loops })
}

fn host_loop(model: &Model, own: &Loop) -> HostLoop {
    HostLoop {
        name: own.name.clone(),
        tasks: own.tasks.iter().map(|task| model[*task].name.clone()).collect(),
        carries: own
            .carries
            .iter()
            .map(|carry| (model[carry.read].name.clone(), model[carry.written].name.clone()))
            .collect(),
        until: own.until.as_ref().map(|until| until.text.clone()),
        max_rounds: own.max_rounds,
    }
}

pub fn placement(mapping: &Mapping) -> Vec<PlacedTask> {
    let mut placed = Vec::new();
    for (number, stage) in mapping.stages.iter().enumerate() {
        for task in &stage.tasks {
            placed.push(PlacedTask { task: task.clone(), device: stage.device.clone(), stage: number });
        }
    }
    placed
}

pub fn host_code(context: &Context, model: String, sizes: Vec<TunedSize>) -> Result<HostCode, Failure> {
    let swept = &context.options.sweep;
    // Only among numbers is there a nearest size.
    let all_are_numbers = sizes.iter().all(|size| size.position.len() >= swept.len());
    let axes = if all_are_numbers { swept.iter().map(|(name, _)| name.clone()).collect() } else { Vec::new() };
    let code = HostCode { model, axes, sizes };
    if code.configurations().next().is_none() {
        return Err("no task has a tuned configuration to export".into());
    }
    Ok(code)
}

/// The header's text. It warns of each macro that has not the name that a reader would expect.
pub fn header(context: &Context, code: &HostCode) -> String {
    let header = cutset_report::host::header(code);
    if !header.renamed.is_empty() {
        let in_words = |RenamedMacro { name, task, device, parameter }: &RenamedMacro| {
            format!("{name} is `{parameter}` of `{task}` on `{device}`")
        };
        let renamed = abridged(header.renamed.iter().map(in_words), MAX_NAMED_MACROS);
        context.warn(format!("some names have one spelling in C, so in the header {renamed}"));
    }
    header.text
}

fn configured(
    context: &Context,
    project: &Project,
    task: TaskId,
    device: DeviceId,
    values: &[Value],
    time_ns: Nanos,
) -> Result<Configured, Failure> {
    let launch = project.launch(task, device, values)?;
    let kernel = project.kernel(task);
    let device = project.device(device);
    let source = kernel.source_of(&device.hardware).expect("a launch has a source");
    let options = BuildOptions::of(&launch, &source.includes);
    for caveat in &options.caveats {
        let warning =
            Diagnostic::warning(format!("the options may not build `{}` as it was tuned: {caveat}", kernel.name));
        let help = "the `sources` in the header from --header are the very text that was tuned";
        context.warn_of(&warning.help(help.to_owned()).into());
    }

    let mut parameters = Vec::new();
    for (parameter, &value) in kernel.parameters.iter().zip(values) {
        let macro_body = kernel.macro_body(&parameter.name, value);
        parameters.push(ParameterValue { name: parameter.name.clone(), value, macro_body });
    }
    let task = &project.model[task];
    Ok(Configured {
        task: task.name.clone(),
        device: device.clone(),
        parameters,
        options: options.text(),
        ports: task.ports.iter().map(|own| port(&project.model, own, device)).collect(),
        launch,
        is_in_a_loop: task.in_loop.is_some(),
        time_ns,
    })
}

fn port(model: &Model, port: &TaskPort, device: &Device) -> Port {
    Port {
        argument: port.argument.clone(),
        from: port.from.map(|buffer| model[buffer].name.clone()),
        to: port.to.map(|buffer| model[buffer].name.clone()),
        bytes: model[port.buffer()].bytes,
        image: device.storage(model[port.buffer()].image),
    }
}

/// Returns `None` for a constant that is a string or a list.
fn number(model: &Model, constant: &str) -> Option<f64> {
    model.constants.term(constant).ok()?.as_constant()?.as_float()
}
