//! `export`: results as files for other programs.

use std::path::{Path, PathBuf};

use cutset_model::diagnostic::SourceFile;
use cutset_report::header::{Configured, HEADER_MARK};
use serde_json::json;

use super::{hardware_for, map_cost_graph, read_model, tune_quietly};
use crate::arguments::{ExportFlags, Input, MapFlags, Only, TuneFlags};
use crate::console::Console;
use crate::failure::Failure;
use crate::project::Project;
use crate::steps::guard::Guard;
use crate::steps::map::Mapped;
use crate::steps::rehearse::Placed;
use crate::steps::tune::Tuned;
use crate::steps::{costs, sweep};

const STANDARD_OUTPUT: &str = "-";

/// Each file that was asked for, with its contents. None is written until all are made.
#[derive(Default)]
struct Files<'a>(Vec<(&'a Path, String)>);

pub fn export(
    input: &Input,
    only: &Only,
    flags: &ExportFlags,
    map: &MapFlags,
    tune: &TuneFlags,
    console: &mut Console,
) -> Result<(), Failure> {
    check_targets(flags, Guard::new(input, tune, map), console)?;
    let (file, mut files) = (SourceFile::read(&input.model)?, Files::default());
    let needs_a_model =
        [&flags.plan, &flags.header, &flags.options, &flags.t4, &flags.csv].iter().any(|path| path.is_some());
    let needs_a_placement = [&flags.plan, &flags.costs, &flags.dot, &flags.svg].iter().any(|path| path.is_some());
    if let Some(mapped) =
        (!needs_a_model).then(|| map_cost_graph(&file, input, map, tune, console)).transpose()?.flatten()
    {
        files.of_mapping(flags, &mapped);
        return files.write(console);
    }
    if needs_a_placement && !(only.tasks.is_empty() && only.devices.is_empty()) {
        return Err(
            "a placement is of all tasks and devices; --task and --device are for --header, --options, --t4 and --csv"
                .to_owned()
                .into(),
        );
    }
    let (file, mut configured, mut name) = (read_model(input)?, Vec::new(), String::new());
    for point in sweep::points(&flags.sizes)? {
        let input = sweep::input_at(input, &point);
        let project = Project::open(&file, &input, only, hardware_for(tune), console)?;
        let tuned = tune_quietly(&project, &input, tune, needs_a_placement, console)?;
        if flags.header.is_some() || flags.options.is_some() {
            configured.extend(configurations(&project, &tuned)?);
        }
        name.clone_from(&project.model.name);
        files.of_trials(flags, &tuned.report(&project, tune))?;
        if needs_a_placement {
            let placed = Placed::new(project, tuned, map, tune, console)?;
            let plan = flags.plan.as_ref().map(|_| placed.plan()).transpose()?;
            files.add(&flags.plan, || pretty(&plan));
            files.of_mapping(flags, &placed.mapped);
        }
    }
    if configured.is_empty() && (flags.header.is_some() || flags.options.is_some()) {
        return Err("no task has a tuned configuration to export".to_owned().into());
    }
    files.add(&flags.header, || cutset_report::header::header(&name, &configured));
    files.add(&flags.options, || cutset_report::header::options(&configured));
    files.write(console)
}

impl<'a> Files<'a> {
    fn add(&mut self, path: &'a Option<PathBuf>, contents: impl FnOnce() -> String) {
        self.0.extend(path.as_deref().map(|path| (path, contents())));
    }

    fn of_mapping(&mut self, flags: &'a ExportFlags, Mapped { graph, report, .. }: &Mapped) {
        self.add(&flags.costs, || pretty(graph));
        self.add(&flags.dot, || cutset_report::graph::dot(graph, report));
        self.add(&flags.svg, || cutset_report::graph::svg(graph, report));
    }

    fn of_trials(&mut self, flags: &'a ExportFlags, tuning: &cutset_report::tune::Tuning) -> Result<(), Failure> {
        let results: Vec<_> = tuning.own_results().collect();
        if flags.t4.is_some() && results.len() != 1 {
            return Err(format!(
                "a T4 file is of one task on one device, not {}; choose with --task and --device",
                results.len()
            )
            .into());
        }
        self.add(&flags.t4, || cutset_report::trials::t4(results[0]));
        self.add(&flags.csv, || cutset_report::trials::csv(&results));
        Ok(())
    }

    fn write(self, console: &mut Console) -> Result<(), Failure> {
        let (printed, saved): (Vec<_>, Vec<_>) =
            self.0.into_iter().partition(|(path, _)| *path == Path::new(STANDARD_OUTPUT));
        saved.iter().try_for_each(|(path, contents)| crate::steps::write(path, contents))?;
        let names: Vec<_> = saved.iter().map(|(path, _)| path.to_string_lossy()).collect();
        let text = || {
            printed.first().map_or_else(
                || format!("Wrote {}", names.join(", ")),
                |(_, contents)| contents.trim_end_matches('\n').to_owned(),
            )
        };
        console.show("export", &json!({ "files": names }), text);
        Ok(())
    }
}

fn check_targets(flags: &ExportFlags, mut guard: Guard, console: &Console) -> Result<(), Failure> {
    let ExportFlags { plan, header, options, t4, csv, costs, dot, svg, .. } = flags;
    let mut targets: Vec<_> =
        [plan, header, options, t4, csv, costs, dot, svg].into_iter().flatten().map(PathBuf::as_path).collect();
    if targets.extract_if(.., |path| *path == Path::new(STANDARD_OUTPUT)).count() + usize::from(console.is_json()) > 1 {
        return Err("standard output takes one file, or --json".to_owned().into());
    }
    // The user's own header is easily mistaken for the one to write.
    let is_foreign = |path: &&PathBuf| {
        std::fs::read(path).is_ok_and(|text| !text.is_empty() && !text.starts_with(HEADER_MARK.as_bytes()))
    };
    if let Some(path) = header.as_ref().filter(is_foreign) {
        return Err(format!("{} exists and cutset did not write it, so it was left as it is", path.display()).into());
    }
    targets.into_iter().try_for_each(|target| guard.claim_and_try(target))
}

fn configurations(project: &Project, tuned: &Tuned) -> Result<Vec<Configured>, Failure> {
    let of = |result: &cutset_tuner::TaskTuning| {
        let (trial, space) = (result.study.chosen()?, result.study.index.space());
        let (time_ns, launch) = (
            trial.measurement.time()?,
            costs::launch(project, result.task, result.device.0, &space.values(&trial.configuration)),
        );
        Some(launch.map(|launch| Configured {
            task: project.model[result.task].name.clone(),
            device: project.devices[result.device.0].clone(),
            size: project.overrides.clone(),
            config: result.study.settings(trial),
            launch,
            time_ns,
        }))
    };
    tuned.results.iter().filter_map(of).collect()
}

fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("exports have string keys") + "\n"
}
