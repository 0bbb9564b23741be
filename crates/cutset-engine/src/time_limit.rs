//! The time limit: one budget for all the solves of a call.
//!
//! It runs only while something is solved, or rehearsed if the user gave the limit. Tuning and running have limits of
//! their own.

use std::time::{Duration, Instant};

use cutset_model::stop::Stop;
use parking_lot::Mutex;

const DEFAULT: Duration = Duration::from_secs(10);
/// Tidying an answer takes up to this long for each of its two steps, also past the limit.
const GRACE: Duration = Duration::from_millis(200);
/// The share that questions about spaces leave to the mappings that follow.
const SHARE_OF_MAPPINGS: f64 = 0.7;
/// The share of a mapping's time that its rehearsals leave to its solves.
const SHARE_OF_SOLVES: f64 = 0.25;

pub struct TimeLimit {
    covers_rehearsals: bool,
    balance: Mutex<Balance>,
}

struct Balance {
    left: Duration,
    /// The part of `left` that is for the mappings which have not begun.
    for_later: Duration,
    /// The part of `left` that the current mapping does not spend on rehearsals.
    for_solves: Duration,
    mappings_to_come: u32,
    /// What tidying may still take once nothing is left.
    grace: Duration,
}

impl TimeLimit {
    pub fn new(given: Option<Duration>) -> Self {
        let balance = Balance {
            left: given.unwrap_or(DEFAULT),
            for_later: Duration::ZERO,
            for_solves: Duration::ZERO,
            mappings_to_come: 0,
            grace: 2 * GRACE,
        };
        Self { covers_rehearsals: given.is_some(), balance: Mutex::new(balance) }
    }

    /// Sets time aside for this many mappings, so that earlier questions about spaces cannot use it all.
    pub fn expect_mappings(&self, count: usize) {
        let mut balance = self.balance.lock();
        balance.mappings_to_come = count as u32;
        balance.for_later = balance.left.mul_f64(SHARE_OF_MAPPINGS);
    }

    /// The next mapping gets an equal part of what is left, and so of what earlier ones did not need.
    pub fn begin_mapping(&self) {
        let mut balance = self.balance.lock();
        let part = balance.left / balance.mappings_to_come.max(1);
        balance.for_later = balance.left - part;
        balance.for_solves = part.mul_f64(SHARE_OF_SOLVES);
        balance.mappings_to_come = balance.mappings_to_come.saturating_sub(1);
    }

    /// Gives `work` a share of the time that is available now, and charges what it takes.
    pub fn solve<T>(&self, share: f64, stop: &Stop, work: impl FnOnce(&Stop) -> T) -> T {
        let time = self.balance.lock().available().mul_f64(share);
        self.timed(&stop.or_after(time), work)
    }

    /// Does what [`Self::solve`] does if the user gave the limit. Else `work` has no deadline, and is not charged.
    pub fn rehearse<T>(&self, stop: &Stop, work: impl FnOnce(&Stop) -> T) -> T {
        if !self.covers_rehearsals {
            return work(stop);
        }
        let time = self.balance.lock().available_to_rehearse();
        self.timed(&stop.or_after(time), work)
    }

    /// How long each step of tidying the next answer may take.
    pub fn grace(&self) -> Duration {
        let balance = self.balance.lock();
        GRACE.min((balance.left + balance.grace) / 2)
    }

    fn timed<T>(&self, stop: &Stop, work: impl FnOnce(&Stop) -> T) -> T {
        let began = Instant::now();
        let result = work(stop);
        self.balance.lock().charge(began.elapsed());
        result
    }
}

impl Balance {
    fn available(&self) -> Duration {
        self.left.saturating_sub(self.for_later)
    }

    fn available_to_rehearse(&self) -> Duration {
        self.available().saturating_sub(self.for_solves)
    }

    fn charge(&mut self, time: Duration) {
        self.grace = self.grace.saturating_sub(time.saturating_sub(self.left));
        self.left = self.left.saturating_sub(time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// To the nearest hour, so that the time which the test takes does not matter.
    fn hours(stop: &Stop) -> Option<u64> {
        stop.remaining().map(|time| time.div_duration_f64(HOUR).round() as u64)
    }

    #[test]
    fn a_sweeps_points_share_the_limit_and_inherit_what_is_not_used() {
        let limit = TimeLimit::new(Some(120 * HOUR));
        limit.expect_mappings(3);
        let offered = |share| limit.solve(share, &Stop::default(), hours);
        assert_eq!(offered(1.0), Some(36));
        limit.begin_mapping();
        assert_eq!(offered(0.5), Some(20));
        limit.balance.lock().charge(30 * HOUR);
        assert_eq!(offered(1.0), Some(10));
        limit.begin_mapping();
        assert_eq!(offered(1.0), Some(45));
        limit.balance.lock().charge(45 * HOUR);
        limit.begin_mapping();
        assert_eq!(offered(1.0), Some(45));
    }

    #[test]
    fn only_a_given_limit_covers_rehearsals_and_they_leave_time_to_solve() {
        let given = TimeLimit::new(Some(100 * HOUR));
        given.expect_mappings(1);
        given.begin_mapping();
        assert_eq!(given.rehearse(&Stop::default(), hours), Some(75));
        given.balance.lock().charge(75 * HOUR);
        assert_eq!(given.rehearse(&Stop::default(), hours), Some(0));
        assert_eq!(given.solve(1.0, &Stop::default(), hours), Some(25));

        let default = TimeLimit::new(None);
        default.expect_mappings(1);
        default.begin_mapping();
        assert_eq!(default.rehearse(&Stop::default(), hours), None);
        assert_eq!(default.balance.lock().left, DEFAULT);
    }

    #[test]
    fn work_is_charged_and_the_grace_is_given_once() {
        let limit = TimeLimit::new(Some(Duration::from_millis(1)));
        assert_eq!(limit.grace(), GRACE);
        limit.solve(1.0, &Stop::default(), |_| std::thread::sleep(Duration::from_millis(2)));
        assert!(limit.solve(1.0, &Stop::default(), Stop::is_due));
        limit.balance.lock().charge(2 * GRACE);
        assert_eq!(limit.grace(), Duration::ZERO);
    }
}
