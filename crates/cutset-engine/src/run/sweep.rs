//! The runs of a sweep side by side, and which of them are on the front of period and quality.

use cutset_model::Override;
use cutset_model::units::Nanos;
use cutset_report::run::{Run, SweepPoint};

use crate::map::{self, Mapped};

/// Lower is better in both.
#[derive(Clone, Copy, PartialEq)]
struct Score {
    period: Nanos,
    quality: f64,
}

pub fn summarise(point: &[Override], mapped: &Mapped, run: &Run) -> SweepPoint {
    SweepPoint {
        set: point.iter().map(|set| (set.name.clone(), set.expression.clone())).collect(),
        status: map::status(&mapped.answer).to_string(),
        predicted_period_ns: run.predicted_period_ns,
        measured_period_ns: run.measured_period_ns,
        verified: run.verified,
        quality: run.quality.clone(),
        on_front: false,
        baselines: run.baselines.clone(),
    }
}

/// The model's first quality counts. A point without one is on no front.
pub fn mark_front(points: &mut [SweepPoint]) {
    let scores: Vec<_> = points.iter().filter_map(score).collect();
    for point in points {
        point.on_front = score(point).is_some_and(|own| !scores.iter().any(|other| dominates(*other, own)));
    }
}

fn score(point: &SweepPoint) -> Option<Score> {
    Some(Score { period: point.measured_period_ns, quality: *point.quality.values().next()? })
}

fn dominates(one: Score, other: Score) -> bool {
    one != other && one.period <= other.period && one.quality <= other.quality
}
