//! What the page opens with.

use cutset_model::space::describe;
use cutset_model::units::format_time;
use maud::{Markup, html};

use super::Report;
use crate::map::{Mapping, ratio};
use crate::run::{Run, change, qualities};
use crate::text::{counted, percent};
use crate::tune::Tuning;

const MAX_KERNEL_TILES: usize = 4;

pub(super) fn answer(report: &Report) -> Markup {
    let (mapping, run) = (report.mapping.as_ref().map(|(_, mapping)| mapping), report.run.as_ref());
    html! {
        @if let Some(setback) = &report.setback { pre.notice { (setback) } }
        .tiles {
            @if let Some(mapping) = mapping { (placement(mapping, run)) }
            @if let Some(run) = run {
                (tile("Prediction", &change(run.measured_period_ns, run.predicted_period_ns),
                      &format!("{} measured, {} predicted", format_time(run.measured_period_ns), format_time(run.predicted_period_ns))))
            }
            @if let Some(tuning) = report.tuning.as_ref().filter(|_| mapping.is_none_or(|mapping| mapping.placement.len() == 1)) { (kernels(tuning)) }
        }
        @if let Some(run) = run {
            @if let Some(caveat) = run.caveat() { p.notice { (caveat) } }
            @for caveat in &run.caveats { p.notice { "Warning: " (caveat) "." } }
            @if let Some(miss) = &run.miss { p.notice { "The run missed: " (miss) "." } }
            p {
                (run.verification()) @if let Some(spread) = run.spread() { " " (spread) } " A frame alone takes " (format_time(run.measured_latency_ns)) ", against "
                (format_time(run.predicted_latency_ns)) " predicted."
                @if !run.quality.is_empty() { " Quality, where lower is better: " (qualities(&run.quality)) "." }
            }
        }
        @if let Some(rehearsal) = mapping.and_then(Mapping::rehearsal) {
            @if mapping.is_some_and(|mapping| mapping.noisy) {
                p.notice { (rehearsal) }
            } @else {
                p.quiet { (rehearsal) @if let Some(run) = run { " Without that, the prediction is " (format_time(run.isolated_period_ns)) "." } }
            }
        }
    }
}

fn placement(mapping: &Mapping, run: Option<&Run>) -> Markup {
    let (value, how) = match run {
        Some(run) => (
            format_time(run.measured_period_ns),
            format!("measured: {:.1} frames/s", ratio(1_000_000_000, run.measured_period_ns)),
        ),
        None => (mapping.cost(mapping.value), "predicted; it has not run".into()),
    };
    let singles = run.iter().flat_map(|run| &run.baselines).filter(|baseline| baseline.is_single_device);
    let measured_gain =
        singles.filter_map(|baseline| Some((baseline.gain?, &baseline.name))).min_by(|a, b| a.0.total_cmp(&b.0));
    let (gain, over) =
        match (measured_gain, mapping.best_single_device.as_ref().zip(mapping.gain_over_best_single_device)) {
            (_, Some((device, _))) if mapping.placement.values().all(|own| own == device) => {
                ("None".into(), format!("everything goes on {device}"))
            }
            (Some((gain, name)), _) => (format!("{gain:.2}×"), format!("measured, against {name}")),
            (_, Some((device, gain))) => (format!("{gain:.2}×"), format!("predicted, against all on {device}")),
            _ => ("–".into(), "no device can run everything alone".into()),
        };
    let (proof, by) = match mapping.is_optimal() {
        true => ("Optimal".into(), format!("proved by {}", mapping.method)),
        false => (
            format!("Gap of {}", percent(mapping.gap)),
            format!("not proved optimal; nothing is below {}", mapping.cost(mapping.bound)),
        ),
    };
    html! {
        (tile(mapping.quantity(), &value, &how))
        @if mapping.has_a_choice() {
            (tile("Gain over one device", &gain, &over))
            (tile("Proof", &proof, &by))
        }
    }
}

fn kernels(tuning: &Tuning) -> Markup {
    html! {
        @for result in tuning.own_results().take(MAX_KERNEL_TILES) {
            @let title = format!("{} on {}", result.task, result.device);
            @match result.chosen() {
                Some(point) => {
                    @let gain = result.chosen_gain().map(|gain| format!("{gain:.2}× the baseline's speed, "));
                    (tile(&title, &format_time(point.time_ns), &format!("{}with {}", gain.unwrap_or_default(), describe(&point.config))))
                }
                None => (tile(&title, "None", &format!("no result from {}", counted(result.trials.len(), "trial")))),
            }
        }
    }
}

fn tile(title: &str, value: &str, detail: &str) -> Markup {
    html! { .card.tile { .quiet { (title) } .value { (value) } .quiet { (detail) } } }
}
