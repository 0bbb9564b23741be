//! The calls that gather every step's result for the HTML report.

use std::path::Path;

use cutset_plan::cost_graph::CostGraph;
use cutset_report::html::Report;
use cutset_tuner::Shard;

use super::running::Sweep;
use crate::context::Context;
use crate::event::Event;
use crate::failure::{Failure, FailureKind};
use crate::files::{self, UsedFiles};
use crate::options::PruneOptions;
use crate::place::place;
use crate::placed::PlacedProject;
use crate::project::devices::HardwareNeed;
use crate::project::{Project, Selection};
use crate::results::{Exploration, Mapping, Pruning, Run, Tuning};
use crate::run::{self, RunFrames};
use crate::tune::Purpose;
use crate::{map, prune, tune};

pub fn explore(context: &Context, path: Option<&Path>) -> Result<Exploration, Failure> {
    let mut used_files = UsedFiles::of(context);
    if let Some(path) = path {
        used_files.claim_writable(path)?;
    }
    let mut report = Report::default();
    let mut ending = explore_into(context, &Sweep::prepare(context, used_files)?, &mut report);
    if let Some(path) = path {
        ending = write(context, &mut report, path, ending);
    }
    ending?;
    Ok(Exploration {
        pruning: Pruning(report.pruning.expect("an exploration that ends well has pruned")),
        tuning: Tuning(report.tuning.expect("an exploration that ends well has tuned")),
        mapping: report.mapping.map(|(_, mapping)| Mapping(mapping)),
        run: report.run.map(Run),
    })
}

pub fn report(context: &Context, path: &Path) -> Result<(), Failure> {
    UsedFiles::of(context).claim_writable(path)?;
    context.time_limit.expect_mappings(1);
    let mut report = Report::default();
    let ending = match context.cost_graph()? {
        Some(graph) => map_into(context, graph, &mut report),
        None => recall_into(context, &mut report),
    };
    write(context, &mut report, path, ending)
}

/// Does every step, and announces each result.
fn explore_into(context: &Context, sweep: &Sweep, report: &mut Report) -> Result<(), Failure> {
    let options = context.options;
    let need = HardwareNeed::of_tuning(&options.tune);
    let project = Project::open(context, sweep.first_point(), Selection::Everything, need)?;
    report.name.clone_from(&project.model.name);
    let frames = sweep.frames_of(&project.model)?;

    let pruning = Pruning(prune::prune(context, &project, &options.prune)?);
    context.announce(Event::Pruned(&pruning));
    prune::require_spaces_in(&project, report.pruning.insert(pruning.0))?;

    let tuned = tune::tune(context, project, Purpose::Tuning(Shard::WHOLE))?;
    let tuning = Tuning(tune::summarise(&tuned, &options.tune));
    context.announce(Event::Tuned(&tuning));
    report.tuning = Some(tuning.0);
    tune::require_winners(&tuned)?;
    if options.tune.replays_one_search() {
        context.warn("a replay has no devices, so nothing is mapped or run");
        return Ok(());
    }

    let mut placed = place(context, tuned)?;
    let mapping = Mapping(placed.summary());
    context.announce(Event::Mapped(&mapping));
    report.mapping = Some((placed.mapped.graph.clone(), mapping.0));
    if let Err(obstacle) = placed.require_runnable() {
        context.warn(format!("{}, so nothing is run", obstacle.headline()));
        return Ok(());
    }

    let ran = sweep.run_from(&mut placed, &frames)?;
    report.run = Some(ran.run.0);
    ran.ending
}

/// Takes every step's result from the store, and does only the steps that it lacks.
fn recall_into(context: &Context, report: &mut Report) -> Result<(), Failure> {
    let options = &context.options.tune;
    let project = Project::open(context, &[], Selection::Everything, HardwareNeed::of_tuning(options))?;
    report.name.clone_from(&project.model.name);

    let pruning = prune::prune(context, &project, &PruneOptions::default())?;
    prune::require_spaces_in(&project, report.pruning.insert(pruning))?;

    let tuned = tune::tune(context, project, Purpose::LaterStep)?;
    report.tuning = Some(tune::summarise(&tuned, options));
    tune::require_winners(&tuned)?;
    if options.replays_one_search() {
        return Ok(());
    }

    let mut placed = place(context, tuned)?;
    report.mapping = Some((placed.mapped.graph.clone(), placed.summary()));
    report.run = last_run(context, &mut placed)?;
    Ok(())
}

/// The placement's last run, which is made now if the store has none. `None` if it cannot be.
fn last_run(context: &Context, placed: &mut PlacedProject) -> Result<Option<cutset_report::run::Run>, Failure> {
    let stored = placed.records(context).recall_run(&placed.mapped)?;
    if stored.is_some() || placed.require_runnable().is_err() {
        return Ok(stored);
    }
    let frames = RunFrames::of_the_model(&placed.project().model);
    let run = run::run_placement(context, placed, &frames, false)?;
    placed.records(context).remember_run(&placed.mapped, &run)?;
    Ok(Some(run))
}

fn map_into(context: &Context, graph: CostGraph, report: &mut Report) -> Result<(), Failure> {
    let mapped = map::map_cost_graph(context, graph)?;
    let mapping = map::summarise(&mapped, None);
    let graph = mapped.graph;
    report.name = if graph.name.is_empty() { context.source.path().display().to_string() } else { graph.name.clone() };
    report.mapping = Some((graph, mapping));
    Ok(())
}

/// Steps that ended without an answer still get a report, which has their trials' logs and says why.
fn write(context: &Context, report: &mut Report, path: &Path, ending: Result<(), Failure>) -> Result<(), Failure> {
    if let Err(failure) = &ending {
        let has_something_to_show = failure.kind() == FailureKind::NoAnswer && !report.name.is_empty();
        if !has_something_to_show {
            return ending;
        }
        report.setback = Some(failure.to_string());
    }
    files::write(path, &report.to_html())?;
    context.announce(Event::Reported(path));
    ending
}
