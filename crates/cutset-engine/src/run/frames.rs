//! The frames of a run: where the user's own come from, where the results go, and what they should be.

use std::path::{Path, PathBuf};

use cutset_model::data::Data;
use cutset_model::diagnostic::{Diagnostic, unknown};
use cutset_model::model::{Buffer, Model};
use cutset_model::quality::Quality;
use cutset_plan::ids::BufferId;
use cutset_report::abridged;
use cutset_runtime::Destination;

use crate::failure::Failure;
use crate::files::UsedFiles;
use crate::options::RunOptions;

const DEFAULT_FRAMES: u64 = 200;

pub struct RunFrames {
    pub count: u64,
    /// The data that replace the model's own.
    pub inputs: Vec<(BufferId, Data)>,
    pub destinations: Vec<Destination>,
    /// The model's qualities whose truth is known for these inputs.
    pub qualities: Vec<Quality>,
}

/// An option that names buffers, with the buffers that it may name.
struct BufferOption<'a> {
    flag: &'static str,
    /// What a message calls such a buffer.
    kind: &'static str,
    accepts: &'a dyn Fn(BufferId, &Buffer) -> bool,
}

impl RunFrames {
    /// Checks the user's files against the model, and that no result replaces one of `used`.
    pub fn new(model: &Model, options: &RunOptions, mut used: UsedFiles) -> Result<Self, Failure> {
        let inputs = read_inputs(model, &options.inputs)?;
        let truths = read_truths(model, &options.expected)?;
        let given: Vec<_> = inputs.iter().chain(&truths).collect();
        let count = options.frames.or(common_length(model, &given)?).unwrap_or(DEFAULT_FRAMES);
        let destinations = destinations(model, &options.outputs, count)?;

        used.protect(given.iter().flat_map(|(_, data)| data.paths()));
        if let Some(timeline) = &options.timeline {
            used.claim_writable(timeline)?;
        }
        for path in destinations.iter().flat_map(Destination::paths) {
            used.claim(&path)?;
        }
        let qualities = qualities_with_a_truth(model, &truths, inputs.is_empty());
        Ok(Self { count, inputs, destinations, qualities })
    }

    /// Whether the run reads and writes none of the user's files, so that its times are the pipeline's alone.
    pub fn is_plain(&self) -> bool {
        self.inputs.is_empty() && self.destinations.is_empty()
    }
}

fn read_inputs(model: &Model, given: &[(String, PathBuf)]) -> Result<Vec<(BufferId, Data)>, Failure> {
    let option = BufferOption { flag: "--input", kind: "input", accepts: &|_, buffer| buffer.writer.is_none() };
    let mut inputs = Vec::new();
    for (id, path) in option.bind(model, given)? {
        let buffer = &model[id];
        let data = option.open(buffer, path)?;
        data.generate("", buffer.kernel_layout(), 0).map_err(|cause| option.misfit(buffer, &cause))?;
        if !buffer.is_streamed() && data.frames() != Some(1) {
            let path = path.display();
            return Err(format!("--input: `{}` is set once, and {path} has several frames", buffer.name).into());
        }
        inputs.push((id, data));
    }
    Ok(inputs)
}

fn read_truths(model: &Model, given: &[(String, PathBuf)]) -> Result<Vec<(BufferId, Data)>, Failure> {
    let has_a_quality = |id, _: &Buffer| model.qualities.iter().any(|quality| quality.buffer == id);
    let option = BufferOption { flag: "--expected", kind: "output with a [quality]", accepts: &has_a_quality };
    let mut truths = Vec::new();
    for (id, path) in option.bind(model, given)? {
        let buffer = &model[id];
        let data = option.open(buffer, path)?;
        Quality::truth(&data, buffer.kernel_layout(), 0).map_err(|cause| option.misfit(buffer, &cause))?;
        truths.push((id, data));
    }
    Ok(truths)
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
    let option = BufferOption { flag: "--output", kind: "output", accepts: &|_, buffer| buffer.is_output };
    let mut destinations = Vec::new();
    for (id, path) in option.bind(model, given)? {
        let destination = Destination::new(id, model[id].kernel_layout(), path, frames);
        destinations.push(destination.map_err(|cause| format!("--output {}: {cause}", model[id].name))?);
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

impl BufferOption<'_> {
    /// Finds the buffer of each name.
    fn bind<'a, T>(&self, model: &Model, given: &'a [(String, T)]) -> Result<Vec<(BufferId, &'a T)>, Failure> {
        let is_accepted = |id: &BufferId| model[*id].layout.is_some() && (self.accepts)(*id, &model[*id]);
        let accepted: Vec<_> = model.buffer_ids().filter(is_accepted).collect();
        let mut bound = Vec::new();
        for (name, value) in given {
            let Some(&id) = accepted.iter().find(|id| model[**id].name == *name) else {
                let names: Vec<_> = accepted.iter().map(|id| model[*id].name.as_str()).collect();
                return Err(self.unknown_name(name, &names).into());
            };
            if bound.iter().any(|(other, _)| *other == id) {
                return Err(format!("{} names `{name}` twice", self.flag).into());
            }
            bound.push((id, value));
        }
        Ok(bound)
    }

    fn open(&self, buffer: &Buffer, path: &Path) -> Result<Data, Diagnostic> {
        Data::at(path, buffer.kernel_layout()).map_err(|cause| self.misfit(buffer, &cause))
    }

    fn unknown_name(&self, name: &str, known: &[&str]) -> Diagnostic {
        let mistake = unknown(self.kind, name, known.iter().copied());
        let listed = (!known.is_empty()).then(|| format!("the model has: {}", abridged(known, 12)));
        Diagnostic::error(format!("{}: {}", self.flag, mistake.message)).help(mistake.help.or(listed))
    }

    fn misfit(&self, buffer: &Buffer, cause: &str) -> Diagnostic {
        let is_about_the_size = cause.contains(&buffer.kernel_layout().to_string());
        let help = is_about_the_size.then(|| "if a constant gives its size, --set changes that".to_owned());
        Diagnostic::error(format!("{} {}: {cause}", self.flag, buffer.name)).help(help)
    }
}
