//! The smallest teams that take a stage's frames fast enough.

use cutset_plan::cost_graph::Cost;
use num_bigint::BigUint;

use super::kinds::{Kind, Usage};

/// A sum of rates that is nearer than this to the goal is worked out again exactly.
const ROUNDING: f64 = 1e-9;
/// Unlike devices can have as many smallest teams as they have subsets of half their number.
const MAX_TEAMS: usize = 20_000;

/// A kind of device that can run a stage.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub kind: &'a Kind,
    pub load: Cost,
    /// How many of the kind the stage may have.
    pub most: usize,
}

/// Adds to `teams` each that reaches `period` and would not without any one of its devices. Returns false if they are
/// too many to list all.
pub(super) fn smallest(candidates: &mut [Candidate], period: Cost, is_stateful: bool, teams: &mut Vec<Usage>) -> bool {
    candidates.sort_unstable_by_key(|candidate| candidate.load);
    let (enough_alone, slow) = candidates.split_at(candidates.partition_point(|candidate| candidate.load <= period));
    teams.extend(enough_alone.iter().map(|candidate| Usage::default().with(candidate.kind, 1)));
    if !is_stateful {
        let rate_of_all = slow.iter().map(|candidate| candidate.most as f64 * candidate.rate(period)).sum();
        Listing { candidates: slow, period, teams }.extend(0, Usage::default(), 0.0, rate_of_all);
    }
    teams.len() < MAX_TEAMS
}

/// Returns false only if no team reaches `period`.
pub(super) fn may_keep_up(candidates: &[Candidate], period: Cost, is_stateful: bool) -> bool {
    let rate_of_all = || candidates.iter().map(|candidate| candidate.most as f64 * candidate.rate(period)).sum::<f64>();
    candidates.iter().any(|candidate| candidate.load <= period) || (!is_stateful && rate_of_all() >= 1.0 - ROUNDING)
}

/// The candidates are in the order of their speed, so a team is smallest if it needs the last device that it got.
struct Listing<'a> {
    candidates: &'a [Candidate<'a>],
    period: Cost,
    teams: &'a mut Vec<Usage>,
}

impl Listing<'_> {
    /// `team` is too slow, at `rate` frames in a period. The candidates from `next` on could add `rate_left`.
    fn extend(&mut self, next: usize, team: Usage, rate: f64, rate_left: f64) {
        let Some(candidate) = self.candidates.get(next) else { return };
        if rate + rate_left < 1.0 - ROUNDING || self.teams.len() >= MAX_TEAMS {
            return;
        }
        let each = candidate.rate(self.period);
        let rate_of_others = rate_left - candidate.most as f64 * each;
        // With fewer of this kind, even all the slower devices would not be enough.
        let fewest = ((1.0 - ROUNDING - rate - rate_of_others) / each).max(0.0) as usize;
        for count in fewest..=candidate.most {
            let grown = team.with(candidate.kind, count);
            let grown_rate = rate + count as f64 * each;
            if count > 0 && self.keeps_up(grown, grown_rate) {
                return self.teams.push(grown);
            }
            self.extend(next + 1, grown, grown_rate, rate_of_others);
        }
    }

    fn keeps_up(&self, team: Usage, rate: f64) -> bool {
        if (rate - 1.0).abs() > ROUNDING {
            return rate > 1.0;
        }
        let common: BigUint = self.candidates.iter().map(|candidate| BigUint::from(candidate.load)).product();
        let frames_of = |candidate: &Candidate| &common / candidate.load * team.of(candidate.kind);
        self.candidates.iter().map(frames_of).sum::<BigUint>() * self.period >= common
    }
}

impl Candidate<'_> {
    /// The frames that one such device takes in a period.
    fn rate(&self, period: Cost) -> f64 {
        period as f64 / self.load as f64
    }
}
