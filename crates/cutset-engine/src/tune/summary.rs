//! What tuning found, in the report's terms.

use cutset_model::device::Link;
use cutset_model::metric::Metric;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::tune as report;
use cutset_tuner::{Calibration, Reference, Study, Trial};

use super::tuned::TunedProject;
use crate::options::TuneOptions;
use crate::project::Project;

pub fn summarise(tuned: &TunedProject, options: &TuneOptions) -> report::Tuning {
    let project = &tuned.project;
    let costs = tuned.calibrations.iter().map(|(device, calibration)| device_costs(project, *device, calibration));
    report::Tuning {
        results: tuned.results.iter().map(|own| result(project, own, options)).collect(),
        interrupted: tuned.is_interrupted,
        spent: tuned.spent.clone(),
        devices: costs.collect(),
        steering: tuned.steering.clone(),
        with_logs: options.logs,
    }
}

fn result(project: &Project, result: &cutset_tuner::TaskTuning, options: &TuneOptions) -> report::TaskTuning {
    let study = &result.study;
    let names = |task: TaskId, device| [project.model[task].name.clone(), project.device(device).name.clone()];
    let goal = &study.goals.objectives[0];
    let best = study.best().and_then(|trial| point(study, trial));
    let baseline = study.working_baseline().and_then(|trial| point(study, trial));
    let gain_over_baseline = match (&baseline, &best) {
        (Some(baseline), Some(best)) => Some(baseline.time_ns as f64 / best.time_ns as f64),
        _ => None,
    };
    let chosen = study.chosen().and_then(|trial| point(study, trial));
    let has_a_zero_time = study.trials.iter().any(|trial| trial.measurement.time() == Some(0));
    let [task, device] = names(result.task, result.device);
    report::TaskTuning {
        task,
        device,
        measured: result.measured,
        shared_with: result.shared_with.map(|source| names(source.task, source.device)),
        reference: reference_word(&study.reference),
        has_own_verdicts: result.has_own_verdicts,
        verification: result.verification(),
        caveats: result.caveats.clone(),
        gain_over_baseline,
        objectives: objectives(study),
        objective: report::ObjectiveResult {
            name: goal.name.clone(),
            maximize: goal.is_maximised,
            best: best.as_ref().and_then(|best| value(goal, best)),
            baseline: baseline.as_ref().and_then(|baseline| value(goal, baseline)),
            gain_over_baseline: best.as_ref().and_then(|best| gain(goal, best, baseline.as_ref()?)),
        },
        picked: chosen.clone().filter(|_| options.pick.is_some()),
        chosen: chosen.map(|point| {
            let gain = baseline.as_ref().and_then(|baseline| gain(goal, &point, baseline));
            report::Chosen { point, gain }
        }),
        is_ranking_rough: has_a_zero_time || best.as_ref().is_some_and(|best| best.near_timer_resolution),
        best,
        baseline,
        front: study.front().filter_map(|trial| point(study, trial)).collect(),
        trials: study.trials.iter().map(|own| trial(study, own)).collect(),
    }
}

fn objectives(study: &Study) -> Vec<report::ObjectiveSummary> {
    let summary = |(position, metric): (usize, &Metric)| report::ObjectiveSummary {
        name: metric.name.clone(),
        maximize: metric.is_maximised,
        is_searched: position < study.goals.aimed,
    };
    study.goals.objectives.iter().enumerate().map(summary).collect()
}

fn value(metric: &Metric, point: &report::Point) -> Option<f64> {
    point.metrics.get(&metric.name).copied()
}

/// How many times as good as the baseline a point is. A ratio means nothing unless both values are positive.
fn gain(metric: &Metric, point: &report::Point, baseline: &report::Point) -> Option<f64> {
    let own = value(metric, point).filter(|value| *value > 0.0)?;
    let baseline = value(metric, baseline).filter(|value| *value > 0.0)?;
    Some(if metric.is_maximised { own / baseline } else { baseline / own })
}

fn device_costs(project: &Project, device: DeviceId, calibration: &Calibration) -> report::DeviceCosts {
    let link = |link: Link| report::LinkCost { latency_ns: link.latency, bytes_per_second: link.bandwidth };
    let copies = calibration.copies.iter().map(|(&bytes, times)| report::CopyCost {
        bytes,
        h2d_ns: times.h2d,
        d2h_ns: times.d2h,
    });
    report::DeviceCosts {
        device: project.device(device).name.clone(),
        launch_overhead_ns: calibration.launch_overhead,
        h2d: link(calibration.links.h2d),
        d2h: link(calibration.links.d2h),
        copies: copies.collect(),
    }
}

/// `None` if the trial has no time.
fn point(study: &Study, trial: &Trial) -> Option<report::Point> {
    let measurement = &trial.measurement;
    Some(report::Point {
        time_ns: measurement.time()?,
        config: study.settings(trial),
        spread_ns: measurement.spread(),
        samples: measurement.counted_samples().len(),
        near_timer_resolution: study.is_near_resolution(trial),
        metrics: study.goals.metrics(study.index.space(), trial),
    })
}

fn trial(study: &Study, trial: &Trial) -> report::TrialSummary {
    let measurement = &trial.measurement;
    report::TrialSummary {
        config: study.settings(trial),
        outcome: measurement.outcome.to_string(),
        time_ns: measurement.time(),
        samples_ns: measurement.counted_samples().to_vec(),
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
