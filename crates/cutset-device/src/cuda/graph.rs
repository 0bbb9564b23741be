//! A stream's commands, captured as a graph that one call launches. Both methods need the context to be current.

use std::ptr;

use cudarc::driver::sys::{self, CUgraphExec, CUstream, CUstreamCaptureMode};

use super::context::{Context, Handle};
use super::errors::During;
use crate::error::DeviceError;

pub(super) struct Graph {
    context: Context,
    raw: Handle<CUgraphExec>,
}

impl Graph {
    /// What `enqueue` puts in the stream does not run.
    pub fn capture(
        context: Context,
        stream: CUstream,
        enqueue: &mut dyn FnMut() -> Result<(), DeviceError>,
    ) -> Result<Self, DeviceError> {
        const ACTION: &str = "capturing a graph";
        // The stricter modes forbid allocating meanwhile, as an image's first fill does.
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        let mut captured = ptr::null_mut();
        let mut raw = ptr::null_mut();
        // SAFETY: the stream is alive, and the driver writes one handle in each place. An instance does not need the
        // graph that it was made from.
        unsafe {
            sys::cuStreamBeginCapture_v2(stream, mode).during(ACTION)?;
            let queued = enqueue();
            let ended = sys::cuStreamEndCapture(stream, &mut captured).during(ACTION);
            let made =
                queued.and(ended).and_then(|()| sys::cuGraphInstantiateWithFlags(&mut raw, captured, 0).during(ACTION));
            if !captured.is_null() {
                sys::cuGraphDestroy(captured);
            }
            made?;
            let graph = Self { context, raw: Handle(raw) };
            // Otherwise its first launch would pay for this.
            sys::cuGraphUpload(raw, stream).during(ACTION)?;
            Ok(graph)
        }
    }

    /// # Safety
    /// The functions and the memory of its commands are alive.
    pub unsafe fn launch(&self, stream: CUstream) -> Result<(), DeviceError> {
        // SAFETY: the caller vouches for what the graph refers to.
        unsafe { sys::cuGraphLaunch(self.raw.0, stream) }.during("launching a graph")
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let _current = self.context.enter();
        // SAFETY: this is the only release, and the driver keeps a graph until its launch has ended.
        unsafe { sys::cuGraphExecDestroy(self.raw.0) };
    }
}
