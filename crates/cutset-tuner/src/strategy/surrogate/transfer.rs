//! What earlier searches of the same kernel suggest about each configuration.

use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::covariance::Covariance;
use super::features::{Axes, Point};
use super::training::{FIRST_FIT_STEPS, representatives};
use crate::candidates::Random;
use crate::precedent::Precedent;
use crate::strategy::ranks;

/// With fewer trials, a search's order says nothing.
const MIN_TRIALS: usize = 4;

/// A Gaussian process over the precedents' scores.
pub(super) struct TransferModel {
    pub covariance: Covariance,
    points: Vec<Point>,
    /// Each point's weight in a prediction.
    weights: Vec<f32>,
    /// The configurations that it learnt from, with the best first.
    pub favourites: Vec<Configuration>,
}

/// The scores that one configuration has in the precedents.
#[derive(Default)]
struct ScoreSum {
    sum: f32,
    count: f32,
}

impl TransferModel {
    /// Returns `None` if the precedents have nothing to learn from.
    pub fn fit(precedents: &[Precedent], axes: &Axes, random: &mut Random, stop: &Stop) -> Option<Self> {
        let sums = score_sums(precedents, stop);
        if sums.is_empty() || stop.is_due() {
            return None;
        }
        let scores: Vec<_> = sums.values().map(|scores| scores.sum / scores.count).collect();
        let kept = representatives(std::slice::from_ref(&scores), random);
        let configurations: Vec<_> = kept.iter().map(|at| Configuration(sums.keys()[*at].to_vec())).collect();
        let points: Vec<_> = configurations.iter().map(|configuration| axes.point(configuration)).collect();
        let results: Vec<_> = kept.iter().map(|at| scores[*at]).collect();

        let mut covariance = Covariance::new(axes.count());
        covariance.fit(&points, std::slice::from_ref(&results), FIRST_FIT_STEPS, stop);
        covariance.adopt_as_prior();
        let factor = covariance.factorise(&points);
        let weights = factor.solve_whole(&factor.inverse(), &results);
        let favourites = ranks::best_first(&results).into_iter().map(|at| configurations[at].clone()).collect();
        Some(Self { covariance, points, weights, favourites })
    }

    /// Predicts the score that the precedents would give a point.
    pub fn score(&self, point: &Point) -> f32 {
        self.points
            .iter()
            .zip(&self.weights)
            .map(|(other, weight)| weight * self.covariance.between(point, other))
            .sum()
    }
}

/// Sums each configuration's normal scores, under its parameters' positions.
fn score_sums<'a>(precedents: &'a [Precedent], stop: &Stop) -> IndexMap<&'a [u32], ScoreSum, FxBuildHasher> {
    let mut sums: IndexMap<_, ScoreSum, _> = IndexMap::default();
    for precedent in precedents.iter().filter(|precedent| precedent.trials.len() >= MIN_TRIALS) {
        let scores = ranks::normal_scores(precedent.trials.iter().map(|trial| trial.time.map(|time| time as f64)));
        for (trial, score) in precedent.trials.iter().zip(scores).take_while(|_| !stop.is_due()) {
            let own = sums.entry(precedent.configurations.positions(trial.row)).or_default();
            own.sum += score;
            own.count += 1.0;
        }
    }
    sums
}
