//! The linear relaxation of the period with many stages and of the latency, for graphs too large for HiGHS.
//!
//! Tasks are spread over devices in fractions. A device makes a copy as far as it holds more of one end of an edge than
//! its context holds of the other. Chambolle and Pock's primal-dual method moves the fractions, a price for each such
//! difference, and a weight for each device. It need not converge: any prices give a true bound, which is worked out in
//! whole numbers. The fractions, rounded, give a placement.

mod copies;
mod iterate;
mod proof;

use cutset_model::stop::Stop;

use self::copies::Copies;
use self::iterate::Iterate;
use crate::placement::Placement;
use crate::state::SearchState;

const METHOD: &str = "the linear relaxation";
const ROUNDS: usize = 20;
const STEPS_PER_ROUND: usize = 50;
/// The most prices, of which each takes four bytes and a few nanoseconds in every step.
const MAX_PRICES: usize = 4_000_000;

/// Raises the state's bound, and offers the placements that it meets on the way.
pub(crate) fn raise_bound(state: &SearchState, stop: &Stop) {
    let problem = &state.problem;
    let copies = Copies::of(problem);
    if (copies.rows.len() + problem.task_count()) * problem.device_count() > MAX_PRICES {
        return;
    }
    let mut iterate = Iterate::new(problem, &copies);
    for _ in 0..ROUNDS {
        for _ in 0..STEPS_PER_ROUND {
            if stop.is_due() {
                return;
            }
            iterate.step();
        }
        state.raise_bound(proof::bound(problem, &copies, &iterate), METHOD);
        state.offer(Placement::unscheduled(iterate.rounded()));
    }
}

#[cfg(test)]
mod tests;
