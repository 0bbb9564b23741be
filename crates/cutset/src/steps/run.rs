use cutset_mapper::{Mode, Placement, Stage};
use cutset_model::expr::Value;
use cutset_model::model::TaskId;
use cutset_report::run as report;
use cutset_runtime::{Flow, Job, JobStage, Trial};

use super::costs::launch;
use super::map::Mapped;
use super::tune::Tuned;
use crate::arguments::{RunFlags, TuneFlags};
use crate::console::Console;
use crate::failure::{Failure, Kind};
use crate::project::Project;

/// Why this placement cannot be executed here, if it cannot.
pub fn obstacle(project: &Project, mapped: &Mapped) -> Option<Failure> {
    let without_kernel =
        project.model.tasks.iter().find(|task| task.kernel.as_ref().is_none_or(|kernel| kernel.sources.is_empty()));
    let absent =
        mapped.stages.iter().map(|stage| &project.devices[stage.device]).find(|device| device.address.is_none());
    let absent = absent
        .map(|device| Kind::Machine.because(format!("the placement uses `{}`, which is not present", device.name)));
    without_kernel.map(|task| format!("task `{}` has no kernel to run", task.name).into()).or(absent)
}

pub fn run(
    project: &Project,
    tuned: &Tuned,
    mapped: &Mapped,
    flags: &RunFlags,
    tune: &TuneFlags,
    console: &Console,
) -> Result<report::Run, Failure> {
    let flow = match mapped.mode {
        Mode::Throughput { overlap: false, .. } => Flow::Pipelined,
        Mode::Throughput { overlap: true, .. } => Flow::Overlapped,
        Mode::Latency => Flow::Sequential,
        Mode::Makespan => Flow::Scheduled,
    };
    let chosen = |task, device| tuned.chosen(project, task, device);
    // The baseline where there is one, so that the two runs have as little in common as they can.
    let plain = |task, device| {
        let study = tuned.study(task, device);
        let baseline = study.and_then(|study| {
            Some((study, study.baseline_trial().filter(|trial| trial.measurement.time().is_some())?))
        });
        baseline.map(|(study, trial)| study.index.space().values(&trial.configuration)).or_else(|| chosen(task, device))
    };
    let reference = reference_stages(project, tuned, mapped);
    let trial = Trial {
        job: job(project, &mapped.stages, flow, &chosen)?,
        reference: job(project, &reference, Flow::Sequential, &plain)?,
        frames: flags.frames,
        input_sets: project.model.input_sets,
        deadlines: [tune.build_timeout + tune.timeout, tune.timeout],
    };
    let bar = console.bar("running".into(), flags.frames);
    let measured = cutset_runtime::run_isolated(&trial, &console.stop(), |done| bar.set_position(done));
    bar.finish_and_clear();
    let measured = measured?;

    let busy = |(device, measured_ns): (String, u64)| {
        let load = mapped.score.loads[mapped.graph.device_named(&device).expect("the job has the graph's devices")];
        report::Busy {
            device,
            predicted_ns: if matches!(flow, Flow::Overlapped | Flow::Scheduled) {
                load.run
            } else {
                load.total(mapped.mode)
            },
            measured_ns,
        }
    };
    let reference_devices: indexmap::IndexSet<_> =
        reference.iter().map(|stage| project.devices[stage.device].name.clone()).collect();
    Ok(report::Run {
        frames: flags.frames,
        verified: measured.verified_frames == flags.frames,
        verified_frames: measured.verified_frames,
        reference_devices: reference_devices.into_iter().collect(),
        predicted_period_ns: mapped.score.value,
        measured_period_ns: measured.period,
        devices: measured.busy.into_iter().map(busy).collect(),
    })
}

/// Everything on the fastest device that can run it all. If none can, the placement itself.
fn reference_stages(project: &Project, tuned: &Tuned, mapped: &Mapped) -> Vec<Stage> {
    let alone = |device: usize| {
        let own = &project.devices[device];
        let time = |task: TaskId| {
            tuned
                .chosen(project, task, device)
                .filter(|_| own.address.is_some() && project.model[task].may_use(&own.name))?;
            project.model[task]
                .written_time(&own.name)
                .or_else(|| tuned.study(task, device)?.best()?.measurement.time())
        };
        let total: u64 = project.model.task_ids().map(time).sum::<Option<_>>()?;
        let needs: u64 = project.model.buffers.iter().map(|buffer| buffer.bytes).sum();
        (needs <= project.devices[device].hardware.limits.global_memory).then_some((total, device))
    };
    let fastest = (0..project.devices.len()).filter_map(alone).min();
    let devices =
        fastest.map_or_else(|| mapped.placement.devices.clone(), |(_, device)| vec![device; project.model.tasks.len()]);
    cutset_mapper::stages(&mapped.graph, &Placement { devices, starts: Vec::new() })
}

fn job(
    project: &Project,
    stages: &[Stage],
    flow: Flow,
    values: &dyn Fn(TaskId, usize) -> Option<Vec<Value>>,
) -> Result<Job, Failure> {
    let stage = |&Stage { device, ref tasks }: &Stage| {
        let task = |task: TaskId| {
            let infeasible = || {
                Kind::NoAnswer.because(format!(
                    "task `{}` has no feasible configuration on `{}`",
                    project.model[task].name, project.devices[device].name
                ))
            };
            Ok((task, launch(project, task, device, &values(task, device).ok_or_else(infeasible)?)?))
        };
        Ok(JobStage { device, tasks: tasks.iter().copied().map(TaskId).map(task).collect::<Result<_, Failure>>()? })
    };
    Ok(Job::new(&project.model, &project.devices, stages.iter().map(stage).collect::<Result<_, Failure>>()?, flow))
}
