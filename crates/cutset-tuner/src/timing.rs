//! How many times to run a candidate, and which to run again at the end.

use cutset_model::units::Nanos;
pub(crate) use cutset_store::statistics::{median, spread};

use crate::measurement::Trial;

const MILLISECOND: Nanos = 1_000_000;
const MIN_SAMPLES: usize = 5;
const MAX_SAMPLES: usize = 45;
/// A median is steady once its standard error is this share of it.
const STEADY: f64 = 0.01;
const MAX_FINALISTS: usize = 6;
const FINALIST_MARGIN: f64 = 1.1;

/// How many more samples to take, given the best time so far. The launch that verified it was the warm-up.
pub(crate) fn more_samples(samples: &[Nanos], best: Option<Nanos>) -> usize {
    let (count, total) = (samples.len(), samples.iter().sum::<Nanos>());
    let (Some(&fastest), Some(centre)) = (samples.iter().min(), median(samples)) else { return 1 };
    // Disturbance only ever adds time, so the fastest sample is the fair one to judge a loser by.
    let loses_by = |factor: f64| best.is_some_and(|best| fastest as f64 > factor * best as f64);
    let is_a_loser = (fastest > 20 * MILLISECOND && loses_by(2.0)) || (count >= 3 && loses_by(1.3));
    let is_steady =
        count >= MIN_SAMPLES && 1.25 * spread(samples) as f64 / (count as f64).sqrt() <= STEADY * centre as f64;
    let has_had_enough =
        count >= MAX_SAMPLES || total > if count >= 3 { 250 * MILLISECOND } else { 3000 * MILLISECOND };
    match count {
        _ if is_a_loser || is_steady || has_had_enough => 0,
        ..MIN_SAMPLES => 2,
        _ => 4,
    }
}

/// The positions of the trials that could be the best.
pub(crate) fn finalists(trials: &[Trial]) -> Vec<usize> {
    let timed = |(at, trial): (usize, &Trial)| Some((trial.measurement.competing_time()?, at));
    let mut ranked: Vec<_> = trials.iter().enumerate().filter_map(timed).collect();
    ranked.sort_unstable();
    let Some(&(best, _)) = ranked.first() else { return Vec::new() };
    let could_win = |(time, at): &(Nanos, usize)| {
        time.saturating_sub(trials[*at].measurement.spread()) as f64 <= FINALIST_MARGIN * best as f64
    };
    ranked.into_iter().take(MAX_FINALISTS).filter(could_win).map(|(_, at)| at).collect()
}

/// Whether the finalists, with these samples each, need another round.
pub(crate) fn wants_another_round(samples: &[Nanos]) -> bool {
    samples.len() < 3 || (samples.len() < 21 && samples.iter().sum::<Nanos>() < 150 * MILLISECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples_taken(best: Option<Nanos>, sample: impl Fn(usize) -> Nanos) -> usize {
        let mut samples = Vec::new();
        while let more @ 1.. = more_samples(&samples, best) {
            (0..more).for_each(|_| samples.push(sample(samples.len())));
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
