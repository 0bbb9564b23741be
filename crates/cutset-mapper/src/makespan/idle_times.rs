//! The times at which a device is still free, while a schedule is being filled in.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use cutset_plan::cost_graph::Cost;

/// A task that fits in none of so many gaps goes after the last task, so that a schedule takes near-linear time.
const MAX_GAPS_TRIED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct IdleTimes {
    /// The start of each gap between two tasks, by the gap's end. No gap is empty.
    gaps: BTreeMap<Cost, Cost>,
    /// The end of each task that takes time, by its start.
    busy: BTreeMap<Cost, Cost>,
    /// The end of the last task.
    free_from: Cost,
}

impl IdleTimes {
    /// The earliest start, from `ready` on, of a task that takes `time`.
    pub fn first_fit(&self, ready: Cost, time: Cost) -> Cost {
        if time == 0 {
            // Such a task also fits between two that follow each other at once.
            let running = self.busy.range(..ready).next_back();
            return running.map_or(ready, |(_, end)| ready.max(*end));
        }
        for (&end, &start) in self.gaps.range(ready + time..).take(MAX_GAPS_TRIED) {
            if start + time <= end {
                return start.max(ready);
            }
        }
        self.free_from.max(ready)
    }

    /// Takes the time from `start` to `end`, which [`Self::first_fit`] has found free.
    pub fn occupy(&mut self, start: Cost, end: Cost) {
        if start < end {
            self.busy.insert(start, end);
        }
        if start >= self.free_from {
            self.add_gap(self.free_from, start);
            self.free_from = end;
        } else if let Some((&gap_end, &gap_start)) = self.gaps.range((Excluded(start), Unbounded)).next()
            && gap_start <= start
        {
            self.gaps.remove(&gap_end);
            self.add_gap(gap_start, start);
            self.add_gap(end, gap_end);
        }
    }

    fn add_gap(&mut self, start: Cost, end: Cost) {
        if start < end {
            self.gaps.insert(end, start);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_task_gets_the_first_start_at_which_it_meets_no_other() {
        for seed in 0..200 {
            let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
            let mut idle = IdleTimes::default();
            let mut taken: Vec<std::ops::Range<Cost>> = Vec::new();
            for _ in 0..30 {
                let ready = random.random_range(0..60);
                let time = random.random_range(0..5);
                let is_free =
                    |start: &Cost| taken.iter().all(|other| other.end <= *start || start + time <= other.start);
                let expected = (ready..).find(is_free).unwrap();
                assert_eq!(idle.first_fit(ready, time), expected, "seed {seed}");
                idle.occupy(expected, expected + time);
                taken.push(expected..expected + time);
            }
        }
    }
}
