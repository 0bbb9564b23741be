//! The section with each device's work in a frame, and the placements that the answer is compared with.

use cutset_plan::cost_graph::Cost;
use cutset_plan::plan::Work;
use maud::{Markup, html};

use super::widgets::{bar, bold, table, text, width_style};
use crate::map::{DeviceLoad, Mapping, ShapeSummary, ratio};
use crate::run::Run;
use crate::text::percent;

/// One line of the table of loads.
struct LoadRow<'a> {
    device: &'a str,
    is_measured: bool,
    work: Work,
    /// The part of the frames that the device takes.
    share: f64,
    /// The part of each period in which it is at work.
    busy: f64,
    lanes: usize,
}

/// Another placement, predicted or measured.
struct Alternative<'a> {
    name: &'a str,
    value: Option<Cost>,
    /// Why it has no value, or what its value leaves out.
    note: Option<&'a str>,
}

pub(super) fn section(mapping: &Mapping, run: Option<&Run>) -> Markup {
    let rows: Vec<_> = mapping.loads.iter().flat_map(|load| rows_of_device(mapping, load, run)).collect();
    let longest = rows.iter().map(|row| row.share * row.work.total() as f64).fold(1.0, f64::max);
    let mut header = vec!["Device", "", ">Total", ">Busy", "", ">Kernels", ">Copies in", ">Copies out"];
    let is_wide = mapping.works_on_several_frames();
    header.extend(is_wide.then_some([">Frames", ">Lanes"]).into_iter().flatten());
    html! {
        .card.loads {
            .quiet { span.key {} "kernels" span.key.copies {} "copies" }
            .tall { (table(&header, rows.iter().map(|row| row.cells(mapping, longest)[..header.len()].to_vec()))) }
            @if is_wide { p.quiet { "The times are those of one frame that the device takes, divided by its lanes." } }
        }
        @if !mapping.shapes.is_empty() { figure.card #shapes { figcaption { "Shapes" } (shapes(mapping)) } }
        .panels {
            @if mapping.loads.len() > 1 && mapping.shapes.is_empty() {
                figure.card { figcaption { "Other placements, predicted" } (predicted_alternatives(mapping)) }
            }
            @if let Some(run) = run.filter(|run| !run.baselines.is_empty()) {
                figure.card { figcaption { "Baselines, measured" } (measured_alternatives(mapping, run)) }
            }
        }
    }
}

/// The prediction, and below it the measurement if the device took part in a run.
fn rows_of_device<'a>(mapping: &Mapping, load: &'a DeviceLoad, run: Option<&Run>) -> Vec<LoadRow<'a>> {
    let device = load.device.as_str();
    let is_used = mapping.stages.iter().any(|stage| stage.devices.contains(&load.device));
    let share = if is_used { load.share } else { 0.0 };
    let predicted =
        LoadRow { device, is_measured: false, work: load.work(), share, busy: mapping.busy(load), lanes: load.lanes };
    let measured = run.and_then(|run| {
        let stages = || run.stages.iter().filter(|stage| stage.device == device);
        let busy = run.devices.iter().find(|busy| busy.device == device)?;
        Some(LoadRow {
            device: "",
            is_measured: true,
            work: stages().map(|stage| stage.measured).sum(),
            share: stages().next()?.share,
            busy: ratio(busy.measured_ns, run.measured_period_ns).min(1.0),
            lanes: load.lanes,
        })
    });
    [predicted].into_iter().chain(measured).collect()
}

impl LoadRow<'_> {
    fn cells(&self, mapping: &Mapping, longest: f64) -> [Markup; 10] {
        let Work { h2d_ns, run_ns, d2h_ns } = self.work;
        let width = |part| width_style(self.share * part as f64 / longest);
        let bar = html! {
            .bar.measured[self.is_measured] {
                span.copies style=(width(h2d_ns)) {}
                span style=(width(run_ns)) {}
                span.copies style=(width(d2h_ns)) {}
            }
        };
        let figure = |part| text(mapping.cost(part));
        [
            bold(self.device),
            text(if self.is_measured { "measured" } else { "predicted" }),
            figure(self.work.total()),
            text(percent(self.busy)),
            bar,
            figure(run_ns),
            figure(h2d_ns),
            figure(d2h_ns),
            text(percent(self.share)),
            text(self.lanes.to_string()),
        ]
    }
}

fn shapes(mapping: &Mapping) -> Markup {
    let row = |shape: &ShapeSummary| {
        mapping.shape_row(shape).map(|cell| if shape.chosen { bold(cell) } else { text(cell) }).to_vec()
    };
    html! {
        (table(&Mapping::SHAPE_HEADER, mapping.shapes.iter().map(row)))
        p.quiet { "The mapper proves a placement within its shape, at the costs known then. Between shapes, only rehearsals decide." }
    }
}

fn predicted_alternatives(mapping: &Mapping) -> Markup {
    let alternatives = mapping.comparison.iter().map(|rival| Alternative {
        name: &rival.name,
        value: rival.value,
        note: rival.illegal.as_deref(),
    });
    comparison(mapping, mapping.value, alternatives.collect())
}

fn measured_alternatives(mapping: &Mapping, run: &Run) -> Markup {
    let alternatives = run.baselines.iter().map(|baseline| Alternative {
        name: &baseline.name,
        value: baseline.measured_period_ns,
        note: baseline.note.as_deref(),
    });
    comparison(mapping, run.measured_period_ns, alternatives.collect())
}

/// A table of the alternatives, below the placement whose value is `own`.
fn comparison(mapping: &Mapping, own: Cost, alternatives: Vec<Alternative>) -> Markup {
    let longest = alternatives.iter().filter_map(|alternative| alternative.value).fold(own, Cost::max);
    let row = |label: Markup, value: Cost| {
        vec![label, text(mapping.cost(value)), text(format!("{:.2}×", ratio(value, own))), bar(ratio(value, longest))]
    };
    let mut rows = vec![row(bold("this placement"), own)];
    for Alternative { name, value, note } in alternatives {
        rows.push(match value {
            Some(value) => row(html! { (name) @if let Some(note) = note { .quiet { (note) } } }, value),
            None => vec![text(name), text("–"), text(""), html! { span.quiet { (note.unwrap_or("")) } }],
        });
    }
    let quantity = format!(">{}", mapping.quantity());
    html! { .short { (table(&["", &quantity, ">Ratio", ""], rows)) } }
}
