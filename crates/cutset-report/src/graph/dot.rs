//! The task graph for Graphviz.

use std::fmt::Write;

use cutset_plan::cost_graph::CostGraph;
use cutset_plan::ids::{PerTask, filled};

use super::columns::columns;
use crate::map::Mapping;
use crate::palette::colour;

/// Each stage is a cluster, and the edges of cut-sets are dashed.
pub fn dot(graph: &CostGraph, mapping: &Mapping) -> String {
    let mut text = format!("digraph {} {{\n", quoted(&graph.name));
    text += "  rankdir=LR\n  node [shape=box, style=\"rounded,filled\"]\n";

    let mut cluster_of: PerTask<usize> = filled(0, graph.tasks.len());
    for (cluster, column) in columns(graph, mapping).iter().enumerate() {
        _ = writeln!(text, "  subgraph cluster_{cluster} {{\n    label={}", quoted(&column.title));
        for task in &column.tasks {
            let label = format!("{}\n{} on {}", task.name, mapping.cost(task.time), graph.devices[task.device].name);
            let fill = colour(task.device.0);
            _ = writeln!(text, "    t{} [label={}, fillcolor=\"{fill}40\"]", task.id.0, quoted(&label));
            cluster_of[task.id] = cluster;
        }
        text += "  }\n";
    }

    for buffer in &graph.buffers {
        let Some(from) = buffer.producer else { continue };
        for &to in &buffer.consumers {
            let style = if cluster_of[from] == cluster_of[to] { "" } else { ", style=dashed, color=\"#c2410c\"" };
            _ = writeln!(text, "  t{} -> t{} [label={}{style}]", from.0, to.0, quoted(&buffer.name));
        }
    }
    text + "}\n"
}

/// Graphviz also reads HTML's entities in a label.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    format!("\"{escaped}\"")
}
