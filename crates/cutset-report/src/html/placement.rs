//! The section that draws the task graph on its devices.

use cutset_plan::cost_graph::CostGraph;
use maud::{Markup, html};

use super::widgets::{code, table, text};
use crate::graph::drawing;
use crate::map::Mapping;
use crate::palette::colour;

/// A drawing of more stages scrolls, since it would be unreadable at the page's width.
const MAX_FITTED_STAGES: usize = 4;

pub(super) fn section(graph: &CostGraph, mapping: &Mapping) -> Option<Markup> {
    if !mapping.has_a_choice() && mapping.loops.is_empty() {
        return None;
    }
    let row = |[task, device, time, start, config]: [String; 5]| {
        vec![text(task), text(device), text(time), text(start), code(config)]
    };
    Some(html! {
        .card {
            .quiet {
                @for (number, load) in mapping.loads.iter().enumerate() {
                    span.key style={ "background:" (colour(number)) } {} (load.device)
                }
            }
            .tall.fitted[mapping.cut_sets.len() < MAX_FITTED_STAGES] { (drawing(graph, mapping)) }
            @for remark in mapping.loop_remarks() { p.quiet { (remark) } }
        }
        details.card {
            summary { b { "Each task" } " with its device and time" }
            .tall { (table(&mapping.task_header(), mapping.task_rows().map(row))) }
        }
    })
}
