//! A search's Pareto front, as a chart and as a table. It must have at least two objectives.

use std::ops::RangeInclusive;

use cutset_model::space::describe;
use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::{Scale, extent};
use super::widgets::{table, text};
use crate::tune::{Point, TaskTuning, TrialSummary, metric_label};

const MAX_POINTS: usize = 200;
/// Trials are drawn up to this share of the front's own extent away from it.
const MARGIN: f64 = 0.25;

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

/// The best in each objective come first. A parameter has a column if it differs along the front.
pub(super) fn listing(result: &TaskTuning) -> Markup {
    let front = &result.front;
    let varies = |name: &&String| front.iter().any(|point| point.config[*name] != front[0].config[*name]);
    let parameters: Vec<_> = front[0].config.keys().filter(varies).collect();
    let labels = result.objectives.iter().map(|objective| metric_label(&objective.name));
    let labels: Vec<_> = labels.chain(parameters.iter().copied().cloned()).map(|label| format!(">{label}")).collect();
    let header: Vec<_> = std::iter::once("").chain(labels.iter().map(String::as_str)).collect();

    let marks = marks(result);
    let columns = result.front_columns();
    let row = |at: usize| {
        let values = columns.iter().map(|column| text(&column[at]));
        let settings = parameters.iter().map(|name| text(front[at].config[*name].to_string()));
        std::iter::once(text(marks[at].join(", "))).chain(values).chain(settings).collect()
    };
    let mut order: Vec<_> = (0..front.len()).collect();
    order.sort_by_key(|at| marks[*at].is_empty());
    html! { .short.front { (table(&header, order.into_iter().take(MAX_POINTS).map(row))) } }
}

/// For each point, what is special about it.
fn marks(result: &TaskTuning) -> Vec<Vec<String>> {
    let front = &result.front;
    let mut marks = vec![Vec::new(); front.len()];
    for objective in &result.objectives {
        let cost = |at: &usize| front[*at].metrics[&objective.name] * if objective.maximize { -1.0 } else { 1.0 };
        let best = (0..front.len()).min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("a front has a point");
        let word = if objective.maximize { "most" } else { "least" };
        marks[best].push(format!("{word} {}", metric_label(&objective.name)));
    }
    let is_picked = |point: &Point| result.picked.as_ref().is_some_and(|picked| picked.config == point.config);
    if let Some(picked) = front.iter().position(is_picked) {
        marks[picked].push("picked".to_owned());
    }
    marks
}

/// The values of a metric that are drawn. A trial far from the front would only squeeze the front into a corner.
fn near_the_front(result: &TaskTuning, metric: &str) -> RangeInclusive<f64> {
    let (least, most) = extent(result.front.iter().map(|point| point.metrics[metric])).into_inner();
    let margin = MARGIN * (most - least);
    least - margin..=most + margin
}
