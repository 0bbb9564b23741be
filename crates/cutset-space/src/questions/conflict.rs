//! Why a space is empty.

use cutset_ilp::feasibility::FeasibilityGoal;
use cutset_model::space::{Rule, Space};
use cutset_model::stop::Stop;

use super::solver::{Method, Reply, Solver, Stops};
use crate::error::SpaceError;
use crate::index::Index;

/// Rules of an empty space that nothing passes together, though something passes if any one is left out.
pub fn conflict(space: &Space, stops: &Stops) -> Result<(Vec<Rule>, Method), SpaceError> {
    let solver = Solver::new(stops);
    let mut method = Method::IntegerProgram;
    let mut kept = space.rules.clone();

    // Dropping from the end keeps the kernel's own constraints where there is a choice.
    let mut undecided = kept.len();
    // Rules are dropped in runs, which grow while the space stays empty. That drops the same ones in fewer tries.
    let mut run = 1;
    while undecided > 0 {
        let start = undecided.saturating_sub(run);
        let without = space.with_rules(kept[..start].iter().chain(&kept[undecided..]).cloned());
        let is_empty = match solver.ask(&without, FeasibilityGoal::Any) {
            Reply::Found(_) => Ok(false),
            Reply::Nothing => excludes_everything(&without, &stops.question),
            Reply::NoAnswer(reason) => {
                method = Method::Index(reason);
                excludes_everything(&without, &stops.question)
            }
        };
        match is_empty {
            Ok(true) => {
                kept = without.rules;
                undecided = start;
                run *= 2;
            }
            Ok(false) | Err(SpaceError::TooLarge(_)) if run > 1 => run /= 2,
            Ok(false) => undecided = start,
            Err(error) => return Err(error),
        }
    }
    Ok((kept, method))
}

fn excludes_everything(space: &Space, stop: &Stop) -> Result<bool, SpaceError> {
    match Index::unless_stopped(space, stop) {
        Ok(index) => Ok(index.is_empty()),
        // A fault is reported only at a configuration that no rule excludes.
        Err(SpaceError::Faulty(_)) => Ok(false),
        Err(error) => Err(error),
    }
}
