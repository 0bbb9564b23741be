use std::path::Path;

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_model::model::{Model, TaskId};
use cutset_model::stop::Stop;
use cutset_plan::ids::DeviceId;
use cutset_plan::plan::{Plan, PlanStage, Work};
use cutset_report::abridged;
use cutset_report::map::ratio;
use cutset_report::run::{self as report, Run};
use cutset_runtime::{Findings, Job, RunEvent, RunRequest, Runner};

use super::frames::Frames;
use super::plan::{self, Choice};
use super::reference;
use super::rehearse::Placed;
use crate::arguments::{RunFlags, TuneFlags};
use crate::console::Console;
use crate::failure::Failure;

/// A plan on the devices that it names.
pub struct Ready<'a> {
    pub model: &'a Model,
    pub devices: &'a [Device],
    pub plan: &'a Plan,
    pub baselines: Vec<Baseline>,
}

pub struct Baseline {
    name: String,
    is_single_device: bool,
    /// Or why it cannot run.
    stages: Result<Vec<PlanStage>, String>,
    note: Option<String>,
}

pub fn run(
    placed: &mut Placed,
    frames: &Frames,
    flags: &RunFlags,
    tune: &TuneFlags,
    console: &Console,
) -> Result<Run, Failure> {
    plan::obstacle(&placed.project, &placed.mapped.placement.devices).map_or(Ok(()), Err)?;
    let plan = placed.plan()?;
    let baselines = if flags.baselines { baselines(placed, &plan, console)? } else { Vec::new() };
    let ready = Ready { model: &placed.project.model, devices: &placed.project.devices, plan: &plan, baselines };
    let ran = ready.run(&mut placed.runner, frames, tune, console)?;
    // Either the rehearsals or this run were disturbed, and one run cannot tell which.
    if ran.miss.is_some() && frames.is_plain() {
        placed.expire_rehearsals()?;
    }
    Ok(ran)
}

impl Ready<'_> {
    pub fn run(
        &self,
        runner: &mut Runner,
        frames: &Frames,
        tune: &TuneFlags,
        console: &Console,
    ) -> Result<Run, Failure> {
        let job = |stages: &[PlanStage], flow| {
            let mut job = Job::new(self.model, self.devices, stages, flow)?;
            frames.inputs.iter().for_each(|(buffer, data)| job.feed(*buffer, data.clone()));
            Ok::<_, Failure>(job)
        };
        let (plan, others) = (self.plan, self.baselines.iter().filter_map(|baseline| baseline.stages.as_ref().ok()));
        let jobs = [&plan.stages].into_iter().chain(others).map(|stages| job(stages, plan.flow));
        let jobs = jobs.collect::<Result<_, _>>()?;
        let reference = reference::resolve(self.model, self.devices, plan, &frames.inputs)?;
        let expected_frames = reference.run.stated_frames();
        let trial = RunRequest {
            jobs,
            reference: Some(reference.run),
            frames: frames.count,
            deadlines: tune.deadlines(),
            destinations: frames.destinations.clone(),
            qualities: frames.qualities.clone(),
        };
        let mut ran = Run {
            reference_devices: reference.devices,
            references: reference.tasks,
            expected_frames,
            ..self.report(frames, execute(runner, &trial, "running", &console.stop(), console)?)
        };
        for caveat in &ran.caveats {
            console.warn(caveat);
        }
        ran.miss = ran.explain_miss().inspect(|miss| console.warn(miss));
        for quality in frames.qualities.iter().filter(|quality| !ran.quality.contains_key(&quality.name)) {
            console.warn(format!("the quality `{}` has no value, since no number of its output counts", quality.name));
        }
        Ok(ran)
    }

    fn report(&self, frames: &Frames, findings: Findings) -> Run {
        let (plan, mut runs) = (self.plan, findings.runs.into_iter());
        let measured = runs.next().expect("the plan is the first job");
        let stage = |(stage, measured): (&PlanStage, &Work)| report::Stage {
            device: stage.device.clone(),
            tasks: stage.tasks.iter().map(|task| task.task.clone()).collect(),
            predicted: stage.predicted,
            measured: *measured,
        };
        let stages: Vec<_> =
            plan.stages.iter().filter(|stage| !stage.tasks.is_empty()).zip(&measured.stages).map(stage).collect();
        let busy = |device: &Device| {
            let own = || stages.iter().filter(|stage| stage.device == device.name);
            let load = |work: fn(&report::Stage) -> Work| own().map(work).sum::<Work>().load(plan.flow);
            let (predicted_ns, measured_ns) = (load(|stage| stage.predicted), load(|stage| stage.measured));
            own().next().map(|_| report::Busy { device: device.name.clone(), predicted_ns, measured_ns })
        };
        let baseline = |Baseline { name, is_single_device, stages, note }: &Baseline| {
            let period = stages.as_ref().ok().and_then(|_| runs.next()).map(|run| run.period);
            report::Baseline {
                name: name.clone(),
                is_single_device: *is_single_device,
                measured_period_ns: period,
                gain: period.map(|period| ratio(period, measured.period)),
                note: stages.as_ref().err().or(note.as_ref()).cloned(),
            }
        };
        let qualities = frames.qualities.iter().zip(findings.qualities);
        Run {
            frames: frames.count,
            verified: findings.is_verified,
            verified_frames: findings.verified_frames,
            frames_differ: findings.frames_differ,
            timed_apart: findings.timed_apart,
            caveats: findings.caveats,
            predicted_period_ns: plan.predicted_period_ns,
            measured_period_ns: measured.period,
            period_range_ns: measured.period_range.map(|range| [range.fastest, range.slowest]),
            isolated_period_ns: plan.isolated_period_ns,
            predicted_latency_ns: plan.predicted_latency_ns,
            measured_latency_ns: measured.latency,
            loaded_latency_ns: measured.loaded_latency,
            devices: self.devices.iter().filter_map(busy).collect(),
            stages,
            host_input_ns: measured.host_input,
            host_output_ns: measured.host_output,
            baselines: self.baselines.iter().map(baseline).collect(),
            quality: qualities.filter_map(|(quality, value)| Some((quality.name.clone(), value?))).collect(),
            timeline: measured.timeline,
            ..Run::default()
        }
    }
}

pub fn execute(
    runner: &mut Runner,
    trial: &RunRequest,
    label: &str,
    stop: &Stop,
    console: &Console,
) -> Result<Findings, Failure> {
    console.solver_threads.wait(stop);
    let bar = console.bar(label.into(), trial.frames.saturating_mul(trial.jobs.len() as u64));
    let observer = |event: RunEvent| match event {
        RunEvent::Frames(done) => bar.set_position(done),
        RunEvent::Notice(notice) => console.warn(notice),
    };
    let findings = runner.run(trial, stop, &observer);
    bar.finish_and_clear();
    Ok(findings.inspect(|findings| findings.warnings.iter().for_each(|warning| console.warn(warning)))?)
}

/// For a later report.
pub fn remember(placed: &Placed, ran: &Run) -> Result<(), Failure> {
    placed.records().remember(&last_run(placed), &placed.mapped, &(ran, &ran.timeline))
}

pub fn recall(placed: &Placed) -> Result<Option<Run>, Failure> {
    Ok(placed.records().recall(&last_run(placed), &placed.mapped)?.map(|(ran, timeline)| Run { timeline, ..ran }))
}

/// A run also shows what no cost depends on, such as the qualities.
fn last_run(Placed { project, .. }: &Placed) -> String {
    let files: Vec<_> =
        project.model.files().map(|path| path.metadata().and_then(|file| file.modified()).ok()).collect();
    format!("last run {}", cutset_store::keys::digest(&(&project.model.file.text, &project.overrides, files)))
}

pub fn write_timeline(ran: &Run, path: Option<&Path>) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| super::write(path, &cutset_report::trace(&ran.timeline)))
}

/// Each single device, an equal split, and the placement itself without tuning.
fn baselines(placed: &Placed, plan: &Plan, console: &Console) -> Result<Vec<Baseline>, Failure> {
    let Placed { project, tuned, mapped, isolated, .. } = placed;
    // The runtime needs no rule about stages, and neither does a baseline.
    let mode = if let Mode::Throughput { overlap, .. } = mapped.mode {
        Mode::Throughput { one_stage_each: false, overlap }
    } else {
        mapped.mode
    };
    let mut found = Vec::new();
    let footprint = super::costs::footprint(&placed.memory);
    let rivals = cutset_mapper::baselines_within(isolated, mode, &console.stop(), Some(&footprint));
    for rival in rivals.into_iter().filter(|rival| rival.is_plain) {
        let Some(placement) = rival.placement else { continue };
        let obstacle =
            plan::obstacle(project, &placement.devices).map(|failure| failure.diagnostics.0[0].message.clone());
        let stages = match rival.value.err().map(|illegal| illegal.0).or(obstacle) {
            Some(reason) => Err(reason),
            None => Ok(plan::stages(project, tuned, isolated, &placement, Choice::Tuned)?),
        };
        found.push(Baseline { name: rival.name, is_single_device: rival.device.is_some(), stages, note: None });
    }
    let untuned = plan::stages(project, tuned, &mapped.graph, &mapped.placement, Choice::Baseline)?;
    let stages =
        if untuned == plan.stages { Err("no task has a baseline that tuning replaced".into()) } else { Ok(untuned) };
    let lacks_one = |(task, device): &(TaskId, &DeviceId)| {
        tuned.study(*task, device.0).is_some_and(|study| study.trials.len() > 1 && study.working_baseline().is_none())
    };
    let kept: Vec<_> = project
        .model
        .task_ids()
        .zip(&mapped.placement.devices)
        .filter(lacks_one)
        .map(|(task, _)| &project.model[task].name)
        .collect();
    let note =
        (!kept.is_empty()).then(|| format!("still tuned, for want of a baseline that runs: {}", abridged(kept, 4)));
    found.push(Baseline { name: "untuned".into(), is_single_device: false, stages, note });
    Ok(found)
}
