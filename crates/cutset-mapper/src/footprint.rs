//! Solving when the memory that a placement takes is more than a cost graph can say.
//!
//! The graph's sizes are then a relaxation, so its bound holds, and its best placement is the answer if that fits.
//! If not, solves with less memory find placements that do, and a search over single placements gives the proof.

use std::sync::Arc;

use cutset_plan::cost_graph::CostGraph;

use crate::board::Board;
use crate::problem::Problem;
use crate::{Mode, Placement, Request, Solver, Stage, branching, evaluate, makespan, solve};

/// The exact memory on each device, for the stages of a placement that is legal in every other way. Under the
/// makespan it must not depend on the stages' order.
pub type Footprint = Arc<dyn Fn(&[Stage]) -> Vec<u64> + Send + Sync>;

/// The relaxation gets only this share of the time if its best placement does not fit.
const RELAXATION_SHARE: f64 = 0.5;
const MAX_TIGHTER_SOLVES: usize = 5;
/// Of the time that is left, for each solve that only looks for a placement.
const TIGHTER_SHARE: f64 = 0.25;

/// Returns a board on which the best placement fits, and the bound holds for all that do.
pub(crate) fn search(problem: Problem, request: &Request, starts: &[Placement], footprint: &Footprint) -> Board {
    let fitting = Board::new(problem.clone(), problem.ceiling + 1, &request.stop).within(Some(footprint));
    for placement in starts {
        fitting.offer_original(placement);
    }
    let relaxed = solve_relaxation(problem, request, starts, &fitting);
    let misfit = relaxed.best_original().filter(|best| fitting.offer_original(best).is_none());
    copy_bound(&relaxed, &fitting);
    let Some(misfit) = misfit else { return fitting };

    try_less_memory(&fitting, request, misfit, footprint);
    try_one_stage_each(&fitting, request);
    let is_settled = fitting.best().is_some() && solve::is_hopeless(&fitting, request);
    if is_settled || fitting.stop.is_due() || request.solver == Solver::Local {
        return fitting;
    }
    prove(&fitting, request)
}

/// It shows `fitting` the placements on the way, since a better one that comes later may not fit.
fn solve_relaxation(problem: Problem, request: &Request, starts: &[Placement], fitting: &Board) -> Arc<Board> {
    let patience = request.stop.or_after_share(RELAXATION_SHARE);
    let mut last_seen = None;
    let mut fits = true;
    solve::search(problem, request, starts, &mut |relaxed| {
        let best = relaxed.best();
        if best != last_seen {
            fits = best.clone().is_none_or(|best| fitting.offer(best).is_some());
            last_seen = best;
        }
        !fits && patience.is_due()
    })
}

/// Each solve has less memory on the devices that the last one's placement overflowed.
fn try_less_memory(fitting: &Board, request: &Request, mut misfit: Placement, footprint: &Footprint) {
    let graph = &fitting.problem.original;
    let mut tighter = graph.clone();
    for _ in 0..MAX_TIGHTER_SOLVES {
        let counted = evaluate::memory(graph, &misfit.devices);
        let exact = footprint(&crate::stages(graph, &misfit));
        for (device, own) in graph.devices.iter().enumerate() {
            if let Some(capacity) = own.memory.filter(|capacity| exact[device] > *capacity) {
                // It supposes that what the graph leaves out grows in proportion to what it counts.
                let room = u128::from(counted[device]) * u128::from(capacity) / u128::from(exact[device]);
                tighter.devices[device].memory = Some(room as u64);
            }
        }
        match find_placement(&tighter, request, fitting) {
            Some(found) if fitting.offer_original(&found).is_none() => misfit = found,
            _ => return,
        }
    }
}

/// With one stage on each device, few frames wait.
fn try_one_stage_each(fitting: &Board, request: &Request) {
    let Mode::Throughput { one_stage_each: false, overlap } = request.mode else { return };
    let request = Request { mode: Mode::Throughput { one_stage_each: true, overlap }, ..request.clone() };
    if let Some(found) = find_placement(&fitting.problem.original, &request, fitting) {
        fitting.offer_original(&found);
    }
}

/// The best placement of a narrower problem, whose bound therefore proves nothing. `None` if `fitting` needs no more.
fn find_placement(graph: &CostGraph, request: &Request, fitting: &Board) -> Option<Placement> {
    if fitting.stop.is_due() {
        return None;
    }
    let request = Request { stop: request.stop.or_after_share(TIGHTER_SHARE), ..request.clone() };
    let problem = solve::prepare(graph, &request).ok()?;
    solve::search(problem, &request, fitting.best_original().as_slice(), &mut |_| false).best_original()
}

/// Devices that are alike in the graph need not be alike in the footprint, so this search tries each of them.
fn prove(fitting: &Board, request: &Request) -> Board {
    let problem = fitting.problem.without_twins();
    let board = Board::new(problem, fitting.problem.ceiling + 1, &request.stop).within(fitting.footprint.as_ref());
    if let Some(best) = fitting.best() {
        board.offer(best);
    }
    copy_bound(fitting, &board);
    match request.mode {
        Mode::Makespan => makespan::search(&board, u64::MAX, &board.stop),
        _ => branching::search(&board, u64::MAX),
    }
    board
}

fn copy_bound(from: &Board, to: &Board) {
    let state = from.state();
    to.raise(state.bound, state.method);
}
