//! Which parameters matter.

use indexmap::IndexMap;

use crate::tune::TrialSummary;

/// For each parameter that varies among the correct trials: the share of the variance of their log times that its
/// value alone explains, the largest first. It is ε² (Kelley, 1935), which takes off what chance would explain.
pub(super) fn importance(trials: &[TrialSummary]) -> Vec<(&str, f64)> {
    let timed: Vec<_> = trials
        .iter()
        .filter_map(|trial| Some((&trial.config, (trial.time_ns.filter(|time| *time > 0)? as f64).ln())))
        .collect();
    let count = timed.len() as f64;
    let mean = timed.iter().map(|(_, time)| time).sum::<f64>() / count;
    let total: f64 = timed.iter().map(|(_, time)| (time - mean).powi(2)).sum();
    let share = |at: usize| {
        let mut groups: IndexMap<_, (f64, f64)> = IndexMap::new();
        for (config, time) in &timed {
            let (sum, size) = groups.entry(config[at]).or_default();
            (*sum, *size) = (*sum + time - mean, *size + 1.0);
        }
        let (between, levels) = (groups.values().map(|(sum, size)| sum * sum / size).sum::<f64>(), groups.len() as f64);
        let chance = (levels - 1.0) * (total - between) / (count - levels);
        (levels > 1.0 && count > levels && total > 0.0).then(|| ((between - chance) / total).max(0.0))
    };
    let names = timed.first().into_iter().flat_map(|(config, _)| config.keys());
    let mut shares: Vec<_> = names.enumerate().filter_map(|(at, name)| Some((name.as_str(), share(at)?))).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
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
            importance(&trials).into_iter().map(|(name, share)| (name, (100.0 * share).round())).collect();
        assert_eq!(found, [("strong", 90.0), ("weak", 10.0), ("idle", 0.0)]);
    }
}
