//! How metrics are written.

use cutset_model::metric;
use cutset_model::units::{Nanos, format_bytes, format_time, three_figures};

use super::data::{ObjectiveResult, Point};

const USUAL_FIGURES: usize = 3;
const MAX_FIGURES: usize = 12;

impl ObjectiveResult {
    /// A configuration's value in this objective. Any but a time has its name in front.
    pub(crate) fn describe(&self, point: &Point) -> String {
        let value = format_metric(&self.name, point.metrics[&self.name]);
        if self.name == metric::TIME { value } else { format!("{} {value}", metric_label(&self.name)) }
    }
}

pub(crate) fn format_metric(name: &str, value: f64) -> String {
    match name {
        metric::TIME => format_time(value as Nanos),
        metric::LOCAL_MEMORY => format_bytes(value as u64),
        metric::ENERGY if value < 1.0 => format!("{} mJ", three_figures(1e3 * value)),
        metric::ENERGY => format!("{} J", three_figures(value)),
        _ if value != 0.0 && !(1e-3..1e7).contains(&value.abs()) => format!("{value:.2e}"),
        _ => three_figures(value),
    }
}

/// Writes values of a metric, with as many figures as it takes for those that differ to look different.
pub(crate) fn told_apart(name: &str, values: impl Iterator<Item = f64>) -> Vec<String> {
    let values: Vec<_> = values.collect();
    let figures = figures_to_tell_apart(name, &values);
    values.iter().map(|value| format_to_figures(name, *value, figures)).collect()
}

pub(crate) fn figures_to_tell_apart(name: &str, values: &[f64]) -> usize {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let are_enough = |figures: &usize| {
        let written: Vec<_> = sorted.iter().map(|value| format_to_figures(name, *value, *figures)).collect();
        written.windows(2).all(|pair| pair[0] != pair[1])
    };
    (USUAL_FIGURES..MAX_FIGURES).find(are_enough).unwrap_or(MAX_FIGURES)
}

pub(crate) fn format_to_figures(name: &str, value: f64, figures: usize) -> String {
    let units: &[(f64, &str)] = match name {
        _ if figures <= USUAL_FIGURES || value == 0.0 => return format_metric(name, value),
        metric::TIME => &[(1e9, " s"), (1e6, " ms"), (1e3, " µs"), (1.0, " ns")],
        metric::LOCAL_MEMORY => return format!("{value} B"),
        metric::ENERGY => &[(1.0, " J"), (1e-3, " mJ")],
        _ if !(1e-3..1e7).contains(&value.abs()) => return format!("{value:.*e}", figures - 1),
        _ => &[(1.0, "")],
    };
    let (scale, unit) = units.iter().find(|(scale, _)| value >= *scale).unwrap_or(&units[units.len() - 1]);
    let whole_digits = (value / scale).abs().log10().floor() + 1.0;
    format!("{:.*}{unit}", (figures as f64 - whole_digits).max(0.0) as usize, value / scale)
}

pub(crate) fn metric_label(name: &str) -> String {
    name.replace('_', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_get_the_figures_that_tell_them_apart() {
        let written = |name, values: &[f64]| told_apart(name, values.iter().copied());
        assert_eq!(written(metric::TIME, &[1.5e6, 1.5e6, 2.5e9]), ["1.50 ms", "1.50 ms", "2.50 s"]);
        assert_eq!(written(metric::TIME, &[361.14e6, 361.11e6, 999.0]), ["361.14 ms", "361.11 ms", "999.00 ns"]);
        assert_eq!(written(metric::ENERGY, &[21.43, 21.41, 0.5]), ["21.43 J", "21.41 J", "500.0 mJ"]);
        assert_eq!(written("rate", &[-1.0001e9, -1.0002e9]), ["-1.0001e9", "-1.0002e9"]);
    }
}
