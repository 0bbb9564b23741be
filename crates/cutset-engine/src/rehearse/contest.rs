//! Times placements in turns, until each has a time that repeats.
//!
//! A disturbance only ever slows a pass down, so the fastest pass is the best estimate. It counts once another pass
//! confirms it. A steady load would confirm itself, so a pass during which other programs were busy counts for nothing.

use cutset_model::units::Nanos;

use crate::map::Rehearsal;

const MAX_PASSES: usize = 5;
/// Times that differ by no more than this factor agree.
const AGREEMENT: f64 = 1.1;

/// One brief run of one placement.
#[derive(Debug, Clone)]
pub struct Pass {
    pub rehearsal: Rehearsal,
    pub is_disturbed: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum ContestEnd {
    /// Each entrant has a time that repeats.
    Confirmed(Vec<Rehearsal>),
    /// Some entrant's time did not repeat.
    Noisy,
    /// A pass failed, or was interrupted.
    Halted,
}

/// `run` is given an entrant's number and its last period, and makes one pass.
pub(super) fn hold(entrants: usize, mut run: impl FnMut(usize, Option<Nanos>) -> Option<Pass>) -> ContestEnd {
    let mut passes = vec![Vec::<Pass>::new(); entrants];
    for turns_left in (0..MAX_PASSES).rev() {
        for (entrant, own) in passes.iter_mut().enumerate() {
            let last_period = own.last().map(|pass| pass.rehearsal.period);
            let Some(pass) = run(entrant, last_period) else { return ContestEnd::Halted };
            own.push(pass);
            if quiet(own).count() + turns_left < 2 {
                return ContestEnd::Noisy;
            }
        }
        if let Some(confirmed) = passes.iter().map(|own| confirmed(own)).collect() {
            return ContestEnd::Confirmed(confirmed);
        }
    }
    ContestEnd::Noisy
}

pub(super) fn is_clearly_slower(period: Nanos, than: Nanos) -> bool {
    period as f64 > AGREEMENT * than as f64
}

fn confirmed(passes: &[Pass]) -> Option<Rehearsal> {
    let mut by_speed: Vec<_> = quiet(passes).collect();
    by_speed.sort_by_key(|rehearsal| rehearsal.period);
    let [fastest, next, ..] = by_speed[..] else { return None };
    (!is_clearly_slower(next.period, fastest.period)).then(|| fastest.clone())
}

fn quiet(passes: &[Pass]) -> impl Iterator<Item = &Rehearsal> {
    passes.iter().filter(|pass| !pass.is_disturbed).map(|pass| &pass.rehearsal)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn rehearsal(period: Nanos) -> Rehearsal {
        Rehearsal { period, stages: Vec::new() }
    }

    /// A negative period is that of a disturbed pass.
    pub fn pass(period: i64) -> Pass {
        Pass { rehearsal: rehearsal(period.unsigned_abs()), is_disturbed: period < 0 }
    }

    /// Also returns the entrants in the order in which they ran. A pass past the end of a script fails.
    fn contest(scripts: &[&[i64]]) -> (ContestEnd, Vec<usize>) {
        let mut scripts: Vec<_> = scripts.iter().map(|script| script.iter().copied()).collect();
        let mut order = Vec::new();
        let outcome = hold(scripts.len(), |entrant, _| {
            order.push(entrant);
            scripts[entrant].next().map(pass)
        });
        (outcome, order)
    }

    #[test]
    fn entrants_take_turns_and_the_fastest_of_two_that_agree_counts() {
        let (outcome, order) = contest(&[&[105, 100], &[200, 219]]);
        assert_eq!(outcome, ContestEnd::Confirmed(vec![rehearsal(100), rehearsal(200)]));
        assert_eq!(order, [0, 1, 0, 1]);
    }

    #[test]
    fn one_slow_pass_is_outvoted() {
        assert_eq!(contest(&[&[300, 100, 104]]).0, ContestEnd::Confirmed(vec![rehearsal(100)]));
    }

    #[test]
    fn slow_passes_that_agree_do_not_count_beside_a_faster_one() {
        let (outcome, order) = contest(&[&[100, 200, 201, 202, 203, 100]]);
        assert_eq!(outcome, ContestEnd::Noisy);
        assert_eq!(order.len(), MAX_PASSES);
    }

    #[test]
    fn a_steady_foreign_load_does_not_confirm_itself() {
        let (outcome, order) = contest(&[&[-200; 5], &[-150; 5]]);
        assert_eq!(outcome, ContestEnd::Noisy);
        assert_eq!(order, [0, 1, 0, 1, 0, 1, 0]);
        assert_eq!(contest(&[&[-200, -200, -200, 100, 101]]).0, ContestEnd::Confirmed(vec![rehearsal(100)]));
    }

    #[test]
    fn a_failed_pass_ends_the_contest() {
        assert_eq!(contest(&[&[100, 100], &[]]), (ContestEnd::Halted, vec![0, 1]));
    }
}
