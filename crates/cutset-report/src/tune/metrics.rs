//! How metrics are written.

use cutset_model::metric;
use cutset_model::units::{Nanos, format_bytes, format_time, three_figures};

use super::data::{ObjectiveResult, Point};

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

pub(crate) fn metric_label(name: &str) -> String {
    name.replace('_', " ")
}
