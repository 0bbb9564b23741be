//! Sends frames through a new pipeline: one at a time, or at full speed under the clock.

use std::ops::Range;
use std::time::{Duration, Instant};

use cutset_model::units::Nanos;

use crate::error::RunError;
use crate::foreign_load::LoadMeter;
use crate::inputs::{FrameOrder, Inputs};
use crate::job::Job;
use crate::measured::{Measured, PeriodClock};
use crate::phases::Phases;
use crate::pipeline::{PipelineOptions, RunningPipeline};

/// One run of a job over its first `frames` frames, of which there is at least one.
pub(crate) struct Pass<'a> {
    pub job: &'a Job,
    pub inputs: &'a Inputs<'a>,
    pub frames: u64,
    /// Whether only the period and the loads are wanted.
    pub is_rehearsal: bool,
    pub options: PipelineOptions,
}

/// One output of one frame.
#[derive(Clone, Copy)]
pub(crate) struct FrameOutput<'a> {
    pub frame: u64,
    /// The position among the model's outputs.
    pub output: usize,
    pub bytes: &'a [u8],
}

pub(crate) type ReadOutput<'a> = &'a mut dyn FnMut(FrameOutput) -> Result<(), RunError>;

impl Pass<'_> {
    pub fn one_by_one(&self, read: ReadOutput) -> Result<(), RunError> {
        let pipeline = RunningPipeline::start(self.job.clone(), self.options.clone())?;
        for frame in 0..self.frames {
            pipeline.push(|input, target| self.inputs.fill(input, frame, target))?;
            pipeline.take(|output, bytes| read(FrameOutput { frame, output, bytes }))?;
        }
        Ok(())
    }

    /// `on_frame` is called whenever a frame is out.
    pub fn at_full_speed(
        &self,
        order: FrameOrder,
        read: ReadOutput,
        on_frame: &mut dyn FnMut(),
    ) -> Result<Measured, RunError> {
        let phases = Phases::new(self.job, self.frames, self.is_rehearsal);
        let options = PipelineOptions {
            input_depth: self.inputs.input_depth(),
            timed: phases.timed.clone(),
            traced: phases.traced.clone(),
            ..self.options.clone()
        };
        let pipeline = &RunningPipeline::start(self.job.clone(), options)?;
        let mut feeder = Feeder { pipeline, inputs: self.inputs, order, time: HostTime::over(&phases.timed) };
        let mut collector = Collector { pipeline, read, on_frame, time: HostTime::over(&phases.timed) };

        let latency = send_alone(phases.alone.clone(), &mut feeder, &mut collector)?;
        let load = LoadMeter::start();
        let Streamed { clock, mean_latency } = stream(&phases, &mut feeder, &mut collector)?;
        let is_disturbed = load.saw_foreign_load();

        let host_input = feeder.time.mean();
        let host_output = collector.time.mean();
        // With one frame at a time, the devices wait while the host reads and verifies.
        let idle = if self.job.flow.is_pipelined() { 0 } else { host_input + host_output };
        Ok(Measured {
            period: clock.period(idle).unwrap_or(latency),
            period_range: clock.range(idle),
            latency,
            loaded_latency: mean_latency.unwrap_or(latency),
            stages: pipeline.work(),
            host_input,
            host_output,
            timeline: pipeline.timeline(),
            is_disturbed,
        })
    }
}

/// Returns the median latency. The first frame counts only if it is the only one.
fn send_alone(frames: Range<u64>, feeder: &mut Feeder, collector: &mut Collector) -> Result<Nanos, RunError> {
    let mut latencies = Vec::new();
    for frame in frames {
        feeder.push(frame)?;
        latencies.push(collector.take(frame)?);
    }
    if latencies.len() > 1 {
        latencies.remove(0);
    }
    latencies.sort_unstable();
    Ok(latencies[latencies.len() / 2])
}

struct Streamed {
    clock: PeriodClock,
    /// `None` if there were no frames.
    mean_latency: Option<Nanos>,
}

/// Keeps the pipeline full from a second thread, while this one takes the frames.
fn stream(phases: &Phases, feeder: &mut Feeder, collector: &mut Collector) -> Result<Streamed, RunError> {
    let frames = phases.streamed.clone();
    let mut clock = PeriodClock::new(&phases.clocked, phases.width);
    let mut total_latency = 0;
    std::thread::scope(|scope| {
        // A failure on either thread ends the pipeline, and so reaches the other.
        scope.spawn(|| {
            for frame in frames.clone() {
                if feeder.push(frame).is_err() {
                    break;
                }
            }
        });
        for frame in frames.clone() {
            total_latency += collector.take(frame)?;
            clock.frame_is_out(frame, Instant::now);
        }
        Ok::<_, RunError>(())
    })?;
    Ok(Streamed { clock, mean_latency: total_latency.checked_div(frames.end - frames.start) })
}

struct Feeder<'a> {
    pipeline: &'a RunningPipeline,
    inputs: &'a Inputs<'a>,
    order: FrameOrder,
    time: HostTime,
}

impl Feeder<'_> {
    fn push(&mut self, frame: u64) -> Result<(), RunError> {
        self.pipeline
            .push(|input, target| self.time.add(frame, || self.inputs.refill(input, frame, self.order, target)))
    }
}

struct Collector<'a> {
    pipeline: &'a RunningPipeline,
    read: ReadOutput<'a>,
    on_frame: &'a mut dyn FnMut(),
    time: HostTime,
}

impl Collector<'_> {
    /// Returns the frame's latency.
    fn take(&mut self, frame: u64) -> Result<Nanos, RunError> {
        let read = |output, bytes: &[u8]| self.time.add(frame, || (self.read)(FrameOutput { frame, output, bytes }));
        let latency = self.pipeline.take(read)?;
        (self.on_frame)();
        Ok(latency)
    }
}

/// The time that the host spends on one kind of work in the timed frames.
struct HostTime {
    timed: Range<u64>,
    total: Duration,
}

impl HostTime {
    fn over(timed: &Range<u64>) -> Self {
        Self { timed: timed.clone(), total: Duration::ZERO }
    }

    /// Does `work`, and counts its time if the frame is timed.
    fn add(&mut self, frame: u64, work: impl FnOnce() -> Result<(), RunError>) -> Result<(), RunError> {
        let start = Instant::now();
        work()?;
        if self.timed.contains(&frame) {
            self.total += start.elapsed();
        }
        Ok(())
    }

    fn mean(&self) -> Nanos {
        self.total.as_nanos() as Nanos / (self.timed.end - self.timed.start)
    }
}
