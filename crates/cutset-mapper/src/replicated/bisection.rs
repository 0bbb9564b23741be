//! Finds the least period that a family of cuts reaches.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::TaskId;

use super::sweep::{Sweep, SweepEnd};
use crate::cuts::Family;
use crate::evaluate::ignoring_memory;
use crate::state::SearchState;

const METHOD: &str = "the search over cut-sets";
/// A sweep looks at pairs of cuts, so it would not end with more.
const MAX_CUTS: u64 = 50_000;

/// Searches all cuts. It gives up, with the bound that it has, if they are more than `effort` or `stop` fires.
pub(crate) fn search(state: &SearchState, effort: u64, stop: &Stop) {
    let problem = &state.problem;
    let Some(family) = Family::complete(problem, problem.ceiling + 1, effort.min(MAX_CUTS), stop) else { return };
    bisect(state, &Sweep::new(problem, &family, stop), |bound| state.raise_bound(bound, METHOD));
}

/// Searches only the prefixes of one topological order, which proves nothing.
pub(crate) fn search_along(state: &SearchState, order: &[TaskId], stop: &Stop) {
    let problem = &state.problem;
    let Some(family) = Family::of_prefixes(problem, problem.ceiling + 1, order, stop) else { return };
    bisect(state, &Sweep::new(problem, &family, stop), |_| ());
}

/// Offers the placement that has the best period so far on the fewest devices, if the cuts are few enough to find it.
pub(crate) fn use_fewest_devices(state: &SearchState, stop: &Stop) {
    let problem = &state.problem;
    let Some(family) = Family::complete(problem, problem.ceiling + 1, MAX_CUTS, stop) else { return };
    if let SweepEnd::Reached(placement) = Sweep::new(problem, &family, stop).reach(state.to_beat()) {
        state.offer(placement);
    }
}

/// `on_bound` gets each period below which the sweep's cuts have no chain.
fn bisect(state: &SearchState, sweep: &Sweep, on_bound: impl Fn(Cost)) {
    let problem = &state.problem;
    let mut least = state.bound().value;
    let mut reached = state.to_beat();
    // The best so far is often the best, and then one sweep proves it.
    let mut tries_the_next_best = true;
    while least < reached {
        let period = if tries_the_next_best { reached - 1 } else { least + (reached - 1 - least) / 2 };
        match sweep.reach(period) {
            SweepEnd::Reached(placement) => {
                let score = ignoring_memory(&state.original, problem.mode, &problem.expand(&placement));
                reached = score.expect("a sweep's placement is legal").value;
                assert!(reached <= period, "the sweep and the evaluator agree: {period}, {reached}");
                state.offer(placement);
                tries_the_next_best = false;
            }
            SweepEnd::Impossible => {
                least = period + 1;
                on_bound(least);
            }
            SweepEnd::NotFound => least = period + 1,
            SweepEnd::Stopped => return,
        }
        least = least.max(state.bound().value);
        reached = reached.min(state.to_beat());
    }
}
