//! How alike the results of two configurations are expected to be, and the fitting of that to results.
//!
//! With d = Σ weightₖ distanceₖ over the axes, the covariance is amplitude × exp(-d), plus noise on the diagonal.

use super::algebra::{Cholesky, LANES, dot};
use super::features::Point;

/// Where the prior is centred: each weight, and then the amplitude and the noise.
const WEIGHT: f32 = 0.1;
const AMPLITUDE: f32 = 1.0;
const NOISE: f32 = 0.02;
/// The prior's variance for the amplitude's logarithm. For the others' it is 1.
const AMPLITUDE_VARIANCE: f32 = 0.25;

#[derive(Clone)]
pub(super) struct Covariance {
    /// One for each axis; then the amplitude, and the noise.
    factors: Vec<f32>,
    /// The logarithms that the prior draws them towards.
    centres: Vec<f32>,
}

impl Covariance {
    pub fn new(axes: usize) -> Self {
        let factors: Vec<_> = std::iter::repeat_n(WEIGHT, axes).chain([AMPLITUDE, NOISE]).collect();
        Self { centres: factors.iter().map(|factor| factor.ln()).collect(), factors }
    }

    /// What it has learnt becomes its prior.
    pub fn settle(&mut self) {
        self.centres = self.factors.iter().map(|factor| factor.ln()).collect();
    }

    pub fn amplitude(&self) -> f32 {
        self.factors[self.factors.len() - 2]
    }

    /// Of a result with itself.
    pub fn variance(&self) -> f32 {
        self.amplitude() + self.factors[self.factors.len() - 1]
    }

    pub fn between(&self, a: &Point, b: &Point) -> f32 {
        let mut sums = [0.0; LANES];
        for ((a, b), weights) in
            a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0).zip(self.factors.as_chunks::<LANES>().0)
        {
            (0..LANES).for_each(|lane| sums[lane] += weights[lane] * distance(a[lane], b[lane]));
        }
        self.amplitude() * (-sums.iter().sum::<f32>()).exp()
    }

    pub fn factorise(&self, points: &[&Point]) -> Cholesky {
        let mut factor = Cholesky::default();
        for (at, point) in points.iter().enumerate() {
            factor.grow(points[..at].iter().map(|other| self.between(point, other)).collect(), self.variance());
        }
        factor
    }

    /// Climbs the marginal likelihood of `results`, one list for each objective, under a log-normal prior. The steps
    /// are those of Rprop (Riedmiller and Braun, 1993), which need only the gradient's signs.
    pub fn fit(&mut self, points: &[&Point], results: &[Vec<f32>], steps: usize) {
        let (mut strides, axes) = (vec![0.0f32; self.factors.len()], self.factors.len() - 2);
        for _ in 0..steps {
            let gradient = self.gradient(points, results);
            for (at, stride) in strides.iter_mut().enumerate() {
                let variance = if at == axes { AMPLITUDE_VARIANCE } else { 1.0 };
                let slope = gradient[at] - (self.factors[at].ln() - self.centres[at]) / variance;
                let length = match *stride * slope {
                    agreement if agreement > 0.0 => (1.2 * stride.abs()).min(1.0),
                    agreement if agreement < 0.0 => 0.5 * stride.abs(),
                    _ => 0.25,
                };
                *stride = length.copysign(slope);
                self.factors[at] = (self.factors[at] * stride.exp()).clamp(1e-3, 1e2);
            }
        }
    }

    /// Of the log likelihood, by the logarithm of each factor: ½ tr((ααᵀ - K⁻¹) ∂K), where α = K⁻¹ results.
    fn gradient(&self, points: &[&Point], results: &[Vec<f32>]) -> Vec<f32> {
        let (factor, axes) = (self.factorise(points), self.factors.len() - 2);
        let inverse = factor.inverse();
        let alphas: Vec<_> = results.iter().map(|results| weights(&factor, &inverse, results)).collect();
        let mut gradient = vec![0.0; self.factors.len()];
        for (i, j) in (0..points.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let pull = alphas.iter().map(|alpha| alpha[i] * alpha[j]).sum::<f32>() / alphas.len() as f32
                - dot(&inverse[i], &inverse[j][i - j..]);
            if i == j {
                gradient[axes] += 0.5 * pull * self.factors[axes];
                gradient[axes + 1] += 0.5 * pull * self.factors[axes + 1];
            } else {
                let pull = pull * self.between(points[i], points[j]);
                gradient[axes] += pull;
                for (sum, (a, b)) in gradient.iter_mut().zip(points[i].iter().zip(points[j])) {
                    *sum -= pull * distance(*a, *b);
                }
            }
        }
        gradient[..axes].iter_mut().zip(&self.factors).for_each(|(sum, weight)| *sum *= weight);
        gradient
    }
}

/// K⁻¹ results.
pub(super) fn weights(factor: &Cholesky, inverse: &[Vec<f32>], results: &[f32]) -> Vec<f32> {
    let mut solved = results.to_vec();
    factor.solve(&mut solved);
    inverse.iter().enumerate().map(|(at, column)| dot(column, &solved[at..])).collect()
}

#[inline]
fn distance(a: f32, b: f32) -> f32 {
    let difference = (a - b).abs();
    if difference < 1.0 { difference } else { 1.0 }
}
