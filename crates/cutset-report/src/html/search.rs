//! The section with a card for each search: one kernel on one device.

use cutset_model::metric;
use cutset_model::space::describe;
use cutset_model::units::format_time;
use maud::{Markup, html};

use super::importance::{Importance, importance};
use super::widgets::{MAX_OPEN_CARDS, bar, code, table, text};
use super::{front, progress, steering, trials};
use crate::text::{counted, percent};
use crate::tune::{Point, TaskTuning, Tuning, metric_label};

const MAX_PARAMETERS: usize = 10;

pub(super) fn section(tuning: &Tuning) -> Option<Markup> {
    let count = tuning.own_results().count();
    if count == 0 {
        return None;
    }
    Some(html! {
        @if let Some(spent) = &tuning.steering { (steering::card(tuning, spent)) }
        @for (position, result) in tuning.own_results().enumerate() {
            details.card.study open[count <= MAX_OPEN_CARDS || position == 0] {
                summary { (heading(tuning, result)) }
                @match &result.chosen {
                    Some(chosen) => (findings(result, &chosen.point)),
                    None => p.notice { "No configuration gave a result." },
                }
                (trials::table(result))
            }
        }
    })
}

fn heading(tuning: &Tuning, result: &TaskTuning) -> Markup {
    let sharers = tuning.sharers(result);
    let failures = result.trials.iter().filter(|trial| trial.time_ns.is_none()).count();
    html! {
        b { (sharers.tasks) }
        @if !result.has_no_device() { ", tuned for " (sharers.devices) }
        @if result.is_a_replay() { ", a replay of a recording" }
        span.aside {
            @if let Some(chosen) = &result.chosen {
                (result.objective.describe(&chosen.point)) " · "
                @if let Some(gain) = chosen.gain { (format!("{gain:.2}× baseline · ")) }
            }
            (counted(result.trials.len(), "trial"))
            @if failures > 0 { span.failed { " · " (failures) " failed" } }
        }
    }
}

fn findings(result: &TaskTuning, chosen: &Point) -> Markup {
    let front_size = result.front.len();
    html! {
        (choice(result, chosen))
        @for caveat in &result.caveats { p.notice { "Warning: " (caveat) "." } }
        .panels {
            figure { figcaption { "Progress" } (progress::chart(result)) }
            figure { figcaption { "Which parameters matter" } (parameters(result, chosen)) }
            @if front_size > 1 {
                figure { figcaption { "Pareto front, and the trials near it" } (front::chart(result)) }
                figure { figcaption { (counted(front_size, "configuration")) " on the front" } (front::listing(result)) }
            }
        }
        @if front_size == 1 && result.objectives.len() > 1 {
            p.quiet {
                "The Pareto front is this one configuration: no other is clearly better in "
                (metric_label(&result.objectives[1].name)) "."
            }
        }
    }
}

fn choice(result: &TaskTuning, chosen: &Point) -> Markup {
    html! {
        p {
            (if result.picked.is_some() { "Picked: " } else { "Best: " })
            code { (describe(&chosen.config)) }
            @if result.objective.name != metric::TIME { ", with " (result.objective.describe(chosen)) }
            ", at " (format_time(chosen.time_ns)) " ± " (format_time(chosen.spread_ns))
            " over " (counted(chosen.samples, "run")) "; " (result.verification) "."
            @if chosen.near_timer_resolution { " That is near the timer's resolution, so the ranking is rough." }
        }
    }
}

fn parameters(result: &TaskTuning, chosen: &Point) -> Markup {
    let shares = importance(&result.trials);
    if shares.is_empty() {
        return html! { p.quiet { "There are too few trials to tell." } };
    }
    let row = |&Importance { parameter, share }: &Importance| {
        vec![code(parameter), text(chosen.config[parameter].to_string()), text(percent(share)), bar(share)]
    };
    html! {
        (table(&["Parameter", ">Chosen", ">Share", ""], shares.iter().take(MAX_PARAMETERS).map(row)))
        p.quiet { "The share of the variation in time, among these trials, that each explains alone. Shares overlap, so they need not add up to 100%." }
    }
}
