//! Solves the integer program of replicated stages, and scores what it finds.

use cutset_ilp::replication::ReplicationProgram;
use cutset_ilp::{SolveObserver, SolveOutcome};

use super::encoding::replication_question;
use crate::placement::Placement;
use crate::state::SearchState;

const METHOD: &str = "the integer program";

pub(crate) fn solve_replicated(state: &SearchState) {
    while !state.stop.is_due() {
        // The scale follows the cutoff, so a better placement is worth a new program.
        let to_beat = state.to_beat();
        let mut mapping = ReplicationProgram::encode(&replication_question(&state.problem, to_beat.saturating_sub(1)));
        while state.to_beat() == to_beat && !state.stop.is_due() {
            let observer = Observer { state, mapping: &mapping };
            match mapping.program.solve_warily(&state.stop, &observer) {
                SolveOutcome::Optimal { columns, objective } => {
                    state.raise_bound(mapping.proven(objective).min(to_beat), METHOD);
                    mapping.exclude(&columns);
                }
                SolveOutcome::Infeasible => return state.raise_bound(to_beat, METHOD),
                SolveOutcome::Stopped => return,
            }
        }
    }
}

struct Observer<'a> {
    state: &'a SearchState,
    mapping: &'a ReplicationProgram,
}

impl SolveObserver for Observer<'_> {
    fn found(&self, columns: &[f64]) {
        if let Some(teams) = self.mapping.teams(columns) {
            self.state.offer(Placement::of_teams(&teams));
        }
    }
}
