//! A bound on the period and the latency that counts copies, and needs no solver.
//!
//! For any weights, the weighted mean of the loads is at most the period. Keep only one consumer of each buffer, so
//! that the edges form a forest: the least weighted sum is then found exactly, from the leaves up. On a graph that
//! is a forest already, as a chain is, this solves the latency outright.

use std::cmp::Reverse;

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostBuffer};
use cutset_plan::ids::{BufferId, DeviceId, PerDevice, PerTask, TaskId, filled};
use petgraph::unionfind::UnionFind;

use crate::bounds::Weights;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::state::SearchState;

const METHOD: &str = "the work and the copies that the devices must share";
const ROUNDS: i32 = 80;

/// Raises the state's bound, and offers the placements that it meets on the way.
pub(crate) fn raise_bound(state: &SearchState) {
    let problem = &state.problem;
    let forest = Forest::new(problem);
    // The latency is the plain sum of the loads, so its weights stay equal.
    let is_latency = problem.mode == Mode::Latency;
    let rounds = if is_latency { 1 } else { ROUNDS };
    let mut weights = Weights::equal(problem.device_count());
    for round in 0..rounds {
        let whole = weights.whole();
        let Some(Cheapest { devices, loads }) = forest.cheapest(&whole, &state.stop) else { return };
        state.offer(Placement::unscheduled(devices));

        let weighted_sum: u128 = loads.iter().zip(&whole).map(|(load, weight)| u128::from(*load) * weight).sum();
        let divisor = if is_latency { whole[DeviceId(0)] } else { whole.iter().sum() };
        state.raise_bound(weighted_sum.div_ceil(divisor) as Cost, METHOD);
        weights.adjust(&loads.iter().map(|load| *load as f64).collect(), round);
    }
}

struct Forest<'a> {
    problem: &'a Problem,
    /// Every task, after its parent.
    nodes: Vec<TreeNode>,
    /// What a task costs on a device, wherever the others go.
    own_costs: PerTask<PerDevice<Cost>>,
}

#[derive(Clone, Copy)]
struct TreeNode {
    task: TaskId,
    /// A root has no parent.
    parent: Option<Neighbour>,
}

/// A task at the other end of an edge of the forest, and the buffer that the edge stands for.
#[derive(Clone, Copy, PartialEq)]
struct Neighbour {
    task: TaskId,
    buffer: BufferId,
}

/// The buffer between a task and its parent, once the parent has a device.
#[derive(Clone, Copy)]
struct Anchor {
    buffer: BufferId,
    device: DeviceId,
}

/// A copy, and the device whose load it adds to.
struct Charge {
    device: DeviceId,
    cost: Cost,
}

/// A device for a task, with the weighted cost of the task's subtree. The order of the fields ranks choices.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SubtreeChoice {
    cost: u128,
    device: DeviceId,
}

/// The placement with the least weighted sum of loads, and those loads.
struct Cheapest {
    devices: PerTask<DeviceId>,
    loads: PerDevice<Cost>,
}

impl<'a> Forest<'a> {
    fn new(problem: &'a Problem) -> Self {
        let own_costs = |task| problem.device_ids().map(|device| problem.own_load(task, device).sum()).collect();
        Self { problem, nodes: spanning_forest(problem), own_costs: problem.task_ids().map(own_costs).collect() }
    }

    /// Returns `None` if `stop` fires first.
    fn cheapest(&self, weights: &PerDevice<u128>, stop: &Stop) -> Option<Cheapest> {
        let subtrees = self.subtree_costs(weights, stop)?;
        let mut devices: PerTask<DeviceId> = filled(DeviceId(0), self.problem.task_count());
        let mut loads: PerDevice<Cost> = filled(0, weights.len());
        for &TreeNode { task, parent } in &self.nodes {
            let anchor = parent.map(|parent| Anchor { buffer: parent.buffer, device: devices[parent.task] });
            let device = self.best_choice(task, anchor, &subtrees[task], weights).device;
            devices[task] = device;
            loads[device] += self.own_costs[task][device];
            for charge in anchor.into_iter().flat_map(|anchor| self.copies(task, device, anchor)) {
                loads[charge.device] += charge.cost;
            }
        }
        Some(Cheapest { devices, loads })
    }

    /// The least weighted cost of a task's subtree, if the task is on a device.
    fn subtree_costs(&self, weights: &PerDevice<u128>, stop: &Stop) -> Option<PerTask<PerDevice<u128>>> {
        let weighted = |costs: &PerDevice<Cost>| {
            costs.iter().zip(weights).map(|(cost, weight)| u128::from(*cost) * weight).collect()
        };
        let mut subtrees: PerTask<PerDevice<u128>> = self.own_costs.iter().map(weighted).collect();
        let mut poller = self.problem.poller(stop);
        for &TreeNode { task, parent } in self.nodes.iter().rev() {
            if poller.is_due() {
                return None;
            }
            let Some(parent) = parent else { continue };
            for device in self.problem.able[parent.task].iter() {
                let anchor = Anchor { buffer: parent.buffer, device };
                let cost = self.best_choice(task, Some(anchor), &subtrees[task], weights).cost;
                subtrees[parent.task][device] += cost;
            }
        }
        Some(subtrees)
    }

    fn best_choice(
        &self,
        task: TaskId,
        anchor: Option<Anchor>,
        subtree: &PerDevice<u128>,
        weights: &PerDevice<u128>,
    ) -> SubtreeChoice {
        let choice = |device: DeviceId| {
            let copies = anchor.into_iter().flat_map(|anchor| self.copies(task, device, anchor));
            let of_copies: u128 = copies.map(|charge| weights[charge.device] * u128::from(charge.cost)).sum();
            SubtreeChoice { cost: subtree[device] + of_copies, device }
        };
        self.problem.able[task].iter().map(choice).min().expect("every task can run somewhere")
    }

    /// The copy out and the copy in between a task on `device` and its parent. An output's copy out is already among
    /// its producer's own costs.
    fn copies(&self, task: TaskId, device: DeviceId, anchor: Anchor) -> [Charge; 2] {
        let buffer = &self.problem.graph.buffers[anchor.buffer];
        let is_far = !self.problem.peers[device].contains(anchor.device);
        let (from, to) = if buffer.producer == Some(task) { (device, anchor.device) } else { (anchor.device, device) };
        [
            Charge { device: from, cost: if is_far && !buffer.output { buffer.d2h[from] } else { 0 } },
            Charge { device: to, cost: if is_far { buffer.h2d[to] } else { 0 } },
        ]
    }
}

/// Kruskal's algorithm, in which the dearest buffers get their edges first.
fn spanning_forest(problem: &Problem) -> Vec<TreeNode> {
    let buffers = &problem.graph.buffers;
    let total_cost = |buffer: &CostBuffer| buffer.h2d.iter().chain(&buffer.d2h).sum::<Cost>();
    let mut by_cost: Vec<_> = buffers.keys().collect();
    by_cost.sort_by_cached_key(|buffer| Reverse(total_cost(&buffers[*buffer])));

    let mut trees = UnionFind::<usize>::new(problem.task_count());
    let mut neighbours: PerTask<Vec<Neighbour>> = filled(Vec::new(), problem.task_count());
    for buffer in by_cost {
        let Some(producer) = buffers[buffer].producer else { continue };
        if let Some(&consumer) = buffers[buffer].consumers.iter().find(|other| !trees.equiv(producer.0, other.0)) {
            trees.union(producer.0, consumer.0);
            neighbours[producer].push(Neighbour { task: consumer, buffer });
            neighbours[consumer].push(Neighbour { task: producer, buffer });
        }
    }

    let roots = problem.task_ids().filter(|task| trees.find(task.0) == task.0);
    let mut nodes: Vec<_> = roots.map(|task| TreeNode { task, parent: None }).collect();
    for next in 0..problem.task_count() {
        let TreeNode { task, parent } = nodes[next];
        for child in neighbours[task].iter().filter(|neighbour| Some(**neighbour) != parent) {
            nodes.push(TreeNode { task: child.task, parent: Some(Neighbour { task, buffer: child.buffer }) });
        }
    }
    nodes
}
