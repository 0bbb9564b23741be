//! Where the nodes go. Columns stand side by side, and within one the data flows down.
//!
//! All columns have their rows at the same heights, so the gaps between rows run through the whole drawing.

use std::collections::BTreeMap;

use super::nodes::NodeGraph;

/// The room between two columns.
pub(super) const GUTTER: f64 = 110.0;
/// The room beside the outer columns, in which links run past the first.
pub(super) const SIDE_MARGIN: f64 = 28.0;
const TOP: f64 = 72.0;
const MIN_COLUMN_WIDTH: f64 = 150.0;
/// With more nodes than this, they lose their labels.
const MAX_LABELLED: usize = 90;
/// A drawing without labels is squeezed towards this height, so that it can be seen whole.
const BARE_HEIGHT: f64 = 560.0;
const MAX_SQUEEZE: f64 = 0.25;
const SQUEEZE_STEPS: f64 = 32.0;

pub(super) struct Arrangement {
    pub size: NodeSize,
    /// The middle of each node's upper edge.
    pub places: Vec<Place>,
    pub columns: Vec<ColumnEdges>,
}

pub(super) struct NodeSize {
    pub has_label: bool,
    pub width: f64,
    pub height: f64,
    gap_beside: f64,
    pub gap_below: f64,
    /// A longer row wraps.
    per_row: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub x: f64,
    pub y: f64,
}

pub(super) struct ColumnEdges {
    pub left: f64,
    pub right: f64,
}

/// A column's nodes, by their depth in it.
type Layers = BTreeMap<usize, Vec<usize>>;

impl NodeSize {
    const LABELLED: Self =
        Self { has_label: true, width: 132.0, height: 36.0, gap_beside: 14.0, gap_below: 28.0, per_row: 5 };
    const BARE: Self =
        Self { has_label: false, width: 10.0, height: 8.0, gap_beside: 6.0, gap_below: 8.0, per_row: 14 };
}

impl Arrangement {
    pub fn of(graph: &NodeGraph, column_count: usize) -> Self {
        let count = graph.nodes.len();
        let size = if count <= MAX_LABELLED { NodeSize::LABELLED } else { NodeSize::BARE };
        let mut layout = Self { size, places: vec![Place::default(); count], columns: Vec::new() };

        let above = predecessors_in_column(graph);
        let mut layers_by_column = vec![Layers::new(); column_count];
        for (node, depth) in depths(&above).into_iter().enumerate() {
            layers_by_column[graph.nodes[node].column].entry(depth).or_default().push(node);
        }
        for layers in layers_by_column {
            layout.add_column(layers, &above);
        }
        if !layout.size.has_label {
            layout.squeeze();
        }
        layout
    }

    /// The lower edge of the lowest node.
    pub fn bottom(&self) -> f64 {
        self.places.iter().map(|place| place.y).fold(TOP, f64::max) + self.size.height
    }

    /// Within a layer, the nodes are in the order of the nodes above them, so that few links cross.
    fn add_column(&mut self, layers: Layers, above: &[Vec<usize>]) {
        let size = &self.size;
        let pitch = size.width + size.gap_beside;
        let longest_row = layers.values().map(Vec::len).max().unwrap_or(1).min(size.per_row);
        let width = (longest_row as f64 * pitch).max(MIN_COLUMN_WIDTH);
        let left = self.columns.last().map_or(SIDE_MARGIN, |last| last.right + GUTTER);
        let mut y = TOP;
        for mut layer in layers.into_values() {
            layer.sort_by(|a, b| self.mean_x(&above[*a]).total_cmp(&self.mean_x(&above[*b])));
            for row in layer.chunks(size.per_row) {
                let first_x = left + (width - (row.len() - 1) as f64 * pitch) / 2.0;
                for (position, node) in row.iter().enumerate() {
                    self.places[*node] = Place { x: first_x + position as f64 * pitch, y };
                }
                y += size.height + size.gap_below;
            }
        }
        self.columns.push(ColumnEdges { left, right: left + width });
    }

    fn mean_x(&self, nodes: &[usize]) -> f64 {
        nodes.iter().map(|node| self.places[*node].x).sum::<f64>() / nodes.len().max(1) as f64
    }

    fn squeeze(&mut self) {
        let height = self.places.iter().map(|place| place.y - TOP).fold(1.0, f64::max);
        let factor = (BARE_HEIGHT / height).clamp(MAX_SQUEEZE, 1.0);
        // Heights stay short as text if they are whole quarters.
        let factor = (factor * SQUEEZE_STEPS).floor() / SQUEEZE_STEPS;
        for place in &mut self.places {
            place.y = TOP + (place.y - TOP) * factor;
        }
        self.size.height *= factor;
        self.size.gap_below *= factor;
    }
}

/// For each node, those in its own column that link to it.
fn predecessors_in_column(graph: &NodeGraph) -> Vec<Vec<usize>> {
    let mut above = vec![Vec::new(); graph.nodes.len()];
    for link in graph.links.iter().filter(|link| graph.nodes[link.from].column == graph.nodes[link.to].column) {
        above[link.to].push(link.from);
    }
    above
}

/// Each node is below all that it follows. One that follows nothing goes just above the first that follows it.
fn depths(above: &[Vec<usize>]) -> Vec<usize> {
    let mut depths = vec![0; above.len()];
    let mut first_follower_depths = vec![None::<usize>; above.len()];
    for (node, predecessors) in above.iter().enumerate() {
        let depth = predecessors.iter().map(|earlier| depths[*earlier] + 1).max().unwrap_or(0);
        depths[node] = depth;
        for &earlier in predecessors {
            let least = first_follower_depths[earlier].get_or_insert(depth);
            *least = depth.min(*least);
        }
    }
    for (node, follower_depth) in first_follower_depths.into_iter().enumerate() {
        if let Some(follower_depth) = follower_depth.filter(|_| above[node].is_empty()) {
            depths[node] = follower_depth - 1;
        }
    }
    depths
}
