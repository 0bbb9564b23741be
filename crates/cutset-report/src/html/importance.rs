//! Which parameters matter.

use cutset_model::space::Settings;
use indexmap::IndexMap;

use crate::tune::TrialSummary;

pub(super) struct Importance<'a> {
    pub parameter: &'a str,
    /// The share of the variance of the log times that the parameter's value alone explains.
    pub share: f64,
}

/// A correct trial.
struct Sample<'a> {
    config: &'a Settings,
    /// Its log time, less the mean of all.
    deviation: f64,
}

/// The samples that have one value of a parameter.
#[derive(Default)]
struct Level {
    size: f64,
    sum_of_deviations: f64,
}

/// Rates each parameter that varies among the correct trials. The most important comes first.
pub(super) fn importance(trials: &[TrialSummary]) -> Vec<Importance<'_>> {
    let samples = samples(trials);
    let Some(first) = samples.first() else { return Vec::new() };
    let mut shares = Vec::new();
    for (position, parameter) in first.config.keys().enumerate() {
        shares.extend(explained_share(&samples, position).map(|share| Importance { parameter, share }));
    }
    shares.sort_by(|one, other| other.share.total_cmp(&one.share));
    shares
}

fn samples(trials: &[TrialSummary]) -> Vec<Sample<'_>> {
    let mut samples = Vec::new();
    for trial in trials {
        if let Some(time) = trial.time_ns.filter(|time| *time > 0) {
            samples.push(Sample { config: &trial.config, deviation: (time as f64).ln() });
        }
    }
    let mean = samples.iter().map(|sample| sample.deviation).sum::<f64>() / samples.len() as f64;
    for sample in &mut samples {
        sample.deviation -= mean;
    }
    samples
}

/// This is ε² (Kelley, 1935), which takes off what chance would explain.
fn explained_share(samples: &[Sample], parameter: usize) -> Option<f64> {
    let mut levels: IndexMap<_, Level> = IndexMap::new();
    for sample in samples {
        let level = levels.entry(sample.config[parameter]).or_default();
        level.size += 1.0;
        level.sum_of_deviations += sample.deviation;
    }
    let total: f64 = samples.iter().map(|sample| sample.deviation.powi(2)).sum();
    if levels.len() < 2 || samples.len() <= levels.len() || total <= 0.0 {
        return None;
    }
    let between: f64 = levels.values().map(|level| level.sum_of_deviations.powi(2) / level.size).sum();
    let by_chance = (levels.len() - 1) as f64 * (total - between) / (samples.len() - levels.len()) as f64;
    Some(((between - by_chance) / total).max(0.0))
}

#[cfg(test)]
mod tests {
    use cutset_model::expr::Value;

    use super::*;

    #[test]
    fn a_parameter_gets_the_share_that_it_explains() {
        let trial = |at: i128| {
            let values = [("idle", at % 5), ("weak", at / 5 % 2), ("strong", at / 10 % 2), ("fixed", 7)];
            let config = values.map(|(name, value)| (name.to_owned(), Value::Int(value))).into();
            TrialSummary { config, time_ns: Some(1000 << (values[1].1 + 3 * values[2].1)), ..TrialSummary::default() }
        };
        let trials: Vec<_> = (0..2000).map(trial).collect();
        let found: Vec<_> =
            importance(&trials).into_iter().map(|own| (own.parameter, (100.0 * own.share).round())).collect();
        assert_eq!(found, [("strong", 90.0), ("weak", 10.0), ("idle", 0.0)]);
    }
}
