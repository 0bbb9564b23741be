//! A Gaussian process with a pool of candidates, whose predictions follow each new row in linear time.

use cutset_model::space::Configuration;
use rustc_hash::{FxHashMap, FxHashSet};
use statrs::function::erf::erfc;

use super::algebra::{Cholesky, dot};
use super::covariance::Covariance;
use super::features::Point;

/// The prior for how far the precedents hold here, from 0 to 1, and its precision.
const TRUST: f32 = 0.6;
const TRUST_PRECISION: f32 = 4.0;

pub(super) struct Entry {
    pub configuration: Configuration,
    pub point: Point,
    /// Its score by the precedents, or 0.
    pub hint: f32,
}

pub(super) struct Process {
    covariance: Covariance,
    rows: Vec<Entry>,
    factor: Cholesky,
    pool: Vec<Candidate>,
    pooled: FxHashSet<Configuration>,
    leaders: FxHashSet<Configuration>,
}

struct Candidate {
    entry: Entry,
    /// L⁻¹ k, where k is its covariance with each row.
    reach: Vec<f32>,
    variance: f32,
    /// Its expected improvement at the last choice.
    promise: f32,
}

impl Process {
    pub fn new(covariance: Covariance) -> Self {
        let (rows, factor, pool, pooled, leaders) = Default::default();
        Self { covariance, rows, factor, pool, pooled, leaders }
    }

    /// A trial, whose score may still be unknown.
    pub fn add_row(&mut self, entry: Entry) {
        self.factor.grow(self.against_rows(&entry.point), self.covariance.variance());
        for Candidate { entry: own, reach, variance, .. } in &mut self.pool {
            let next = self.factor.next(reach, self.covariance.between(&own.point, &entry.point));
            reach.push(next);
            *variance -= next * next;
        }
        self.rows.push(entry);
    }

    pub fn add_candidate(&mut self, entry: Entry) {
        let mut reach = self.against_rows(&entry.point);
        self.factor.solve(&mut reach);
        self.pooled.insert(entry.configuration.clone());
        self.pool.push(Candidate {
            entry,
            variance: self.covariance.amplitude() - dot(&reach, &reach),
            reach,
            promise: 0.0,
        });
    }

    pub fn has_candidate(&self, configuration: &Configuration) -> bool {
        self.pooled.contains(configuration)
    }

    /// True the first time.
    pub fn is_new_leader(&mut self, configuration: &Configuration) -> bool {
        self.leaders.insert(configuration.clone())
    }

    /// Removes the candidate with the highest expected improvement from the pool.
    ///
    /// A row without a score is believed to be what the rows before it predict. That leaves the means as they are and
    /// shrinks the variance around it, so the configurations of one batch spread out.
    pub fn take_best(&mut self, scores: &FxHashMap<&Configuration, f32>) -> Option<Configuration> {
        let whiten = |value: &dyn Fn(&Entry, f32) -> f32| {
            let mut solved = Vec::with_capacity(self.rows.len());
            for row in &self.rows {
                solved.push(
                    scores.get(&row.configuration).map_or(0.0, |score| self.factor.next(&solved, value(row, *score))),
                );
            }
            solved
        };
        let (results, hints) = (whiten(&|_, score| score), whiten(&|row, _| row.hint));
        // By generalised least squares.
        let trust = ((dot(&results, &hints) + TRUST_PRECISION * TRUST) / (dot(&hints, &hints) + TRUST_PRECISION))
            .clamp(0.0, 1.0);
        let residuals: Vec<_> = results.iter().zip(hints).map(|(result, hint)| result - trust * hint).collect();
        let best = scores.values().copied().fold(f32::MIN, f32::max);
        for Candidate { entry, reach, variance, promise } in &mut self.pool {
            *promise =
                expected_improvement(trust * entry.hint + dot(reach, &residuals) - best, variance.max(1e-6).sqrt());
        }
        let at = (0..self.pool.len()).max_by(|a, b| self.pool[*a].promise.total_cmp(&self.pool[*b].promise))?;
        Some(self.pool.swap_remove(at).entry.configuration)
    }

    pub fn most_promising(mut self, count: usize) -> Vec<Configuration> {
        self.pool.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        self.pool.into_iter().take(count).map(|candidate| candidate.entry.configuration).collect()
    }

    fn against_rows(&self, point: &Point) -> Vec<f32> {
        self.rows.iter().map(|row| self.covariance.between(point, &row.point)).collect()
    }
}

/// Of a normal variable over 0.
fn expected_improvement(mean: f32, deviation: f32) -> f32 {
    let z = f64::from(mean / deviation);
    let (below, density) =
        (0.5 * erfc(-z / std::f64::consts::SQRT_2), (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt());
    deviation * (z * below + density) as f32
}
