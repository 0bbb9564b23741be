//! Lists this machine's devices.

use cutset_device::process::{Child, Launcher, Scratch};
use cutset_device::worker::{ROLE, WorkerReply, WorkerRequest};
use cutset_model::device::{Api, Hardware};

use super::worker::{SET_UP_TIME, cannot_start};
use crate::error::TuneError;

/// Returns an API's devices on this machine. Another process asks, so that a broken driver cannot take this one down.
pub fn discover(launcher: &Launcher, api: Api, with_images: bool) -> Result<Vec<Hardware>, TuneError> {
    let scratch = Scratch::new().map_err(cannot_start)?;
    let mut child = Child::spawn_with_one_queue(launcher, ROLE, &scratch).map_err(cannot_start)?;
    match child.send(&WorkerRequest::Discover { api, with_images }, &[]).and_then(|()| child.receive(SET_UP_TIME)) {
        Ok(Some((WorkerReply::Devices(found), _))) => Ok(found),
        Ok(Some((WorkerReply::Failed(failure), _))) => Err(TuneError::Machine(failure.to_string())),
        _ => Err(TuneError::Machine(format!("a driver of {api} failed to list its devices: {}", child.post_mortem()))),
    }
}
