//! A Gaussian process with a pool of candidates, whose predictions follow each new row in linear time.

use std::f64::consts::{SQRT_2, TAU};

use cutset_model::space::Configuration;
use rustc_hash::{FxHashMap, FxHashSet};
use statrs::function::erf::erfc;

use super::algebra::{Cholesky, dot};
use super::covariance::Covariance;
use super::features::Point;

/// The prior for how far the hints hold here, from 0 to 1, and its precision.
const TRUST: f32 = 0.6;
const TRUST_PRECISION: f32 = 4.0;
/// Rounding can take a candidate's variance below zero.
const LEAST_VARIANCE: f32 = 1e-6;

pub(super) struct Process {
    covariance: Covariance,
    /// The configurations that it learns from.
    rows: Vec<Entry>,
    /// The factor L of the rows' covariance matrix.
    factor: Cholesky,
    pool: Vec<Candidate>,
    /// Every configuration that has been in the pool.
    pooled: FxHashSet<Configuration>,
    /// The trials that have led since the process began.
    leaders: FxHashSet<Configuration>,
}

/// A configuration as the process sees it.
pub(super) struct Entry {
    pub configuration: Configuration,
    pub point: Point,
    /// Its score by habits and precedents.
    pub hint: f32,
}

struct Candidate {
    entry: Entry,
    /// L⁻¹ k, where k is its covariance with each row.
    projection: Vec<f32>,
    variance: f32,
    /// Its expected improvement at the last choice.
    improvement: f32,
}

/// What the scores so far say about any candidate.
struct Belief {
    trust: f32,
    /// L⁻¹ r, where r is what the hints leave unexplained of each row's score.
    residuals: Vec<f32>,
    best_score: f32,
}

/// A number for each of the trials that have been measured.
pub(super) type Values<'a> = FxHashMap<&'a Configuration, f32>;

impl Process {
    pub fn new(covariance: Covariance) -> Self {
        Self {
            covariance,
            rows: Vec::new(),
            factor: Cholesky::default(),
            pool: Vec::new(),
            pooled: FxHashSet::default(),
            leaders: FxHashSet::default(),
        }
    }

    /// Adds a trial, whose score may still be unknown.
    pub fn add_row(&mut self, entry: Entry) {
        self.factor.grow(self.against_rows(&entry.point), self.covariance.variance());
        for candidate in &mut self.pool {
            let covariance = self.covariance.between(&candidate.entry.point, &entry.point);
            let next = self.factor.next(&candidate.projection, covariance);
            candidate.projection.push(next);
            candidate.variance -= next * next;
        }
        self.rows.push(entry);
    }

    pub fn add_candidate(&mut self, entry: Entry) {
        let mut projection = self.against_rows(&entry.point);
        self.factor.solve(&mut projection);
        let variance = self.covariance.amplitude() - dot(&projection, &projection);
        self.pooled.insert(entry.configuration.clone());
        self.pool.push(Candidate { entry, projection, variance, improvement: 0.0 });
    }

    pub fn has_candidate(&self, configuration: &Configuration) -> bool {
        self.pooled.contains(configuration)
    }

    /// Notes that a trial leads, and returns whether that is new.
    pub fn add_leader(&mut self, configuration: &Configuration) -> bool {
        self.leaders.insert(configuration.clone())
    }

    /// Removes the candidate with the highest expected improvement from the pool. With the logarithms of the trials'
    /// durations, that is for each unit of time (Snoek, Larochelle and Adams, 2012).
    pub fn take_best(&mut self, scores: &Values, log_durations: &Values) -> Option<Configuration> {
        let belief = self.belief(scores);
        let durations = if log_durations.is_empty() { Vec::new() } else { self.whiten(log_durations, |_, own| own) };
        for candidate in &mut self.pool {
            let improvement = expected_improvement(belief.excess(candidate), candidate.deviation());
            candidate.improvement = improvement / dot(&candidate.projection, &durations).exp();
        }
        let improvement = |candidate: &usize| self.pool[*candidate].improvement;
        let best = (0..self.pool.len()).max_by(|a, b| improvement(a).total_cmp(&improvement(b)))?;
        Some(self.pool.swap_remove(best).entry.configuration)
    }

    /// Returns the most by which a candidate passes the best score, at so many deviations above its mean.
    pub fn highest_excess(&self, scores: &Values, deviations: f32) -> Option<f32> {
        let belief = self.belief(scores);
        self.pool.iter().map(|candidate| belief.excess(candidate) + deviations * candidate.deviation()).reduce(f32::max)
    }

    /// Returns the candidates that had the highest expected improvement at the last choice.
    pub fn most_promising(mut self, count: usize) -> Vec<Configuration> {
        self.pool.sort_by(|a, b| b.improvement.total_cmp(&a.improvement));
        self.pool.into_iter().take(count).map(|candidate| candidate.entry.configuration).collect()
    }

    fn belief(&self, scores: &Values) -> Belief {
        let results = self.whiten(scores, |_, score| score);
        let hints = self.whiten(scores, |row, _| row.hint);
        // Generalised least squares gives the share of the hints that the results bear out.
        let trust = (dot(&results, &hints) + TRUST_PRECISION * TRUST) / (dot(&hints, &hints) + TRUST_PRECISION);
        let trust = trust.clamp(0.0, 1.0);
        let residuals = results.iter().zip(hints).map(|(result, hint)| result - trust * hint).collect();
        Belief { trust, residuals, best_score: scores.values().copied().fold(f32::MIN, f32::max) }
    }

    /// Returns L⁻¹ v, where v has a `value` of each row and its score.
    ///
    /// A row without a score is believed to be what the rows before it predict. That leaves the means as they are and
    /// shrinks the variance around it, so the configurations of one batch spread out.
    fn whiten(&self, scores: &Values, value: impl Fn(&Entry, f32) -> f32) -> Vec<f32> {
        let mut solved = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            let next = match scores.get(&row.configuration) {
                Some(score) => self.factor.next(&solved, value(row, *score)),
                None => 0.0,
            };
            solved.push(next);
        }
        solved
    }

    fn against_rows(&self, point: &Point) -> Vec<f32> {
        self.rows.iter().map(|row| self.covariance.between(point, &row.point)).collect()
    }
}

impl Belief {
    /// Returns the candidate's mean score, less the best one's.
    fn excess(&self, candidate: &Candidate) -> f32 {
        self.trust * candidate.entry.hint + dot(&candidate.projection, &self.residuals) - self.best_score
    }
}

impl Candidate {
    fn deviation(&self) -> f32 {
        self.variance.max(LEAST_VARIANCE).sqrt()
    }
}

/// Returns the expected excess of a normal variable over 0.
fn expected_improvement(mean: f32, deviation: f32) -> f32 {
    let z = f64::from(mean / deviation);
    let probability = 0.5 * erfc(-z / SQRT_2);
    let density = (-0.5 * z * z).exp() / TAU.sqrt();
    deviation * (z * probability + density) as f32
}
