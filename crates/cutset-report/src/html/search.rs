//! A section for each kernel on each device.

use cutset_model::space::describe;
use cutset_model::units::format_time;
use maud::{Markup, html};

use super::chart::{Axis, Chart};
use super::importance::importance;
use super::{MAX_OPEN, bar, table, text, trials};
use crate::text::{counted, percent};
use crate::tune::{Point, TaskTuning, Tuning, format_metric};

const MAX_PARAMETERS: usize = 10;
const MAX_FRONT_ROWS: usize = 200;

pub(super) fn all(tuning: &Tuning) -> Markup {
    let count = tuning.own_results().count();
    html! {
        @for (at, result) in tuning.own_results().enumerate() {
            @let ([tasks, devices], failures) = (tuning.sharers(result), result.trials.iter().filter(|trial| trial.time_ns.is_none()).count());
            details.card.study open[count <= MAX_OPEN || at == 0] {
                summary {
                    b { (tasks) } " on " (devices)
                    span.aside {
                        @if let Some(point) = result.chosen() { (format_time(point.time_ns)) " · " }
                        @if let Some(gain) = result.chosen_gain() { (format!("{gain:.2}× baseline · ")) }
                        (counted(result.trials.len(), "trial"))
                        @if failures > 0 { span.failed { " · " (failures) " failed" } }
                    }
                }
                (study(result))
            }
        }
    }
}

fn study(result: &TaskTuning) -> Markup {
    html! {
        @if let Some(point) = result.chosen() {
            p {
                (if result.picked.is_some() { "Picked: " } else { "Best: " }) code { (describe(&point.config)) } ", at "
                (format_time(point.time_ns)) " ± " (format_time(point.spread_ns)) " over " (counted(point.samples, "run")) "; " (result.verification) "."
                @if point.near_timer_resolution { " That is near the timer's resolution, so the ranking is rough." }
            }
            @for caveat in &result.caveats { p.notice { "Warning: " (caveat) "." } }
            .panels {
                figure { figcaption { "Progress" } (progress(result)) }
                figure { figcaption { "Which parameters matter" } (parameters(result, point)) }
                @if result.front.len() > 1 {
                    figure { figcaption { "Pareto front, and the trials near it" } (front_chart(result)) }
                    figure { figcaption { (counted(result.front.len(), "configuration")) " on the front" } (front_table(result)) }
                }
            }
            @if result.front.len() == 1 && result.objectives.len() > 1 {
                p.quiet { "The Pareto front is this one configuration: no other is clearly better in " (result.objectives[1].name.replace('_', " ")) "." }
            }
        } @else { p.notice { "No configuration gave a result." } }
        (trials::table(result))
    }
}

fn metric_axis<'a>(name: &'a str, values: impl Iterator<Item = f64>) -> Axis<'a> {
    Axis::new(&name.replace('_', " "), values, move |value| format_metric(name, value))
}

fn progress(result: &TaskTuning) -> Markup {
    let (goal, last) = (&result.objectives[0], result.trials.len() as f64);
    let numbered = || result.trials.iter().zip(1u32..).map(|(trial, number)| (f64::from(number), trial));
    let points: Vec<_> =
        numbered().filter_map(|(number, trial)| Some([number, *trial.metrics.get(&goal.name)?])).collect();
    let better = if goal.maximize { f64::max } else { f64::min };
    let mut records: Vec<_> = points
        .iter()
        .scan(points[0][1], |best, [number, value]| {
            Some([*number, *{
                *best = better(*best, *value);
                best
            }])
        })
        .collect();
    records.dedup_by(|later, earlier| later[1] == earlier[1]);
    records.push([last, records[records.len() - 1][1]]);
    let worst = points.iter().map(|point| point[1]).fold(points[0][1], if goal.maximize { f64::min } else { f64::max });
    let chart = Chart {
        x: Axis::new("trial", [0.0, last].into_iter(), |number| format!("{number:.0}")),
        y: metric_axis(&goal.name, points.iter().map(|point| point[1])),
    };
    let baseline =
        numbered().find(|(_, trial)| result.baseline.as_ref().is_some_and(|baseline| baseline.config == trial.config));
    let marks = html! {
        (chart.cloud("", points.iter().copied()))
        (chart.cloud("failed", numbered().filter(|(_, trial)| trial.time_ns.is_none()).map(|(number, _)| [number, worst])))
        (chart.stairs(records.into_iter()))
        @if let Some(point) = baseline.and_then(|(number, trial)| Some([number, *trial.metrics.get(&goal.name)?])) {
            (chart.dot("hollow", point, "baseline")) (chart.label(point, "baseline"))
        }
    };
    html! {
        (chart.draw("Each trial, and the best so far", marks))
        p.quiet { "The line is the best so far." @if points.len() < result.trials.len() { " Failures are red, level with the worst." } }
    }
}

fn parameters(result: &TaskTuning, chosen: &Point) -> Markup {
    let shares = importance(&result.trials);
    let row = |(name, share): &(&str, f64)| {
        vec![html! { code { (name) } }, text(chosen.config[*name].to_string()), text(percent(*share)), bar(*share)]
    };
    html! {
        @if shares.is_empty() { p.quiet { "There are too few trials to tell." } } @else {
            (table(&["Parameter", ">Chosen", ">Share", ""], shares.iter().take(MAX_PARAMETERS).map(row)))
            p.quiet { "The share of the variation in time, among these trials, that each explains alone." }
        }
    }
}

fn front_chart(result: &TaskTuning) -> Markup {
    let [x, y] = [0, 1].map(|at| result.objectives[at].name.as_str());
    let place = |point: &Point| [point.metrics[x], point.metrics[y]];
    // Far from the front, a trial would only squeeze the front into a corner.
    let near = [0, 1].map(|along| {
        let values = || result.front.iter().map(|point| place(point)[along]);
        let (low, high) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        let margin = (high - low).max(0.3 * high.abs());
        low - margin..=high + margin
    });
    let placed = result.trials.iter().filter_map(|trial| Some([*trial.metrics.get(x)?, *trial.metrics.get(y)?]));
    let points: Vec<_> = placed.filter(|[x, y]| near[0].contains(x) && near[1].contains(y)).collect();
    let chart = Chart {
        x: metric_axis(x, points.iter().map(|point| point[0])),
        y: metric_axis(y, points.iter().map(|point| point[1])),
    };
    let marks = html! {
        (chart.cloud("", points.iter().copied()))
        @if result.objectives.len() == 2 { (chart.stairs(result.front.iter().map(place))) }
        @for point in result.front.iter().take(MAX_FRONT_ROWS) { (chart.dot("solid", place(point), &describe(&point.config))) }
        @if let Some(picked) = &result.picked { (chart.label(place(picked), "picked")) }
    };
    chart.draw("The trials by their first two objectives", marks)
}

fn front_table(result: &TaskTuning) -> Markup {
    let names: Vec<_> =
        result.objectives.iter().map(|objective| format!(">{}", objective.name.replace('_', " "))).collect();
    let row = |point: &Point| {
        let values = result
            .objectives
            .iter()
            .map(|objective| text(format_metric(&objective.name, point.metrics[&objective.name])));
        values.chain([html! { code { (describe(&point.config)) } }]).collect()
    };
    let header: Vec<_> = names.iter().map(String::as_str).chain(["Configuration"]).collect();
    html! { .short { (table(&header, result.front.iter().take(MAX_FRONT_ROWS).map(row))) } }
}
