//! Solving with the integer programs.
//!
//! With one stage for each device, there is a program for each order of the devices. The orders form a tree of
//! prefixes. A prefix's linear relaxation bounds every order that starts with it, and the weakest bound is always
//! worked on next. Any other mode is a tree of one leaf.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cutset_ilp::mapping::{Mapping, Objective, Question, Stages};
use cutset_ilp::{Observer, Outcome, Program};
use cutset_model::order::topological;
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::board::Board;
use crate::evaluate::Score;
use crate::problem::{Problem, members};
use crate::{Mode, Placement, makespan};

const METHOD: &str = "the integer program";
const MAX_WRITTEN_SIZE: usize = 10_000_000;
const FIRST_SLICE: Duration = Duration::from_secs(1);

/// The whole problem as one program, in the graph's own unit. `None` if it would take gigabytes.
pub fn integer_program(graph: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Option<Program> {
    let problem = Problem::new(graph, mode, max_devices);
    let stages = if mode.is_feed_forward() { Stages::AnyOrder } else { Stages::Ordered(&[]) };
    let ranking = if mode.is_feed_forward() { 3 * problem.graph.edges().count() * problem.devices().pow(2) } else { 0 };
    if size(&problem) + ranking > MAX_WRITTEN_SIZE {
        return None;
    }
    // A lower cutoff is a smaller big M.
    let known = crate::baselines(graph, mode, &Stop::default())
        .into_iter()
        .filter(|_| max_devices.is_none())
        .filter_map(|baseline| baseline.value.ok())
        .min();
    Some(
        Mapping::encode(&Question { unscaled: true, ..question(&problem, stages, known.unwrap_or(problem.ceiling)) })
            .program,
    )
}

/// About how many coefficients a program has.
pub(crate) fn size(problem: &Problem) -> usize {
    let (tasks, devices, edges) = (problem.tasks(), problem.devices(), problem.graph.edges().count());
    let allocation_uses: usize = problem.allocations.iter().map(Vec::len).sum();
    if problem.mode == Mode::Makespan {
        (tasks * tasks + edges * devices) * devices * (devices + 5) + allocation_uses * devices * 3
    } else {
        (tasks + 4 * edges + allocation_uses) * devices * 3
    }
}

/// The prefixes that might still hold a better placement. Any number of threads can work on them.
pub(crate) struct Orders(Mutex<Vec<Node>>);

#[derive(Clone)]
struct Node {
    prefix: Vec<usize>,
    bound: Cost,
    /// 0 until its relaxation is solved.
    visits: u32,
    is_taken: bool,
}

impl Orders {
    pub fn new() -> Self {
        Self(Mutex::new(vec![Node { prefix: Vec::new(), bound: 0, visits: 0, is_taken: false }]))
    }

    pub fn work(&self, board: &Board) {
        while !board.stop.is_due() {
            let Some((node, rivals)) = self.take(board) else {
                board.pause(Duration::from_millis(20));
                continue;
            };
            let problem = &board.problem;
            let is_leaf = !problem.mode.is_feed_forward() || node.prefix.len() + 1 >= problem.devices();
            let successors = if node.visits == 0 && problem.mode.is_feed_forward() {
                vec![Node { bound: node.bound.max(relaxation(board, &node.prefix)), visits: 1, ..node.clone() }]
            } else if is_leaf {
                let slice = (FIRST_SLICE * 3u32.pow(node.visits.clamp(1, 9) - 1))
                    .max(board.stop.remaining().unwrap_or_default() / (rivals + 1));
                let stop = if rivals == 0 { board.stop.clone() } else { board.stop.or_after(slice) };
                vec![Node {
                    bound: node.bound.max(self.solve(board, &node.prefix, &stop)),
                    visits: node.visits + 1,
                    ..node.clone()
                }]
            } else {
                // A device may stay empty, so a limit on their number does not shorten an order.
                let unused = members(problem.all_devices()).filter(|device| !node.prefix.contains(device));
                let next = unused.clone().filter(|device| {
                    unused.clone().find(|other| problem.twins[*device] >> other & 1 == 1) == Some(*device)
                });
                next.map(|device| Node { prefix: [&node.prefix[..], &[device]].concat(), visits: 0, ..node.clone() })
                    .collect()
            };
            let mut nodes = self.nodes();
            nodes.retain(|other| other.prefix != node.prefix);
            nodes.extend(successors);
            publish(board, &mut nodes);
        }
    }

    /// The free node with the weakest bound, and how many others there are.
    fn take(&self, board: &Board) -> Option<(Node, u32)> {
        let mut nodes = self.nodes();
        publish(board, &mut nodes);
        let rivals = nodes.len().saturating_sub(1) as u32;
        let node = nodes.iter_mut().filter(|node| !node.is_taken).min_by_key(|node| (node.bound, node.visits))?;
        let free = node.clone();
        node.is_taken = true;
        Some((free, rivals))
    }

    /// Returns a bound for the placements in this order that beat the best.
    fn solve(&self, board: &Board, prefix: &[usize], stop: &Stop) -> Cost {
        let (problem, mut proven) = (&board.problem, 0);
        loop {
            // The scale follows the cutoff, so a much better placement is worth a new program.
            let to_beat = board.to_beat();
            let mut mapping = Mapping::encode(&question(problem, Stages::Ordered(prefix), to_beat.saturating_sub(1)));
            while board.to_beat() == to_beat {
                let watch = Watch { board, mapping: &mapping, orders: self, prefix, proven: proven.into() };
                let outcome = mapping.program.solve_warily(stop, &watch);
                proven = watch.proven.get();
                let (columns, objective) = match outcome {
                    Outcome::Optimal { columns, objective } => (columns, objective),
                    Outcome::Infeasible => return to_beat,
                    Outcome::Stopped => return proven.min(to_beat),
                };
                proven = proven.max(mapping.proven(objective)).min(to_beat);
                if proven >= board.to_beat() {
                    return proven;
                }
                let culprit =
                    offer(board, &mapping, &columns).filter(|_| matches!(problem.mode, Mode::Throughput { .. }));
                let matter =
                    culprit.map_or(problem.all_devices(), |score| problem.peers[score.bottleneck(problem.mode)]);
                mapping.exclude(&problem.graph, &columns, matter);
            }
        }
    }

    fn nodes(&self) -> MutexGuard<'_, Vec<Node>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn publish(board: &Board, nodes: &mut Vec<Node>) {
    let to_beat = board.to_beat();
    nodes.retain(|node| node.bound < to_beat || node.is_taken);
    board.raise(nodes.iter().map(|node| node.bound).fold(to_beat, Cost::min), METHOD);
}

fn relaxation(board: &Board, prefix: &[usize]) -> Cost {
    let to_beat = board.to_beat();
    let mut mapping = Mapping::encode(&question(&board.problem, Stages::Ordered(prefix), to_beat.saturating_sub(1)));
    mapping.program.relax();
    match mapping.program.solve_warily(&board.stop, &()) {
        // An interior point is less exact than a vertex.
        Outcome::Optimal { objective, .. } => mapping.proven(objective * (1.0 - 1e-6)),
        Outcome::Infeasible => to_beat,
        Outcome::Stopped => 0,
    }
}

fn question<'a>(problem: &'a Problem, stages: Stages<'a>, cutoff: Cost) -> Question<'a> {
    let objective = match problem.mode {
        Mode::Throughput { overlap, .. } => Objective::Period { overlap, stages },
        Mode::Latency => Objective::Latency,
        Mode::Makespan => Objective::Makespan,
    };
    Question { graph: &problem.graph, objective, max_devices: problem.max_devices, cutoff, unscaled: false }
}

/// Only the devices and the order of tasks are taken from the solver. Times are worked out again in integers.
fn offer(board: &Board, mapping: &Mapping, columns: &[f64]) -> Option<Score> {
    let (problem, devices) = (&board.problem, mapping.devices(columns));
    if problem.mode != Mode::Makespan {
        return board.offer(Placement { devices, starts: Vec::new() });
    }
    let turns = mapping.precedences(&problem.graph, columns).into_iter().filter(|(a, b)| devices[*a] == devices[*b]);
    let order = topological(problem.tasks(), problem.graph.edges().chain(turns)).ok()?;
    board.offer(makespan::in_order(problem, &order, devices))
}

struct Watch<'a> {
    board: &'a Board,
    mapping: &'a Mapping,
    orders: &'a Orders,
    prefix: &'a [usize],
    proven: std::cell::Cell<Cost>,
}

impl Observer for Watch<'_> {
    fn found(&self, columns: &[f64]) {
        offer(self.board, self.mapping, columns);
    }

    fn bounded(&self, bound: f64) -> bool {
        // An infinite bound is a claim of infeasibility, which is checked before it counts.
        if bound.is_finite() && self.mapping.proven(bound) > self.proven.get() {
            self.proven.set(self.mapping.proven(bound));
            let mut nodes = self.orders.nodes();
            nodes
                .iter_mut()
                .filter(|node| node.prefix == self.prefix)
                .for_each(|node| node.bound = node.bound.max(self.proven.get()));
            publish(self.board, &mut nodes);
        }
        self.proven.get() < self.board.to_beat()
    }
}
