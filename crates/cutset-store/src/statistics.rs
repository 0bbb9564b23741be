//! Summaries of timing samples that an outlier does not move.

use cutset_model::units::Nanos;

/// A normal distribution's standard deviation over its median absolute deviation.
const NORMAL_SCALE: f64 = 1.4826;

/// Returns the middle sample, or the mean of the middle two.
pub fn median(samples: &[Nanos]) -> Option<Nanos> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    let upper = *sorted.get(sorted.len() / 2)?;
    let lower = sorted[(sorted.len() - 1) / 2];
    Some(upper.midpoint(lower))
}

/// Returns the median absolute deviation, scaled to be the standard deviation of a normal distribution.
pub fn spread(samples: &[Nanos]) -> Nanos {
    let centre = median(samples).unwrap_or(0);
    let deviations: Vec<_> = samples.iter().map(|sample| sample.abs_diff(centre)).collect();
    (NORMAL_SCALE * median(&deviations).unwrap_or(0) as f64).round() as Nanos
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        let samples = [10, 12, 11, 9, 9000];
        assert_eq!(median(&samples), Some(11));
        assert_eq!(spread(&samples), 1);
    }
}
