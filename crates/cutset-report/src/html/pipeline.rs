//! The sections about the placement and its run.

use cutset_model::units::{Nanos, format_time, three_figures};
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::plan::Work;
use cutset_plan::timeline::TimelineSpan;
use indexmap::IndexSet;
use maud::{Markup, html};

use super::chart::{Axis, Chart, round_numbers};
use super::{bar, table, text, width};
use crate::graph::{colour, drawing};
use crate::map::{Mapping, ratio};
use crate::run::{Run, SweepPoint, qualities};
use crate::text::{abridged, clipped, counted};

/// A drawing of more stages scrolls, since it would be unreadable at the page's width.
const MAX_FITTED_STAGES: usize = 4;
const PERIODS_SHOWN: u64 = 5;

pub(super) fn placement(graph: &CostGraph, mapping: &Mapping) -> Markup {
    let row = |[task, device, time, start, config]: [String; 5]| {
        vec![text(task), text(device), text(time), text(start), html! { code { (config) } }]
    };
    html! {
        .card {
            .quiet {
                @for (at, load) in mapping.loads.iter().enumerate() { span.key style={ "background:" (colour(at)) } {} (load.device) }
            }
            .tall.fitted[mapping.cut_sets.len() < MAX_FITTED_STAGES] { (drawing(graph, mapping)) }
        }
        details.card {
            summary { b { "Each task" } " with its device and time" }
            .tall { (table(&mapping.task_header(), mapping.task_rows().map(row))) }
        }
    }
}

pub(super) fn loads(mapping: &Mapping, run: Option<&Run>) -> Markup {
    let mut rows = Vec::new();
    for load in &mapping.loads {
        let own = |work: fn(&crate::run::TimedStage) -> Work| {
            let mut stages = run?.stages.iter().filter(|stage| stage.device == load.device).peekable();
            stages.peek().is_some().then(|| stages.map(work).sum::<Work>())
        };
        let predicted =
            own(|stage| stage.predicted).unwrap_or(Work { h2d_ns: load.h2d, run_ns: load.run, d2h_ns: load.d2h });
        rows.push((load.device.as_str(), false, predicted));
        rows.extend(own(|stage| stage.measured).map(|measured| ("", true, measured)));
    }
    let longest = rows.iter().map(|(.., work)| work.total()).max().unwrap_or(0).max(1);
    let row = |&(device, is_measured, work): &(&str, bool, Work)| {
        let parts = [work.h2d_ns, work.run_ns, work.d2h_ns];
        let bar = html! { .bar.measured[is_measured] { @for (at, part) in parts.iter().enumerate() { span.copies[at != 1] style=(width(ratio(*part, longest))) {} } } };
        let labels = [html! { b { (device) } }, text(if is_measured { "measured" } else { "predicted" })];
        labels.into_iter().chain(parts.map(|part| text(mapping.cost(part)))).chain([bar]).collect()
    };
    let predicted = mapping.comparison.iter().map(|rival| (&rival.name, rival.value, rival.illegal.as_ref()));
    html! {
        .card.loads {
            .quiet { span.key {} "kernels" span.key.copies {} "copies" }
            (table(&["Device", "", ">Copies in", ">Kernels", ">Copies out", ""], rows.iter().map(row)))
        }
        .panels {
            @if mapping.loads.len() > 1 {
                figure.card { figcaption { "Other placements, predicted" } (rivals(mapping, mapping.value, predicted)) }
            }
            @if let Some(run) = run.filter(|run| !run.baselines.is_empty()) {
                @let measured = run.baselines.iter().map(|baseline| (&baseline.name, baseline.measured_period_ns, baseline.note.as_ref()));
                figure.card { figcaption { "Baselines, measured" } (rivals(mapping, run.measured_period_ns, measured)) }
            }
        }
    }
}

/// Each has a name, a value if there is one, and a note.
fn rivals<'a>(
    mapping: &Mapping,
    own: Cost,
    rivals: impl Iterator<Item = (&'a String, Option<Cost>, Option<&'a String>)> + Clone,
) -> Markup {
    let longest = rivals.clone().filter_map(|(_, value, _)| value).fold(own, Cost::max);
    let figures = |value: Cost| {
        [text(mapping.cost(value)), text(format!("{:.2}×", ratio(value, own))), bar(ratio(value, longest))]
    };
    let row = |(name, value, reason): (&String, Option<Cost>, Option<&String>)| {
        let none = || [text("–"), text(""), html! { span.quiet { (reason.map_or("", String::as_str)) } }];
        [html! { (name) @if let Some(note) = reason.filter(|_| value.is_some()) { .quiet { (note) } } }]
            .into_iter()
            .chain(value.map_or_else(none, figures))
            .collect()
    };
    let first = [html! { b { "this placement" } }].into_iter().chain(figures(own)).collect();
    html! { .short { (table(&["", &format!(">{}", mapping.quantity()), ">Ratio", ""], [first].into_iter().chain(rivals.map(row)))) } }
}

pub(super) fn timeline(run: &Run) -> Option<Markup> {
    const LEFT: f64 = 170.0;
    const WIDTH: f64 = 1100.0;
    const ROW: f64 = 24.0;
    // It starts where the pipeline has had time to fill, and ends before the record does.
    let (first, last) =
        (run.timeline.iter().map(|span| span.frame).min()?, run.timeline.iter().map(|span| span.frame).max()?);
    let of = |frame: u64| run.timeline.iter().filter(move |span| span.frame == frame);
    let start = of(first + (last - first) / 3).map(|span| span.start_ns).min()?;
    let end =
        of(last).map(|span| span.end_ns).max()?.min(start + PERIODS_SHOWN * run.measured_period_ns).max(start + 1);
    let x = |time: Nanos| {
        (10.0 * (LEFT + (WIDTH - LEFT - 24.0) * (time.clamp(start, end) - start) as f64 / (end - start) as f64)).round()
            / 10.0
    };
    let tracks: IndexSet<_> = run.timeline.iter().map(|span| (&span.device, span.activity)).collect();
    let shown: Vec<_> = run.timeline.iter().filter(|span| span.end_ns > start && span.start_ns < end).collect();
    // Neighbours too thin to tell apart are drawn as one.
    let is_thin = |span: &TimelineSpan| x(span.end_ns) - x(span.start_ns) < 3.0;
    let joins = |a: &&TimelineSpan, b: &&TimelineSpan| {
        (a.stage, a.activity, a.frame) == (b.stage, b.activity, b.frame)
            && is_thin(a)
            && is_thin(b)
            && x(b.start_ns) - x(a.end_ns) < 1.0
    };
    let bottom = ROW * tracks.len() as f64;
    Some(html! {
        .card.scroll {
            svg.chart.wide viewBox={ "0 0 " (WIDTH) " " (bottom + 20.0) } role="img" aria-label="What each device did, over a few periods" {
                @for tick in round_numbers(0.0, (end - start) as f64).into_iter().map(|tick| tick as Nanos) {
                    line.grid x1=(x(start + tick)) x2=(x(start + tick)) y2=(bottom) {}
                    text x=(x(start + tick)) y=(bottom + 15.0) text-anchor="middle" { @if tick == 0 { "0" } @else { (format_time(tick)) } }
                }
                @for (row, (device, activity)) in tracks.iter().enumerate() {
                    text x=(LEFT - 10.0) y=(ROW * row as f64 + 16.0) text-anchor="end" { (clipped(device, 14)) ": " (activity.name()) }
                }
                @for run in shown.chunk_by(joins) {
                    @let (span, until) = (run[0], run[run.len() - 1].end_ns);
                    @let (y, length) = (ROW * tracks.get_index_of(&(&span.device, span.activity)).unwrap_or(0) as f64, x(until) - x(span.start_ns));
                    rect x=(x(span.start_ns)) y=(y + 3.0) width=(format!("{:.1}", (length - 0.6).max(0.8))) height=(ROW - 6.0) fill=(colour(span.frame as usize)) {
                        title { (abridged(run.iter().map(|span| &span.name), 4)) ", frame " (span.frame) ": " (format_time(until - span.start_ns)) }
                    }
                    @if run.len() == 1 && length > 40.0 {
                        text.inside x=(x(span.start_ns) + 4.0) y=(y + 16.0) { (clipped(&span.name, (length / 7.0) as usize - 1)) }
                    }
                }
            }
            p.quiet { "Each frame has its own colour. " code { "--timeline FILE" } " writes this for Perfetto." }
        }
    })
}

pub(super) fn sweeps(mapping: Option<&Mapping>, run: Option<&Run>) -> Option<Markup> {
    let (constants, copies) = (
        run.map(|run| &run.sweep).filter(|sweep| !sweep.is_empty()),
        mapping.filter(|mapping| !mapping.sweep.is_empty()),
    );
    (constants.is_some() || copies.is_some()).then(|| html! {
        @if let Some(points) = constants { (quality_sweep(points)) }
        @if let Some(mapping) = copies {
            figure.card {
                figcaption { "With the cost of every copy scaled" }
                (table(&[">Copies", &format!(">{}", mapping.quantity()), "Placement", "Tasks"], mapping.sweep.iter().map(|point| {
                    vec![text(format!("×{}", point.transfer_scale)), text(mapping.cost(point.value)), text(point.status.to_string()), text(point.shares())]
                })))
            }
        }
    })
}

fn quality_sweep(points: &[SweepPoint]) -> Markup {
    let row = |point: &SweepPoint| {
        let label = html! { @if point.on_front { b { (point.label()) } } @else { (point.label()) } };
        vec![
            label,
            text(format_time(point.predicted_period_ns)),
            text(format_time(point.measured_period_ns)),
            text(qualities(&point.quality)),
        ]
    };
    html! {
        .card.panels {
            @if let Some(name) = points[0].quality.keys().next() { figure { figcaption { "Quality against speed" } (quality_chart(points, name)) } }
            figure {
                figcaption { (counted(points.len(), "point")) }
                (table(&["Constants", ">Predicted", ">Measured", "Quality"], points.iter().map(row)))
                @if points.iter().any(|point| point.on_front) { p.quiet { "Those on the Pareto front are bold, and filled in the plot. Grey dots are baselines." } }
            }
        }
    }
}

fn quality_chart(points: &[SweepPoint], name: &str) -> Markup {
    let mut placed: Vec<_> = points
        .iter()
        .filter_map(|point| Some(([*point.quality.get(name)?, point.measured_period_ns as f64], point)))
        .collect();
    placed.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let of_baselines = |([error, _], point): &([f64; 2], &SweepPoint)| {
        point
            .baselines
            .iter()
            .filter_map(|baseline| Some([*error, baseline.measured_period_ns? as f64]))
            .collect::<Vec<_>>()
    };
    let baselines: Vec<_> = placed.iter().flat_map(of_baselines).collect();
    let all = |along: usize| placed.iter().map(|(place, _)| place).chain(&baselines).map(move |place| place[along]);
    let chart = Chart {
        x: Axis::new(name, all(0), three_figures),
        y: Axis::new("measured period", all(1), |time| format_time(time as Nanos)),
    };
    let marks = html! {
        (chart.cloud("", baselines.iter().copied()))
        (chart.stairs(placed.iter().filter(|(_, point)| point.on_front).map(|(place, _)| *place)))
        @for (place, point) in &placed {
            (chart.dot(if point.on_front { "solid" } else { "hollow" }, *place, &point.label()))
            @if placed.len() <= 12 { (chart.label(*place, &clipped(&point.label(), 24))) }
        }
    };
    chart.draw("Period against error", marks)
}
