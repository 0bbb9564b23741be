//! Decides whether a run has missed its prediction, and what is most to blame.

use cutset_model::units::{Nanos, format_time};
use cutset_plan::timeline::Activity;
use cutset_report::map::ratio;
use cutset_report::run::{Busy, MIN_TIMED_FRAMES, Run, TimedStage, change};
use cutset_report::{abridged, percent};

/// A run that is further than this from its prediction has missed it.
const TOLERATED_MISS: f64 = 0.1;
/// A device whose work explains less than this share of a delay is not what causes it.
const MIN_EXPLAINED_SHARE: f64 = 0.25;

/// One activity of one stage.
struct StagePart<'a> {
    stage: &'a TimedStage,
    /// The stage's number, from 1.
    number: usize,
    activity: Activity,
    predicted: Nanos,
    measured: Nanos,
}

/// `None` if the run met its prediction, or was too short to tell.
pub fn explain(run: &Run) -> Option<String> {
    let predicted = run.predicted_period_ns;
    let measured = run.measured_period_ns;
    if run.frames < MIN_TIMED_FRAMES || (ratio(measured, predicted) - 1.0).abs() <= TOLERATED_MISS {
        return None;
    }
    let cause = if measured > predicted { why_slower(run)? } else { why_faster(run)? };
    let unsteadiness = unsteadiness(run).unwrap_or_default();
    Some(format!("the period is {} from its prediction: {cause}{unsteadiness}", change(measured, predicted)))
}

fn why_slower(run: &Run) -> Option<String> {
    let bottleneck = run.devices.iter().max_by_key(|busy| busy.measured_ns)?;
    let (host_time, host_activity) = if run.host_input_ns > run.host_output_ns {
        (run.host_input_ns, "reading the inputs")
    } else {
        (run.host_output_ns, "verifying and writing the outputs")
    };
    if host_time > bottleneck.measured_ns {
        return Some(format!("the host takes {} for each frame, {host_activity}", format_time(host_time)));
    }

    let part = parts_on(run, bottleneck).into_iter().max_by_key(StagePart::excess)?;
    let delay = run.measured_period_ns - run.predicted_period_ns;
    let extra_work = bottleneck.measured_ns.saturating_sub(bottleneck.predicted_ns);
    if ratio(extra_work, delay) < MIN_EXPLAINED_SHARE {
        return Some(format!("{} waits, most of all for the hand-over between stages", part.stage_in_words()));
    }
    Some(part.in_words())
}

fn why_faster(run: &Run) -> Option<String> {
    let bottleneck = run.devices.iter().max_by_key(|busy| busy.predicted_ns)?;
    Some(parts_on(run, bottleneck).into_iter().min_by_key(StagePart::excess)?.in_words())
}

fn unsteadiness(run: &Run) -> Option<String> {
    let [fastest, slowest] = run.period_range_ns?;
    let spread = ratio(slowest, fastest) - 1.0;
    (spread > TOLERATED_MISS).then(|| {
        let spread = percent(spread);
        format!("; the period also changed by {spread} within the run, as when other programs share the machine")
    })
}

fn parts_on<'a>(run: &'a Run, device: &Busy) -> Vec<StagePart<'a>> {
    let mut parts = Vec::new();
    for (number, stage) in run.numbered_stages().filter(|(_, stage)| stage.device == device.device) {
        let part = |activity, predicted, measured| StagePart { stage, number, activity, predicted, measured };
        parts.push(part(Activity::Upload, stage.predicted.h2d_ns, stage.measured.h2d_ns));
        parts.push(part(Activity::Run, stage.predicted.run_ns, stage.measured.run_ns));
        parts.push(part(Activity::Download, stage.predicted.d2h_ns, stage.measured.d2h_ns));
    }
    parts
}

impl StagePart<'_> {
    /// How much longer it took than predicted.
    fn excess(&self) -> i128 {
        i128::from(self.measured) - i128::from(self.predicted)
    }

    fn stage_in_words(&self) -> String {
        format!("stage {} on {} ({})", self.number, self.stage.device, abridged(&self.stage.tasks, 3))
    }

    fn in_words(&self) -> String {
        let measured = format_time(self.measured);
        let predicted = format_time(self.predicted);
        format!("in {} the {} take {measured}, not {predicted}", self.stage_in_words(), self.activity.name())
    }
}

#[cfg(test)]
mod tests {
    use cutset_plan::plan::Work;

    use super::*;

    fn run(measured_period_ns: Nanos, second_stage: Work) -> Run {
        let predicted = Work { h2d_ns: 100, run_ns: 800, d2h_ns: 100 };
        let stage = |name: &str, measured| TimedStage {
            device: name.into(),
            tasks: vec![format!("on_{name}")],
            predicted,
            measured,
            is_replica: false,
            share: 1.0,
        };
        let stages = vec![stage("a", predicted), stage("b", second_stage)];
        let busy = |stage: &TimedStage| Busy {
            device: stage.device.clone(),
            predicted_ns: 1000,
            measured_ns: stage.measured.total(),
        };
        let devices = stages.iter().map(busy).collect();
        Run { frames: 200, predicted_period_ns: 1000, measured_period_ns, devices, stages, ..Run::default() }
    }

    #[test]
    fn a_miss_names_the_stage_and_what_it_is_slow_at() {
        let slow_copies = Work { h2d_ns: 600, run_ns: 810, d2h_ns: 100 };
        assert_eq!(
            explain(&run(1510, slow_copies)).unwrap(),
            "the period is +51.0% from its prediction: in stage 2 on b (on_b) the copies in take 600 ns, not 100 ns"
        );
        assert_eq!(explain(&run(1090, slow_copies)), None);
        assert!(explain(&run(5000, slow_copies)).unwrap().contains("hand-over"));
        let reading = Run { host_input_ns: 4900, ..run(5000, slow_copies) };
        assert!(explain(&reading).unwrap().ends_with("the host takes 4.90 µs for each frame, reading the inputs"));
    }

    #[test]
    fn a_miss_says_if_the_run_was_unsteady() {
        let slow = Work { h2d_ns: 100, run_ns: 1300, d2h_ns: 100 };
        let miss = |range| explain(&Run { period_range_ns: Some(range), ..run(1500, slow) }).unwrap();
        assert!(miss([1000, 1800]).contains("changed by 80.0% within the run"));
        assert!(!miss([1480, 1520]).contains("within the run"));
    }
}
