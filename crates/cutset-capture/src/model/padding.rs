//! Clears the unused ends of outputs. A pool hands out buffers that are too large, with old data at their ends, which
//! would otherwise make each of them an input too.

use std::io;
use std::path::Path;

use super::replay::{Replay, Replayer};
use super::role::{Role, Use};
use crate::recording::{Flow, Source, Version};

/// Makes each [`Use::UpTo`] either [`Use::OverZeros`] or [`Use::Updated`].
pub fn settle(roles: &mut [Role], flow: &Flow, folder: &Path, replayer: &mut dyn Replayer) -> io::Result<()> {
    // From the last on, so that it is known which later tasks need what a buffer held.
    for position in (0..roles.len()).rev() {
        for port in 0..roles[position].uses.len() {
            let Use::UpTo(start) = roles[position].uses[port] else { continue };
            let written: Vec<_> = roles[position].versions(port).collect();
            if holds_an_earlier_result(&roles[position], port, start, flow)?
                || is_needed(roles, &written, start, flow, folder, replayer)?
            {
                roles[position].uses[port] = Use::Updated;
            } else {
                trim(&mut roles[position], port, start)?;
            }
        }
    }
    Ok(())
}

/// Whether the launch before it on this buffer has written to the end, as one for a border does.
fn holds_an_earlier_result(role: &Role, port: usize, start: usize, flow: &Flow) -> io::Result<bool> {
    let history = role.history;
    let writer = match flow.source(Version { launch: role.launches[0], port }) {
        Source::Whole(writer) => history[*writer].memory,
        Source::Pieces(_) => return Ok(true),
        Source::Host { .. } => return Ok(false),
    };
    Ok(history.contents.read(writer.before)?[start..] != history.contents.read(writer.after)?[start..])
}

/// Whether any task's result depends on the end of one of these versions.
fn is_needed(
    roles: &[Role],
    written: &[Version],
    start: usize,
    flow: &Flow,
    folder: &Path,
    replayer: &mut dyn Replayer,
) -> io::Result<bool> {
    let takes_it = |reading| match flow.source(reading) {
        Source::Whole(writer) => written.contains(writer),
        Source::Pieces(pieces) => pieces.iter().any(|piece| written.contains(&piece.source)),
        Source::Host { .. } => false,
    };
    for role in roles {
        for (port, usage) in role.uses.iter().enumerate() {
            let mut readings = role.versions(port).filter(|reading| takes_it(*reading)).peekable();
            if !matches!(usage, Use::Read | Use::Updated) || readings.peek().is_none() {
                continue;
            }
            let is_whole = readings.all(|reading| flow.source(reading).as_whole().is_some());
            if !is_whole || !Replay::ignores_end(role, port, start, folder, replayer)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn trim(role: &mut Role, port: usize, start: usize) -> io::Result<()> {
    let contents = &role.history.contents;
    let mut sets = Vec::new();
    for blob in role.after(port) {
        let mut bytes = contents.read(blob)?;
        bytes[start..].fill(0);
        sets.push(contents.add(&bytes)?);
    }
    role.trimmed.insert(port, sets);
    role.uses[port] = Use::OverZeros;
    Ok(())
}
