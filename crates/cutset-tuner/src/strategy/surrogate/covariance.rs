//! How alike the results of two configurations are expected to be, and the fitting of that to results.
//!
//! With d = Σ weightₖ distanceₖ over the axes, the covariance is amplitude × exp(-d), plus noise on the diagonal.

use cutset_model::stop::Stop;

use super::algebra::{Cholesky, LANES, dot};
use super::features::Point;

/// Before any fit, the prior is centred on these.
const WEIGHT: f32 = 0.1;
const AMPLITUDE: f32 = 2.0;
const NOISE: f32 = 0.06;
/// The prior's variance for the logarithm of the amplitude, and for that of each other factor.
const AMPLITUDE_VARIANCE: f32 = 0.25;
const VARIANCE: f32 = 1.0;

#[derive(Clone)]
pub(super) struct Covariance {
    factors: Factors,
    /// The logarithms that the prior draws the factors towards.
    centres: Factors,
}

/// One number for each factor of the covariance.
#[derive(Clone)]
struct Factors {
    /// There is one weight for each axis.
    weights: Vec<f32>,
    amplitude: f32,
    noise: f32,
}

impl Covariance {
    pub fn new(axes: usize) -> Self {
        let factors = Factors { weights: vec![WEIGHT; axes], amplitude: AMPLITUDE, noise: NOISE };
        Self { centres: factors.logarithms(), factors }
    }

    /// Centres the prior of later fits on what it has learnt.
    pub fn adopt_as_prior(&mut self) {
        self.centres = self.factors.logarithms();
    }

    pub fn amplitude(&self) -> f32 {
        self.factors.amplitude
    }

    /// Returns the covariance of a result with itself.
    pub fn variance(&self) -> f32 {
        self.factors.amplitude + self.factors.noise
    }

    pub fn between(&self, a: &Point, b: &Point) -> f32 {
        let (a, _) = a.as_chunks::<LANES>();
        let (b, _) = b.as_chunks::<LANES>();
        let (weights, _) = self.factors.weights.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for ((a, b), weights) in a.iter().zip(b).zip(weights) {
            for lane in 0..LANES {
                sums[lane] += weights[lane] * distance(a[lane], b[lane]);
            }
        }
        self.factors.amplitude * (-sums.iter().sum::<f32>()).exp()
    }

    /// Returns the factor of the points' covariance matrix.
    pub fn factorise(&self, points: &[Point]) -> Cholesky {
        let mut factor = Cholesky::default();
        for (at, point) in points.iter().enumerate() {
            let row = points[..at].iter().map(|other| self.between(point, other)).collect();
            factor.grow(row, self.variance());
        }
        factor
    }

    /// Climbs the marginal likelihood of `results`, one list for each objective, under a log-normal prior.
    pub fn fit(&mut self, points: &[Point], results: &[Vec<f32>], steps: usize, stop: &Stop) {
        let mut strides = self.factors.zeros();
        for _ in (0..steps).take_while(|_| !stop.is_due()) {
            let gradient = self.gradient(points, results);
            let Self { factors, centres } = self;
            for (axis, weight) in factors.weights.iter_mut().enumerate() {
                let slope = gradient.weights[axis] - (weight.ln() - centres.weights[axis]) / VARIANCE;
                step(weight, &mut strides.weights[axis], slope);
            }
            let slope = gradient.amplitude - (factors.amplitude.ln() - centres.amplitude) / AMPLITUDE_VARIANCE;
            step(&mut factors.amplitude, &mut strides.amplitude, slope);
            let slope = gradient.noise - (factors.noise.ln() - centres.noise) / VARIANCE;
            step(&mut factors.noise, &mut strides.noise, slope);
        }
    }

    /// Returns the gradient of the log likelihood by the logarithm of each factor: ½ tr((ααᵀ - K⁻¹) ∂K), where
    /// α = K⁻¹ results.
    fn gradient(&self, points: &[Point], results: &[Vec<f32>]) -> Factors {
        let factor = self.factorise(points);
        let inverse = factor.inverse();
        let alphas: Vec<_> = results.iter().map(|results| factor.solve_whole(&inverse, results)).collect();
        // This is the entry of ααᵀ - K⁻¹, for j ≤ i, as the mean over the objectives.
        let entry = |i: usize, j: usize| {
            let outer = alphas.iter().map(|alpha| alpha[i] * alpha[j]).sum::<f32>() / alphas.len() as f32;
            outer - dot(&inverse[i], &inverse[j][i - j..])
        };
        let mut gradient = self.factors.zeros();
        for (i, point) in points.iter().enumerate() {
            for (j, other) in points[..i].iter().enumerate() {
                let term = entry(i, j) * self.between(point, other);
                gradient.amplitude += term;
                for (sum, (a, b)) in gradient.weights.iter_mut().zip(point.iter().zip(other)) {
                    *sum -= term * distance(*a, *b);
                }
            }
            let diagonal = entry(i, i);
            gradient.amplitude += 0.5 * diagonal * self.factors.amplitude;
            gradient.noise += 0.5 * diagonal * self.factors.noise;
        }
        for (sum, weight) in gradient.weights.iter_mut().zip(&self.factors.weights) {
            *sum *= weight;
        }
        gradient
    }
}

impl Factors {
    fn zeros(&self) -> Self {
        Self { weights: vec![0.0; self.weights.len()], amplitude: 0.0, noise: 0.0 }
    }

    fn logarithms(&self) -> Self {
        let weights = self.weights.iter().map(|weight| weight.ln()).collect();
        Self { weights, amplitude: self.amplitude.ln(), noise: self.noise.ln() }
    }
}

/// Moves a factor's logarithm up its slope by a step of Rprop (Riedmiller and Braun, 1993), which needs only the
/// slope's sign. The stride grows while that sign stays, and shrinks when it turns.
fn step(factor: &mut f32, stride: &mut f32, slope: f32) {
    let agreement = *stride * slope;
    let length = if agreement > 0.0 {
        (1.2 * stride.abs()).min(1.0)
    } else if agreement < 0.0 {
        0.5 * stride.abs()
    } else {
        0.25
    };
    *stride = length.copysign(slope);
    *factor = (*factor * stride.exp()).clamp(1e-3, 1e2);
}

/// `f32::min` would look for NaN, which keeps the loops around this from being vectorised.
#[inline]
fn distance(a: f32, b: f32) -> f32 {
    let difference = (a - b).abs();
    if difference < 1.0 { difference } else { 1.0 }
}
