//! A search's Pareto front, as a chart and as a table. It must have at least two objectives.

use std::ops::RangeInclusive;

use cutset_model::space::describe;
use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::{Scale, extent};
use super::widgets::{code, table, text};
use crate::tune::{Point, TaskTuning, TrialSummary, format_metric, metric_label};

const MAX_POINTS: usize = 200;

pub(super) fn chart(result: &TaskTuning) -> Markup {
    let first = result.objectives[0].name.as_str();
    let second = result.objectives[1].name.as_str();
    let spot = |point: &Point| Spot { x: point.metrics[first], y: point.metrics[second] };
    let spot_of_trial =
        |trial: &TrialSummary| Some(Spot { x: *trial.metrics.get(first)?, y: *trial.metrics.get(second)? });

    let near_x = near_the_front(result, first);
    let near_y = near_the_front(result, second);
    let mut trials: Vec<_> = result.trials.iter().filter_map(spot_of_trial).collect();
    trials.retain(|spot| near_x.contains(&spot.x) && near_y.contains(&spot.y));

    let chart = Chart {
        x: Scale::of_metric(first, trials.iter().map(|spot| spot.x)),
        y: Scale::of_metric(second, trials.iter().map(|spot| spot.y)),
    };
    let marks = html! {
        (chart.cloud("", trials))
        @if result.objectives.len() == 2 { (chart.stairs(result.front.iter().map(spot))) }
        @for point in result.front.iter().take(MAX_POINTS) { (chart.dot("solid", spot(point), &describe(&point.config))) }
        @if let Some(picked) = &result.picked { (chart.label(spot(picked), "picked")) }
    };
    chart.draw("The trials by their first two objectives", marks)
}

pub(super) fn listing(result: &TaskTuning) -> Markup {
    let names = || result.objectives.iter().map(|objective| objective.name.as_str());
    let labels: Vec<_> = names().map(|name| format!(">{}", metric_label(name))).collect();
    let header: Vec<_> = labels.iter().map(String::as_str).chain(["Configuration"]).collect();
    let row = |point: &Point| {
        let values = names().map(|name| text(format_metric(name, point.metrics[name])));
        values.chain([code(describe(&point.config))]).collect()
    };
    html! { .short { (table(&header, result.front.iter().take(MAX_POINTS).map(row))) } }
}

/// The values of a metric that are drawn. A trial far from the front would only squeeze the front into a corner.
fn near_the_front(result: &TaskTuning, metric: &str) -> RangeInclusive<f64> {
    let (least, most) = extent(result.front.iter().map(|point| point.metrics[metric])).into_inner();
    let margin = (most - least).max(0.3 * most.abs());
    least - margin..=most + margin
}
