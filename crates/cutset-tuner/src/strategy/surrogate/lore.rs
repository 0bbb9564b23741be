//! What earlier searches of the same kernel suggest about each configuration.

use cutset_model::space::Configuration;
use indexmap::IndexMap;

use super::covariance::{Covariance, weights};
use super::features::{Axes, Point};
use super::{FIRST_FIT_STEPS, representatives};
use crate::candidates::Random;
use crate::strategy::{Precedent, ranks};

/// With fewer trials, a search's order says nothing.
const MIN_TRIALS: usize = 4;

/// A Gaussian process over the precedents' scores.
pub(super) struct Lore {
    pub covariance: Covariance,
    /// Each with its weight.
    points: Vec<(Point, f32)>,
    /// The best first.
    pub favourites: Vec<Configuration>,
}

impl Lore {
    pub fn new(precedents: &[Precedent], axes: &Axes, random: &mut Random) -> Option<Self> {
        let mut totals: IndexMap<&Configuration, (f32, f32)> = IndexMap::new();
        for precedent in precedents.iter().filter(|precedent| precedent.len() >= MIN_TRIALS) {
            for ((configuration, _), score) in
                precedent.iter().zip(ranks::normal_scores(precedent.iter().map(|(_, time)| *time)))
            {
                let (sum, count) = totals.entry(configuration).or_default();
                (*sum, *count) = (*sum + score, *count + 1.0);
            }
        }
        let (configurations, scores): (Vec<_>, Vec<_>) =
            totals.into_iter().map(|(own, (sum, count))| (own, sum / count)).unzip();
        let kept = Some(representatives(std::slice::from_ref(&scores), random)).filter(|kept| !kept.is_empty())?;
        let (points, results): (Vec<_>, Vec<_>) =
            kept.iter().map(|at| (axes.point(configurations[*at]), scores[*at])).unzip();
        let (mut covariance, rows) = (Covariance::new(axes.count()), points.iter().collect::<Vec<_>>());
        covariance.fit(&rows, std::slice::from_ref(&results), FIRST_FIT_STEPS);
        covariance.settle();
        let factor = covariance.factorise(&rows);
        let weights = weights(&factor, &factor.inverse(), &results);
        let favourites = ranks::best_first(&results).into_iter().map(|at| configurations[kept[at]].clone()).collect();
        Some(Self { covariance, points: points.into_iter().zip(weights).collect(), favourites })
    }

    pub fn score(&self, point: &Point) -> f32 {
        self.points.iter().map(|(other, weight)| weight * self.covariance.between(point, other)).sum()
    }
}
