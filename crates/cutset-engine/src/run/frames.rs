//! The frames of a run: where the user's own come from, where the results go, and what they should be.

use std::path::Path;

use cutset_model::data::Data;
use cutset_model::model::{Buffer, Model};
use cutset_model::quality::Quality;
use cutset_plan::ids::BufferId;
use cutset_runtime::Destination;

use super::buffer_option::BufferOption;
use super::pipes::PipeCopies;
use crate::context::Context;
use crate::failure::Failure;
use crate::files::UsedFiles;

const DEFAULT_FRAMES: u64 = 200;

pub struct RunFrames {
    pub count: u64,
    /// The data that replace the model's own.
    pub inputs: Vec<(BufferId, Data)>,
    /// The frames that outputs must match, in place of the reference run's.
    pub expected: Vec<(BufferId, Data)>,
    pub destinations: Vec<Destination>,
    /// The model's qualities whose truth is known for these inputs.
    pub qualities: Vec<Quality>,
}

/// Opens the files that the options give for one model's buffers.
struct GivenFiles<'a> {
    context: &'a Context<'a>,
    model: &'a Model,
    pipes: &'a PipeCopies,
}

impl RunFrames {
    /// Checks the user's files against the model, and that no result replaces one of `used`.
    pub fn new(context: &Context, model: &Model, pipes: &PipeCopies, mut used: UsedFiles) -> Result<Self, Failure> {
        let options = &context.options.run;
        let files = GivenFiles { context, model, pipes };
        let inputs = files.inputs()?;
        let right_outputs = files.right_outputs()?;
        let given: Vec<_> = inputs.iter().chain(&right_outputs).collect();
        let count = options.frames.or(common_length(model, &given)?).unwrap_or(DEFAULT_FRAMES);
        let destinations = destinations(model, &options.outputs, count)?;

        used.protect(given.iter().flat_map(|(_, data)| data.paths()));
        if let Some(timeline) = &options.timeline {
            used.claim_writable(timeline)?;
        }
        for path in destinations.iter().flat_map(Destination::paths) {
            used.claim(&path)?;
        }
        let (truths, expected): (Vec<_>, _) = right_outputs.into_iter().partition(|(id, _)| has_a_quality(model, *id));
        let qualities = qualities_with_a_truth(model, &truths, inputs.is_empty());
        Ok(Self { count, inputs, expected, destinations, qualities })
    }

    /// The frames of a run that no option has a say in.
    pub fn of_the_model(model: &Model) -> Self {
        let qualities = qualities_with_a_truth(model, &[], true);
        Self { count: DEFAULT_FRAMES, inputs: Vec::new(), expected: Vec::new(), destinations: Vec::new(), qualities }
    }

    /// Whether the run reads and writes none of the user's files, so that its times are the pipeline's alone.
    pub fn is_plain(&self) -> bool {
        self.inputs.is_empty() && self.destinations.is_empty()
    }
}

impl GivenFiles<'_> {
    fn inputs(&self) -> Result<Vec<(BufferId, Data)>, Failure> {
        let option = BufferOption::INPUT;
        let mut inputs = Vec::new();
        for (id, path) in option.bind(self.model, &self.context.options.run.inputs)? {
            let buffer = &self.model[id];
            let data =
                self.open(option, buffer, path, |data| data.generate("", buffer.kernel_layout(), 0).map(drop))?;
            if !buffer.is_streamed() && data.frames() != Some(1) {
                let path = path.display();
                return Err(format!("--input: `{}` is set once, and {path} has several frames", buffer.name).into());
            }
            inputs.push((id, data));
        }
        Ok(inputs)
    }

    /// For an output with a quality these are its truth. Any other output must match them.
    fn right_outputs(&self) -> Result<Vec<(BufferId, Data)>, Failure> {
        let option = BufferOption::EXPECTED;
        let mut outputs = Vec::new();
        for (id, path) in option.bind(self.model, &self.context.options.run.expected)? {
            let buffer = &self.model[id];
            let layout = buffer.kernel_layout();
            let data = if has_a_quality(self.model, id) {
                self.open(option, buffer, path, |data| Quality::truth(data, layout, 0).map(drop))?
            } else if buffer.tolerance.is_some() {
                self.open(option, buffer, path, |data| data.generate("", layout, 0).map(drop))?
            } else {
                let cause = "the model has `verify = false` for it and no [quality], so nothing would be compared";
                return Err(option.about(buffer, cause).into());
            };
            outputs.push((id, data));
        }
        Ok(outputs)
    }

    /// `read_first_frame` shows before any tuning that the data suit their use.
    fn open(
        &self,
        option: BufferOption,
        buffer: &Buffer,
        path: &Path,
        read_first_frame: impl Fn(&Data) -> Result<(), String>,
    ) -> Result<Data, Failure> {
        let layout = buffer.kernel_layout();
        let wanted_bytes = self.context.options.run.frames.map(|frames| frames.saturating_mul(layout.bytes()));
        let file = self.pipes.rereadable(path, wanted_bytes, self.context.stop)?;
        // The user knows a pipe by its own name, and not by its copy's.
        let as_given = |message: String| message.replace(&*file.to_string_lossy(), &path.to_string_lossy());
        let misfit = |cause| option.misfit(buffer, &as_given(cause));

        let data = Data::at(&file, layout).map_err(misfit)?;
        read_first_frame(&data).map_err(misfit)?;
        if let Some(doubt) = data.doubt_about_padding(layout) {
            self.context.warn(option.about(buffer, &as_given(doubt)));
        }
        Ok(data)
    }
}

fn has_a_quality(model: &Model, buffer: BufferId) -> bool {
    model.qualities.iter().any(|quality| quality.buffer == buffer)
}

/// The number of frames that the user's files have. A file with one frame fits any number.
fn common_length(model: &Model, given: &[&(BufferId, Data)]) -> Result<Option<u64>, Failure> {
    let lengths = || given.iter().filter_map(|(id, data)| Some((&model[*id], data.frames()?)));
    let of_streams = lengths().filter(|(buffer, _)| buffer.is_streamed() || buffer.is_output);
    let Some((longest, most)) = of_streams.max_by_key(|(_, frames)| *frames) else { return Ok(None) };
    if let Some((other, frames)) = lengths().find(|(_, frames)| ![1, most].contains(frames)) {
        return Err(format!("`{}` has {most} frames, but `{}` has {frames}", longest.name, other.name).into());
    }
    Ok(Some(most))
}

fn destinations(model: &Model, given: &[(String, String)], frames: u64) -> Result<Vec<Destination>, Failure> {
    let option = BufferOption::OUTPUT;
    let mut destinations = Vec::new();
    for (id, path) in option.bind(model, given)? {
        let destination = Destination::new(id, model[id].kernel_layout(), path, frames);
        destinations.push(destination.map_err(|cause| option.about(&model[id], &cause))?);
    }
    Ok(destinations)
}

/// The model's own truth is about the model's own inputs, and counts only with them.
fn qualities_with_a_truth(model: &Model, truths: &[(BufferId, Data)], has_own_inputs: bool) -> Vec<Quality> {
    let mut qualities = Vec::new();
    for quality in &model.qualities {
        let given = truths.iter().find(|(id, _)| *id == quality.buffer).map(|(_, data)| data);
        if let Some(truth) = given.or(quality.truth.as_ref().filter(|_| has_own_inputs)) {
            qualities.push(Quality { truth: Some(truth.clone()), ..quality.clone() });
        }
    }
    qualities
}
