//! The mapper's entry points: from a cost graph and a request to an answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::answer::{Answer, NoPlacement, Proof};
use crate::evaluate::{Footprint, evaluate_within};
use crate::mode::Mode;
use crate::placement::Placement;
use crate::problem::{Problem, is_out_of_time};
use crate::request::MappingRequest;
use crate::state::SearchState;
use crate::{annealing, footprint, obstacles, polish, portfolio};

/// `graph` must have no [`CostGraph::mistakes`].
///
/// The answer is no worse than any legal one of `starts`. A large graph whose time is up gets only the first legal
/// one, so the best should come first.
pub fn solve(graph: &CostGraph, request: &MappingRequest, starts: &[Placement]) -> Result<Answer, NoPlacement> {
    solve_within(graph, request, starts, None)
}

/// As [`solve`], but a footprint decides what fits. The graph's own sizes must never add up to more than it does.
pub fn solve_within(
    graph: &CostGraph,
    request: &MappingRequest,
    starts: &[Placement],
    footprint: Option<&Footprint>,
) -> Result<Answer, NoPlacement> {
    let began = Instant::now();
    let state = portfolio::prepare(&Arc::new(graph.clone()), request)?;
    let has_limits = graph.devices.iter().any(|device| device.memory.is_some());
    let state = match footprint.filter(|_| has_limits) {
        Some(footprint) => Arc::new(footprint::search(state, request, starts, footprint)),
        None => portfolio::search(state, request, starts),
    };
    let elapsed = began.elapsed();
    if !is_out_of_time(graph, &request.stop) {
        polish::polish(&state, &Stop::default().or_after(request.grace));
    }
    answer(&state, request, footprint, elapsed)
}

/// A period below the answer's that a quick search reaches once a device may hold several stages.
pub fn better_with_many_stages(
    graph: &CostGraph,
    request: &MappingRequest,
    answer: &Answer,
    footprint: Option<&Footprint>,
) -> Option<Cost> {
    let Mode::Throughput { one_stage_each: true, overlap } = request.mode else { return None };
    if is_out_of_time(graph, &request.stop) {
        return None;
    }
    let stop = Stop::default().or_after(request.grace);
    let problem = Problem::new(graph, Mode::Throughput { one_stage_each: false, overlap }, request.max_devices);
    let moves = 3000 + 40 * problem.task_count() as u64;
    let state =
        SearchState::new(&Arc::new(graph.clone()), problem, &stop).at_most(answer.score.value).within(footprint);
    state.offer_original(&answer.placement);
    annealing::refine(&state, moves);
    Some(state.to_beat()).filter(|period| *period < answer.score.value)
}

fn answer(
    state: &SearchState,
    request: &MappingRequest,
    footprint: Option<&Footprint>,
    elapsed: Duration,
) -> Result<Answer, NoPlacement> {
    // A solver that has not yet ended may still move both. Any bound holds for any placement.
    let bound = state.bound();
    let Some(placement) = state.best_original() else {
        return Err(if bound.value > state.problem.ceiling {
            NoPlacement::Impossible(obstacles::what_conflicts(&state.original, &state.problem))
        } else {
            NoPlacement::NotFound
        });
    };
    let score =
        evaluate_within(&state.original, request.mode, &placement, footprint).expect("the best placement is legal");
    if request.max_value.is_some_and(|most| score.value > most) {
        return Err(NoPlacement::TooSlow { best: score.value, bound: bound.value });
    }
    let proof = Proof { value: score.value, bound: bound.value, method: bound.method };
    Ok(Answer { placement, score, proof, elapsed })
}
