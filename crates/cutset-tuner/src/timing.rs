//! How many times to run a candidate, and which to run again at the end. `docs/tuning.md` gives the same rules.

use cutset_model::units::Nanos;
use cutset_store::statistics::{median, spread};

use crate::trial::Trial;

const MILLISECOND: Nanos = 1_000_000;
/// With this many samples, one disturbed sample no longer decides the median.
const FEW_SAMPLES: usize = 3;
const MIN_SAMPLES: usize = 5;
const MAX_SAMPLES: usize = 45;
/// A median is steady once its standard error is this share of it.
const STEADY: f64 = 0.01;
/// For a normal distribution, the standard error of the median is this many times that of the mean.
const MEDIAN_ERROR: f64 = 1.25;

const MAX_FINALISTS: usize = 6;
const FINALIST_MARGIN: f64 = 1.1;
const MAX_FINAL_SAMPLES: usize = 21;
const MAX_FINAL_TIME: Nanos = 150 * MILLISECOND;

/// Returns how many more samples to take, given the best time so far. The launch that verified it was the warm-up.
pub(crate) fn more_samples(samples: &[Nanos], best: Option<Nanos>) -> usize {
    if samples.is_empty() {
        1
    } else if best.is_some_and(|best| clearly_loses(samples, best)) || is_steady(samples) || has_had_enough(samples) {
        0
    } else if samples.len() < MIN_SAMPLES {
        2
    } else {
        4
    }
}

/// Disturbance only ever adds time, so the fastest sample is the fair one to judge a loser by.
fn clearly_loses(samples: &[Nanos], best: Nanos) -> bool {
    let fastest = samples.iter().copied().min().unwrap_or(0);
    let loses_by = |factor: f64| fastest as f64 > factor * best as f64;
    (fastest > 20 * MILLISECOND && loses_by(2.0)) || (samples.len() >= FEW_SAMPLES && loses_by(1.3))
}

fn is_steady(samples: &[Nanos]) -> bool {
    let standard_error = MEDIAN_ERROR * spread(samples) as f64 / (samples.len() as f64).sqrt();
    samples.len() >= MIN_SAMPLES && standard_error <= STEADY * median(samples).unwrap_or(0) as f64
}

fn has_had_enough(samples: &[Nanos]) -> bool {
    let allowed_time = if samples.len() >= FEW_SAMPLES { 250 * MILLISECOND } else { 3000 * MILLISECOND };
    samples.len() >= MAX_SAMPLES || samples.iter().sum::<Nanos>() > allowed_time
}

/// Returns the positions of the trials that could be the best, with the fastest first.
pub(crate) fn finalists(trials: &[Trial]) -> Vec<usize> {
    let time = |trial: usize| trials[trial].measurement.competing_time();
    let mut ranked: Vec<_> = (0..trials.len()).filter(|trial| time(*trial).is_some()).collect();
    ranked.sort_by_cached_key(|trial| time(*trial));
    ranked.truncate(MAX_FINALISTS);
    let Some(best) = ranked.first().and_then(|leader| time(*leader)) else { return ranked };
    ranked.retain(|trial| {
        let at_its_best = time(*trial).unwrap_or(0).saturating_sub(trials[*trial].measurement.spread());
        at_its_best as f64 <= FINALIST_MARGIN * best as f64
    });
    ranked
}

/// Whether a finalist with these samples needs another.
pub(crate) fn wants_another_round(samples: &[Nanos]) -> bool {
    let has_room = samples.len() < MAX_FINAL_SAMPLES && samples.iter().sum::<Nanos>() < MAX_FINAL_TIME;
    samples.len() < FEW_SAMPLES || has_room
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples_taken(best: Option<Nanos>, sample: impl Fn(usize) -> Nanos) -> usize {
        let mut samples = Vec::new();
        while let more @ 1.. = more_samples(&samples, best) {
            for _ in 0..more {
                samples.push(sample(samples.len()));
            }
        }
        samples.len()
    }

    #[test]
    fn a_noisy_candidate_gets_more_samples_than_a_steady_one() {
        assert_eq!(samples_taken(None, |_| 1000), MIN_SAMPLES);
        assert_eq!(samples_taken(None, |at| 1000 + (at as u64 * 37 % 11) * 50), MAX_SAMPLES);
    }

    #[test]
    fn a_clear_loser_is_dropped_early_but_not_for_one_disturbed_sample() {
        assert_eq!(samples_taken(Some(1000), |_| 2000), 3);
        assert_eq!(samples_taken(Some(MILLISECOND), |_| 50 * MILLISECOND), 1);
        assert_eq!(samples_taken(Some(1000), |at| if at == 0 { 9000 } else { 900 }), MIN_SAMPLES);
    }
}
