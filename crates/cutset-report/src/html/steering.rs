//! The card that shows the period against the trials of a total budget.

use cutset_model::units::{Nanos, format_time};
use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::Scale;
use super::widgets::{bar, table, text};
use crate::tune::{Steering, SteeringStep, TaskTuning, Tuning};

const MAX_SEARCHES: usize = 10;

pub(super) fn card(tuning: &Tuning, steering: &Steering) -> Markup {
    let mut searches: Vec<_> = tuning.results.iter().filter(|result| result.shared_with.is_none()).collect();
    searches.sort_by_key(|result| std::cmp::Reverse(result.trials.len()));
    let most = searches.first().map_or(1, |result| result.trials.len());
    let row = |result: &&TaskTuning| {
        let sharers = tuning.sharers(result);
        let trials = result.trials.len();
        vec![text(sharers.tasks), text(sharers.devices), text(trials.to_string()), bar(trials as f64 / most as f64)]
    };
    html! {
        .card #steering {
            p { (steering) }
            .panels {
                @if steering.steps.iter().any(|step| step.value_ns.is_some()) {
                    figure {
                        figcaption { "The " (steering.objective.quantity()) " against the trials" }
                        (chart(steering))
                    }
                }
                figure {
                    figcaption { "Where most trials went" }
                    (table(&["Task", "Device", ">Trials", ""], searches.iter().take(MAX_SEARCHES).map(row)))
                }
            }
        }
    }
}

fn chart(steering: &Steering) -> Markup {
    let spot = |step: &SteeringStep| Some(Spot { x: step.trials as f64, y: step.value_ns? as f64 });
    let reached: Vec<_> = steering.steps.iter().filter_map(spot).collect();
    let all = || reached.iter();
    let chart = Chart {
        x: Scale::new("trials", all().map(|spot| spot.x).chain([0.0]), |trials| format!("{trials:.0}")),
        y: Scale::new(steering.objective.quantity(), all().map(|spot| spot.y), |time| format_time(time as Nanos)),
    };
    let marks = html! {
        (chart.stairs(reached.iter().copied()))
        @if let Some(last) = reached.last() { (chart.dot("solid", *last, &format_time(last.y as Nanos))) }
    };
    chart.draw("The predicted value after each batch of trials", marks)
}
