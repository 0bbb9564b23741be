//! Gathers what the lanes have recorded.

use cutset_model::device::DeviceId;
use cutset_plan::layout::Operation;
use cutset_plan::plan::Work;
use cutset_plan::timeline::{Activity, TimelineSpan};

use super::meter::TracedOperation;
use super::queues::LaneQueue;
use super::shared::Shared;
use crate::measured::DeviceWork;

/// An entry for each device of each stage.
pub(super) fn work(shared: &Shared) -> Vec<DeviceWork> {
    let stages = shared.job.stages.iter().enumerate();
    stages.flat_map(|(at, stage)| stage.devices.iter().map(move |device| work_of(shared, at, *device))).collect()
}

fn work_of(shared: &Shared, stage: usize, device: DeviceId) -> DeviceWork {
    let timed = &shared.options.timed;
    let is_own = |queue: &&LaneQueue| queue.stage == stage && queue.device == device && !queue.is_a_helper;
    let queues: Vec<_> = shared.queues.iter().filter(is_own).collect();
    let mut of_actors = Vec::new();
    let mut fewest_frames = timed.end - timed.start;
    for lanes in queues.chunk_by(|one, next| one.actor == next.actor) {
        let total: Work = lanes.iter().map(|lane| lane.meter.lock().work).sum();
        let frames: u64 = lanes.iter().map(|lane| lane.meter.lock().frames).sum();
        let divisor = frames.max(1) * lanes.len() as u64;
        of_actors.push(Work {
            h2d_ns: total.h2d_ns / divisor,
            run_ns: total.run_ns / divisor,
            d2h_ns: total.d2h_ns / divisor,
        });
        fewest_frames = fewest_frames.min(frames);
    }
    let share = if queues.is_empty() { 0.0 } else { fewest_frames as f64 / (timed.end - timed.start).max(1) as f64 };
    DeviceWork { work: of_actors.into_iter().sum(), share }
}

/// The operations of the traced frames. The earliest starts at 0.
pub(super) fn timeline(shared: &Shared) -> Vec<TimelineSpan> {
    let mut spans = Vec::new();
    for queue in &shared.queues {
        spans.extend(queue.meter.lock().traced.iter().map(|traced| span(shared, queue, traced)));
    }
    let origin = spans.iter().map(|span| span.start_ns).min().unwrap_or(0);
    for span in &mut spans {
        span.start_ns -= origin;
        span.end_ns -= origin;
    }
    spans
}

fn span(shared: &Shared, queue: &LaneQueue, traced: &TracedOperation) -> TimelineSpan {
    let job = &shared.job;
    let lane = shared.lane(queue);
    let (activity, name) = match &lane.operations[traced.operation] {
        Operation::Upload { buffer, .. } => (Activity::Upload, job.buffer(*buffer).name.clone()),
        Operation::Download { buffer, .. } => (Activity::Download, job.buffer(*buffer).name.clone()),
        Operation::Duplicate { task, .. } => (Activity::Run, format!("copy for {}", job.task_name(*task))),
        Operation::Run(run) => (Activity::Run, job.task_name(run.task).to_owned()),
        Operation::Loop(run) => (Activity::Run, job.rounds(run.position).name.clone()),
    };
    TimelineSpan {
        device: job.device(queue.device).name.clone(),
        stage: queue.stage,
        lane: lane.number,
        activity,
        name,
        frame: traced.frame,
        start_ns: traced.start,
        end_ns: traced.end,
    }
}
