//! The bounds and the exact search that suit each mode.

use cutset_model::stop::Stop;

use crate::bounds::WorkBound;
use crate::mode::Mode;
use crate::state::SearchState;
use crate::{branching, cuts, makespan, replicated};

/// Raises the bound as far as it goes without any search.
pub(crate) fn raise_simple_bounds(state: &SearchState) {
    let problem = &state.problem;
    state.raise_bound(WorkBound::new(problem, &state.stop).bound(), "the work that the devices must share");
    if problem.mode == Mode::Makespan
        && let Some(length) = makespan::critical_path(problem, &problem.stop_if_large(&state.stop))
    {
        state.raise_bound(length, "the critical path");
    }
}

/// Searches until it has a proof, has visited `effort` states or nodes, or `stop` fires.
pub(crate) fn search(state: &SearchState, effort: u64, stop: &Stop) {
    match state.problem.mode {
        Mode::Throughput { one_stage_each: true, .. } => cuts::search(state, effort, stop),
        Mode::Replicated => replicated::search(state, effort, stop),
        Mode::Makespan => makespan::search(state, effort, stop),
        _ => branching::search(state, effort, stop),
    }
}
