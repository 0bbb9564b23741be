//! Each command, as a sequence of steps.

mod check;
mod cluster;
mod devices;
mod export;
mod init;
mod report;
mod running;

use std::path::Path;
use std::sync::Arc;

use clap::CommandFactory;
use cutset_model::diagnostic::SourceFile;
use cutset_plan::cost_graph::CostGraph;
use cutset_report::tune::Tuning;
use cutset_tuner::Shard;
use running::Steps;
use serde_json::json;

use crate::arguments::{Arguments, Command, DEFAULT_STORE, Input, MapFlags, Only, PruneFlags, Schema, TuneFlags};
use crate::console::Console;
use crate::failure::Failure;
use crate::project::{Hardware, Project};
use crate::steps::guard::Guard;
use crate::steps::map::Mapped;
use crate::steps::rehearse::Placed;
use crate::steps::tune::{Purpose, Tuned};
use crate::steps::{list, map, prune, tune};

pub fn execute(command: &Command, console: &mut Console) -> Result<(), Failure> {
    match command {
        Command::Explore { input, report, prune, tune, map, run } => {
            let mut steps = Steps::new(input, tune, map, run)?;
            steps.guard.claim_and_try(&report.report)?;
            console.has_sections = true;
            report::gather(report, console, |report, console| steps.explore(prune, report, console))
        }
        Command::Prune { input, only, prune, list } => {
            let project = Project::open(&read_model(input)?, input, only, Hardware::Welcome, console)?;
            if *list {
                return list::list(&project).and_then(|()| require_spaces(&project, console));
            }
            let pruning = prune::prune(&project, prune, &console.time_limit)?;
            console.show("prune", &pruning, || {
                if project.tasks.is_empty() { "No task has a kernel.".into() } else { pruning.to_string() }
            });
            prune::require_a_space(&project, &pruning)
        }
        Command::Tune { input, only, shard, tune } => tune_only(input, only, *shard, tune, console),
        Command::Map { input, map, tune } => {
            let file = SourceFile::read(&input.model)?;
            let mapped = match map_cost_graph(&file, input, map, tune, console)? {
                Some(mapped) => mapped,
                None => {
                    let project = Project::open(&file, input, &Only::default(), hardware_for(tune), console)?;
                    let tuned = tune_quietly(&project, input, tune, true, console)?;
                    Placed::new(project, tuned, map, tune, console)?.mapped
                }
            };
            console.show("map", &mapped.report, || mapped.report.to_string());
            Ok(())
        }
        Command::Run { input, plan, run, map, tune } => match (Steps::new(input, tune, map, run)?, plan) {
            (steps, Some(plan)) => steps.run_plan(plan, console),
            (steps, None) => steps.run(console),
        },
        Command::Report { input, report, map, tune } => {
            Guard::new(input, tune, map).claim_and_try(&report.report)?;
            report::gather(report, console, |report, console| report::recall(input, map, tune, report, console))
        }
        Command::Export { input, only, export, map, tune } => export::export(input, only, export, map, tune, console),
        Command::Submit { input, submit, .. } => cluster::submit(input, submit, console),
        Command::Merge { store, parts } => cluster::merge(store, parts, console),
        Command::Check { input } => check::check(input, console),
        Command::Devices { toml, platform, store } => {
            devices::devices(*toml, platform.as_deref(), store.as_deref(), console)
        }
        Command::Init { source, folder } => init::init(source.as_deref(), folder.as_deref(), console),
        Command::Schema { of } => {
            let text = match of {
                Schema::Model => init::MODEL_SCHEMA,
                Schema::Platform => init::PLATFORM_SCHEMA,
            };
            let schema: serde_json::Value = serde_json::from_str(text).expect("the schemas are JSON");
            console.show("schema", &schema, || text.trim_end().to_owned());
            Ok(())
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "cutset", &mut script);
            let script = String::from_utf8_lossy(&script);
            console.show("completions", &json!({ "script": script }), || script.to_string());
            Ok(())
        }
    }
}

fn tune_only(
    input: &Input,
    only: &Only,
    shard: Option<Shard>,
    flags: &TuneFlags,
    console: &mut Console,
) -> Result<(), Failure> {
    let project = Project::open(&read_model(input)?, input, only, hardware_for(flags), console)?;
    require_spaces(&project, console)?;
    let own_store = shard
        .filter(|_| input.store == Path::new(DEFAULT_STORE))
        .map(|shard| cluster::shard_store(&input.store, shard.count).join(&shard.index.to_string()));
    let store = own_store.as_ref().map_or(input.store.as_path(), Path::new);
    let tuned = tune::tune(&project, store, flags, Purpose::Tuning(shard.unwrap_or(Shard::WHOLE)), console)?;
    show_tuning(&tuned.report(&project, flags), console);
    // A shard may be given nothing, or nothing that works.
    if shard.is_some() { tuned.require_an_end() } else { tuned.require_winners(&project) }
}

fn show_tuning(tuning: &Tuning, console: &mut Console) {
    console.show("tune", tuning, || {
        if tuning.results.is_empty() { "  Nothing was tuned.".into() } else { tuning.to_string() }
    });
}

/// For a later step, which takes a finished tuning from the store as it is.
fn tune_quietly(
    project: &Project,
    input: &Input,
    flags: &TuneFlags,
    is_to_be_mapped: bool,
    console: &Console,
) -> Result<Tuned, Failure> {
    if flags.replay.is_some() && is_to_be_mapped {
        return Err("a replay has no devices to map onto; --replay is for `tune`".to_owned().into());
    }
    require_spaces(project, console)?;
    let tuned = tune::tune(project, &input.store, flags, Purpose::LaterStep, console)?;
    tuned.require_winners(project).map(|()| tuned)
}

/// `None` if the file is a model.
fn map_cost_graph(
    file: &Arc<SourceFile>,
    input: &Input,
    flags: &MapFlags,
    tune: &TuneFlags,
    console: &Console,
) -> Result<Option<Mapped>, Failure> {
    map::mode(flags)?;
    let Some(graph) = CostGraph::from_file(file).transpose()? else { return Ok(None) };
    if !input.overrides.is_empty() || input.platform.as_ref().is_some_and(|path| path != Path::new("none")) {
        return Err("a cost graph has its own devices and no constants, so --platform and --set do not apply"
            .to_owned()
            .into());
    }
    map::map(graph, flags, tune.jobs(), console).map(Some)
}

fn read_model(input: &Input) -> Result<Arc<SourceFile>, Failure> {
    let file = SourceFile::read(&input.model)?;
    if CostGraph::from_file(&file).is_some() {
        return Err(format!(
            "{} is a cost graph, which has no kernels; it can be mapped, drawn and checked",
            input.model.display()
        )
        .into());
    }
    Ok(file)
}

fn hardware_for(flags: &TuneFlags) -> Hardware {
    if flags.replay.is_some() { Hardware::Unused } else { Hardware::Required }
}

fn require_spaces(project: &Project, console: &Console) -> Result<(), Failure> {
    if prune::homeless(project).is_none() {
        Ok(())
    } else {
        prune::require_a_space(project, &prune::prune(project, &PruneFlags::default(), &console.time_limit)?)
    }
}
