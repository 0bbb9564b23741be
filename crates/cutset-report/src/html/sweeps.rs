//! The section with the sweeps: over a model's constants, and over the cost of copies.

use cutset_model::units::{Nanos, format_time, three_figures};
use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::Scale;
use super::widgets::{bold, table, text};
use crate::map::{Mapping, ScaledMapping};
use crate::run::{Run, SweepPoint, qualities};
use crate::text::{clipped, counted};

/// More labels than this would cover each other.
const MAX_LABELS: usize = 12;

/// A point of a sweep, with its error along x and its period along y.
struct Plotted<'a> {
    point: &'a SweepPoint,
    spot: Spot,
}

pub(super) fn section(mapping: Option<&Mapping>, run: Option<&Run>) -> Option<Markup> {
    let constants = run.filter(|run| !run.sweep.is_empty()).map(|run| over_constants(&run.sweep));
    let copies = mapping.filter(|mapping| !mapping.sweep.is_empty()).map(over_copies);
    if constants.is_none() && copies.is_none() {
        return None;
    }
    Some(html! { (constants.unwrap_or_default()) (copies.unwrap_or_default()) })
}

fn over_copies(mapping: &Mapping) -> Markup {
    let row = |scaled: &ScaledMapping| {
        let scale = format!("×{}", scaled.transfer_scale);
        [scale, mapping.cost(scaled.value), scaled.status.to_string(), scaled.shares()].map(text).to_vec()
    };
    let quantity = format!(">{}", mapping.quantity());
    html! {
        figure.card {
            figcaption { "With the cost of every copy scaled" }
            (table(&[">Copies", &quantity, "Placement", "Tasks"], mapping.sweep.iter().map(row)))
        }
    }
}

fn over_constants(points: &[SweepPoint]) -> Markup {
    let row = |point: &SweepPoint| {
        vec![
            if point.on_front { bold(point.label()) } else { text(point.label()) },
            text(format_time(point.predicted_period_ns)),
            text(format_time(point.measured_period_ns)),
            text(qualities(&point.quality)),
        ]
    };
    html! {
        .card.panels {
            @if let Some(quality) = points[0].quality.keys().next() {
                figure { figcaption { "Quality against speed" } (quality_chart(points, quality)) }
            }
            figure {
                figcaption { (counted(points.len(), "point")) }
                (table(&["Constants", ">Predicted", ">Measured", "Quality"], points.iter().map(row)))
                @if points.iter().any(|point| point.on_front) {
                    p.quiet { "Those on the Pareto front are bold, and filled in the plot. Grey dots are baselines." }
                }
            }
        }
    }
}

fn quality_chart(points: &[SweepPoint], quality: &str) -> Markup {
    let mut plotted: Vec<_> = points.iter().filter_map(|point| Plotted::new(point, quality)).collect();
    plotted.sort_by(|one, other| one.spot.x.total_cmp(&other.spot.x));
    let baselines: Vec<_> = plotted.iter().flat_map(Plotted::baselines).collect();
    let spots = || plotted.iter().map(|own| &own.spot).chain(&baselines);
    let chart = Chart {
        x: Scale::new(quality, spots().map(|spot| spot.x), three_figures),
        y: Scale::new("measured period", spots().map(|spot| spot.y), |time| format_time(time as Nanos)),
    };
    let marks = html! {
        (chart.cloud("", baselines.iter().copied()))
        (chart.stairs(plotted.iter().filter(|own| own.point.on_front).map(|own| own.spot)))
        @for Plotted { point, spot } in &plotted {
            (chart.dot(if point.on_front { "solid" } else { "hollow" }, *spot, &point.label()))
            @if plotted.len() <= MAX_LABELS { (chart.label(*spot, &clipped(&point.label(), 24))) }
        }
    };
    chart.draw("Period against error", marks)
}

impl<'a> Plotted<'a> {
    fn new(point: &'a SweepPoint, quality: &str) -> Option<Self> {
        Some(Self { point, spot: Spot { x: *point.quality.get(quality)?, y: point.measured_period_ns as f64 } })
    }

    /// A baseline computes the same outputs, so it has the point's error.
    fn baselines(&self) -> impl Iterator<Item = Spot> {
        let periods = self.point.baselines.iter().filter_map(|baseline| baseline.measured_period_ns);
        periods.map(|period| Spot { x: self.spot.x, y: period as f64 })
    }
}
