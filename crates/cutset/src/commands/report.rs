//! The HTML report, of `explore` and of `report`.

use cutset_model::diagnostic::SourceFile;
use cutset_report::html::Report;
use serde_json::json;

use super::{hardware_for, map_cost_graph};
use crate::arguments::{Input, MapFlags, Only, PruneFlags, ReportFlags, RunFlags, TuneFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::Project;
use crate::steps::frames::Frames;
use crate::steps::rehearse::Placed;
use crate::steps::tune::Purpose;
use crate::steps::{self, plan, prune, run, tune};

/// Writes what `steps` find. If they end without an answer, the report has their trials' logs and says why.
pub fn gather(
    flags: &ReportFlags,
    console: &mut Console,
    steps: impl FnOnce(&mut Report, &mut Console) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut report = Report::default();
    let ending = steps(&mut report, console);
    match &ending {
        Err(failure) if failure.kind != Kind::NoAnswer || report.name.is_empty() => return ending,
        ending => report.setback = ending.as_ref().err().map(|failure| failure.diagnostics.to_string()),
    }
    steps::write(&flags.report, &report.to_html())?;
    let (path, indent) = (flags.report.to_string_lossy(), if console.has_sections { "  " } else { "" });
    console.show("report", &json!({ "file": path }), || format!("{indent}Wrote {path}"));
    ending
}

/// Every step, of which only those that the store lacks are done.
pub fn recall(
    input: &Input,
    map: &MapFlags,
    flags: &TuneFlags,
    report: &mut Report,
    console: &Console,
) -> Result<(), Failure> {
    let file = SourceFile::read(&input.model)?;
    if let Some(mapped) = map_cost_graph(&file, input, map, flags, console)? {
        report.name =
            if mapped.graph.name.is_empty() { input.model.display().to_string() } else { mapped.graph.name.clone() };
        report.mapping = Some((mapped.graph, mapped.report));
        return Ok(());
    }
    let project = Project::open(&file, input, &Only::default(), hardware_for(flags), console)?;
    report.name.clone_from(&project.model.name);
    prune::require_a_space(
        &project,
        report.pruning.insert(prune::prune(&project, &PruneFlags::default(), &console.time_limit)?),
    )?;
    let tuned = tune::tune(&project, &input.store, flags, Purpose::LaterStep, console)?;
    report.tuning = Some(tuned.report(&project, flags));
    tuned.require_winners(&project)?;
    if flags.replay.is_some() {
        return Ok(());
    }
    let mut placed = Placed::new(project, tuned, map, flags, console)?;
    report.mapping = Some((placed.mapped.graph.clone(), placed.mapped.report.clone()));
    report.run = run::recall(&placed)?;
    if report.run.is_none() && plan::obstacle(&placed.project, &placed.mapped.placement.devices).is_none() {
        let frames = Frames::new(&placed.project.model, &RunFlags::default(), Default::default())?;
        let ran = run::run(&mut placed, &frames, &RunFlags::default(), flags, console)?;
        run::remember(&placed, report.run.insert(ran))?;
    }
    Ok(())
}
