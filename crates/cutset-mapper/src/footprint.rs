//! Solves a problem whose placements take more memory than a cost graph can say.
//!
//! The graph's sizes are then a relaxation, so its bound holds, and its best placement is the answer if that fits.
//! If not, solves with less memory find placements that do, and a search over single placements gives the proof.

use std::sync::Arc;

use cutset_plan::cost_graph::CostGraph;

use crate::evaluate::{self, Footprint};
use crate::mode::Mode;
use crate::placement::Placement;
use crate::request::{MappingRequest, SolverChoice};
use crate::stages::stages;
use crate::state::SearchState;
use crate::{branching, makespan, portfolio};

/// The relaxation gets only this share of the time if its best placement does not fit.
const RELAXATION_SHARE: f64 = 0.5;
const MAX_TIGHTER_SOLVES: usize = 5;
/// The share of the remaining time for each solve that only looks for a placement.
const TIGHTER_SHARE: f64 = 0.25;

/// Returns a state whose best placement fits, and whose bound holds for all that do.
pub(crate) fn search(
    relaxed: SearchState,
    request: &MappingRequest,
    starts: &[Placement],
    footprint: &Footprint,
) -> SearchState {
    let fitting = SearchState::new(&relaxed.original, relaxed.problem.clone(), &request.stop).within(Some(footprint));
    fitting.start_from(starts);
    let relaxed = solve_relaxation(relaxed, request, starts, &fitting);
    let relaxed_best = relaxed.best_original();
    let fits = relaxed_best.as_ref().is_some_and(|best| fitting.offer_original(best).is_some());
    fitting.inherit_bound(&relaxed);
    let Some(misfit) = relaxed_best.filter(|_| !fits) else { return fitting };

    try_less_memory(&fitting, request, misfit, footprint);
    try_one_stage_each(&fitting, request);
    let is_settled = fitting.best().is_some() && portfolio::is_hopeless(&fitting, request);
    let can_prove = request.solver != SolverChoice::Local && request.mode != Mode::Replicated;
    if is_settled || fitting.stop.is_due() || !can_prove {
        return fitting;
    }
    prove(&fitting, request)
}

/// Offers `fitting` the placements on the way, since a better one that comes later may not fit.
fn solve_relaxation(
    relaxed: SearchState,
    request: &MappingRequest,
    starts: &[Placement],
    fitting: &SearchState,
) -> Arc<SearchState> {
    let patience = request.stop.or_after_share(RELAXATION_SHARE);
    let mut last_seen = None;
    let mut fits = true;
    portfolio::search_watched(relaxed, request, starts, &mut |relaxed| {
        if let Some(best) = relaxed.best()
            && last_seen.as_ref() != Some(&best)
        {
            fits = fitting.offer(best.clone()).is_some();
            last_seen = Some(best);
        }
        !fits && patience.is_due()
    })
}

/// Each solve has less memory on the devices that the last one's placement overflowed.
fn try_less_memory(fitting: &SearchState, request: &MappingRequest, mut misfit: Placement, footprint: &Footprint) {
    let graph = &fitting.original;
    let mut tighter = graph.clone();
    for _ in 0..MAX_TIGHTER_SOLVES {
        let counted = evaluate::memory(graph, &misfit);
        let exact = footprint(&stages(graph, &misfit));
        for device in graph.device_ids() {
            if let Some(capacity) = graph.devices[device].memory.filter(|capacity| exact[device] > *capacity) {
                // This supposes that what the graph leaves out grows in proportion to what it counts.
                let room = u128::from(counted[device]) * u128::from(capacity) / u128::from(exact[device]);
                Arc::make_mut(&mut tighter).devices[device].memory = Some(room as u64);
            }
        }
        let Some(found) = find_placement(&tighter, request, fitting) else { return };
        if fitting.offer_original(&found).is_some() {
            return;
        }
        misfit = found;
    }
}

/// With one stage on each device and one device for each stage, few frames wait.
fn try_one_stage_each(fitting: &SearchState, request: &MappingRequest) {
    if !matches!(request.mode, Mode::Throughput { one_stage_each: false, .. } | Mode::Replicated) {
        return;
    }
    let mode = Mode::Throughput { one_stage_each: true, overlap: request.mode.overlaps() };
    let request = MappingRequest { mode, ..request.clone() };
    if let Some(found) = find_placement(&fitting.original, &request, fitting) {
        fitting.offer_original(&found);
    }
}

/// The best placement of a narrower problem, whose bound therefore proves nothing. Returns `None` if `fitting` needs
/// no more.
fn find_placement(graph: &Arc<CostGraph>, request: &MappingRequest, fitting: &SearchState) -> Option<Placement> {
    if fitting.stop.is_due() {
        return None;
    }
    let request = MappingRequest { stop: request.stop.or_after_share(TIGHTER_SHARE), ..request.clone() };
    let narrower = portfolio::prepare(graph, &request).ok()?;
    portfolio::search(narrower, &request, fitting.best_original().as_slice()).best_original()
}

/// Devices that are alike in the graph need not be alike in the footprint, so this search tries each of them.
fn prove(fitting: &SearchState, request: &MappingRequest) -> SearchState {
    let problem = fitting.problem.without_twins();
    let state = SearchState::new(&fitting.original, problem, &request.stop).within(fitting.footprint.as_ref());
    if let Some(best) = fitting.best() {
        state.offer(best);
    }
    state.inherit_bound(fitting);
    match request.mode {
        Mode::Makespan => makespan::search(&state, u64::MAX, &state.stop),
        _ => branching::search(&state, u64::MAX, &state.stop),
    }
    state
}
