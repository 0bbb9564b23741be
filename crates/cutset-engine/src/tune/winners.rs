//! Decides whether a tuning is enough to go on with, and says why if it is not.

use cutset_model::diagnostic::Diagnostic;
use cutset_plan::ids::TaskId;
use cutset_tuner::Measurement;

use super::tuned::TunedProject;
use crate::failure::Failure;

pub fn refuse_if_interrupted(tuned: &TunedProject) -> Result<(), Failure> {
    if tuned.is_interrupted { Err(Failure::interrupted()) } else { Ok(()) }
}

/// Fails if the tuning was interrupted, or if a task has neither a configuration on any device nor a time written by hand.
pub fn require_winners(tuned: &TunedProject) -> Result<(), Failure> {
    refuse_if_interrupted(tuned)?;
    let project = &tuned.project;
    for &task in &project.tasks {
        let has_a_winner = project.device_ids().any(|device| tuned.chosen(task, device).is_some());
        if !has_a_winner && project.model[task].times.is_empty() {
            return Err(Failure::no_answer(why_no_winner(tuned, task)));
        }
    }
    Ok(())
}

fn why_no_winner(tuned: &TunedProject, task: TaskId) -> Diagnostic {
    let project = &tuned.project;
    let name = &project.model[task].name;
    let own_results = tuned.results.iter().filter(|result| result.task == task);
    let measurements: Vec<&Measurement> =
        own_results.flat_map(|result| &result.study.trials).map(|trial| &trial.measurement).collect();

    let is_only_recalled = tuned.store.is_some() && !project.device_ids().any(|device| project.is_present(device));
    if measurements.is_empty() && is_only_recalled {
        let help = "tune it where the devices are, with the same model and --set, and merge that store";
        return Diagnostic::error(format!("task `{name}` has no result on any device")).help(help.to_owned());
    }

    let none_ran = Diagnostic::error(format!("no configuration of task `{name}` ran correctly"));
    if measurements.is_empty() {
        let help = "nothing was tried: no device is open to it, or a task before it has no correct configuration";
        none_ran.help(help.to_owned())
    } else if measurements.iter().any(|measurement| measurement.time() == Some(0)) {
        none_ran.help("it ran too fast for the device's timer; use a larger problem".to_owned())
    } else if measurements.iter().any(|measurement| measurement.time().is_some()) {
        Diagnostic::error(format!(
            "no configuration of task `{name}` has a value for each of --metrics and is inside every --within"
        ))
    } else {
        let first_with_a_log = measurements.iter().find(|measurement| !measurement.log.is_empty());
        none_ran.help(first_with_a_log.map(|first| format!("the first ended in {}: {}", first.outcome, first.log)))
    }
}
