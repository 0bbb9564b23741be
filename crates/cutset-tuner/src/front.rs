//! The Pareto front of time and local memory.

use cutset_model::units::Nanos;

use crate::measurement::Trial;

/// The positions of the trials that no other beats, the fastest first.
///
/// A slower trial belongs only if it uses less local memory than every faster one. Times within the noise are ties,
/// so a trial also gives way to one that ties with it and uses less. The fastest always stays.
pub(crate) fn front(trials: &[Trial], resolution: Nanos) -> Vec<usize> {
    let memory = |at: usize| trials[at].measurement.metrics.get("local_memory").map_or(0, |bytes| *bytes as u64);
    let point = |(at, trial): (usize, &Trial)| Some((trial.measurement.competing_time()?, memory(at), at));
    let mut ranked: Vec<_> = trials.iter().enumerate().filter_map(point).collect();
    ranked.sort_unstable();
    let mut front: Vec<(Nanos, u64, usize)> = Vec::new();
    for (time, memory, at) in ranked {
        if front.last().is_some_and(|(_, least, _)| *least <= memory) {
            continue;
        }
        let noise =
            |other: usize| trials[at].measurement.spread().min(trials[other].measurement.spread()).max(resolution);
        while front.len() > 1 && front.last().is_some_and(|(faster, _, other)| time - faster < noise(*other)) {
            front.pop();
        }
        front.push((time, memory, at));
    }
    front.into_iter().map(|(.., at)| at).collect()
}

#[cfg(test)]
mod tests {
    use cutset_model::space::Configuration;

    use super::*;
    use crate::{Measurement, Outcome};

    fn trial(outcome: Outcome, time: Nanos, memory: f64) -> Trial {
        let metrics = [("local_memory".to_owned(), memory)].into();
        Trial {
            configuration: Configuration(vec![]),
            measurement: Measurement { outcome, samples: vec![time], metrics, ..Default::default() },
        }
    }

    #[test]
    fn failures_zeros_and_dominated_trials_stay_out() {
        let ok = |time, memory| trial(Outcome::Ok, time, memory);
        let trials =
            [ok(30, 0.0), trial(Outcome::WrongOutput, 1, 0.0), ok(0, 0.0), ok(10, 64.0), ok(20, 64.0), ok(20, 32.0)];
        assert_eq!(front(&trials, 1), [3, 5, 0]);
    }

    #[test]
    fn times_within_the_timers_resolution_are_ties() {
        let trials = [(100, 64.0), (200, 32.0), (205, 16.0)].map(|(time, memory)| trial(Outcome::Ok, time, memory));
        assert_eq!((front(&trials, 1), front(&trials, 10)), (vec![0, 1, 2], vec![0, 2]));
    }
}
