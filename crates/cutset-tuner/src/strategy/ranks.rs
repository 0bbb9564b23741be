//! Turns results into scores by their ranks. Times span orders of magnitude and failures have none, but every result
//! has a place in the order.

use rand::RngExt;
use statrs::function::erf::erf_inv;

use crate::candidates::Random;

/// The share of the weighted sum beside the worst weighted objective, as in ParEGO (Knowles, 2006).
const AUGMENTATION: f32 = 0.05;

/// Returns each cost's quantile of the standard normal distribution, with the lowest cost highest. Failures come last,
/// and equal costs share their mean rank.
pub(super) fn normal_scores(costs: impl Iterator<Item = Option<f64>>) -> Vec<f32> {
    let costs: Vec<_> = costs.map(|cost| cost.unwrap_or(f64::INFINITY)).collect();
    let mut order: Vec<_> = (0..costs.len()).collect();
    order.sort_by(|a, b| costs[*a].total_cmp(&costs[*b]));

    let mut scores = vec![0.0; costs.len()];
    let mut better = 0;
    for equals in order.chunk_by(|a, b| costs[*a] == costs[*b]) {
        let share = (better as f64 + equals.len() as f64 / 2.0) / costs.len() as f64;
        let score = std::f64::consts::SQRT_2 * erf_inv(1.0 - 2.0 * share);
        for position in equals {
            scores[*position] = score as f32;
        }
        better += equals.len();
    }
    scores
}

/// Returns the normal scores of the trials, for each objective.
pub(super) fn by_objective(costs: &[Option<Vec<f64>>]) -> Vec<Vec<f32>> {
    let objectives = costs.iter().flatten().next().map_or(1, Vec::len);
    let scores_in = |objective: usize| normal_scores(costs.iter().map(|costs| Some(costs.as_ref()?[objective])));
    (0..objectives).map(scores_in).collect()
}

/// One objective's part in a blend.
struct Weighted<'a> {
    scores: &'a [f32],
    best: f32,
    weight: f32,
}

/// Returns one score for each trial. With several objectives it favours a random part of the front, another at each
/// call.
pub(super) fn blend(objectives: &[Vec<f32>], random: &mut Random) -> Vec<f32> {
    if let [only] = objectives {
        return only.clone();
    }
    let mut parts = Vec::new();
    for scores in objectives {
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        // Exponential weights make every direction equally likely.
        let weight = -(1.0 - random.random::<f32>()).ln();
        parts.push(Weighted { scores, best, weight });
    }
    let cost = |trial: usize| {
        let shortfalls = parts.iter().map(|part| part.weight * (part.best - part.scores[trial]));
        let worst = shortfalls.clone().fold(0.0, f32::max);
        Some(f64::from(worst + AUGMENTATION * shortfalls.sum::<f32>()))
    };
    normal_scores((0..objectives[0].len()).map(cost))
}

/// Returns the positions of the scores, with the highest first.
pub(super) fn best_first(scores: &[f32]) -> Vec<usize> {
    let mut order: Vec<_> = (0..scores.len()).collect();
    order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_follow_the_order_alone_with_failures_last() {
        let scores = normal_scores([Some(1e9), None, Some(-2.0), None, Some(3.0)].into_iter());
        let expected = [0.0, -0.842, 1.282, -0.842, 0.524];
        assert!(scores.iter().zip(expected).all(|(score, expected)| (score - expected).abs() < 1e-3), "{scores:?}");
    }
}
