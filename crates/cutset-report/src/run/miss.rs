//! Why a run missed its prediction.

use cutset_model::units::{Nanos, format_time};
use cutset_plan::timeline::Activity;

use super::{MIN_TIMED_FRAMES, Run, Stage, change};
use crate::map::ratio;
use crate::text::{abridged, percent};

/// A run that is further than this from its prediction has missed it.
const TOLERATED_MISS: f64 = 0.1;

impl Run {
    /// Names the stage that is most to blame, or else what is.
    pub fn explain_miss(&self) -> Option<String> {
        let (predicted, measured) = (self.predicted_period_ns, self.measured_period_ns);
        if self.frames < MIN_TIMED_FRAMES || (ratio(measured, predicted) - 1.0).abs() <= TOLERATED_MISS {
            return None;
        }
        let is_slower = measured > predicted;
        let bottleneck =
            self.devices.iter().max_by_key(|busy| if is_slower { busy.measured_ns } else { busy.predicted_ns })?;
        let (host, activity) =
            (self.host_input_ns, "reading the inputs").max((self.host_output_ns, "verifying and writing the outputs"));
        let cause = if is_slower && host > bottleneck.measured_ns {
            format!("the host takes {} for each frame, {activity}", format_time(host))
        } else {
            let own = self.stages.iter().zip(1..).filter(|(stage, _)| stage.device == bottleneck.device);
            let parts = own.flat_map(|(stage, number)| stage.parts().map(|part| (stage, number, part)));
            let excess = |[predicted, measured]: [Nanos; 2]| {
                (measured as i64 - predicted as i64) * if is_slower { 1 } else { -1 }
            };
            let (stage, number, (activity, times)) = parts.max_by_key(|(.., (_, times))| excess(*times))?;
            let is_minor = is_slower
                && 4 * excess([bottleneck.predicted_ns, bottleneck.measured_ns]) < excess([predicted, measured]);
            let [predicted, measured] = times.map(format_time);
            let tasks = abridged(&stage.tasks, 3);
            match is_minor {
                true => format!(
                    "stage {number} on {} ({tasks}) waits, most of all for the hand-over between stages",
                    stage.device
                ),
                false => format!(
                    "in stage {number} on {} ({tasks}) the {} take {measured}, not {predicted}",
                    stage.device,
                    activity.name()
                ),
            }
        };
        let unsteady = match self.period_range_ns {
            Some([fastest, slowest]) if ratio(slowest, fastest) - 1.0 > TOLERATED_MISS => format!(
                "; the period also changed by {} within the run, as when other programs share the machine",
                percent(ratio(slowest, fastest) - 1.0)
            ),
            _ => String::new(),
        };
        Some(format!("the period is {} from its prediction: {cause}{unsteady}", change(measured, predicted)))
    }
}

impl Stage {
    /// Predicted, and measured.
    fn parts(&self) -> [(Activity, [Nanos; 2]); 3] {
        let both = [self.predicted, self.measured];
        [
            (Activity::Upload, both.map(|work| work.h2d_ns)),
            (Activity::Run, both.map(|work| work.run_ns)),
            (Activity::Download, both.map(|work| work.d2h_ns)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use cutset_plan::plan::Work;

    use super::*;
    use crate::run::Busy;

    fn run(measured_period_ns: Nanos, second_stage: Work) -> Run {
        let predicted = Work { h2d_ns: 100, run_ns: 800, d2h_ns: 100 };
        let stage = |name: &str, measured| Stage {
            device: name.into(),
            tasks: vec![format!("on_{name}")],
            predicted,
            measured,
        };
        let stages = vec![stage("a", predicted), stage("b", second_stage)];
        let busy = |stage: &Stage| Busy {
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
            run(1510, slow_copies).explain_miss().unwrap(),
            "the period is +51.0% from its prediction: in stage 2 on b (on_b) the copies in take 600 ns, not 100 ns"
        );
        assert_eq!(run(1090, slow_copies).explain_miss(), None);
        assert!(run(5000, slow_copies).explain_miss().unwrap().contains("hand-over"));
        let reading = Run { host_input_ns: 4900, ..run(5000, slow_copies) };
        assert!(reading.explain_miss().unwrap().ends_with("the host takes 4.90 µs for each frame, reading the inputs"));
    }

    #[test]
    fn a_miss_says_if_the_run_was_unsteady() {
        let slow = Work { h2d_ns: 100, run_ns: 1300, d2h_ns: 100 };
        let miss = |range| Run { period_range_ns: Some(range), ..run(1500, slow) }.explain_miss().unwrap();
        assert!(miss([1000, 1800]).contains("changed by 80.0% within the run"));
        assert!(!miss([1480, 1520]).contains("within the run"));
    }
}
