//! Runs a pipeline at full speed, verifies its frames against another run, and measures its period.

use std::time::{Duration, Instant};

use cutset_model::data::compare;
use cutset_model::units::Nanos;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::job::Job;
use crate::layout::Layout;
use crate::pipeline::Pipeline;

const MIN_DISTINCT_FRAMES: usize = 5;
/// For the reference's outputs, where every frame's are different.
const MAX_KEPT_BYTES: usize = 1 << 30;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trial {
    pub job: Job,
    /// The same model, run one frame at a time.
    pub reference: Job,
    pub frames: u64,
    /// How many different inputs the model has in files.
    pub input_sets: u64,
    /// For a launch in the first frame, and in any other.
    pub deadlines: [Duration; 2],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub period: Nanos,
    /// The first so many frames matched the reference. It is 0 if the model verifies no output.
    pub verified_frames: u64,
    /// For each device with a stage, by name: how long it is at work in a period.
    pub busy: Vec<(String, Nanos)>,
}

/// One output of one frame, with the largest difference that passes. `None` if it is not verified.
type Expected = Option<(Vec<u8>, f64)>;

impl Trial {
    /// Calls `on_frame` with the number of frames done.
    pub fn run(&self, mut on_frame: impl FnMut(u64)) -> Result<Measured, Error> {
        // More than any ring holds, so that a stale copy is never the right one by chance.
        let deepest = Layout::new(&self.job, 0).rings.iter().map(|ring| ring.depth).max().unwrap_or(0);
        let distinct = (deepest + 1).max(MIN_DISTINCT_FRAMES).next_multiple_of(self.input_sets as usize);
        let frame_inputs = |frame| self.job.inputs().map(|input| self.job.buffers[input.0].generate(frame)).collect();
        let inputs: Vec<Vec<_>> = (0..self.frames.min(distinct as u64)).map(frame_inputs).collect::<Result<_, _>>()?;
        let expected = self.expected_outputs(&inputs)?;
        let verified_frames = if self.job.has_memory() { expected.len() as u64 } else { self.frames };

        let pipeline = Pipeline::start(self.job.clone(), distinct, self.deadlines)?;
        // Each input buffer is filled once and then sent again, as if a camera had written it: the host's copying is
        // no part of the pipeline.
        let push = |frame: u64| {
            pipeline.push(|input, buffer| {
                inputs.get(frame as usize).into_iter().for_each(|inputs| buffer.copy_from_slice(&inputs[input]))
            })
        };
        let mut take = |frame: u64| {
            let (wanted, mut verdict) =
                (expected.get(frame as usize % expected.len()).filter(|_| frame < verified_frames), Ok(()));
            pipeline.take(|output, found| {
                verdict = verdict.clone().and_then(|()| self.verify(frame, output, wanted, found))
            })?;
            on_frame(frame + 1);
            verdict
                .inspect_err(|wrong| pipeline.abandon(wrong.clone()))
                .map(|()| (Instant::now(), pipeline.busy_times()))
        };

        // The first frame goes alone, since drivers compile then, and stages that ran ahead would flatter the period.
        let (began, idle) = (Instant::now(), pipeline.busy_times());
        let warm = push(0).and_then(|()| take(0))?;
        let (mut first, mut last, mut timed) =
            if self.frames == 1 { ((began, idle), warm, 1) } else { (warm.clone(), warm, self.frames - 1) };
        let before = first.1.clone();
        std::thread::scope(|scope| {
            scope.spawn(|| (1..self.frames).try_for_each(push));
            for frame in 1..self.frames {
                last = take(frame)?;
                // The second frame fills the pipeline.
                if frame == 1 && self.frames > 2 {
                    (first, timed) = (last.clone(), timed - 1);
                }
            }
            Ok(())
        })?;
        let busy = last.1.iter().zip(before).map(|(after, before)| (after - before) / (self.frames - 1).max(1));
        Ok(Measured {
            period: (last.0 - first.0).as_nanos() as Nanos / timed,
            verified_frames: if expected[0].iter().any(Option::is_some) { verified_frames } else { 0 },
            busy: self.job.devices.iter().map(|device| device.name.clone()).zip(busy).collect(),
        })
    }

    /// For each distinct frame; or, if frames depend on earlier ones, for as many as memory allows.
    fn expected_outputs(&self, inputs: &[Vec<Vec<u8>>]) -> Result<Vec<Vec<Expected>>, Error> {
        let outputs: Vec<_> = self.job.outputs().map(|output| &self.job.buffers[output.0]).collect();
        let room = MAX_KEPT_BYTES / outputs.iter().map(|output| output.bytes() + 64).sum::<usize>().max(64);
        let frames = if self.job.has_memory() { (self.frames as usize).min(room.max(1)) } else { inputs.len() };
        let reference = Pipeline::start(self.reference.clone(), 1, self.deadlines)?;
        let frame = |frame: usize| {
            reference.push(|input, buffer| buffer.copy_from_slice(&inputs[frame % inputs.len()][input]))?;
            let mut expected = Vec::new();
            reference.take(|output, bytes| {
                let (scalar, tolerance) = (outputs[output].layout.element.scalar, outputs[output].tolerance);
                expected.push(tolerance.map(|tolerance| (bytes.to_vec(), tolerance.allowance(scalar, bytes))));
            })?;
            Ok(expected)
        };
        (0..frames).map(frame).collect()
    }

    fn verify(&self, frame: u64, output: usize, wanted: Option<&Vec<Expected>>, found: &[u8]) -> Result<(), Error> {
        let Some((expected, allowance)) = wanted.and_then(|outputs| outputs[output].as_ref()) else { return Ok(()) };
        let buffer = &self.job.buffers[self.job.outputs().nth(output).expect("outputs are numbered in this order").0];
        let wrong = |mismatch| {
            Error::Failed(format!("frame {frame} differs from the one-device run in `{}`: {mismatch}", buffer.name))
        };
        compare(buffer.layout.element, expected, found, *allowance).map(drop).map_err(wrong)
    }
}
