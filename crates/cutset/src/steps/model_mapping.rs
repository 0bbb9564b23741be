//! Maps a tuned model, whose memory depends on the placement in a way that a cost graph cannot say.

use cutset_mapper::Mode;
use cutset_model::cost_graph::CostGraph;
use cutset_model::model::TaskId;

use super::costs::least_copies;
use super::map::{self, Mapped};
use super::tune::Tuned;
use crate::arguments::{MapFlags, Stages, TuneFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::Project;

pub fn map(
    project: &Project,
    tuned: &Tuned,
    plain: &CostGraph,
    flags: &MapFlags,
    tune: &TuneFlags,
    console: &Console,
) -> Result<Mapped, Failure> {
    let solve = |graph: &CostGraph, flags: &MapFlags| map::map(graph.clone(), true, flags, tune.jobs(), console);
    let mut mapped = solve(plain, flags)?;
    if !count_waiting_frames(project, &mut plain.clone(), &mapped) {
        let until_it_fits = |flags: &MapFlags| {
            let mut graph = plain.clone();
            loop {
                let mapped = solve(&graph, flags).ok()?;
                if count_waiting_frames(project, &mut graph, &mapped) {
                    return Some(mapped);
                }
            }
        };
        // With one stage on each device, little waits.
        let one_stage = MapFlags { stages: Some(Stages::One), ..flags.clone() };
        let fitting = [flags, &one_stage].into_iter().filter_map(until_it_fits);
        let too_large = || {
            Kind::NoAnswer
                .because("no placement was found that has memory for the frames that wait between stages".to_owned())
        };
        // The larger sizes are one placement's, so only the first bound holds for all.
        let bound = mapped.report.bound;
        mapped = fitting.min_by_key(|fitting| fitting.score.value).ok_or_else(too_large)?;
        mapped.report.weaken_bound(bound);
    }
    for (task, device) in project.model.task_ids().zip(&mapped.placement.devices) {
        let settings =
            tuned.chosen(project, task, *device).map(|values| project.indexes[task.0][*device].space().named(&values));
        mapped.report.configs.extend(settings.map(|settings| (project.model[task].name.clone(), settings)));
    }
    Ok(mapped)
}

/// A buffer that stays in a context from one stage to a later one needs a copy for each frame in between, which only
/// a placement shows. Raises `graph`'s sizes to those of `mapped`, and says whether that placement still fits.
fn count_waiting_frames(project: &Project, graph: &mut CostGraph, mapped: &Mapped) -> bool {
    let Mode::Throughput { overlap, .. } = mapped.mode else { return true };
    let mut stage_of = vec![0; graph.tasks.len()];
    mapped.stages.iter().zip(0..).for_each(|(stage, at)| stage.tasks.iter().for_each(|task| stage_of[*task] = at));
    let context = |task: &&TaskId| &project.devices[mapped.placement.devices[task.0]].context;
    for (buffer, sized) in project
        .model
        .buffers
        .iter()
        .zip(&mut graph.buffers)
        .filter(|(buffer, _)| buffer.writer.is_some() || buffer.is_streamed())
    {
        let users = || buffer.readers.iter().chain(&buffer.writer);
        let since_first = |user: &TaskId| {
            users()
                .filter(|other| context(other) == context(&user))
                .map(|other| u64::saturating_sub(stage_of[user.0], stage_of[other.0]))
                .max()
        };
        // With overlap a stage is three steps: in, run and out.
        let waiting = users().filter_map(since_first).max().unwrap_or(0) * if overlap { 3 } else { 1 };
        sized.bytes = sized.bytes.max(buffer.bytes.saturating_mul(least_copies(mapped.mode, buffer) + waiting));
    }
    cutset_mapper::evaluate(graph, mapped.mode, &mapped.placement).is_ok()
}
