//! How much faster than its best trial a search may yet get.

use rustc_hash::FxHashSet;

use super::Surrogate;
use crate::strategy::{History, StrategySetup, ranks};
use crate::trial::Trial;

/// A hopeful candidate is so many deviations above its mean.
const DEVIATIONS: f32 = 2.0;
/// Whatever the surrogate believes, a search with n trials hopes for a gain from `LEAST_GAIN / exp(n / FADING)` to
/// `MOST_GAIN / n`, as logarithms. The first is about the regret on spaces whose optimum is a lone spike, which no
/// surrogate foresees.
const LEAST_GAIN: f64 = 0.8;
const FADING: f64 = 30.0;
const MOST_GAIN: f64 = 8.0;

/// Returns the share of the best time that more trials may get down to.
pub(crate) fn hope(setup: &StrategySetup, trials: &[Trial]) -> f64 {
    let count = trials.len().max(1) as f64;
    let believed = believed_gain(setup, trials).unwrap_or(f64::INFINITY);
    let gain = believed.max(LEAST_GAIN / (count / FADING).exp()).min(MOST_GAIN / count);
    (-gain).exp()
}

/// Returns the logarithm of the factor that the surrogate's most hopeful candidate would gain.
fn believed_gain(setup: &StrategySetup, trials: &[Trial]) -> Option<f64> {
    let log_time = |trial: &Trial| trial.measurement.competing_time().map(|time| (time as f64).ln());
    let costs: Vec<_> = trials.iter().map(|trial| Some(vec![log_time(trial)?])).collect();
    let taken: FxHashSet<_> = trials.iter().map(|trial| trial.configuration.clone()).collect();
    let history = History { trials, costs: &costs, durations: &[], pending: &[], taken: &taken };
    let excess = Surrogate::new(setup).excess_over_the_best(&history, DEVIATIONS)?;

    // The surrogate knows only ranks. The way from the median trial to the best says what a step in them is worth.
    let scores = ranks::by_objective(&costs).remove(0);
    let ranked: Vec<_> = ranks::best_first(&scores).into_iter().filter(|trial| costs[*trial].is_some()).collect();
    let best = ranked[0];
    let median = ranked[ranked.len() / 2];
    let slope = (log_time(&trials[median])? - log_time(&trials[best])?) / f64::from(scores[best] - scores[median]);
    Some(slope * f64::from(excess.max(0.0))).filter(|gain| gain.is_finite())
}
