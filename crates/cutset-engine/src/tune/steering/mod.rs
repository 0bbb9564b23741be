//! Spends one budget on all of a model's searches, where it can shorten the period.
//!
//! Every search first gets a few trials. Then the model is mapped at the times that the surrogates hope for. If that
//! beats the best placement at today's times, the search that holds it back most gets more trials, and its hope shrinks
//! or comes true. A task that no hope could put on a device is never tuned there again.

mod outlook;

use std::time::{Duration, Instant};

use cutset_model::units::Nanos;
use cutset_report::tune::{Steering, SteeringEnd, SteeringStep};
use cutset_tuner::{Prospect, Quota, Searches, TuneError};

use self::outlook::Outlook;
use super::tuned::TunedProject;
use crate::context::Context;
use crate::failure::Failure;
use crate::options::TuneOptions;

/// So many trials let a surrogate learn.
const OPENING_TRIALS: u64 = 5;
/// The openings together take at most one part in so many of the budget.
const PARTS_PER_OPENING: u32 = 2;
const LEAST_BATCH: u64 = 4;

#[derive(Clone, Copy)]
pub struct TotalBudget {
    trials: u64,
    time: Option<Duration>,
    began: Instant,
}

impl TotalBudget {
    /// Its time starts now.
    pub fn of(options: &TuneOptions) -> Option<Self> {
        let trials = options.total_budget.unwrap_or(u64::MAX);
        options.is_steered().then(|| Self { trials, time: options.total_time, began: Instant::now() })
    }

    /// What each of so many searches gets before the first mapping.
    pub fn opening(self, searches: usize) -> Result<Quota, Failure> {
        if self.trials < searches as u64 {
            return Err(format!("--total-budget: the model has {searches} searches, and each needs a trial").into());
        }
        let parts = PARTS_PER_OPENING * searches.max(1) as u32;
        let trials = (self.trials / u64::from(parts)).clamp(1, OPENING_TRIALS);
        Ok(Quota { trials, time: self.time.map(|time| time / parts) })
    }
}

/// `opened` has the results of the openings.
pub fn steer(
    context: &Context,
    opened: &TunedProject,
    searches: &mut dyn Searches,
    total: TotalBudget,
) -> Result<Steering, Failure> {
    let mut steps = Vec::new();
    let ended_by = match take_steps(context, opened, searches, total, &mut steps) {
        Err(_) if context.stop.is_due() => SteeringEnd::Interruption,
        ending => ending?,
    };
    Ok(Steering {
        objective: crate::map::objective_of(context.options.map.mode(opened.project.model.stages)),
        steps,
        ended_by,
    })
}

fn take_steps(
    context: &Context,
    opened: &TunedProject,
    searches: &mut dyn Searches,
    total: TotalBudget,
    steps: &mut Vec<SteeringStep>,
) -> Result<SteeringEnd, Failure> {
    let mut outlook = Outlook::new(context, opened, searches)?;
    let mut tuned_last = None;
    loop {
        let advice = outlook.advice();
        let elapsed = total.began.elapsed() + searches.skipped_time();
        steps.push(SteeringStep {
            trials: outlook.trials(),
            elapsed_ns: elapsed.as_nanos() as Nanos,
            value_ns: advice.value,
            hoped_ns: advice.hoped,
            tuned: tuned_last,
        });
        let trials_left = total.trials.saturating_sub(outlook.trials());
        let time_left = total.time.map(|time| time.saturating_sub(elapsed));
        let search = match advice.next {
            _ if context.stop.is_due() => return Err(TuneError::Interrupted.into()),
            None => return Ok(SteeringEnd::NothingToGain),
            Some(_) if trials_left == 0 => return Ok(SteeringEnd::Budget),
            Some(_) if time_left == Some(Duration::ZERO) => return Ok(SteeringEnd::Time),
            Some(search) => search,
        };
        let place = outlook.place(search);
        let before = outlook.prospect(search);
        let quota = Quota { trials: before.trials + batch(before).min(trials_left), time: time_left };
        let after = searches.extend(place, quota)?;
        // A search that makes no trial when it is asked to would be asked for ever.
        outlook.update(search, Prospect { is_open: after.is_open && after.trials > before.trials, ..after });
        let project = &opened.project;
        tuned_last = Some([project.model[place.task].name.clone(), project.device(place.device).name.clone()]);
    }
}

/// It fills the workers, unless that would more than double the trials. A long search gets longer turns.
fn batch(prospect: Prospect) -> u64 {
    prospect.at_once.min(prospect.trials).max(prospect.trials / 8).max(LEAST_BATCH)
}
