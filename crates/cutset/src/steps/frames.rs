//! The user's own frames: where they come from, where the results go, and the truth about them.

use std::path::Path;

use cutset_model::data::Data;
use cutset_model::diagnostic::{Diagnostic, unknown};
use cutset_model::model::{Buffer, BufferId, Model};
use cutset_model::quality::Quality;
use cutset_runtime::Destination;

use super::guard::Guard;
use crate::arguments::{Binding, RunFlags};
use crate::failure::Failure;

const DEFAULT_FRAMES: u64 = 200;

pub struct Frames {
    pub count: u64,
    pub inputs: Vec<(BufferId, Data)>,
    pub destinations: Vec<Destination>,
    /// Those whose truth is known for these inputs.
    pub qualities: Vec<Quality>,
}

impl Frames {
    /// Whether it reads and writes none of the user's files, so that its times are the pipeline's alone.
    pub fn is_plain(&self) -> bool {
        self.inputs.is_empty() && self.destinations.is_empty()
    }

    pub fn new(model: &Model, flags: &RunFlags, mut guard: Guard) -> Result<Self, Failure> {
        let mut inputs = Vec::new();
        for (id, path) in bind(model, "--input", &flags.inputs, "input", |buffer| buffer.writer.is_none())? {
            let (buffer, layout) = (&model[id], model[id].kernel_layout());
            let data = Data::at(Path::new(path), layout).and_then(|data| data.generate("", layout, 0).map(|_| data));
            let data = data.map_err(|cause| misfit("--input", buffer, &cause))?;
            if !buffer.is_streamed() && data.frames() != Some(1) {
                return Err(format!("--input: `{}` is set once, and {path} has several frames", buffer.name).into());
            }
            inputs.push((id, data));
        }
        let mut truths = Vec::new();
        for (id, path) in bind(model, "--expected", &flags.truths, "output with a [quality]", |buffer| {
            model.qualities.iter().any(|quality| model[quality.buffer].name == buffer.name)
        })? {
            let layout = model[id].kernel_layout();
            let data =
                Data::at(Path::new(path), layout).and_then(|data| Quality::truth(&data, layout, 0).map(|_| data));
            truths.push((id, data.map_err(|cause| misfit("--expected", &model[id], &cause))?));
        }

        let lengths = || inputs.iter().chain(&truths).filter_map(|(id, data)| Some((data.frames()?, &model[*id])));
        let longest =
            lengths().filter(|(_, buffer)| buffer.is_streamed() || buffer.is_output).max_by_key(|(frames, _)| *frames);
        if let Some(((most, one), (frames, other))) =
            longest.zip(longest.and_then(|(most, _)| lengths().find(|(frames, _)| ![1, most].contains(frames))))
        {
            return Err(format!("`{}` has {most} frames, but `{}` has {frames}", one.name, other.name).into());
        }
        let count = flags.frames.or(longest.map(|(frames, _)| frames)).unwrap_or(DEFAULT_FRAMES);

        let destination = |(id, path): (BufferId, &str)| {
            Destination::new(id, model[id].kernel_layout(), path, count)
                .map_err(|cause| format!("--output {}: {cause}", model[id].name))
        };
        let outputs = bind(model, "--output", &flags.outputs, "output", |buffer| buffer.is_output)?;
        let destinations: Vec<_> = outputs.into_iter().map(destination).collect::<Result<_, _>>()?;
        guard.spare(inputs.iter().chain(&truths).flat_map(|(_, data)| data.paths()));

        flags.timeline.iter().try_for_each(|path| guard.claim_and_try(path))?;
        destinations.iter().flat_map(Destination::paths).try_for_each(|path| guard.claim(&path))?;

        // The model's own truth is about the model's own inputs.
        let with_truth = |quality: &Quality| {
            let given = truths.iter().find(|(id, _)| *id == quality.buffer).map(|(_, data)| data.clone());
            Some(Quality {
                truth: Some(given.or(quality.truth.clone().filter(|_| inputs.is_empty()))?),
                ..quality.clone()
            })
        };
        let qualities = model.qualities.iter().filter_map(with_truth).collect();
        Ok(Self { count, inputs, destinations, qualities })
    }
}

fn bind<'a>(
    model: &Model,
    flag: &str,
    bindings: &'a [Binding],
    what: &str,
    is_one: impl Fn(&Buffer) -> bool,
) -> Result<Vec<(BufferId, &'a str)>, Failure> {
    let (candidates, mut bound) =
        (|| model.buffer_ids().filter(|id| model[*id].layout.is_some() && is_one(&model[*id])), Vec::new());
    for Binding { name, value } in bindings {
        let Some(id) = candidates().find(|id| model[*id].name == *name) else {
            let names = || candidates().map(|id| model[id].name.as_str());
            let listed =
                candidates().next().map(|_| format!("the model has: {}", cutset_report::abridged(names(), 12)));
            let mistake = unknown(what, name, names());
            return Err(Diagnostic::error(format!("{flag}: {}", mistake.message)).help(mistake.help.or(listed)).into());
        };
        if bound.iter().any(|(other, _)| *other == id) {
            return Err(format!("{flag} names `{name}` twice").into());
        }
        bound.push((id, value.as_str()));
    }
    Ok(bound)
}

fn misfit(flag: &str, buffer: &Buffer, cause: &str) -> Diagnostic {
    let help = cause
        .contains(&buffer.kernel_layout().to_string())
        .then(|| "if a constant gives its size, --set changes that".to_owned());
    Diagnostic::error(format!("{flag} {}: {cause}", buffer.name)).help(help)
}
