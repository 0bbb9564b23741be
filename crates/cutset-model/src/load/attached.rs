//! Gives buffers the frames that are attached to a model, and reports those that do not suit their buffer.

use std::collections::BTreeMap;

use crate::attachments::Attachments;
use crate::data::{Data, Frames};
use crate::diagnostic::{Diagnostic, unknown};
use crate::model::{Buffer, Task, is_instance};
use crate::reader::Reader;

pub(super) fn apply(reader: &Reader, attachments: &Attachments, buffers: &mut [Buffer]) {
    attach(reader, "attached contents", &attachments.contents, buffers, set_contents);
    attach(reader, "attached expected output", &attachments.expected, buffers, set_expected);
}

pub(super) fn check_references(reader: &Reader, attachments: &Attachments, tasks: &[Task]) {
    for task in tasks.iter().filter(|task| attachments.references.contains_key(&task.name)) {
        let cause = match (&task.kernel, task.in_loop) {
            (None, _) => "it has no kernel",
            (_, Some(_)) => "it is in a loop",
            _ => continue,
        };
        let mistake = Diagnostic::error(format!("a function cannot be the reference of `{}`: {cause}", task.name));
        reader.report_unlocated(mistake.at(task.location.clone()));
    }
}

/// `cost` sorts before `cost[0]`, so the frames of one instance replace those of its family.
fn attach(
    reader: &Reader,
    what: &str,
    attached: &BTreeMap<String, Frames>,
    buffers: &mut [Buffer],
    set: fn(&mut Buffer, &Frames) -> Result<(), String>,
) {
    for (name, frames) in attached {
        if !buffers.iter().any(|buffer| is_instance(&buffer.name, name)) {
            let mistake = unknown("buffer", name, buffers.iter().map(|buffer| buffer.name.as_str()));
            reader.report_unlocated(Diagnostic { message: format!("{what}: {}", mistake.message), ..mistake });
        }
        for buffer in buffers.iter_mut().filter(|buffer| is_instance(&buffer.name, name)) {
            if let Err(cause) = set(buffer, frames) {
                let mistake = Diagnostic::error(format!("{what} of `{}`: {cause}", buffer.name));
                reader.report_unlocated(mistake.at(buffer.location.clone()));
            }
        }
    }
}

fn set_contents(buffer: &mut Buffer, frames: &Frames) -> Result<(), String> {
    if buffer.writer.is_some() {
        return Err("a task writes this buffer, so it is no input".to_owned());
    }
    check_sizes(buffer, frames)?;
    if !buffer.is_streamed() && frames.len() > 1 {
        return Err(format!("this buffer is uploaded once, so it takes one frame, not {}", frames.len()));
    }
    buffer.data = Some(Data::Memory(frames.clone()));
    Ok(())
}

fn set_expected(buffer: &mut Buffer, frames: &Frames) -> Result<(), String> {
    if buffer.writer.is_none() {
        return Err("no task writes this buffer, so it is no output".to_owned());
    }
    check_sizes(buffer, frames)?;
    buffer.expected = Some(Data::Memory(frames.clone()));
    Ok(())
}

fn check_sizes(buffer: &Buffer, frames: &Frames) -> Result<(), String> {
    let Some(layout) = &buffer.layout else {
        return Err("no kernel uses this buffer, so it holds no data".to_owned());
    };
    if frames.is_empty() {
        return Err("expected at least one frame".to_owned());
    }
    for (number, frame) in frames.iter().enumerate() {
        if frame.len() as u64 != layout.bytes() {
            return Err(format!("frame {number} has {} bytes, and {layout} takes {}", frame.len(), layout.bytes()));
        }
    }
    Ok(())
}
