//! The reference run's outputs, and the comparison of other runs with them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use cutset_model::data::{Allowance, Comparison, Noise, NoiseProbe, Nudge, Weakness};

use crate::RunError;
use crate::inputs::Inputs;
use crate::reference::{History, Interpreter, ReferenceBuffer, ReferenceRun, Watch};

/// On disk, for a run in which no frame repeats.
const MAX_SPOOLED_BYTES: u64 = 1 << 30;

pub(crate) struct Verifier<'a> {
    outputs: Vec<Output<'a>>,
    records: Records,
    /// The size of one frame's records.
    frame_bytes: usize,
    /// After so many frames the records start again.
    recorded_frames: u64,
    measures_noise: bool,
    /// The first so many frames of a run are compared.
    pub frames: u64,
    /// Whether the reference's frames differ from each other, without which a stale one could not show.
    pub frames_differ: bool,
    /// Whether a frame has failed that a verifier which measures noise might pass.
    pub suspects_noise: bool,
}

struct Output<'a> {
    buffer: &'a ReferenceBuffer,
    /// Where its record lies among a frame's: the allowance, the reference's bytes, and any noise. It is empty if
    /// the output is not verified.
    record: std::ops::Range<usize>,
    /// What made its check weak, for as long as that holds of every frame.
    weakness: Option<Weakness>,
}

enum Records {
    InMemory(Vec<u8>),
    /// With room for one frame's.
    Spooled(File, Vec<u8>),
}

/// The reference's kernels on the inputs as they are, and on nudged ones, frame by frame.
struct NudgedRuns {
    unnudged: History,
    nudged: Vec<(Nudge, History)>,
}

impl<'a> Verifier<'a> {
    /// Runs the reference. With `measures_noise`, that takes six times as long.
    pub fn new(
        reference: &'a ReferenceRun,
        inputs: &Inputs,
        frames: u64,
        measures_noise: bool,
        watch: Watch,
    ) -> Result<Self, RunError> {
        let mut outputs = Vec::new();
        let mut frame_bytes = 0;
        for buffer in reference.outputs() {
            let record = frame_bytes..frame_bytes + record_bytes(buffer, measures_noise);
            frame_bytes = record.end;
            outputs.push(Output { buffer, record, weakness: None });
        }
        let is_cyclic = inputs.are_cyclic() && !reference.has_memory();
        let (records, most_frames) = if is_cyclic || frame_bytes == 0 {
            (Records::InMemory(Vec::new()), inputs.cycle)
        } else {
            let spool = tempfile::tempfile().map_err(spool_failed)?;
            (Records::Spooled(spool, vec![0; frame_bytes]), (MAX_SPOOLED_BYTES / frame_bytes as u64).max(1))
        };
        let recorded_frames = frames.min(most_frames);
        let mut verifier = Self {
            outputs,
            records,
            frame_bytes,
            recorded_frames,
            measures_noise,
            frames: 0,
            frames_differ: false,
            suspects_noise: false,
        };
        if frame_bytes > 0 {
            verifier.record(reference, &mut Interpreter::new(reference, inputs, watch)?)?;
            verifier.frames = if is_cyclic { frames } else { recorded_frames };
        }
        Ok(verifier)
    }

    fn record(&mut self, reference: &ReferenceRun, interpreter: &mut Interpreter) -> Result<(), RunError> {
        let mut history = History::of(reference);
        let mut nudged_runs = self.measures_noise.then(|| NudgedRuns::of(reference));
        let mut first_frame = Vec::new();
        for frame in 0..self.recorded_frames {
            let values = interpreter.next_frame(&mut history)?;
            if frame == 0 {
                first_frame.clone_from(&values);
            }
            let comparisons: Vec<_> =
                self.outputs.iter().zip(&values).map(|(output, value)| comparison(output.buffer, value)).collect();
            let noises = nudged_runs.as_mut().map(|runs| runs.next_noises(interpreter, &comparisons)).transpose()?;

            let mut records = Vec::with_capacity(self.frame_bytes);
            for (position, (output, comparison)) in self.outputs.iter_mut().zip(comparisons).enumerate() {
                let Some(Comparison { element, reference, allowance, .. }) = comparison else { continue };
                self.frames_differ |= *first_frame[position] != *reference;
                if frame == 0 || output.weakness.is_some() {
                    output.weakness = Weakness::of(element, reference, &allowance);
                }
                records.extend(allowance.to_bytes());
                records.extend(reference);
                records.extend(noises.iter().flat_map(|noises| &noises[position]));
            }
            self.records.append(frame, &records)?;
        }
        Ok(())
    }

    pub fn check(&mut self, frame: u64, output: usize, found: &[u8]) -> Result<(), RunError> {
        let Output { buffer, record, .. } = &self.outputs[output];
        if record.is_empty() || frame >= self.frames {
            return Ok(());
        }
        let start = (frame % self.recorded_frames) * self.frame_bytes as u64 + record.start as u64;
        let record = self.records.read(start, record.len())?;
        let (allowance, rest) = record.split_first_chunk().expect("a record starts with its allowance");
        let (reference, noise) = rest.split_at(found.len());
        let comparison = Comparison {
            element: buffer.layout.element,
            reference,
            allowance: Allowance::from_bytes(allowance),
            noise: self.measures_noise.then_some(Noise(noise)),
        };
        let Err(mismatch) = comparison.check(found) else { return Ok(()) };
        self.suspects_noise = mismatch.may_be_noise && !self.measures_noise;
        let name = &buffer.name;
        Err(RunError::Failed(format!(
            "frame {frame} differs from the reference run in `{name}`: {mismatch}{}",
            mismatch.advice()
        )))
    }

    /// A warning for each output whose check was weak in every frame.
    pub fn caveats(&self) -> Vec<String> {
        self.outputs.iter().filter_map(|output| Some(output.weakness?.caveat(&output.buffer.name))).collect()
    }
}

fn record_bytes(buffer: &ReferenceBuffer, has_noise: bool) -> usize {
    let bytes = buffer.layout.bytes() as usize;
    let noise = if has_noise { Noise::bytes_for(bytes / buffer.layout.element.scalar.bytes()) } else { 0 };
    if buffer.tolerance.is_some() { Allowance::BYTES + bytes + noise } else { 0 }
}

fn comparison<'a>(buffer: &ReferenceBuffer, reference: &'a Rc<[u8]>) -> Option<Comparison<'a>> {
    let element = buffer.layout.element;
    Some(Comparison {
        element,
        reference,
        allowance: buffer.tolerance?.allowance(element.scalar, reference),
        noise: None,
    })
}

impl NudgedRuns {
    fn of(reference: &ReferenceRun) -> Self {
        let nudged = reference.nudges().into_iter().map(|nudge| (nudge, History::of_kernels(Some(nudge))));
        Self { unnudged: History::of_kernels(None), nudged: nudged.collect() }
    }

    /// For each output, the bytes of its noise in the next frame. An output that is not compared has none.
    fn next_noises(
        &mut self,
        interpreter: &mut Interpreter,
        comparisons: &[Option<Comparison>],
    ) -> Result<Vec<Vec<u8>>, RunError> {
        let unnudged = interpreter.next_frame(&mut self.unnudged)?;
        let mut nudged = Vec::new();
        for (nudge, history) in &mut self.nudged {
            nudged.push((*nudge, interpreter.next_frame(history)?));
        }
        let noise = |(output, comparison): (usize, &Option<Comparison>)| {
            let Some(comparison) = comparison else { return Vec::new() };
            let mut probe = NoiseProbe::new(comparison, unnudged[output].to_vec());
            for (nudge, values) in &nudged {
                probe.observe(*nudge, &values[output]);
            }
            probe.conclude(comparison.reference)
        };
        Ok(comparisons.iter().enumerate().map(noise).collect())
    }
}

impl Records {
    fn append(&mut self, frame: u64, records: &[u8]) -> Result<(), RunError> {
        match self {
            Self::InMemory(all) => all.extend(records),
            Self::Spooled(file, _) => file.write_all_at(records, frame * records.len() as u64).map_err(spool_failed)?,
        }
        Ok(())
    }

    fn read(&mut self, start: u64, bytes: usize) -> Result<&[u8], RunError> {
        match self {
            Self::InMemory(all) => Ok(&all[start as usize..][..bytes]),
            Self::Spooled(file, room) => {
                file.read_exact_at(&mut room[..bytes], start).map_err(spool_failed)?;
                Ok(&room[..bytes])
            }
        }
    }
}

fn spool_failed(error: std::io::Error) -> RunError {
    RunError::Machine(format!("cannot keep the reference's frames in {}: {error}", std::env::temp_dir().display()))
}
