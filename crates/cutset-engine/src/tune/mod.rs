//! The tuning step: searches each task's space on each device, or in a recording.

mod devices;
mod progress;
mod replay;
mod steering;
mod summary;
mod tuned;
mod winners;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cutset_model::model::Model;
use cutset_model::stop::Stop;
use cutset_model::units::Nanos;
use cutset_tuner::{Budget, ObjectiveOptions, Recording, Shard, StrategyKind};
use steering::TotalBudget;
pub use summary::summarise;
pub use tuned::TunedProject;
pub use winners::{refuse_if_interrupted, require_winners};

use crate::context::Context;
use crate::event::{Event, Step};
use crate::failure::Failure;
use crate::project::Project;
use crate::prune;

/// The store has the same kernels on other sizes of the device, whose best are tried first.
const BUDGET_OF_A_PART: u64 = 6;

/// Why a project is tuned, which decides what is enough.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The budget is filled, with this shard of the work.
    Tuning(Shard),
    /// A finished tuning in the store is enough, unless the options ask for more.
    LaterStep,
}

/// An interrupted tuning is returned too, so that its trials can be shown.
pub fn tune(context: &Context, project: Project, purpose: Purpose) -> Result<TunedProject, Failure> {
    context.announce(Event::Started(Step::Tune));
    let began = Instant::now();
    let options = tuner_options(context, &project.model, purpose)?;
    let total = TotalBudget::of(&context.options.tune);
    let mut tuned = match &context.options.tune.replay {
        Some(path) => replay::tune(context, project, path, &options, total)?,
        None => devices::tune(context, project, options, total)?,
    };
    tuned.spent.wall_ns = began.elapsed().as_nanos() as Nanos;
    tuned.is_interrupted = context.stop.is_due();
    Ok(tuned)
}

/// Tunes what the store lacks, and fails unless every task then has a configuration.
pub fn tune_for_a_later_step(context: &Context, project: Project) -> Result<TunedProject, Failure> {
    prune::require_spaces(context, &project)?;
    let tuned = tune(context, project, Purpose::LaterStep)?;
    require_winners(&tuned)?;
    Ok(tuned)
}

/// Tunes a project whose one device is a part of one that has been tuned. It fails if `stop` fires first.
///
/// Each search starts no more trials after `time`. Without that, a tuning that the store has is enough.
pub fn tune_a_part(
    context: &Context,
    project: Project,
    time: Option<Duration>,
    stop: &Stop,
) -> Result<TunedProject, Failure> {
    let usual = tuner_options(context, &project.model, Purpose::LaterStep)?;
    let budget = if let Budget::Count(count) = usual.budget { count.min(BUDGET_OF_A_PART) } else { BUDGET_OF_A_PART };
    let options = cutset_tuner::TunerOptions {
        strategy: StrategyKind::default(),
        budget: Budget::Count(budget),
        time,
        accept_finished: time.is_none(),
        stop: stop.clone(),
        ..usual
    };
    let tuned = devices::tune(context, project, options, None)?;
    if stop.is_due() { Err(Failure::interrupted()) } else { Ok(tuned) }
}

fn tuner_options(context: &Context, model: &Model, purpose: Purpose) -> Result<cutset_tuner::TunerOptions, Failure> {
    let asked = &context.options.tune;
    let tries_everything = asked.strategy == StrategyKind::Exhaustive || asked.tune_time.or(asked.total_time).is_some();
    let asked_budget = asked.budget.or(asked.total_budget.map(Budget::Count));
    let asked_budget = asked_budget.or(tries_everything.then_some(Budget::Share(1.0)));
    let asks_for_more = asked_budget.is_some() || asked.retry_failed;
    let precedents =
        asked.warm_start.iter().map(|path| Recording::load(path, context.stop)).collect::<Result<_, _>>()?;
    Ok(cutset_tuner::TunerOptions {
        strategy: asked.strategy,
        budget: asked_budget.or(model.budget.map(Budget::Count)).unwrap_or(Budget::DEFAULT),
        time: asked.tune_time.or(asked.total_time),
        seed: asked.seed,
        build_timeout: asked.build_timeout,
        launch_timeout: asked.timeout,
        jobs: asked.job_count(),
        objectives: ObjectiveOptions {
            metrics: asked.metrics.clone(),
            pick: asked.pick.clone(),
            within: asked.within.clone(),
            needs_energy: context.options.map.needs_energy(),
        },
        shard: match purpose {
            Purpose::Tuning(shard) => shard,
            Purpose::LaterStep => Shard::WHOLE,
        },
        uses_stored_precedents: !asked.cold,
        precedents,
        accept_finished: purpose == Purpose::LaterStep && !asks_for_more,
        retry_failed: asked.retry_failed,
        is_fresh: asked.fresh,
        build_cache: (!asked.fresh).then(|| folder_of_builds(context.store)),
        launcher: context.launcher.clone(),
        stop: context.stop.clone(),
    })
}

/// `results.db` has `.results.db-builds` beside it, which no pattern for stores matches.
fn folder_of_builds(store: &Path) -> PathBuf {
    store.with_file_name(format!(".{}-builds", store.file_name().unwrap_or_default().display()))
}
