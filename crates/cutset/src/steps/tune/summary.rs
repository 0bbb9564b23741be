//! A tuning, as its report.

use cutset_model::model::TaskId;
use cutset_report::tune as report;
use cutset_tuner::{Calibration, Reference, Study, Trial};

use super::Tuned;
use crate::arguments::TuneFlags;
use crate::project::Project;

impl Tuned {
    pub fn report(&self, project: &Project, flags: &TuneFlags) -> report::Tuning {
        let names =
            |(task, device): (TaskId, usize)| [project.model[task].name.clone(), project.devices[device].name.clone()];
        let result = |result: &cutset_tuner::TaskTuning| {
            let (study, [task, device]) = (&result.study, names((result.task, result.device.0)));
            let (best, baseline) = (
                study.best().and_then(|best| point(study, best)),
                study.working_baseline().and_then(|trial| point(study, trial)),
            );
            report::TaskTuning {
                task,
                device,
                measured: result.measured,
                shared_with: result.shared_with.map(|source| names((source.task, source.device.0))),
                reference: reference_word(&study.reference),
                has_own_verdicts: result.has_own_verdicts,
                verification: result.unverified.map_or_else(|| study.reference.to_string(), str::to_owned),
                caveats: result.caveats.clone(),
                gain_over_baseline: baseline
                    .as_ref()
                    .zip(best.as_ref())
                    .map(|(baseline, best)| baseline.time_ns as f64 / best.time_ns as f64),
                objectives: study
                    .goals
                    .objectives
                    .iter()
                    .map(|metric| report::ObjectiveSummary { name: metric.name.clone(), maximize: metric.is_maximised })
                    .collect(),
                picked: study.chosen().filter(|_| flags.pick.is_some()).and_then(|trial| point(study, trial)),
                best,
                baseline,
                front: study.front().filter_map(|trial| point(study, trial)).collect(),
                trials: study.trials.iter().map(|each| trial(study, each)).collect(),
            }
        };
        let link = |link: cutset_model::device::Link| report::LinkCost {
            latency_ns: link.latency,
            bytes_per_second: link.bandwidth,
        };
        let costs = |(device, calibration): (&usize, &Calibration)| report::DeviceCosts {
            device: project.devices[*device].name.clone(),
            launch_overhead_ns: calibration.launch_overhead,
            h2d: link(calibration.links[0]),
            d2h: link(calibration.links[1]),
            copies: calibration
                .copies
                .iter()
                .map(|(&bytes, &[h2d_ns, d2h_ns])| report::CopyCost { bytes, h2d_ns, d2h_ns })
                .collect(),
        };
        let (results, devices) =
            (self.results.iter().map(result).collect(), self.calibrations.iter().map(costs).collect());
        report::Tuning {
            results,
            interrupted: self.is_interrupted,
            spent: self.spent.clone(),
            devices,
            with_logs: flags.logs,
        }
    }
}

fn point(study: &Study, trial: &Trial) -> Option<report::Point> {
    let (measurement, time_ns) = (&trial.measurement, trial.measurement.time()?);
    Some(report::Point {
        config: study.settings(trial),
        time_ns,
        spread_ns: measurement.spread(),
        samples: measurement.counted_samples().len(),
        near_timer_resolution: study.is_near_resolution(trial),
        metrics: study.goals.metrics(study.index.space(), trial),
    })
}

fn trial(study: &Study, trial: &Trial) -> report::TrialSummary {
    let Trial { measurement, .. } = trial;
    let (outcome, samples_ns) = (measurement.outcome.to_string(), measurement.counted_samples().to_vec());
    report::TrialSummary {
        config: study.settings(trial),
        outcome,
        time_ns: measurement.time(),
        samples_ns,
        metrics: study.goals.metrics(study.index.space(), trial),
        log: measurement.log.clone(),
    }
}

fn reference_word(reference: &Reference) -> &'static str {
    match reference {
        Reference::Expected => "expected",
        Reference::Kernel { .. } => "kernel",
        Reference::Baseline { .. } => "baseline",
        Reference::FirstToRun { .. } => "first_to_run",
        Reference::Recording => "recording",
        Reference::None => "none",
    }
}
