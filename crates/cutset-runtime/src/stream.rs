//! Sends frames through a pipeline: one at a time, or at full speed under the clock.

use std::time::{Duration, Instant};

use cutset_model::units::Nanos;
use cutset_plan::plan::Work;
use cutset_plan::timeline::TimelineSpan;
use serde::{Deserialize, Serialize};

use crate::RunError;
use crate::foreign_load::LoadMeter;
use crate::inputs::Inputs;
use crate::job::Job;
use crate::pipeline::{PipelineOptions, RunningPipeline};

/// These go through alone, to show the latency.
const MAX_LONE_FRAMES: u64 = 5;
const FRAMES_PER_LONE_ONE: u64 = 10;
/// Asking a driver for its times slows a frame down a little.
const MAX_TRACED_FRAMES: usize = 16;
const MAX_TRACED_TASKS: usize = 10_000;
/// In fewer, the frames that a queue holds would show as a change of speed.
const MIN_FRAMES_PER_QUARTER: u64 = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub period: Nanos,
    /// In the fastest and the slowest quarter of the run, if it is long enough.
    pub period_range: Option<PeriodRange>,
    /// The median, of frames that had the pipeline to themselves.
    pub latency: Nanos,
    /// The mean at full speed, when frames wait before the bottleneck.
    pub loaded_latency: Nanos,
    pub stages: Vec<Work>,
    /// What the host takes in each frame to provide the inputs, and to deal with the outputs.
    pub host_input: Nanos,
    pub host_output: Nanos,
    pub timeline: Vec<TimelineSpan>,
    /// Whether other programs kept a notable part of the cores busy meanwhile.
    pub is_disturbed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct PeriodRange {
    pub fastest: Nanos,
    pub slowest: Nanos,
}

/// `read` is given the frame, the output's number and its bytes.
pub(crate) fn one_by_one(
    job: &Job,
    inputs: &Inputs,
    frames: u64,
    options: PipelineOptions,
    mut read: impl FnMut(u64, usize, &[u8]) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let pipeline = RunningPipeline::start(job.clone(), options)?;
    (0..frames).try_for_each(|frame| {
        pipeline.push(|input, target| inputs.fill(input, frame, target))?;
        pipeline.take(|output, bytes| read(frame, output, bytes)).map(drop)
    })
}

pub(crate) fn at_full_speed(
    job: &Job,
    inputs: &Inputs,
    frames: u64,
    options: PipelineOptions,
    mut read: impl FnMut(u64, usize, &[u8]) -> Result<(), RunError>,
    on_frame: &mut dyn FnMut(),
) -> Result<Measured, RunError> {
    // The first frame goes alone too, since drivers compile then, and stages that ran ahead would flatter the period.
    let lone = 1 + (frames / FRAMES_PER_LONE_ONE).clamp(1, MAX_LONE_FRAMES).min(frames - 1);
    let timed = lone.min(frames - 1)..frames;
    let traced = timed.start..timed.start + (MAX_TRACED_TASKS / job.tasks.len()).clamp(2, MAX_TRACED_FRAMES) as u64;
    let options = PipelineOptions { input_depth: inputs.cycle as usize, timed: timed.clone(), traced, ..options };
    let (pipeline, mut filling, mut reading) =
        (RunningPipeline::start(job.clone(), options)?, Duration::ZERO, Duration::ZERO);
    let clocked = |total: &mut Duration, frame: u64, action: &mut dyn FnMut() -> Result<(), RunError>| {
        let start = Instant::now();
        action().map(|()| *total += if timed.contains(&frame) { start.elapsed() } else { Duration::ZERO })
    };
    let mut push = |frame| {
        pipeline.push(|input, target| clocked(&mut filling, frame, &mut || inputs.refill(input, frame, target)))
    };
    let mut take = |frame| {
        pipeline
            .take(|output, bytes| clocked(&mut reading, frame, &mut || read(frame, output, bytes)))
            .inspect(|_| on_frame())
    };

    let mut latencies = (0..lone).map(|frame| push(frame).and_then(|()| take(frame))).collect::<Result<Vec<_>, _>>()?;
    let load = LoadMeter::start();
    // The first of the frames at full speed fills the pipeline, so the clock starts when it is out.
    let periods = (frames - lone).saturating_sub(1);
    let (mut marks, mut waited) = ([0, 1, 2, 3, 4].map(|quarter| (lone + periods * quarter / 4, Instant::now())), 0);
    std::thread::scope(|scope| {
        scope.spawn(|| (lone..frames).try_for_each(&mut push));
        for frame in lone..frames {
            waited += take(frame)?;
            marks.iter_mut().filter(|(marked, _)| *marked == frame).for_each(|(_, out)| *out = Instant::now());
        }
        Ok::<_, RunError>(())
    })?;
    let is_disturbed = load.saw_foreign_load();

    latencies.drain(..usize::from(lone > 1));
    latencies.sort_unstable();
    let latency = latencies[latencies.len() / 2];
    let loaded_latency = waited.checked_div(frames - lone).unwrap_or(latency);
    let host = [filling, reading].map(|total| total.as_nanos() as Nanos / (timed.end - timed.start));
    // With one frame at a time, the devices wait while the host reads and verifies.
    let idle = if job.flow.is_pipelined() { 0 } else { host[0] + host[1] };
    let period = |(first, start): (u64, Instant), (last, end): (u64, Instant)| {
        ((end - start).as_nanos() as Nanos).checked_div(last - first).map_or(latency, |mean| mean.saturating_sub(idle))
    };
    let mut quarters = [0, 1, 2, 3].map(|quarter| period(marks[quarter], marks[quarter + 1]));
    quarters.sort_unstable();
    Ok(Measured {
        period: period(marks[0], marks[4]),
        period_range: (periods >= 4 * MIN_FRAMES_PER_QUARTER)
            .then_some(PeriodRange { fastest: quarters[0], slowest: quarters[3] }),
        latency,
        loaded_latency,
        stages: pipeline.work(),
        host_input: host[0],
        host_output: host[1],
        timeline: pipeline.timeline(),
        is_disturbed,
    })
}
