//! The section that draws the task graph on its devices.

use cutset_plan::cost_graph::CostGraph;
use maud::{Markup, html};

use super::widgets::{code, table, text};
use crate::graph::drawing;
use crate::map::Mapping;
use crate::palette::colour;

pub(super) fn section(graph: &CostGraph, mapping: &Mapping, bottleneck: Option<&str>) -> Option<Markup> {
    if !mapping.has_a_choice() && mapping.loops.is_empty() {
        return None;
    }
    let row = |[task, device, time, start, config]: [String; 5]| {
        vec![text(task), text(device), text(time), text(start), code(config)]
    };
    Some(html! {
        .card {
            .quiet {
                @for (number, label) in legend(mapping) { span.key style={ "background:" (colour(number)) } {} (label) }
            }
            .tall { (drawing(graph, mapping, bottleneck)) }
            @for remark in mapping.loop_remarks().chain(mapping.split_remarks()) { p.quiet { (remark) } }
        }
        details.card {
            summary { b { "Each task" } " with its device and time" }
            .tall { (table(&mapping.task_header(), mapping.task_rows().map(row))) }
        }
    })
}

/// The devices whose colours are in the drawing, by their numbers. A replicated stage has that of its first.
fn legend(mapping: &Mapping) -> impl Iterator<Item = (usize, String)> {
    mapping.loads.iter().enumerate().filter_map(|(number, load)| {
        let stage = mapping.stages.iter().find(|stage| stage.device == load.device)?;
        Some((number, mapping.devices_of(stage)))
    })
}
