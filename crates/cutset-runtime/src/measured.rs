//! What one run at full speed measures, and how a period follows from the moments at which frames came out.

use std::ops::Range;
use std::time::Instant;

use cutset_model::units::Nanos;
use cutset_plan::plan::Work;
use cutset_plan::timeline::TimelineSpan;
use serde::{Deserialize, Serialize};

const QUARTERS: u64 = 4;
/// In a shorter quarter, the frames that a queue holds would show as a change of speed.
const MIN_FRAMES_PER_QUARTER: u64 = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub period: Nanos,
    /// `None` if the run is too short to tell.
    pub period_range: Option<PeriodRange>,
    /// The median latency of frames that had the pipeline to themselves.
    pub latency: Nanos,
    /// The mean latency at full speed, when frames wait before the bottleneck.
    pub loaded_latency: Nanos,
    /// An entry for each device of each stage.
    pub stages: Vec<DeviceWork>,
    /// What the host takes in each frame to provide the inputs.
    pub host_input: Nanos,
    /// What the host takes in each frame to deal with the outputs.
    pub host_output: Nanos,
    pub timeline: Vec<TimelineSpan>,
    /// Whether other programs kept a notable part of the cores busy meanwhile.
    pub is_disturbed: bool,
}

/// What one device does for one stage.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct DeviceWork {
    /// The mean over the frames that it took, divided by the lanes that worked at once.
    pub work: Work,
    /// Its part of the stage's frames.
    pub share: f64,
}

/// The period in the fastest and in the slowest quarter of a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PeriodRange {
    pub fastest: Nanos,
    pub slowest: Nanos,
}

/// Notes when the frames come out that divide a run into quarters.
pub(crate) struct PeriodClock {
    marks: Vec<Mark>,
}

#[derive(Clone, Copy)]
struct Mark {
    frame: u64,
    time: Instant,
}

impl PeriodClock {
    /// It runs from when the first of `frames` is out until the last is, or from now if the first is out already.
    ///
    /// A pipeline of this `width` gives its frames in bursts, so each quarter is a whole number of those if it can be.
    pub fn new(frames: &Range<u64>, width: u64) -> Self {
        let periods = (frames.end - frames.start).saturating_sub(1);
        let frame = |quarter| if quarter == QUARTERS { periods } else { periods * quarter / QUARTERS / width * width };
        let mark = |quarter| Mark { frame: frames.start + frame(quarter), time: Instant::now() };
        Self { marks: (0..=QUARTERS).map(mark).collect() }
    }

    pub fn frame_is_out(&mut self, frame: u64, now: impl Fn() -> Instant) {
        for mark in self.marks.iter_mut().filter(|mark| mark.frame == frame) {
            mark.time = now();
        }
    }

    /// The mean time between frames, less `idle`. `None` if fewer than two came out.
    pub fn period(&self, idle: Nanos) -> Option<Nanos> {
        period_between(self.marks[0], self.marks[QUARTERS as usize], idle)
    }

    pub fn range(&self, idle: Nanos) -> Option<PeriodRange> {
        if self.marks[QUARTERS as usize].frame - self.marks[0].frame < QUARTERS * MIN_FRAMES_PER_QUARTER {
            return None;
        }
        let quarters = self.marks.windows(2).map(|pair| period_between(pair[0], pair[1], idle));
        let quarters: Vec<_> = quarters.collect::<Option<_>>()?;
        Some(PeriodRange { fastest: *quarters.iter().min()?, slowest: *quarters.iter().max()? })
    }
}

fn period_between(first: Mark, last: Mark, idle: Nanos) -> Option<Nanos> {
    let elapsed = (last.time - first.time).as_nanos() as Nanos;
    Some(elapsed.checked_div(last.frame - first.frame)?.saturating_sub(idle))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Frames 3 and on come out, each so many nanoseconds after the one before.
    fn clock_after(gaps: &[u64]) -> PeriodClock {
        let mut clock = PeriodClock::new(&(3..3 + gaps.len() as u64), 1);
        let mut now = Instant::now();
        for (frame, gap) in (3..).zip(gaps) {
            now += Duration::from_nanos(*gap);
            clock.frame_is_out(frame, || now);
        }
        clock
    }

    #[test]
    fn the_period_leaves_out_the_frame_that_fills_the_pipeline() {
        let clock = clock_after(&[[9000].as_slice(), &[100; 30], &[500; 10]].concat());
        assert_eq!(clock.period(0), Some(200));
        assert_eq!(clock.period(30), Some(170));
        assert_eq!(clock.range(0), Some(PeriodRange { fastest: 100, slowest: 500 }));
    }

    #[test]
    fn a_short_run_has_no_range_and_one_frame_has_no_period() {
        assert_eq!(clock_after(&[100; 40]).range(0), None);
        assert_eq!(clock_after(&[100]).period(0), None);
        assert_eq!(clock_after(&[]).period(0), None);
    }
}
