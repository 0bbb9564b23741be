//! The task graph as SVG, with the cut-sets between its stages.

use cutset_plan::cost_graph::CostGraph;
use maud::{Markup, PreEscaped, html};

use super::columns::{Column, columns};
use super::layout::{Arrangement, ColumnEdges, GUTTER, NodeSize, Place, SIDE_MARGIN};
use super::nodes::{NodeGraph, TaskNode};
use super::routes::route;
use crate::map::{Mapping, MappingObjective};
use crate::palette::colour;
use crate::text::{abridged, clipped, counted};

const STYLE: &str = "
.graph text { font: 12px system-ui, sans-serif; fill: var(--ink, #1d232b) }
.graph .quiet { font-size: 11px; fill: var(--quiet, #5d6774) }
.graph .limit { font-size: 11px; font-weight: 600; fill: var(--cut, #c2410c) }
.graph .edge { fill: none; opacity: .6; stroke-linejoin: round }
.graph .cut { stroke: var(--ink, #1d232b); stroke-width: 1.5; stroke-dasharray: 6 4 }
.graph .backing { fill: var(--card, #fff) }";

/// In a narrow window the drawing shrinks only so far, and then scrolls. Its smallest text keeps 10 pixels.
const MIN_SCALE: f64 = 0.92;
const LINE_HEIGHT: f64 = 14.0;
/// A longer cut-set gets one more line, which counts the rest.
const MAX_NAMED_BUFFERS: usize = 6;

/// A file of its own.
pub fn svg(graph: &CostGraph, mapping: &Mapping) -> String {
    let has_a_bottleneck = mapping.objective == MappingObjective::Throughput;
    drawing(graph, mapping, has_a_bottleneck.then_some(&mapping.bottleneck)).into_string()
}

/// The stages of the device `bottleneck` are marked as such.
pub(crate) fn drawing(graph: &CostGraph, mapping: &Mapping, bottleneck: Option<&str>) -> Markup {
    let columns = columns(graph, mapping);
    let node_graph = NodeGraph::of(graph, &columns);
    let layout = Arrangement::of(&node_graph, columns.len());

    let cut_sets = &mapping.cut_sets[..mapping.cut_sets.len().min(columns.len().saturating_sub(1))];
    let cut_lines = cut_sets.iter().map(|buffers| cut_set_lines(buffers).len()).max().unwrap_or(0);
    let bottom = layout.bottom() + LINE_HEIGHT;
    let width = layout.columns.last().map_or(0.0, |last| last.right) + SIDE_MARGIN;
    let height = bottom + LINE_HEIGHT * cut_lines as f64 + 12.0;
    html! {
        svg.graph xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (width) " " (height) }
            width=(width) height=(height) style={ "min-width:" ((width * MIN_SCALE).round()) "px" } role="img" {
            title { "The task graph" }
            style { (PreEscaped(STYLE)) }
            rect.backing width=(width) height=(height) {}
            @for (column, extent) in columns.iter().zip(&layout.columns) { (heading(mapping, column, extent, bottleneck)) }
            @for link in &node_graph.links {
                @let device = node_graph.nodes[link.from].device;
                path.edge stroke=(colour(device.0)) d=(line(&route(&layout, &node_graph, *link))) {}
            }
            @if node_graph.lacks_links {
                text.quiet x=(SIDE_MARGIN) y=(height - 2.0) { "Only the first " (node_graph.links.len()) " edges are drawn" }
            }
            @for (buffers, before) in cut_sets.iter().zip(&layout.columns) {
                (cut_set(buffers, before.right + GUTTER / 2.0, bottom))
            }
            @for (node, place) in node_graph.nodes.iter().zip(&layout.places) {
                @let detail = format!("{} on {}", mapping.cost(node.time), graph.devices[node.device].name);
                (node_box(node, &detail, *place, &layout.size))
            }
        }
    }
}

fn heading(mapping: &Mapping, column: &Column, extent: &ColumnEdges, bottleneck: Option<&str>) -> Markup {
    let x = (extent.left + extent.right) / 2.0;
    let is_the_bottleneck =
        column.stage.zip(bottleneck).is_some_and(|(stage, device)| stage.devices.iter().any(|own| own == device));
    html! {
        text x=(x) y="16" text-anchor="middle" font-weight="600" { (clipped(&column.title, 30)) }
        text.quiet.total x=(x) y="31" text-anchor="middle" {
            (counted(column.tasks.len(), "task"))
            @if let Some(stage) = column.stage { ", " (mapping.cost(stage.time)) " a frame" }
        }
        @if is_the_bottleneck { text.limit x=(x) y="44" text-anchor="middle" { "the bottleneck" } }
    }
}

fn line(corners: &[Place]) -> String {
    let tenths = |length: f64| (length * 10.0).round() / 10.0;
    let points: Vec<_> = corners.iter().map(|corner| format!("{} {}", tenths(corner.x), tenths(corner.y))).collect();
    format!("M{}", points.join("L"))
}

fn cut_set(buffers: &[String], x: f64, bottom: f64) -> Markup {
    html! {
        line.cut x1=(x) x2=(x) y1="24" y2=(bottom) { title { (clipped(&abridged(buffers, 40), 2000)) } }
        text.quiet x=(x) y="16" text-anchor="middle" { "cut-set" }
        @for (line, number) in cut_set_lines(buffers).iter().zip(1u32..) {
            text.quiet x=(x) y=(bottom + LINE_HEIGHT * f64::from(number)) text-anchor="middle" { (line) }
        }
    }
}

fn cut_set_lines(buffers: &[String]) -> Vec<String> {
    let mut lines: Vec<_> = buffers.iter().take(MAX_NAMED_BUFFERS + 1).map(|name| clipped(name, 30)).collect();
    if buffers.len() > lines.len() {
        lines[MAX_NAMED_BUFFERS] = format!("and {} more", buffers.len() - MAX_NAMED_BUFFERS);
    }
    lines
}

fn node_box(node: &TaskNode, detail: &str, place: Place, size: &NodeSize) -> Markup {
    let left = place.x - size.width / 2.0;
    let colour = colour(node.device.0);
    html! {
        g {
            title { (clipped(&node.label, 200)) ": " (clipped(detail, 200)) }
            @if size.has_label { rect.backing x=(left) y=(place.y) width=(size.width) height=(size.height) rx="6" {} }
            rect x=(left) y=(place.y) width=(size.width) height=(size.height) rx=(size.height / 6.0)
                fill=(colour) stroke=(colour) fill-opacity=(if size.has_label { 0.2 } else { 0.9 }) {}
            @if size.has_label {
                text x=(place.x) y=(place.y + 15.0) text-anchor="middle" { (clipped(&node.label, 20)) }
                text.quiet x=(place.x) y=(place.y + 29.0) text-anchor="middle" { (clipped(detail, 22)) }
            }
        }
    }
}
