//! Which frames of a run at full speed serve what.

use std::ops::Range;

use crate::job::Job;

/// Up to so many frames go through alone, to show the latency.
const MAX_LONE_FRAMES: u64 = 5;
const FRAMES_PER_LONE_ONE: u64 = 10;
const TRACED_FRAMES: u64 = 16;
/// The timeline of a wide pipeline has so many frames for each lane.
const TRACED_PER_LANE: u64 = 3;
const MAX_TRACED_TASKS: u64 = 10_000;

#[derive(Debug, PartialEq)]
pub(crate) struct Phases {
    pub alone: Range<u64>,
    pub streamed: Range<u64>,
    /// Those whose ends give the period.
    pub clocked: Range<u64>,
    /// Those that give the stages' work. There is at least one.
    pub timed: Range<u64>,
    pub traced: Range<u64>,
    /// The most frames that a stage works on at once.
    pub width: u64,
}

impl Phases {
    pub fn new(job: &Job, frames: u64, is_rehearsal: bool) -> Self {
        let width = job.width();
        if is_rehearsal {
            return Self::with(frames, width, 0, 0, false);
        }
        let lone = (frames / FRAMES_PER_LONE_ONE).clamp(1, MAX_LONE_FRAMES);
        let traced = TRACED_FRAMES.max(TRACED_PER_LANE * width).min(MAX_TRACED_TASKS / job.task_count() as u64).max(2);
        // Only a CPU keeps a record of each launch anyway.
        Self::with(frames, width, lone, traced, !job.devices.iter().all(|device| device.is_cpu()))
    }

    fn with(frames: u64, width: u64, lone: u64, traced: u64, is_tracing_slow: bool) -> Self {
        // The first frame goes alone too, since drivers compile then, and stages that ran ahead would flatter the period.
        let alone = 1 + lone.min(frames - 1);
        let first_streamed = alone.min(frames - 1);
        // The first frame of each lane fills the pipeline. The last ones have less and less company.
        let steady_after = |skipped: u64, at_least: u64| {
            let first = alone + skipped + width - 1;
            let periods = frames.saturating_sub(first + width) / width * width;
            (periods >= at_least).then_some(first..first + periods + 1)
        };
        let untraced = steady_after(traced, traced.max(width)).filter(|_| is_tracing_slow);
        let steady = untraced.or(steady_after(0, width));
        let too_short = if width == 1 { alone..frames } else { alone - 1..frames };
        Self {
            alone: 0..alone,
            streamed: alone..frames,
            timed: steady.clone().unwrap_or(first_streamed..frames),
            clocked: steady.unwrap_or(too_short),
            traced: first_streamed..first_streamed + traced,
            width,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_covers_whole_bursts_of_a_full_pipeline() {
        assert_eq!(Phases::with(200, 1, 5, 16, false).clocked, 6..200);
        assert_eq!(Phases::with(200, 16, 5, 48, false).clocked, 21..182);
    }

    #[test]
    fn frames_that_tracing_slows_are_not_clocked_if_enough_are_left() {
        assert_eq!(Phases::with(200, 1, 5, 16, true).clocked, 22..200);
        assert_eq!(Phases::with(20, 1, 2, 16, true).clocked, 3..20);
    }

    #[test]
    fn one_burst_is_clocked_from_its_start() {
        let phases = Phases::with(18, 16, 1, 48, false);
        assert_eq!(phases.streamed, 2..18);
        assert_eq!(phases.clocked, 1..18);
        assert_eq!(Phases::with(1, 16, 1, 48, false).timed, 0..1);
    }
}
