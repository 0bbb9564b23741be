//! Each command, as a sequence of steps.

mod running;

use std::path::Path;
use std::sync::Arc;

use cutset_model::cost_graph::CostGraph;
use cutset_model::device::{Device, Limits};
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::model::Buffer;
use cutset_model::platform::{self, Platform};
use cutset_model::units::format_bytes;
use running::Steps;
use serde_json::json;

use crate::arguments::{Command, Input, MapFlags, Only, PruneFlags, TuneFlags};
use crate::console::Console;
use crate::failure::Failure;
use crate::project::{self, Hardware, Project};
use crate::steps::rehearse::Placed;
use crate::steps::tune::Tuned;
use crate::steps::{list, map, prune, tune};

pub fn execute(command: &Command, console: &mut Console) -> Result<(), Failure> {
    match command {
        Command::Explore { input, prune, tune, map, run } => Steps::new(input, tune, map, run)?.explore(prune, console),
        Command::Prune { input, only, prune, list } => {
            let project = Project::open(&read_model(input)?, input, only, Hardware::Welcome, console)?;
            if *list {
                return list::list(&project).and_then(|()| require_spaces(&project));
            }
            let pruning = prune::prune(&project, prune)?;
            console.show("prune", &pruning, || {
                if project.tasks.is_empty() { "No task has a kernel.".into() } else { pruning.to_string() }
            });
            prune::require_a_space(&project, &pruning)
        }
        Command::Tune { input, only, tune } => {
            let project = Project::open(&read_model(input)?, input, only, hardware_for(tune), console)?;
            require_spaces(&project).and_then(|()| tune_and_show(&project, input, tune, console)).map(drop)
        }
        Command::Map { input, map, tune } => {
            map::mode(map)?;
            let file = SourceFile::read(&input.model)?;
            let mapped = match CostGraph::from_file(&file).transpose()? {
                Some(_)
                    if !input.overrides.is_empty()
                        || input.platform.as_ref().is_some_and(|path| path != Path::new("none")) =>
                {
                    return Err(
                        "a cost graph has its own devices and no constants, so --platform and --set do not apply"
                            .to_owned()
                            .into(),
                    );
                }
                Some(graph) => map::map(graph, false, map, tune.jobs(), console)?,
                None => place(&file, input, map, tune, console)?.mapped,
            };
            console.show("map", &mapped.report, || mapped.report.to_string());
            Ok(())
        }
        Command::Run { input, plan, run, map, tune } => match (Steps::new(input, tune, map, run)?, plan) {
            (steps, Some(plan)) => steps.run_plan(plan, console),
            (steps, None) => steps.run(console),
        },
        Command::Export { input, plan, map, tune } => {
            let placed = place(&read_model(input)?, input, map, tune, console)?;
            crate::steps::write(plan, serde_json::to_string_pretty(&placed.plan()?).expect("a plan has string keys"))
        }
        Command::Check { input } => check(input, console),
        Command::Devices { toml: true, .. } => {
            let text = platform::to_toml(&cutset_tuner::discover()?);
            console.show("devices", &(), || text.trim_end().to_owned());
            Ok(())
        }
        Command::Devices { platform, .. } => {
            let devices = match platform {
                Some(path) => project::resolve(&Platform::load(path)?)?,
                None => platform::every_device(&cutset_tuner::discover()?),
            };
            let describe = |device: &Device| json!({ "name": device.name, "context": device.context, "present": device.address.is_some(), "hardware": device.hardware });
            console.show("devices", &json!({ "devices": devices.iter().map(describe).collect::<Vec<_>>() }), || {
                device_table(&devices)
            });
            Ok(())
        }
        Command::Init { file } => convert(file, console),
    }
}

fn read_model(input: &Input) -> Result<Arc<SourceFile>, Failure> {
    let file = SourceFile::read(&input.model)?;
    if CostGraph::from_file(&file).is_some() {
        return Err(format!(
            "{} is a cost graph, which has no kernels; only `map` and `check` take one",
            input.model.display()
        )
        .into());
    }
    Ok(file)
}

fn hardware_for(flags: &TuneFlags) -> Hardware {
    if flags.replay.is_some() { Hardware::Unused } else { Hardware::Required }
}

fn require_spaces(project: &Project) -> Result<(), Failure> {
    if prune::homeless(project).is_none() {
        Ok(())
    } else {
        prune::require_a_space(project, &prune::prune(project, &PruneFlags::default())?)
    }
}

fn tune_and_show(project: &Project, input: &Input, flags: &TuneFlags, console: &mut Console) -> Result<Tuned, Failure> {
    let tuned = tune::tune(project, &input.store, flags, false, console)?;
    let report = tuned.report(project, flags);
    console.show("tune", &report, || {
        if tuned.results.is_empty() { "  Nothing was tuned.".into() } else { report.to_string() }
    });
    tuned.require_winners(project).map(|()| tuned)
}

/// For a later step, which takes a finished tuning from the store as it is.
fn tune_quietly(project: &Project, input: &Input, flags: &TuneFlags, console: &Console) -> Result<Tuned, Failure> {
    if flags.replay.is_some() {
        return Err("a replay has no devices to map onto; --replay is for `tune`".to_owned().into());
    }
    require_spaces(project)?;
    let tuned = tune::tune(project, &input.store, flags, true, console)?;
    tuned.require_winners(project).map(|()| tuned)
}

fn place(
    file: &Arc<SourceFile>,
    input: &Input,
    map: &MapFlags,
    tune: &TuneFlags,
    console: &Console,
) -> Result<Placed, Failure> {
    let project = Project::open(file, input, &Only::default(), hardware_for(tune), console)?;
    let tuned = tune_quietly(&project, input, tune, console)?;
    Placed::new(project, tuned, map, tune, console)
}

fn check(input: &Input, console: &mut Console) -> Result<(), Failure> {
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

fn convert(path: &Path, console: &mut Console) -> Result<(), Failure> {
    let (text, unrunnable) = cutset_model::t1_to_toml(&SourceFile::read(path)?)?;
    let target = path.with_extension("toml");
    if target.symlink_metadata().is_ok() {
        return Err(format!("{} already exists, and was left as it is", target.display()).into());
    }
    crate::steps::write(&target, format!("version = 1\n{text}"))?;
    unrunnable.iter().for_each(|reasons| console.report(&only_prunable(reasons)));
    console.show("init", &json!({ "model": target.to_string_lossy() }), || format!("Wrote {}", target.display()));
    Ok(())
}

fn only_prunable(reasons: &Diagnostics) -> Diagnostics {
    let soften = |reason: &Diagnostic| Diagnostic {
        is_error: false,
        message: format!("it can be pruned and replayed, but not run: {}", reason.message),
        ..reason.clone()
    };
    Diagnostics(reasons.0.iter().filter(|reason| reason.is_error).map(soften).collect())
}

fn device_table(devices: &[Device]) -> String {
    let limit =
        |amount: u64, show: fn(u64) -> String| if amount == Limits::UNLIMITED { "-".into() } else { show(amount) };
    let row = |Device { name, hardware, address, .. }: &Device| {
        let limits = &hardware.limits;
        [
            name.clone(),
            hardware.kind.to_string(),
            hardware.compute_units.to_string(),
            limit(limits.max_work_group_size, |size| size.to_string()),
            limit(limits.local_memory, format_bytes),
            limit(limits.global_memory, format_bytes),
            hardware.product.clone(),
            if address.is_some() {
                format!("{} {}", hardware.platform, hardware.driver)
            } else {
                "(not present)".into()
            },
        ]
    };
    cutset_report::table(
        ["name", "type", ">units", ">work-group", ">local memory", ">global memory", "product", "driver"],
        devices.iter().map(row),
    )
}
