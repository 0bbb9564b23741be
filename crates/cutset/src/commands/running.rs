//! `explore` and `run`: the commands that go as far as a running pipeline.

use std::path::Path;
use std::sync::Arc;

use cutset_model::Override;
use cutset_model::diagnostic::SourceFile;
use cutset_model::model::Model;
use cutset_model::platform::Platform;
use cutset_plan::plan::Plan;
use cutset_report::html::Report;
use cutset_report::run::{Run, SweepPoint};
use cutset_runtime::Runner;
use cutset_tuner::Shard;

use super::{hardware_for, read_model, show_tuning, tune_quietly};
use crate::arguments::{Input, MapFlags, Only, PruneFlags, RunFlags, TuneFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::{self, Hardware, Project};
use crate::steps::frames::Frames;
use crate::steps::guard::Guard;
use crate::steps::rehearse::Placed;
use crate::steps::run::Ready;
use crate::steps::tune::Purpose;
use crate::steps::{map, plan, prune, run, sweep, tune};

pub struct Steps<'a> {
    file: Arc<SourceFile>,
    input: &'a Input,
    tune: &'a TuneFlags,
    map: &'a MapFlags,
    run: &'a RunFlags,
    /// The steps are shown for the first.
    points: Vec<Vec<Override>>,
    pub guard: Guard,
}

impl<'a> Steps<'a> {
    /// Finds the mistakes in the flags before anything takes time.
    pub fn new(input: &'a Input, tune: &'a TuneFlags, map: &'a MapFlags, run: &'a RunFlags) -> Result<Self, Failure> {
        map::mode(map)?;

        let steps = Self {
            file: read_model(input)?,
            input,
            tune,
            map,
            run,
            points: sweep::points(&run.sweeps)?,
            guard: Guard::new(input, tune, map),
        };
        for point in steps.points.iter().filter(|point| !point.is_empty()) {
            Frames::new(
                &Model::from_file(&steps.file, &sweep::input_at(input, point).overrides)?,
                run,
                steps.guard.clone(),
            )?;
        }
        Ok(steps)
    }

    pub fn explore(&self, flags: &PruneFlags, report: &mut Report, console: &mut Console) -> Result<(), Failure> {
        let input = sweep::input_at(self.input, &self.points[0]);
        let project = Project::open(&self.file, &input, &Only::default(), hardware_for(self.tune), console)?;
        report.name.clone_from(&project.model.name);
        let (frames, pruning) = (
            Frames::new(&project.model, self.run, self.guard.clone())?,
            report.pruning.insert(prune::prune(&project, flags, &console.time_limit)?),
        );
        console.show("prune", pruning, || pruning.brief());
        prune::require_a_space(&project, pruning)?;
        let tuned = tune::tune(&project, &input.store, self.tune, Purpose::Tuning(Shard::WHOLE), console)?;
        show_tuning(report.tuning.insert(tuned.report(&project, self.tune)), console);
        tuned.require_winners(&project)?;
        if self.tune.replay.is_some() {
            console.warn("a replay has no devices, so nothing is mapped or run");
            return Ok(());
        }
        let mut placed = Placed::new(project, tuned, self.map, self.tune, console)?;
        console.show("map", &placed.mapped.report, || placed.mapped.report.to_string());
        report.mapping = Some((placed.mapped.graph.clone(), placed.mapped.report.clone()));
        if let Some(obstacle) = plan::obstacle(&placed.project, &placed.mapped.placement.devices) {
            console.warn(format!("{}, so nothing is run", obstacle.diagnostics.0[0].message));
            return Ok(());
        }
        let ran = report.run.insert(run::run(&mut placed, &frames, self.run, self.tune, console)?);
        self.sweep_and_show(&placed, &frames, ran, console)
    }

    pub fn run(&self, console: &mut Console) -> Result<(), Failure> {
        let (mut placed, frames) = self.place(&self.points[0], console)?;
        let mut ran = run::run(&mut placed, &frames, self.run, self.tune, console)?;
        self.sweep_and_show(&placed, &frames, &mut ran, console)
    }

    /// With `--platform`, the plan's devices are that file's of the same names.
    pub fn run_plan(mut self, path: &Path, console: &mut Console) -> Result<(), Failure> {
        self.guard.spare([path]);
        let plan = Plan::load(path)?;
        let model = Model::from_file(&self.file, &[&plan.set[..], &self.input.overrides].concat())?;
        let frames = Frames::new(&model, self.run, self.guard.clone())?;
        let devices = match &self.input.platform {
            Some(path) => project::resolve(&Platform::load(path)?, None)?,
            None => plan
                .devices_among(&cutset_tuner::discover(&crate::launcher())?)
                .map_err(|lack| Kind::Machine.because(lack))?,
        };
        let ready = Ready { model: &model, devices: &devices, plan: &plan, baselines: Vec::new() };
        self.show(&ready.run(&mut Runner::new(&devices, crate::launcher()), &frames, self.tune, console)?, console)
    }

    fn place(&self, point: &[Override], console: &Console) -> Result<(Placed, Frames), Failure> {
        let input = sweep::input_at(self.input, point);
        let project = Project::open(&self.file, &input, &Only::default(), Hardware::ToRun, console)?;
        let frames = Frames::new(&project.model, self.run, self.guard.clone())?;
        let tuned = tune_quietly(&project, &input, self.tune, true, console)?;
        Ok((Placed::new(project, tuned, self.map, self.tune, console)?, frames))
    }

    fn sweep_and_show(
        &self,
        first: &Placed,
        frames: &Frames,
        ran: &mut Run,
        console: &mut Console,
    ) -> Result<(), Failure> {
        let mut ending = Ok(());
        if !self.run.sweeps.is_empty() {
            ran.sweep.push(sweep::summary(&self.points[0], first.mapped.report.status, ran));
            // The points that are done are shown, also if a later one fails.
            ending = self.points[1..].iter().try_for_each(|point| {
                let (mut placed, frames) = self.place(point, console)?;
                let other = run::run(&mut placed, &frames, self.run, self.tune, console)?;
                ran.sweep.push(sweep::summary(point, placed.mapped.report.status, &other));
                Ok(())
            });
            SweepPoint::mark_front(&mut ran.sweep);
        }
        let remembered = if frames.is_plain() { run::remember(first, ran) } else { Ok(()) };
        self.show(ran, console).and(remembered).and(ending)
    }

    fn show(&self, ran: &Run, console: &mut Console) -> Result<(), Failure> {
        console.show("run", ran, || ran.to_string());
        run::write_timeline(ran, self.run.timeline.as_deref())
    }
}
