//! The exact search for one stage on each device.
//!
//! A *cut* is a set of tasks that holds all of its own predecessors: a feed-forward cut-set (Paone et al., section
//! III-B). A placement is a rising chain of cuts, with an unused device for each difference between two of them. The
//! search goes depth first over states (cut, devices used), looking for a period below the best so far.
//!
//! Three things make it fast:
//! - The period to beat only falls, so a state that has failed stays failed.
//! - Cuts are sorted by progress, so the candidates for the next cut are a range.
//! - [`reach`] knows how far along a cut must be for the unused devices to finish from it.

mod family;
mod reach;
mod search;

pub(crate) use family::Family;

use crate::board::Board;

const METHOD: &str = "the search over cut-sets";

/// Searches all cuts. It gives up, with a bound if it has one, when they are too many, after `effort` states, or
/// when `stop` fires.
pub(crate) fn search(board: &Board, effort: u64, stop: &cutset_model::stop::Stop) {
    let Some(family) = Family::complete(&board.problem, board.to_beat(), effort, stop) else { return };
    let Some(mut reach) = reach::Reach::new(&board.problem, &family) else { return };
    if reach.is_costly() {
        board.raise(reach.least_period(board.to_beat(), stop), METHOD);
    }
    let is_complete = search::run(board, &family, &mut reach, effort, stop);
    board.raise(if is_complete { board.to_beat() } else { reach.least_period(board.to_beat(), &board.stop) }, METHOD);
}

/// Searches only the prefixes of one topological order. It proves nothing, but it picks the devices' order well.
pub(crate) fn search_along(board: &Board, order: &[usize], effort: u64) {
    let Some(family) = Family::of_prefixes(&board.problem, board.to_beat(), order) else { return };
    let Some(mut reach) = reach::Reach::new(&board.problem, &family) else { return };
    search::run(board, &family, &mut reach, effort, &board.stop);
}
