//! The pruning step: counts each space, answers the user's questions about it, and refuses a task that has none.

mod findings;
pub mod list;
mod question;

use std::path::Path;
use std::sync::Arc;

use cutset_expr::Term;
use cutset_ilp::feasibility::{Feasibility, FeasibilityGoal};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::model::TaskId;
use cutset_report::prune::{self as report, Pruning, SpaceFindings};
use cutset_space::Index;
use indexmap::IndexMap;
use question::Question;

use crate::context::Context;
use crate::event::{Event, Step};
use crate::failure::Failure;
use crate::files;
use crate::options::{Extreme, PruneOptions};
use crate::project::Project;

/// A file is not solved here, so it may be far larger than a program that is.
const MAX_LP_ENTRIES: usize = 1_000_000;

/// A space with an objective. Tasks and devices that have the same one share its findings.
struct Answered<'a> {
    index: &'a Index,
    objective: Option<Term>,
    findings: SpaceFindings,
}

pub fn prune(context: &Context, project: &Project, options: &PruneOptions) -> Result<Pruning, Failure> {
    context.announce(Event::Started(Step::Prune));
    let mut answered = IndexMap::new();
    let mut spaces = Vec::new();
    for (&task, question) in project.tasks.iter().zip(questions(project, options)?) {
        for device_id in project.device_ids() {
            let device = project.device(device_id);
            let index = project.index(task, device_id);
            let objective = question.extreme.as_ref().map(|(_, term)| device.specialise(term));
            let key = (Arc::as_ptr(index), objective.clone());
            if !answered.contains_key(&key) {
                let findings = findings::findings(context, index, &question, device)?;
                answered.insert(key.clone(), Answered { index, objective, findings });
            }
            spaces.push(report::SpaceSummary {
                task: project.model[task].name.clone(),
                device: device.name.clone(),
                findings: answered[&key].findings.clone(),
            });
        }
    }
    if let Some(path) = &options.space_lp {
        if answered.len() != 1 {
            return Err("--space-lp writes one space; choose it with `cutset prune --task NAME --device NAME`".into());
        }
        write_program(path, &answered[0], options.extreme.as_ref())?;
    }
    Ok(Pruning { spaces })
}

/// Fails if a task's space is empty on every device, and names the rules that conflict.
pub fn require_spaces(context: &Context, project: &Project) -> Result<(), Failure> {
    if task_without_a_space(project).is_none() {
        return Ok(());
    }
    require_spaces_in(project, &prune(context, project, &PruneOptions::default())?)
}

/// Does what [`require_spaces`] does, with a pruning that is at hand.
pub fn require_spaces_in(project: &Project, pruning: &Pruning) -> Result<(), Failure> {
    let Some(task) = task_without_a_space(project) else { return Ok(()) };
    let name = &project.model[task].name;
    let own_spaces = pruning.spaces.iter().filter(|space| space.task == *name);
    let conflicts: Vec<_> = own_spaces.filter_map(describe_conflict).collect();
    let error = Diagnostic::error(format!("task `{name}` has no feasible configuration"));
    Err(Failure::no_answer(error.help(conflicts.join("\n"))))
}

/// The question for each task. It is put to each kernel that has the names in it, and is a mistake only if none has.
fn questions<'a>(project: &Project, options: &'a PruneOptions) -> Result<Vec<Question<'a>>, Failure> {
    let readings: Vec<_> = project.tasks.iter().map(|task| Question::read(options, project.kernel(*task))).collect();
    if let Some(Err(first)) = readings.first()
        && readings.iter().all(Result::is_err)
    {
        return Err(first.clone().into());
    }
    Ok(readings.into_iter().map(Result::unwrap_or_default).collect())
}

fn write_program(path: &Path, space: &Answered, extreme: Option<&Extreme>) -> Result<(), Failure> {
    let goal = match (&space.objective, extreme) {
        (Some(term), Some(Extreme::Maximum(_))) => FeasibilityGoal::Maximise(term),
        (Some(term), _) => FeasibilityGoal::Minimise(term),
        (None, _) => FeasibilityGoal::Any,
    };
    let encoded = Feasibility::encode(space.index.space(), goal, MAX_LP_ENTRIES);
    files::write_lp(path, &encoded.map_err(|error| format!("--space-lp: {error}"))?.program)
}

/// The first task that has no time written by hand, and no feasible configuration on any device.
fn task_without_a_space(project: &Project) -> Option<TaskId> {
    project.tasks.iter().copied().find(|&task| {
        let is_empty_everywhere = project.device_ids().all(|device| project.index(task, device).is_empty());
        is_empty_everywhere && project.model[task].times.is_empty()
    })
}

fn describe_conflict(space: &report::SpaceSummary) -> Option<String> {
    let conflict = space.findings.conflict.as_ref()?;
    let rules: String = conflict.rules.iter().map(|quote| format!("\n  {}  ({})", quote.rule, quote.from)).collect();
    Some(format!("on {}, nothing passes all of:{rules}", space.device))
}
