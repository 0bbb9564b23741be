//! The events before and after each command of a stream, which give its state and its times.
//!
//! Every method needs the context to be current.

use std::ptr;

use cudarc::driver::sys::{self, CUevent, CUresult, CUstream};
use cutset_model::units::Nanos;
use parking_lot::Mutex;

use super::context::{Context, Handle};
use super::errors::During;
use crate::backend::{CommandId, CommandState, Timestamps};
use crate::error::DeviceError;

pub(super) struct CommandEvents {
    context: Context,
    pool: Mutex<Pool>,
}

/// Events outlast the commands that a queue forgets, and serve the next ones.
#[derive(Default)]
struct Pool {
    spans: Vec<Span>,
    in_use: usize,
}

#[derive(Clone, Copy)]
struct Span {
    start: Handle<CUevent>,
    end: Handle<CUevent>,
}

impl CommandEvents {
    pub fn new(context: Context) -> Self {
        Self { context, pool: Mutex::default() }
    }

    /// Has `enqueue` put a command in the stream, between two events.
    pub fn around(
        &self,
        stream: CUstream,
        enqueue: impl FnOnce() -> Result<(), DeviceError>,
    ) -> Result<CommandId, DeviceError> {
        let (command, span) = self.next_span()?;
        // SAFETY: the event and the stream are alive.
        let record =
            |event: Handle<CUevent>| unsafe { sys::cuEventRecord(event.0, stream) }.during("running a command");
        record(span.start)?;
        enqueue()?;
        record(span.end)?;
        Ok(command)
    }

    pub fn wait(&self, command: CommandId) -> Result<(), DeviceError> {
        // SAFETY: the event is alive.
        unsafe { sys::cuEventSynchronize(self.span(command).end.0) }.during("running a command")
    }

    /// After a fault every event reports it, so none tells which command had it.
    pub fn state(&self, command: CommandId) -> CommandState {
        // SAFETY: the event is alive.
        match unsafe { sys::cuEventQuery(self.span(command).end.0) } {
            CUresult::CUDA_SUCCESS => CommandState::Succeeded,
            CUresult::CUDA_ERROR_NOT_READY => CommandState::Running,
            _ => CommandState::Unknown,
        }
    }

    /// CUDA gives only differences, so the clock starts with the first command that is not forgotten.
    pub fn timestamps(&self, command: CommandId) -> Result<Timestamps, DeviceError> {
        let own = self.span(command);
        let start = if command.0 == 0 { 0 } else { elapsed(self.span(CommandId(0)).start, own.start)? };
        Ok(Timestamps { queued: start, start, end: start + elapsed(own.start, own.end)? })
    }

    pub fn forget(&self) {
        self.pool.lock().in_use = 0;
    }

    fn span(&self, command: CommandId) -> Span {
        self.pool.lock().spans[command.0]
    }

    fn next_span(&self) -> Result<(CommandId, Span), DeviceError> {
        let mut pool = self.pool.lock();
        let position = pool.in_use;
        if position == pool.spans.len() {
            pool.spans.push(Span { start: create_event()?, end: create_event()? });
        }
        pool.in_use += 1;
        Ok((CommandId(position), pool.spans[position]))
    }
}

impl Drop for CommandEvents {
    fn drop(&mut self) {
        let _current = self.context.enter();
        for event in self.pool.get_mut().spans.iter().flat_map(|span| [span.start, span.end]) {
            // SAFETY: this is the only release, and the driver keeps an event until it has happened.
            unsafe { sys::cuEventDestroy_v2(event.0) };
        }
    }
}

fn create_event() -> Result<Handle<CUevent>, DeviceError> {
    let mut event = ptr::null_mut();
    // SAFETY: the driver writes one handle.
    unsafe { sys::cuEventCreate(&mut event, 0) }.during("creating an event")?;
    Ok(Handle(event))
}

fn elapsed(from: Handle<CUevent>, to: Handle<CUevent>) -> Result<Nanos, DeviceError> {
    let mut milliseconds = 0.0;
    // SAFETY: both events are alive, and the driver writes one number.
    unsafe { sys::cuEventElapsedTime(&mut milliseconds, from.0, to.0) }.during("reading a command's time")?;
    Ok((f64::from(milliseconds) * 1e6).round() as Nanos)
}
