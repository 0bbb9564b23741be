//! Holds frames back, so that they enter no faster than a given period.

use std::time::{Duration, Instant};

pub(super) struct Pacer {
    period: Duration,
    /// When the last frame was due.
    last: Option<Instant>,
}

impl Pacer {
    pub fn new(period: Duration) -> Self {
        Self { period, last: None }
    }

    /// Returns how long the next frame must still wait. If that is zero, it counts as having entered.
    pub fn admit(&mut self, now: Instant) -> Duration {
        let since = self.last.map_or(Duration::MAX, |last| now - last);
        if let Some(late) = since.checked_sub(self.period) {
            // A sleep ends late, which the next frame makes up for. A pause is not made up for.
            self.last = Some(if late < self.period { now - late } else { now });
        }
        self.period.saturating_sub(since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_frame_keeps_the_beat_and_a_pause_starts_a_new_one() {
        let start = Instant::now();
        let mut pacer = Pacer::new(Duration::from_millis(10));
        let waits = [0, 1, 12, 13, 20, 100, 101].map(|ms| pacer.admit(start + Duration::from_millis(ms)).as_millis());
        assert_eq!(waits, [0, 9, 0, 7, 0, 0, 9]);
    }
}
