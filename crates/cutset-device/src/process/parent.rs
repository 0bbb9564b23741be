//! The worker's end of its socket: it takes requests, sends replies, and ends the process when the parent goes away.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::environment::{FOLDER_VARIABLE, PARENT_VARIABLE, await_death};
use super::message::{self, Blobs};

/// The process that started this worker, and that sends it requests of one type.
pub struct Parent<Request> {
    socket: Mutex<UnixStream>,
    requests: Receiver<(Request, Blobs)>,
}

impl<Request: DeserializeOwned + Send + 'static> Parent<Request> {
    /// From now on, this process ends as soon as its parent does, whatever a kernel is doing.
    pub fn attach() -> io::Result<Self> {
        // Crashes are routine here, and a core file takes seconds.
        _ = rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let incoming = socket.try_clone()?;
        let (sender, requests) = crossbeam_channel::unbounded();
        std::thread::spawn(move || forward_requests(incoming, &sender));
        Ok(Self { socket: Mutex::new(socket), requests })
    }

    /// Waits for the next request.
    pub fn next(&self) -> (Request, Blobs) {
        match self.requests.recv() {
            Ok(request) => request,
            Err(_) => exit_without_parent(),
        }
    }

    pub fn reply(&self, message: &impl Serialize, blobs: &[&[u8]]) {
        if message::write(&mut *self.socket.lock(), message, blobs).is_err() {
            exit_without_parent();
        }
    }
}

/// It has a thread of its own, so that the socket's end is noticed while a kernel hangs.
fn forward_requests<Request: DeserializeOwned>(socket: UnixStream, requests: &Sender<(Request, Blobs)>) -> ! {
    let mut socket = BufReader::new(socket);
    while let Ok(request) = message::read(&mut socket) {
        if requests.send(request).is_err() {
            break;
        }
    }
    exit_without_parent()
}

#[allow(unsafe_code)]
fn exit_without_parent() -> ! {
    // A parent that was killed could not remove its scratch folder. One that lives still needs it.
    let parent_has_died = await_death(|| is_orphan().then_some(())).is_some();
    if parent_has_died && let Some(folder) = std::env::var_os(FOLDER_VARIABLE) {
        _ = std::fs::remove_dir_all(folder);
    }
    // SAFETY: `_exit` takes no pointers. Unlike `exit`, it runs no handler that could wait for a hung kernel.
    unsafe { libc::_exit(1) }
}

fn is_orphan() -> bool {
    let current_parent = std::os::unix::process::parent_id().to_string();
    std::env::var(PARENT_VARIABLE).is_ok_and(|first_parent| first_parent != current_parent)
}
