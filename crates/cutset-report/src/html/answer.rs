//! The top of the page: the bottleneck, the main figures as tiles, and what qualifies them.

use cutset_model::space::describe;
use cutset_model::units::format_time;
use maud::{Markup, Render, html};

use super::report::Report;
use crate::map::{EnergySummary, Mapping};
use crate::run::{Run, change, qualities};
use crate::text::{counted, percent};
use crate::tune::TaskTuning;

const MAX_KERNEL_TILES: usize = 4;

struct Tile {
    title: String,
    value: String,
    detail: String,
}

pub(super) fn section(report: &Report) -> Markup {
    let run = report.run.as_ref();
    html! {
        @if let Some(setback) = &report.setback { pre.notice { (setback) } }
        @if let Some(bottleneck) = report.bottleneck() { (bottleneck.section()) }
        .tiles { @for tile in tiles(report) { (tile) } }
        @if let Some(choice) = report.mapping().and_then(Mapping::choice) { p { "The shape is " (choice) } }
        @if let Some(run) = run { (run_remarks(run)) }
        @if let Some(mapping) = report.mapping() { (rehearsal_remark(mapping, run)) }
    }
}

fn tiles(report: &Report) -> Vec<Tile> {
    let run = report.run.as_ref();
    let mut tiles = Vec::new();
    if let Some(mapping) = report.mapping() {
        tiles.push(value_tile(mapping, run));
        tiles.extend(mapping.energy.as_ref().map(energy_tile));
        if mapping.has_a_choice() || !mapping.shapes.is_empty() {
            tiles.push(gain_tile(mapping, run));
            tiles.push(proof_tile(mapping));
        }
    }
    tiles.extend(run.map(prediction_tile));
    let is_a_pipeline = report.mapping().is_some_and(|mapping| mapping.placement.len() > 1);
    if let Some(tuning) = report.tuning.as_ref().filter(|_| !is_a_pipeline) {
        tiles.extend(tuning.own_results().take(MAX_KERNEL_TILES).map(kernel_tile));
    }
    tiles
}

fn value_tile(mapping: &Mapping, run: Option<&Run>) -> Tile {
    let Some(run) = run else {
        return Tile::new(mapping.quantity(), mapping.cost(mapping.value), "predicted; it has not run");
    };
    let detail = format!("measured: {:.1} frames/s", run.frames_per_second());
    Tile::new(mapping.quantity(), format_time(run.measured_period_ns), detail)
}

fn energy_tile(energy: &EnergySummary) -> Tile {
    let basis = if energy.modelled.is_empty() { "predicted" } else { "modelled" };
    Tile::new(
        "Energy",
        energy.amount(energy.value),
        format!("{basis} for a frame, at {}", energy.format_power(energy.power)),
    )
}

fn gain_tile(mapping: &Mapping, run: Option<&Run>) -> Tile {
    const TITLE: &str = "Gain over one device";
    let best_device = mapping.best_single_device.as_ref();
    if let Some(device) = best_device.filter(|device| mapping.is_all_on(device)) {
        return Tile::new(TITLE, "None", format!("everything goes on {device}"));
    }
    let singles = run.iter().flat_map(|run| &run.baselines).filter(|baseline| baseline.is_single_device);
    let gains = singles.filter_map(|baseline| Some((baseline.gain?, &baseline.name)));
    if let Some((gain, name)) = gains.min_by(|(one, _), (other, _)| one.total_cmp(other)) {
        return Tile::new(TITLE, format!("{gain:.2}×"), format!("measured, against {name}"));
    }
    let is_rehearsed =
        mapping.shapes.iter().any(|shape| shape.alone_on.as_ref() == best_device && shape.measured.is_some());
    let basis = if is_rehearsed { "rehearsed" } else { "predicted" };
    match best_device.zip(mapping.gain_over_best_single_device) {
        Some((device, gain)) => Tile::new(TITLE, format!("{gain:.2}×"), format!("{basis}, against all on {device}")),
        None if mapping.comparison.is_empty() => Tile::new(TITLE, "–", "not compared under a limit on power"),
        None => Tile::new(TITLE, "–", "no device can run everything alone"),
    }
}

fn proof_tile(mapping: &Mapping) -> Tile {
    if mapping.is_optimal() {
        let scope = if mapping.shapes.is_empty() { "" } else { "within its shape, " };
        return Tile::new("Proof", "Optimal", format!("{scope}proved by {}", mapping.method));
    }
    if let Some(energy) = &mapping.energy
        && let Some(bound) = energy.bound.filter(|bound| *bound < energy.value)
    {
        let gap = percent(1.0 - bound as f64 / energy.value as f64);
        return Tile::new(
            "Proof",
            format!("Gap of {gap}"),
            format!("not proved optimal; nothing takes below {}", energy.amount(bound)),
        );
    }
    let detail = format!("not proved optimal; nothing is below {}", mapping.cost(mapping.bound));
    Tile::new("Proof", format!("Gap of {}", percent(mapping.gap)), detail)
}

fn prediction_tile(run: &Run) -> Tile {
    let measured = format_time(run.measured_period_ns);
    let predicted = format_time(run.predicted_period_ns);
    let change = change(run.measured_period_ns, run.predicted_period_ns);
    Tile::new("Prediction", change, format!("{measured} measured, {predicted} predicted"))
}

fn kernel_tile(result: &TaskTuning) -> Tile {
    let title = result.title();
    let Some(chosen) = &result.chosen else {
        return Tile::new(title, "None", format!("no result from {}", counted(result.trials.len(), "trial")));
    };
    let gain = chosen.gain.map(|gain| format!("{gain:.2}× as good as the baseline, ")).unwrap_or_default();
    let detail = format!("{gain}with {}", describe(&chosen.point.config));
    Tile::new(title, result.objective.describe(&chosen.point), detail)
}

fn run_remarks(run: &Run) -> Markup {
    html! {
        @if let Some(caveat) = run.caveat() { p.notice { (caveat) } }
        @for caveat in &run.caveats { p.notice { "Warning: " (caveat) "." } }
        @if let Some(miss) = &run.miss { p.notice { "The run missed: " (miss) "." } }
        p {
            (run.verification())
            @if let Some(spread) = run.spread() { " " (spread) }
            " A frame alone takes " (format_time(run.measured_latency_ns))
            ", against " (format_time(run.predicted_latency_ns)) " predicted."
            @if !run.quality.is_empty() { " Quality, where lower is better: " (qualities(&run.quality)) "." }
        }
    }
}

fn rehearsal_remark(mapping: &Mapping, run: Option<&Run>) -> Markup {
    let Some(rehearsal) = mapping.rehearsal() else { return html! {} };
    if mapping.noisy {
        return html! { p.notice { (rehearsal) } };
    }
    html! {
        p.quiet {
            (rehearsal)
            @if let Some(run) = run { " Without that, the prediction is " (format_time(run.isolated_period_ns)) "." }
        }
    }
}

impl Tile {
    fn new(title: impl Into<String>, value: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { title: title.into(), value: value.into(), detail: detail.into() }
    }
}

impl Render for Tile {
    fn render(&self) -> Markup {
        html! { .card.tile { .quiet { (self.title) } .value { (self.value) } .quiet { (self.detail) } } }
    }
}
