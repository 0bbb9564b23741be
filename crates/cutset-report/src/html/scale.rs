//! A chart's axis: the range that it covers, and its ticks.

use std::ops::RangeInclusive;

use crate::tune::{figures_to_tell_apart, format_to_figures, metric_label};

/// Values that span more than this factor get a logarithmic axis.
const LOG_SPAN: f64 = 8.0;
const MAX_TICKS: usize = 8;

pub(super) struct Scale<'a> {
    pub title: String,
    format: Box<dyn Fn(f64) -> String + 'a>,
    low: f64,
    high: f64,
    is_log: bool,
}

pub(super) struct Tick {
    pub value: f64,
    pub label: String,
}

impl<'a> Scale<'a> {
    /// Covers `values`, with a margin at each end.
    pub fn new(title: &str, values: impl IntoIterator<Item = f64>, format: impl Fn(f64) -> String + 'a) -> Self {
        let (least, most) = extent(values).into_inner();
        let is_log = least > 0.0 && most / least > LOG_SPAN;
        let (mut low, high) = if is_log { least / 1.15..=most * 1.15 } else { with_margin(least, most) }.into_inner();
        if least >= 0.0 {
            low = low.max(0.0);
        }
        Self { title: title.to_owned(), format: Box::new(format), low, high, is_log }
    }

    pub fn of_metric(name: &'a str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut scale = Self::new(&metric_label(name), values, |_| String::new());
        let figures = figures_to_tell_apart(name, &scale.tick_values());
        scale.format = Box::new(move |value| format_to_figures(name, value, figures));
        scale
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_log { value.ln() } else { value };
        (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low))
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let tick = |value| Tick { value, label: (self.format)(value) };
        let mut ticks: Vec<_> = self.tick_values().into_iter().map(tick).collect();
        ticks.dedup_by(|later, earlier| later.label == earlier.label);
        ticks
    }

    fn tick_values(&self) -> Vec<f64> {
        let mut values = if self.is_log { self.decades() } else { round_numbers(self.low, self.high) };
        values.retain(|value| (self.low..=self.high).contains(value));
        values
    }

    fn decades(&self) -> Vec<f64> {
        let exponents = self.low.log10().floor() as i32..=self.high.log10().ceil() as i32;
        let digits: &[f64] = if self.high / self.low > 300.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let stride = exponents.clone().count().div_ceil(MAX_TICKS);
        let multiples = |exponent| digits.iter().map(move |digit| digit * 10f64.powi(exponent));
        exponents.step_by(stride).flat_map(multiples).collect()
    }
}

/// From the least of the values to the greatest.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> RangeInclusive<f64> {
    let mut least = f64::MAX;
    let mut most = f64::MIN;
    for value in values {
        least = least.min(value);
        most = most.max(value);
    }
    least..=most
}

/// About five multiples of 1, 2 or 5 times a power of ten.
pub(super) fn round_numbers(low: f64, high: f64) -> Vec<f64> {
    const MAX_STEPS: f64 = 6.0;
    let span = high - low;
    let decade = 10f64.powf((span / MAX_STEPS).log10().floor());
    let digit = [1.0, 2.0, 5.0].into_iter().find(|digit| span / (digit * decade) <= MAX_STEPS);
    let step = digit.unwrap_or(10.0) * decade;
    let first = (low / step).ceil();
    (0..MAX_TICKS).map(|steps| (first + steps as f64) * step).filter(|value| *value <= high).collect()
}

fn with_margin(least: f64, most: f64) -> RangeInclusive<f64> {
    let margin = if most > least {
        0.06 * (most - least)
    } else if most == 0.0 {
        1.0
    } else {
        0.1 * most.abs()
    };
    least - margin..=most + margin
}
