//! The sizes of a reference's numbers, as a histogram over powers of two.

use crate::data::Scalar;

/// One for each exponent of an `f64`.
pub(super) const BINADES: usize = 2048;

/// Magnitudes this many powers of two apart, with none between, are different kinds of number, as distances and
/// the mark for "unreachable" are.
const CLUSTER_GAP: f64 = 10.0;

/// The finite magnitudes above zero.
pub(super) struct Magnitudes {
    counts: Vec<usize>,
    /// For each binade, the magnitude that all its numbers have, or NaN if they differ.
    only_magnitude: Vec<f64>,
    largest: f64,
}

impl Magnitudes {
    pub fn of(scalar: Scalar, numbers: &[u8]) -> Self {
        let mut magnitudes = Self { counts: vec![0; BINADES], only_magnitude: vec![0.0; BINADES], largest: 0.0 };
        for number in numbers.chunks_exact(scalar.bytes()) {
            let magnitude = scalar.decode_float(number).abs();
            if magnitude > 0.0 && magnitude.is_finite() {
                magnitudes.add(magnitude);
            }
        }
        magnitudes
    }

    fn add(&mut self, magnitude: f64) {
        let binade = binade_of(magnitude);
        let is_like_the_others = self.counts[binade] == 0 || self.only_magnitude[binade] == magnitude;
        self.only_magnitude[binade] = if is_like_the_others { magnitude } else { f64::NAN };
        self.counts[binade] += 1;
        self.largest = self.largest.max(magnitude);
    }

    pub fn largest(&self) -> f64 {
        self.largest
    }

    /// The rounding error of a typical number among the smallest kind, so that no outlier can raise it.
    pub fn rounding_floor(&self, rounding: f64) -> f64 {
        let cluster = self.lowest_cluster(rounding);
        match cluster[..] {
            [] => 0.0,
            // One value beside zeros is a mark or a flag, and no sum.
            [only] if !self.only_magnitude[only].is_nan() => 0.0,
            _ => {
                let typical_error = rounding * self.quantile(&cluster, 0.5);
                // Over many orders of magnitude, the error of a typical number would hide the small ones.
                typical_error.min(self.quantile(&cluster, 0.1))
            }
        }
    }

    /// The occupied binades before the first wide gap.
    fn lowest_cluster(&self, rounding: f64) -> Vec<usize> {
        // With a coarse type, a narrower gap already puts the lower numbers within the error of the upper ones.
        let gap = (0.1 / rounding).log2().clamp(1.0, CLUSTER_GAP) as usize;
        let occupied: Vec<_> = (0..BINADES).filter(|binade| self.counts[*binade] > 0).collect();
        let mut clusters = occupied.chunk_by(|lower, upper| upper - lower <= gap);
        clusters.next().unwrap_or_default().to_vec()
    }

    /// The start of the binade that holds this share of the cluster's numbers at or below it.
    fn quantile(&self, cluster: &[usize], share: f64) -> f64 {
        let total: usize = cluster.iter().map(|binade| self.counts[*binade]).sum();
        let mut seen = 0;
        for &binade in cluster {
            seen += self.counts[binade];
            if seen as f64 >= share * total as f64 {
                return f64::from_bits((binade as u64) << 52);
            }
        }
        unreachable!("the last binade completes the cluster")
    }
}

/// The exponent field of a number.
pub(super) fn binade_of(number: f64) -> usize {
    (number.abs().to_bits() >> 52) as usize
}

/// The largest finite magnitude among these numbers, or 0.
pub fn largest_magnitude(scalar: Scalar, numbers: &[u8]) -> f64 {
    Magnitudes::of(scalar, numbers).largest()
}
