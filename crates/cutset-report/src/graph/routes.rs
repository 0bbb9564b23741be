//! The way of each link. It leaves its node at the bottom and enters the other at the top, and passes behind none.
//!
//! It runs across only in the gaps between rows, and down or up only where no node is.

use super::layout::{Arrangement, Place};
use super::nodes::{Link, NodeGraph};

/// Links from different nodes keep apart on so many tracks, in a gap and beside a column.
const TRACKS: usize = 5;
const TRACK_SPACING: f64 = 4.0;

/// The corners of a line.
pub(super) fn route(layout: &Arrangement, graph: &NodeGraph, link: Link) -> Vec<Place> {
    let size = &layout.size;
    let from = layout.places[link.from];
    let to = layout.places[link.to];
    let at = |x, y| Place { x, y };
    let start = at(from.x, from.y + size.height);
    let is_in_one_column = graph.nodes[link.from].column == graph.nodes[link.to].column;
    if is_in_one_column && to.y - start.y <= size.gap_below {
        return vec![start, to];
    }

    let track = (link.from % TRACKS + 1) as f64;
    let into_the_gap = size.gap_below * track / (TRACKS + 1) as f64;
    let below = start.y + into_the_gap;
    let above = to.y - size.gap_below + into_the_gap;
    let beside_the_column = layout.columns[graph.nodes[link.to].column].left - track * TRACK_SPACING;
    // A drawing without labels has too many nodes to look for a shorter way.
    let is_clear = |x: &f64| is_in_one_column && size.has_label && is_clear(layout, *x, below, above);
    let down = [from.x, to.x].into_iter().find(is_clear).unwrap_or(beside_the_column);
    vec![start, at(from.x, below), at(down, below), at(down, above), at(to.x, above), to]
}

/// Whether a line down at `x` meets no node between two heights.
fn is_clear(layout: &Arrangement, x: f64, top: f64, bottom: f64) -> bool {
    let reach = layout.size.width / 2.0 + TRACK_SPACING;
    !layout.places.iter().any(|place| (top..bottom).contains(&place.y) && (place.x - x).abs() < reach)
}
