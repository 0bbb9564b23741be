//! The task graph with its placement, as DOT and as SVG.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cutset_plan::cost_graph::CostGraph;
use indexmap::IndexSet;
use maud::{Markup, PreEscaped, html};

use crate::map::Mapping;
use crate::text::{abridged, clipped, counted};

/// Readable on white and on near-black, and apart for most kinds of colour blindness.
const COLOURS: [&str; 8] = ["#3b82d6", "#e8862a", "#2fa37a", "#c765b4", "#d9534f", "#8d7be0", "#a39a2b", "#35a8c2"];
const STYLE: &str = "
.graph text { font: 12px system-ui, sans-serif; fill: var(--ink, #1d232b) }
.graph .quiet { font-size: 11px; fill: var(--quiet, #5d6774) }
.graph .edge { fill: none; opacity: .6 }
.graph .cut { stroke: var(--ink, #1d232b); stroke-width: 1.5; stroke-dasharray: 6 4 }
.graph .backing { fill: var(--card, #fff) }";

/// With more nodes than this, they lose their labels.
const MAX_LABELLED: usize = 90;
/// So many instances of a task in one stage, or more, are drawn as one node.
const MIN_FOLDED: usize = 4;
const BARE_HEIGHT: f64 = 560.0;
const MAX_SQUEEZE: f64 = 0.25;
const MIN_COLUMN: f64 = 150.0;
const GUTTER: f64 = 110.0;
const TOP: f64 = 50.0;
const MAX_CUT_LINES: usize = 6;

pub(crate) fn colour(at: usize) -> &'static str {
    COLOURS[at % COLOURS.len()]
}

/// Each stage is a cluster, and the edges of cut-sets are dashed.
pub fn dot(graph: &CostGraph, mapping: &Mapping) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
    };
    let mut text =
        format!("digraph {} {{\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\"]\n", quoted(&graph.name));
    let (columns, mut column_of) = (columns(graph, mapping), vec![0; graph.tasks.len()]);
    for (at, (title, tasks)) in columns.iter().enumerate() {
        _ = writeln!(text, "  subgraph cluster_{at} {{\n    label={}", quoted(title));
        for &task in tasks {
            let (name, fill) = (&graph.tasks.raw[task].name, colour(device_of(graph, mapping, task)));
            let label = quoted(&format!("{name}\n{} on {}", mapping.cost(mapping.time[name]), mapping.placement[name]));
            _ = writeln!(text, "    t{task} [label={label}, fillcolor=\"{fill}40\"]");
            column_of[task] = at;
        }
        text += "  }\n";
    }
    for (buffer, from) in graph.buffers.iter().filter_map(|buffer| Some((buffer, buffer.producer?.0))) {
        for to in buffer.consumers.iter().map(|consumer| consumer.0) {
            let style = if column_of[from] == column_of[to] { "" } else { ", style=dashed, color=\"#c2410c\"" };
            _ = writeln!(text, "  t{from} -> t{to} [label={}{style}]", quoted(&buffer.name));
        }
    }
    text + "}\n"
}

/// A file of its own.
pub fn svg(graph: &CostGraph, mapping: &Mapping) -> String {
    drawing(graph, mapping).into_string()
}

/// Stages stand side by side with their cut-sets between them, and within one the data flows down.
pub(crate) fn drawing(graph: &CostGraph, mapping: &Mapping) -> Markup {
    let columns = columns(graph, mapping);
    let (mut nodes, node_of) = fold(graph, mapping, &columns);
    let edges: BTreeSet<_> =
        graph.edges().map(|edge| (node_of[edge.from.0], node_of[edge.to.0])).filter(|(from, to)| from != to).collect();
    let mut size = if nodes.len() <= MAX_LABELLED { Size::LABELLED } else { Size::BARE };
    let spans = arrange(&mut nodes, &edges, columns.len(), &size);
    if !size.has_labels {
        // A deep graph is squeezed, so that it can be seen whole.
        let squeeze = (BARE_HEIGHT / nodes.iter().map(|node| node.y - TOP).fold(1.0, f64::max)).clamp(MAX_SQUEEZE, 1.0);
        nodes.iter_mut().for_each(|node| node.y = TOP + ((node.y - TOP) * squeeze * 10.0).round() / 10.0);
        (size.height, size.gaps[1]) = (size.height * squeeze, size.gaps[1] * squeeze + 0.2);
    }
    let cut_lines = mapping
        .cut_sets
        .iter()
        .map(|cut| cut.len().min(MAX_CUT_LINES + 1))
        .max()
        .filter(|_| columns.len() > 1)
        .unwrap_or(0);
    let bottom = nodes.iter().map(|node| node.y).fold(TOP, f64::max) + size.height + 14.0;
    let (width, height) = (spans[spans.len() - 1][1] + 20.0, bottom + 14.0 * cut_lines as f64 + 12.0);
    html! {
        svg.graph xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) } width=(width) height=(height) role="img" {
            title { "The task graph" }
            style { (PreEscaped(STYLE)) }
            rect.backing width=(width) height=(height) {}
            @for ((title, tasks), [left, right]) in columns.iter().zip(&spans) {
                text x=((left + right) / 2.0) y="16" text-anchor="middle" font-weight="600" { (clipped(title, 36)) }
                text.quiet x=((left + right) / 2.0) y="31" text-anchor="middle" { (counted(tasks.len(), "task")) }
            }
            @for (from, to) in &edges {
                path.edge stroke=(colour(nodes[*from].device)) d=(route(&nodes[*from], &nodes[*to], &size)) {}
            }
            @for (cut, [_, right]) in mapping.cut_sets.iter().zip(&spans[..spans.len() - 1]) {
                @let x = right + GUTTER / 2.0;
                line.cut x1=(x) x2=(x) y1="24" y2=(bottom) { title { (clipped(&abridged(cut, 40), 2000)) } }
                text.quiet x=(x) y="16" text-anchor="middle" { "cut-set" }
                @for (name, line) in cut.iter().take(MAX_CUT_LINES + 1).zip(1..) {
                    text.quiet x=(x) y=(bottom + 14.0 * line as f64) text-anchor="middle" {
                        @if line > MAX_CUT_LINES && cut.len() > line { "and " (cut.len() - MAX_CUT_LINES) " more" } @else { (clipped(name, 30)) }
                    }
                }
            }
            @for node in &nodes {
                @let (x, detail) = (node.x - size.width / 2.0, format!("{} on {}", mapping.cost(node.time), graph.devices.raw[node.device].name));
                g {
                    title { (clipped(&node.label, 200)) ": " (clipped(&detail, 200)) }
                    @if size.has_labels { rect.backing x=(x) y=(node.y) width=(size.width) height=(size.height) rx="6" {} }
                    rect x=(x) y=(node.y) width=(size.width) height=(size.height) rx=(size.height / 6.0) fill=(colour(node.device))
                        stroke=(colour(node.device)) fill-opacity=(if size.has_labels { 0.2 } else { 0.9 }) {}
                    @if size.has_labels {
                        text x=(node.x) y=(node.y + 15.0) text-anchor="middle" { (clipped(&node.label, 20)) }
                        text.quiet x=(node.x) y=(node.y + 29.0) text-anchor="middle" { (clipped(&detail, 22)) }
                    }
                }
            }
        }
    }
}

struct Size {
    has_labels: bool,
    width: f64,
    height: f64,
    gaps: [f64; 2],
    /// A longer row wraps.
    per_row: usize,
}

impl Size {
    const LABELLED: Self = Self { has_labels: true, width: 132.0, height: 36.0, gaps: [14.0, 22.0], per_row: 5 };
    const BARE: Self = Self { has_labels: false, width: 10.0, height: 8.0, gaps: [6.0, 8.0], per_row: 14 };
}

#[derive(Default)]
struct Node {
    label: String,
    time: u64,
    device: usize,
    column: usize,
    /// The middle of its upper edge.
    x: f64,
    y: f64,
}

fn device_of(graph: &CostGraph, mapping: &Mapping, task: usize) -> usize {
    graph.device_named(&mapping.placement[task]).expect("a mapping has its graph's devices").0
}

/// Each with its title and its tasks, in order. A schedule has no stages to speak of, and so one column.
fn columns(graph: &CostGraph, mapping: &Mapping) -> Vec<(String, Vec<usize>)> {
    let names: IndexSet<_> = graph.tasks.iter().map(|task| &task.name).collect();
    let ids = |stage: &crate::map::StageSummary| {
        stage.tasks.iter().filter_map(|name| names.get_index_of(name)).collect::<Vec<_>>()
    };
    match mapping.start.is_empty() {
        true => mapping
            .stages
            .iter()
            .zip(1..)
            .map(|(stage, number)| (format!("stage {number} on {}", stage.device), ids(stage)))
            .collect(),
        false => vec![("one frame".into(), mapping.stages.iter().flat_map(ids).collect())],
    }
}

/// The nodes, in an order in which edges go forward, and each task's.
fn fold(graph: &CostGraph, mapping: &Mapping, columns: &[(String, Vec<usize>)]) -> (Vec<Node>, Vec<usize>) {
    let (mut nodes, mut node_of) = (Vec::new(), vec![0; graph.tasks.len()]);
    let kind = |task: &usize| {
        (graph.tasks.raw[*task].name.split_once('[').map(|(family, _)| family), device_of(graph, mapping, *task))
    };
    for (column, (_, tasks)) in columns.iter().enumerate() {
        for run in tasks.chunk_by(|a, b| kind(a).0.is_some() && kind(a) == kind(b)) {
            for members in run.chunks(if run.len() >= MIN_FOLDED { run.len() } else { 1 }) {
                let (family, device) = kind(&members[0]);
                let folded = family.filter(|_| members.len() > 1).map(|family| format!("{} × {family}", members.len()));
                let time = members.iter().map(|task| mapping.time[*task]).sum();
                members.iter().for_each(|task| node_of[*task] = nodes.len());
                nodes.push(Node {
                    label: folded.unwrap_or_else(|| graph.tasks.raw[members[0]].name.clone()),
                    time,
                    device,
                    column,
                    ..Node::default()
                });
            }
        }
    }
    (nodes, node_of)
}

/// Places each node below those that it follows in its column. Returns each column's left and right edge.
fn arrange(nodes: &mut [Node], edges: &BTreeSet<(usize, usize)>, columns: usize, size: &Size) -> Vec<[f64; 2]> {
    let (mut depths, mut above) = (vec![0; nodes.len()], vec![Vec::new(); nodes.len()]);
    for &(from, to) in edges.iter().filter(|(from, to)| nodes[*from].column == nodes[*to].column) {
        depths[to] = depths[to].max(depths[from] + 1);
        above[to].push(from);
    }
    // One that follows nothing goes just above the first that follows it.
    let mut latest = vec![None::<usize>; nodes.len()];
    for (to, from) in above.iter().enumerate().flat_map(|(to, froms)| froms.iter().map(move |from| (to, *from))) {
        latest[from] = latest[from].into_iter().chain([depths[to] - 1]).min();
    }
    (0..nodes.len()).filter(|at| above[*at].is_empty()).for_each(|at| depths[at] = latest[at].unwrap_or(0));
    let mut layers: Vec<BTreeMap<usize, Vec<usize>>> = vec![BTreeMap::new(); columns];
    nodes.iter().enumerate().for_each(|(at, node)| layers[node.column].entry(depths[at]).or_default().push(at));
    let (pitch, mut spans) = (size.width + size.gaps[0], Vec::<[f64; 2]>::new());
    for layers in layers {
        let widest = layers.values().map(Vec::len).max().unwrap_or(1).min(size.per_row);
        let (left, width) =
            (spans.last().map_or(20.0, |[_, right]| right + GUTTER), (widest as f64 * pitch).max(MIN_COLUMN));
        let mut y = TOP;
        for mut layer in layers.into_values() {
            let pull =
                |at: &usize| above[*at].iter().map(|from| nodes[*from].x).sum::<f64>() / above[*at].len().max(1) as f64;
            layer.sort_by(|a, b| pull(a).total_cmp(&pull(b)));
            for row in layer.chunks(size.per_row) {
                let first = left + (width - (row.len() - 1) as f64 * pitch) / 2.0;
                row.iter()
                    .enumerate()
                    .for_each(|(place, at)| (nodes[*at].x, nodes[*at].y) = (first + place as f64 * pitch, y));
                y += size.height + size.gaps[1];
            }
        }
        spans.push([left, left + width]);
    }
    spans
}

fn route(from: &Node, to: &Node, size: &Size) -> String {
    let (half, middle) = (size.width / 2.0, size.height / 2.0);
    let points = if from.column != to.column {
        let ([x1, x2], [y1, y2]) = ([from.x + half, to.x - half], [from.y + middle, to.y + middle]);
        [x1, y1, x2 - GUTTER / 2.0, y1, x2 - GUTTER / 2.0, y2, x2, y2]
    } else if from.x == to.x && to.y - from.y > size.height + size.gaps[1] {
        // A straight line would hide behind the nodes in between.
        let (x, bow) = (from.x - half, (8.0 + (to.y - from.y) / 12.0).min(30.0));
        [x, from.y + middle, x - bow, from.y + middle, x - bow, to.y + middle, x, to.y + middle]
    } else {
        let (start, bend) = (from.y + size.height, size.gaps[1] / 2.0);
        [from.x, start, from.x, start + bend, to.x, to.y - bend, to.x, to.y]
    };
    let [x0, y0, x1, y1, x2, y2, x3, y3] = points.map(f64::round);
    format!("M{x0} {y0}C{x1} {y1} {x2} {y2} {x3} {y3}")
}
