//! The calls that run a pipeline: at each point of a sweep, or from an exported plan.

use std::path::Path;

use cutset_model::Override;
use cutset_plan::plan::Plan;
use cutset_report::run as report;

use super::single_steps::{open_to_map, tune_and_place};
use crate::context::Context;
use crate::event::Event;
use crate::failure::Failure;
use crate::files::{self, UsedFiles};
use crate::placed::PlacedProject;
use crate::project::devices::{self, HardwareNeed};
use crate::project::search::DeviceSearch;
use crate::project::sweep::{self, Point};
use crate::results::Run;
use crate::run::{self, BoundPlan, RunFrames};

/// The points at which a call runs the model. Without a sweep there is one.
pub struct Sweep<'a> {
    context: &'a Context<'a>,
    points: Vec<Point>,
    used_files: UsedFiles,
}

/// A run, which is shown even if something after it has failed.
pub struct Ran {
    pub run: Run,
    pub ending: Result<(), Failure>,
}

pub fn run(context: &Context) -> Result<Run, Failure> {
    let sweep = Sweep::prepare(context, UsedFiles::of(context))?;
    let (mut placed, frames) = sweep.place_at(sweep.first_point())?;
    let ran = sweep.run_from(&mut placed, &frames)?;
    ran.ending.map(|()| ran.run)
}

/// With a platform, the plan's devices are that platform's of the same names.
pub fn run_plan(context: &Context, path: &Path) -> Result<Run, Failure> {
    context.require_a_model()?;
    if context.options.run.baselines || !context.options.sweep.is_empty() {
        return Err("--plan cannot be used with --baselines or --sweep, which need a tuning".into());
    }
    let plan = Plan::load(path)?;
    let model = context.load_model(&[plan.set.clone(), context.overrides()].concat())?;
    let mut used_files = UsedFiles::of(context);
    used_files.protect([path]);
    let frames = RunFrames::new(context, &model, used_files)?;
    let warn = |message| context.warn(message);
    let mut devices = match devices::load_platform(&context.options.platform)? {
        Some(mut platform) => {
            for planned in &plan.devices {
                platform.settle_api(&planned.name, planned.hardware.api);
            }
            plan.arrange(&devices::resolve(&platform, None, DeviceSearch::for_model(&model, context.launcher, &warn))?)
        }
        None => {
            let found = DeviceSearch::for_plan(&plan, context.launcher, &warn).run()?;
            plan.devices_among(&found).map_err(Failure::machine)?
        }
    };
    devices::add_the_host(&model, &mut devices);
    let run = Run(run::run_plan(context, BoundPlan { plan: &plan, model: &model, devices: &devices }, &frames)?);
    publish(context, &run)?;
    Ok(run)
}

impl<'a> Sweep<'a> {
    /// Finds the mistakes of every point before anything takes time.
    pub fn prepare(context: &'a Context<'a>, used_files: UsedFiles) -> Result<Self, Failure> {
        context.require_a_model()?;
        let points = sweep::points(&context.options.sweep)?;
        let sweep = Self { context, points, used_files };
        for point in sweep.points.iter().filter(|point| !point.is_empty()) {
            sweep.frames_of(&context.load_model(&[&context.overrides(), &point[..]].concat())?)?;
        }
        context.time_limit.expect_mappings(sweep.points.len());
        Ok(sweep)
    }

    /// The point whose steps are shown in full.
    pub fn first_point(&self) -> &[Override] {
        &self.points[0]
    }

    pub fn frames_of(&self, model: &cutset_model::model::Model) -> Result<RunFrames, Failure> {
        RunFrames::new(self.context, model, self.used_files.clone())
    }

    /// Runs the first point's placement, and then does all steps at each other point.
    pub fn run_from(&self, first: &mut PlacedProject, frames: &RunFrames) -> Result<Ran, Failure> {
        let context = self.context;
        let mut run = run::run_placement(context, first, frames, context.options.run.baselines)?;
        let mut swept = Ok(());
        if !context.options.sweep.is_empty() {
            let mut points = vec![run::sweep::summarise(self.first_point(), &first.mapped, &run)];
            swept = self.run_other_points(&mut points);
            run::sweep::mark_front(&mut points);
            run.sweep = points;
        }
        let remembered =
            if frames.is_plain() { first.records(context).remember_run(&first.mapped, &run) } else { Ok(()) };

        let run = Run(run);
        let published = publish(context, &run);
        Ok(Ran { run, ending: published.and(remembered).and(swept) })
    }

    /// Adds each point to `done` as it ends, so that a failure loses none of the earlier ones.
    fn run_other_points(&self, done: &mut Vec<report::SweepPoint>) -> Result<(), Failure> {
        for point in &self.points[1..] {
            let (mut placed, frames) = self.place_at(point)?;
            let run = run::run_placement(self.context, &mut placed, &frames, self.context.options.run.baselines)?;
            done.push(run::sweep::summarise(point, &placed.mapped, &run));
        }
        Ok(())
    }

    fn place_at(&self, point: &[Override]) -> Result<(PlacedProject, RunFrames), Failure> {
        let project = open_to_map(self.context, point, HardwareNeed::ToRun)?;
        let frames = self.frames_of(&project.model)?;
        Ok((tune_and_place(self.context, project)?, frames))
    }
}

/// Announces a run, and writes its timeline if that is asked for.
fn publish(context: &Context, run: &Run) -> Result<(), Failure> {
    context.announce(Event::Ran(run));
    match &context.options.run.timeline {
        Some(path) => files::write(path, &cutset_report::trace(&run.0.timeline)),
        None => Ok(()),
    }
}
