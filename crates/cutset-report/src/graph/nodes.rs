//! The nodes of a drawing and their links. Many instances of one task become one node.

use std::collections::BTreeSet;

use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerTask, filled};

use super::columns::{Column, DrawnTask};

/// So many instances of a task in one stage, or more, are drawn as one node.
const MIN_FOLDED: usize = 4;
/// More would be a solid blot, and cost a browser hundreds of megabytes.
const MAX_LINKS: usize = 200_000;

pub(super) struct NodeGraph {
    /// Every link goes from an earlier node to a later one.
    pub nodes: Vec<TaskNode>,
    pub links: BTreeSet<Link>,
    /// Whether the graph has more links than are drawn.
    pub lacks_links: bool,
}

pub(super) struct TaskNode {
    pub label: String,
    pub time: Cost,
    pub device: DeviceId,
    pub column: usize,
}

/// Both ends are positions among the nodes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
}

impl NodeGraph {
    pub fn of(graph: &CostGraph, columns: &[Column]) -> Self {
        let mut nodes = Vec::new();
        let mut node_of: PerTask<usize> = filled(0, graph.tasks.len());
        for (number, column) in columns.iter().enumerate() {
            for members in folded(&column.tasks) {
                for task in members {
                    node_of[task.id] = nodes.len();
                }
                nodes.push(TaskNode::of(members, number));
            }
        }
        let links = graph.edges().map(|edge| Link { from: node_of[edge.from], to: node_of[edge.to] });
        let mut drawn = BTreeSet::new();
        for link in links.filter(|link| link.from != link.to) {
            if drawn.len() == MAX_LINKS && !drawn.contains(&link) {
                return Self { nodes, links: drawn, lacks_links: true };
            }
            drawn.insert(link);
        }
        Self { nodes, links: drawn, lacks_links: false }
    }
}

impl TaskNode {
    fn of(members: &[DrawnTask], column: usize) -> Self {
        let first = &members[0];
        let label = match family(first.name) {
            Some(family) if members.len() > 1 => format!("{} × {family}", members.len()),
            _ => first.name.to_owned(),
        };
        Self { label, time: members.iter().map(|task| task.time).sum(), device: first.device, column }
    }
}

/// The tasks of each node.
fn folded<'a>(tasks: &'a [DrawnTask<'a>]) -> impl Iterator<Item = &'a [DrawnTask<'a>]> {
    let are_alike = |a: &DrawnTask, b: &DrawnTask| {
        family(a.name).is_some() && family(a.name) == family(b.name) && a.device == b.device
    };
    tasks.chunk_by(are_alike).flat_map(|alike| alike.chunks(if alike.len() >= MIN_FOLDED { alike.len() } else { 1 }))
}

/// `cost` for the task `cost[3]`.
pub(crate) fn family(task: &str) -> Option<&str> {
    task.split_once('[').map(|(family, _)| family)
}
