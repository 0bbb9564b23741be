//! The files that the options give for a model's buffers: the user's own frames, and their right outputs.

mod buffer_option;

use std::path::Path;

pub use buffer_option::BufferOption;
use cutset_model::data::Data;
use cutset_model::model::{Buffer, Model};
use cutset_model::quality::Quality;
use cutset_plan::ids::BufferId;

use crate::context::Context;
use crate::failure::Failure;

/// Opens those files for one model.
pub struct GivenFiles<'a> {
    pub context: &'a Context<'a>,
    pub model: &'a Model,
}

impl GivenFiles<'_> {
    pub fn inputs(&self) -> Result<Vec<(BufferId, Data)>, Failure> {
        let option = BufferOption::INPUT;
        let mut inputs = Vec::new();
        for (id, path) in option.bind(self.model, &self.context.options.inputs)? {
            let buffer = &self.model[id];
            let data =
                self.open(option, buffer, path, |data| data.generate("", buffer.kernel_layout(), 0).map(drop))?;
            if !buffer.is_streamed() && data.frames() != Some(1) {
                let path = path.display();
                return Err(format!("--input: `{}` is set once, and {path} has several frames", buffer.name).into());
            }
            inputs.push((id, data));
        }
        common_length(self.model, &inputs.iter().collect::<Vec<_>>())?;
        Ok(inputs)
    }

    /// For an output with a quality these are its truth. Any other output must match them.
    pub fn right_outputs(&self) -> Result<Vec<(BufferId, Data)>, Failure> {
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
        let file = self.context.pipes.rereadable(path, wanted_bytes, self.context.stop)?;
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

pub fn has_a_quality(model: &Model, buffer: BufferId) -> bool {
    model.qualities.iter().any(|quality| quality.buffer == buffer)
}

/// The number of frames that the user's files have. A file with one frame fits any number.
pub fn common_length(model: &Model, given: &[&(BufferId, Data)]) -> Result<Option<u64>, Failure> {
    let lengths = || given.iter().filter_map(|(id, data)| Some((&model[*id], data.frames()?)));
    let of_streams = lengths().filter(|(buffer, _)| buffer.is_streamed() || buffer.is_output);
    let Some((longest, most)) = of_streams.max_by_key(|(_, frames)| *frames) else { return Ok(None) };
    if let Some((other, frames)) = lengths().find(|(_, frames)| ![1, most].contains(frames)) {
        return Err(format!("`{}` has {most} frames, but `{}` has {frames}", longest.name, other.name).into());
    }
    Ok(Some(most))
}
