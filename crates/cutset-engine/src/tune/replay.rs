//! Tunes in recordings: one task on one device from a file, or a whole model from a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cutset_model::diagnostic::Diagnostic;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_tuner::{Quota, Recording, Replays, TaskOnDevice, TaskTuning, TunerOptions};

use super::progress::ProgressRelay;
use super::steering::{self, TotalBudget};
use super::tuned::TunedProject;
use crate::context::Context;
use crate::failure::Failure;
use crate::project::Project;

/// One search, and the other tasks that take its result.
struct Recorded {
    place: TaskOnDevice,
    file: PathBuf,
    sharers: Vec<TaskId>,
}

pub fn tune(
    context: &Context,
    project: Project,
    path: &Path,
    options: &TunerOptions,
    total: Option<TotalBudget>,
) -> Result<TunedProject, Failure> {
    let recorded = if path.is_dir() { in_folder(&project, path)? } else { vec![in_file(&project, path)?] };
    let progress = ProgressRelay::to(context);
    let mut tuned = TunedProject::without_results(project);
    let project = &tuned.project;
    let mut replays = Replays::new(options, &progress);
    for &Recorded { place, ref file, .. } in &recorded {
        let TaskOnDevice { task, device } = place;
        let recording = Recording::load(file, &options.stop)?;
        replays.add(place, &recording, project.kernel(task), project.device(device), project.index(task, device))?;
    }
    replays.search_all(total.map_or(Ok(Quota::WHOLE), |total| total.opening(recorded.len()))?)?;
    tuned.results = results(&recorded, &replays);
    if let Some(total) = total.filter(|_| !context.stop.is_due()) {
        let steering = steering::steer(context, &tuned, &mut replays, total)?;
        tuned.results = results(&recorded, &replays);
        tuned.steering = Some(steering);
    }
    Ok(tuned)
}

fn in_file(project: &Project, path: &Path) -> Result<Recorded, Failure> {
    if project.tasks.len() != 1 || project.devices.len() != 1 {
        let mistake =
            "a recording is of one task on one device; choose them with `cutset tune --task NAME --device NAME`";
        return Err(mistake.into());
    }
    let place = TaskOnDevice { task: project.tasks[0], device: DeviceId(0) };
    Ok(Recorded { place, file: path.to_owned(), sharers: Vec::new() })
}

/// A task cannot go on a device for which the folder has no recording of it.
fn in_folder(project: &Project, folder: &Path) -> Result<Vec<Recorded>, Failure> {
    let cannot_read = |error| format!("cannot read {}: {error}", folder.display());
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(cannot_read)? {
        files.push(entry.map_err(cannot_read)?.path());
    }
    files.sort();

    let mut recorded: Vec<Recorded> = Vec::new();
    for &task in &project.tasks {
        let mut has_a_time = !project.model[task].times.is_empty();
        let is_tuned_for =
            |device: &DeviceId| project.may_use(task, *device) && project.written_time(task, *device).is_none();
        for device in project.device_ids().filter(is_tuned_for) {
            let Some(file) = file_for(project, task, device, &files)? else { continue };
            has_a_time = true;
            let place = TaskOnDevice { task, device };
            match recorded.iter_mut().find(|earlier| earlier.file == *file && may_share(project, earlier.place, place))
            {
                Some(earlier) => earlier.sharers.push(task),
                None => recorded.push(Recorded { place, file: file.clone(), sharers: Vec::new() }),
            }
        }
        if !has_a_time {
            let error = format!("{} has no recording of task `{}`", folder.display(), project.model[task].name);
            let example = format!("{}__{}.csv", project.kernel(task).name, project.devices[0].name);
            let help = format!("name each after its task or kernel and a device of the platform, such as {example}");
            return Err(Diagnostic::error(error).help(help).into());
        }
    }
    Ok(recorded)
}

/// The task's own comes before its kernel's.
fn file_for<'f>(
    project: &Project,
    task: TaskId,
    device: DeviceId,
    files: &'f [PathBuf],
) -> Result<Option<&'f PathBuf>, Failure> {
    for name in [&project.model[task].name, &project.kernel(task).name] {
        let stem = format!("{name}__{}", project.device(device).name);
        let names = ["csv", "csv.gz", "json", "json.gz"].map(|extension| format!("{stem}.{extension}"));
        let mut found = files.iter().filter(|file| names.iter().any(|name| file.ends_with(name)));
        match (found.next(), found.next()) {
            (Some(one), Some(other)) => {
                return Err(
                    format!("{} and {} are of the same search; keep one", one.display(), other.display()).into()
                );
            }
            (Some(only), None) => return Ok(Some(only)),
            (None, _) => {}
        }
    }
    Ok(None)
}

fn may_share(project: &Project, one: TaskOnDevice, other: TaskOnDevice) -> bool {
    let is_willing = project.model[one.task].share_tuning && project.model[other.task].share_tuning;
    is_willing && Arc::ptr_eq(project.index(one.task, one.device), project.index(other.task, other.device))
}

fn results(recorded: &[Recorded], replays: &Replays) -> Vec<TaskTuning> {
    let mut results = Vec::new();
    for Recorded { place, sharers, .. } in recorded {
        let study = Arc::new(replays.study(*place));
        results.push(TaskTuning::new(place.task, place.device, study.clone()));
        for &task in sharers {
            let mut shared = TaskTuning::new(task, place.device, study.clone());
            shared.measured = 0;
            shared.shared_with = Some(*place);
            results.push(shared);
        }
    }
    results.sort_by_key(|result| (result.task, result.device));
    results
}
