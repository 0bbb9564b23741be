//! Each command, as a call to a session.

mod check;
mod devices;
mod export;
mod init;
mod merge;
mod other_programs;
mod session;
mod submit;

use std::path::Path;
use std::sync::Arc;

use clap::CommandFactory;
use cutset::{Failure, Workers};
use cutset_engine::tools;
use serde_json::json;
use session::SessionMaker;

use crate::arguments::{Arguments, Command, DEFAULT_STORE, Schema};
use crate::console::{Console, Layout};

pub fn execute(command: &Command, workers: Workers, console: &Arc<Console>) -> Result<(), Failure> {
    let layout = if matches!(command, Command::Explore { .. }) { Layout::Sections } else { Layout::Single };
    let sessions = SessionMaker { workers: &workers, console, layout };
    // The console has shown each step's result as it came, so what a session returns is dropped.
    match command {
        Command::Explore { input, report, prune, tune, map, run } => {
            sessions.open(input, &[prune, tune, map, run])?.explore(Some(&report.report))?;
        }
        Command::Prune { input, only, prune, list: false } => {
            sessions.open(input, &[only, prune])?.prune()?;
        }
        Command::Prune { input, only, list: true, .. } => {
            refuse_json(console, "--list")?;
            tools::write_configurations(&*sessions.open(input, &[only])?, std::io::stdout().lock())?;
        }
        Command::Tune { input, only, shard, tune } => {
            let mut session = sessions.open(input, &[only, tune])?;
            let options = session.options_mut();
            options.tune.shard = *shard;
            if let Some(shard) = shard.filter(|_| input.store == Path::new(DEFAULT_STORE)) {
                options.store = Some(tools::ShardStores::of(&input.store, shard.count).path(shard.index));
            }
            session.tune()?;
        }
        Command::Map { input, map, goal, tune } => {
            sessions.open(input, &[map, goal, tune])?.map()?;
        }
        Command::Run { input, plan, run, map, goal, tune } => {
            let session = sessions.open(input, &[run, map, goal, tune])?;
            match plan {
                Some(plan) => session.run_plan(plan)?,
                None => session.run()?,
            };
        }
        Command::Report { input, report, map, goal, tune } => {
            sessions.open(input, &[map, goal, tune])?.report(&report.report)?
        }
        Command::Export { input, only, export, map, goal, tune } => {
            export::export(&*sessions.open(input, &[only, export, map, goal, tune])?, export, console)?;
        }
        Command::Submit { input, submit, tune, .. } => {
            // A mistake should not wait in the queue to be found.
            tools::check_files(&*sessions.open(input, &[tune])?)?;
            submit::submit(input, submit, console)?;
        }
        Command::Capture { flags, program } => other_programs::capture(flags, program, &workers, console)?,
        Command::Launch { plans, program } => other_programs::launch(plans, program, &workers, console)?,
        Command::Merge { store, parts } => merge::merge(store, parts, console)?,
        Command::Check { input } => check::check(&*sessions.open(input, &[])?, &input.model, console)?,
        Command::Devices { toml: true, store, .. } => {
            refuse_json(console, "--toml")?;
            devices::show_as_platform(store.as_deref(), &workers, console)?;
        }
        Command::Devices { toml: false, platform, store } => {
            let warn = |message| console.warn(message);
            devices::show(&tools::list_devices(platform.as_deref(), store.as_deref(), &workers, &warn)?, console);
        }
        Command::Init { source: None, .. } => init::list_examples(console),
        Command::Init { source: Some(source), folder, include_folders, macros } => {
            let options = tools::InitOptions {
                folder: folder.clone(),
                include_folders: include_folders.clone(),
                macros: macros.clone(),
            };
            init::init(source, &options, console)?;
        }
        Command::Schema { of } => show_schema(*of, console),
        Command::Completions { shell } => show_completions(*shell, console),
    }
    Ok(())
}

/// clap sees this conflict only if `--json` follows the command's name.
fn refuse_json(console: &Console, flag: &str) -> Result<(), Failure> {
    if console.is_json() { Err(format!("{flag} cannot be used with --json").into()) } else { Ok(()) }
}

fn show_schema(of: Schema, console: &Console) {
    let text = match of {
        Schema::Model => tools::MODEL_SCHEMA,
        Schema::Platform => tools::PLATFORM_SCHEMA,
    };
    let schema: serde_json::Value = serde_json::from_str(text).expect("the schemas are JSON");
    console.show(&schema, || text.trim_end().to_owned());
}

fn show_completions(shell: clap_complete::Shell, console: &Console) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "cutset", &mut script);
    let script = String::from_utf8_lossy(&script);
    console.show(&json!({ "script": script }), || script.to_string());
}
