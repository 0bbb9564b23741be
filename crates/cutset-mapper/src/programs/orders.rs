//! Searches the orders of the devices, with an integer program for each.
//!
//! With one stage for each device, the orders form a tree of prefixes. A prefix's linear relaxation bounds every order
//! that starts with it, and the weakest bound is always worked on next. Any other mode is a tree of one leaf.

use std::cell::Cell;
use std::time::Duration;

use cutset_ilp::mapping::{MappingProgram, StageOrder};
use cutset_ilp::{SolveObserver, SolveOutcome};
use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, topological_order};
use cutset_plan::ids::DeviceId;
use parking_lot::Mutex;

use super::encoding::question;
use crate::evaluate::Score;
use crate::makespan;
use crate::mode::Mode;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::state::SearchState;

const METHOD: &str = "the integer program";
/// The least time for the first attempt at a leaf. It triples with each further attempt.
const FIRST_SLICE: Duration = Duration::from_secs(1);
/// How long a thread waits if other threads have taken every prefix.
const IDLE_PAUSE: Duration = Duration::from_millis(20);

/// The prefixes that might still hold a better placement. Any number of threads can work on them.
pub(crate) struct DeviceOrders {
    open: Mutex<Vec<Prefix>>,
}

#[derive(Clone, Default)]
struct Prefix {
    devices: Vec<DeviceId>,
    bound: Cost,
    /// This is 0 until the prefix's relaxation is solved.
    visits: u32,
    is_taken: bool,
}

/// A prefix that one thread is to work on.
struct Turn {
    prefix: Prefix,
    /// How many other prefixes are open.
    others: u32,
}

impl DeviceOrders {
    pub fn new() -> Self {
        Self { open: Mutex::new(vec![Prefix::default()]) }
    }

    /// Works until the state's stop fires, as it does once no prefix is left.
    pub fn work(&self, state: &SearchState) {
        while !state.stop.is_due() {
            let Some(turn) = self.take(state) else {
                state.pause(IDLE_PAUSE);
                continue;
            };
            let successors = self.advance(state, &turn);
            let mut open = self.open.lock();
            open.retain(|other| other.devices != turn.prefix.devices);
            open.extend(successors);
            publish_bound(state, &mut open);
        }
    }

    /// Takes the free prefix with the weakest bound.
    fn take(&self, state: &SearchState) -> Option<Turn> {
        let mut open = self.open.lock();
        publish_bound(state, &mut open);
        let others = open.len().saturating_sub(1) as u32;
        let free = open.iter_mut().filter(|prefix| !prefix.is_taken);
        let weakest = free.min_by_key(|prefix| (prefix.bound, prefix.visits))?;
        let turn = Turn { prefix: weakest.clone(), others };
        weakest.is_taken = true;
        Some(turn)
    }

    /// Relaxes, solves or extends a prefix. Returns the prefixes that take its place.
    fn advance(&self, state: &SearchState, turn: &Turn) -> Vec<Prefix> {
        let problem = &state.problem;
        let prefix = &turn.prefix;
        let is_feed_forward = problem.mode.is_feed_forward();
        let bound = if is_feed_forward && prefix.visits == 0 {
            relaxed_bound(state, &prefix.devices)
        } else if is_feed_forward && prefix.devices.len() + 1 < problem.device_count() {
            return prefix.extensions(problem);
        } else {
            self.solve(state, &prefix.devices, &turn.stop(&state.stop))
        };
        vec![Prefix { bound: prefix.bound.max(bound), visits: prefix.visits + 1, ..prefix.clone() }]
    }

    /// Returns a bound for the placements in this order that beat the best.
    fn solve(&self, state: &SearchState, order: &[DeviceId], stop: &Stop) -> Cost {
        let proven = Cell::new(0);
        loop {
            // The scale follows the cutoff, so a better placement is worth a new program.
            let to_beat = state.to_beat();
            let mut mapping = encode(&state.problem, order, to_beat);
            while state.to_beat() == to_beat {
                let observer = LeafObserver { state, mapping: &mapping, orders: self, order, proven: &proven };
                let (columns, objective) = match mapping.program.solve_warily(stop, &observer) {
                    SolveOutcome::Optimal { columns, objective } => (columns, objective),
                    SolveOutcome::Infeasible => return to_beat,
                    SolveOutcome::Stopped => return proven.get().min(to_beat),
                };
                proven.set(proven.get().max(mapping.proven(objective)).min(to_beat));
                if proven.get() >= state.to_beat() {
                    return proven.get();
                }
                let score = offer_solution(state, &mapping, &columns);
                mapping.exclude(&columns, devices_to_blame(&state.problem, score));
            }
        }
    }

    fn raise(&self, state: &SearchState, order: &[DeviceId], bound: Cost) {
        let mut open = self.open.lock();
        for prefix in open.iter_mut().filter(|prefix| prefix.devices == order) {
            prefix.bound = prefix.bound.max(bound);
        }
        publish_bound(state, &mut open);
    }
}

impl Prefix {
    /// A device may stay empty, so a limit on their number does not shorten an order.
    fn extensions(&self, problem: &Problem) -> Vec<Self> {
        let unused = problem.all_devices() - self.devices.iter().copied().collect();
        let extended = |device| Self { devices: [&self.devices[..], &[device]].concat(), visits: 0, ..self.clone() };
        problem.distinct(unused).iter().map(extended).collect()
    }
}

impl Turn {
    /// A leaf gets an equal part of the time that is left, and at least its slice.
    fn stop(&self, whole: &Stop) -> Stop {
        if self.others == 0 {
            return whole.clone();
        }
        let slice = FIRST_SLICE * 3u32.pow(self.prefix.visits.clamp(1, 9) - 1);
        let equal_part = whole.remaining().unwrap_or_default() / (self.others + 1);
        whole.or_after(slice.max(equal_part))
    }
}

/// Drops the prefixes that cannot beat the best. The weakest bound of the others holds for the whole problem.
fn publish_bound(state: &SearchState, open: &mut Vec<Prefix>) {
    let to_beat = state.to_beat();
    open.retain(|prefix| prefix.bound < to_beat || prefix.is_taken);
    state.raise_bound(open.iter().map(|prefix| prefix.bound).fold(to_beat, Cost::min), METHOD);
}

fn encode(problem: &Problem, order: &[DeviceId], to_beat: Cost) -> MappingProgram {
    MappingProgram::encode(&question(problem, StageOrder::Given(order), to_beat.saturating_sub(1)))
}

fn relaxed_bound(state: &SearchState, prefix: &[DeviceId]) -> Cost {
    let to_beat = state.to_beat();
    let mut mapping = encode(&state.problem, prefix, to_beat);
    mapping.program.relax();
    match mapping.program.solve_warily(&state.stop, &()) {
        // An interior point is less exact than a vertex.
        SolveOutcome::Optimal { objective, .. } => mapping.proven(objective * (1.0 - 1e-6)),
        SolveOutcome::Infeasible => to_beat,
        SolveOutcome::Stopped => 0,
    }
}

/// Only the devices and the order of tasks are taken from the solver. Times are worked out again in integers.
fn offer_solution(state: &SearchState, mapping: &MappingProgram, columns: &[f64]) -> Option<Score> {
    let problem = &state.problem;
    let devices = mapping.devices(columns);
    if problem.mode != Mode::Makespan {
        return state.offer(Placement::unscheduled(devices));
    }
    let edges = problem.graph.edges().chain(mapping.turns(columns));
    let order = topological_order(problem.task_count(), edges).ok()?;
    state.offer(makespan::in_order(problem, &order, devices))
}

/// The devices whose tasks make a solution no better than the best. A period depends only on the bottleneck's context.
fn devices_to_blame(problem: &Problem, score: Option<Score>) -> DeviceSet {
    match (problem.mode, score) {
        (Mode::Throughput { .. }, Some(score)) => problem.peers[score.bottleneck],
        _ => problem.all_devices(),
    }
}

/// Shares what the solver finds for one order while it is still at work.
struct LeafObserver<'a> {
    state: &'a SearchState,
    mapping: &'a MappingProgram,
    orders: &'a DeviceOrders,
    order: &'a [DeviceId],
    /// The best bound so far for this order.
    proven: &'a Cell<Cost>,
}

impl SolveObserver for LeafObserver<'_> {
    fn found(&self, columns: &[f64]) {
        offer_solution(self.state, self.mapping, columns);
    }

    fn bounded(&self, bound: f64) -> bool {
        // An infinite bound is a claim of infeasibility, which is checked before it counts.
        if bound.is_finite() && self.mapping.proven(bound) > self.proven.get() {
            self.proven.set(self.mapping.proven(bound));
            self.orders.raise(self.state, self.order, self.proven.get());
        }
        self.proven.get() < self.state.to_beat()
    }
}
