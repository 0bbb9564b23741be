//! The section with each device's work in a frame, and the placements that the answer is compared with.

use cutset_plan::cost_graph::Cost;
use cutset_plan::plan::Work;
use maud::{Markup, html};

use super::widgets::{bar, bold, table, text, width_style};
use crate::map::{DeviceLoad, Mapping, ratio};
use crate::run::Run;

/// One line of the table of loads.
struct LoadRow<'a> {
    device: &'a str,
    is_measured: bool,
    work: Work,
}

/// Another placement, predicted or measured.
struct Alternative<'a> {
    name: &'a str,
    value: Option<Cost>,
    /// Why it has no value, or what its value leaves out.
    note: Option<&'a str>,
}

pub(super) fn section(mapping: &Mapping, run: Option<&Run>) -> Markup {
    let rows: Vec<_> = mapping.loads.iter().flat_map(|load| rows_of_device(load, run)).collect();
    let longest = rows.iter().map(|row| row.work.total()).max().unwrap_or(0).max(1);
    let header = ["Device", "", ">Copies in", ">Kernels", ">Copies out", ""];
    html! {
        .card.loads {
            .quiet { span.key {} "kernels" span.key.copies {} "copies" }
            (table(&header, rows.iter().map(|row| row.cells(mapping, longest))))
        }
        .panels {
            @if mapping.loads.len() > 1 {
                figure.card { figcaption { "Other placements, predicted" } (predicted_alternatives(mapping)) }
            }
            @if let Some(run) = run.filter(|run| !run.baselines.is_empty()) {
                figure.card { figcaption { "Baselines, measured" } (measured_alternatives(mapping, run)) }
            }
        }
    }
}

/// The prediction, and below it the measurement if the device took part in a run.
fn rows_of_device<'a>(load: &'a DeviceLoad, run: Option<&Run>) -> Vec<LoadRow<'a>> {
    let device = load.device.as_str();
    let stages: Vec<_> = run.iter().flat_map(|run| &run.stages).filter(|stage| stage.device == device).collect();
    if stages.is_empty() {
        let work = Work { h2d_ns: load.h2d, run_ns: load.run, d2h_ns: load.d2h };
        return vec![LoadRow { device, is_measured: false, work }];
    }
    vec![
        LoadRow { device, is_measured: false, work: stages.iter().map(|stage| stage.predicted).sum() },
        LoadRow { device: "", is_measured: true, work: stages.iter().map(|stage| stage.measured).sum() },
    ]
}

impl LoadRow<'_> {
    fn cells(&self, mapping: &Mapping, longest: Cost) -> Vec<Markup> {
        let Work { h2d_ns, run_ns, d2h_ns } = self.work;
        let width = |part| width_style(ratio(part, longest));
        let bar = html! {
            .bar.measured[self.is_measured] {
                span.copies style=(width(h2d_ns)) {}
                span style=(width(run_ns)) {}
                span.copies style=(width(d2h_ns)) {}
            }
        };
        let figure = |part| text(mapping.cost(part));
        let kind = if self.is_measured { "measured" } else { "predicted" };
        vec![bold(self.device), text(kind), figure(h2d_ns), figure(run_ns), figure(d2h_ns), bar]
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
