//! The thread that calls a queue's native functions. It is not the queue's user, so that a call which hangs is seen.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crossbeam_channel::Sender;
use cutset_model::units::Nanos;

use super::cores::Cores;
use super::function::{NativeArgument, NativeFunction};
use crate::error::DeviceError;

/// C programs are written for the stack of a main thread, which is usually 8 MiB.
const STACK_BYTES: usize = 16 << 20;

/// The thread ends when this is dropped and its call has returned.
pub(super) struct Caller(Sender<Request>);

/// Set when a call has returned: to its duration, or to what a closure said of its failure.
pub(super) type Ending = Arc<OnceLock<Result<Nanos, String>>>;

struct Request {
    function: NativeFunction,
    arguments: Vec<NativeArgument>,
    ending: Ending,
}

impl Caller {
    pub fn start(cores: Cores) -> Result<Self, DeviceError> {
        let (sender, requests) = crossbeam_channel::bounded(1);
        let serve = move || {
            cores.confine_this_thread();
            for Request { function, mut arguments, ending } in requests {
                let began = Instant::now();
                // SAFETY: whoever made the request vouches for it.
                let outcome = unsafe { function.call(&mut arguments, cores.count) };
                let duration = began.elapsed().as_nanos() as Nanos;
                drop(arguments);
                _ = ending.set(outcome.map(|()| duration));
            }
        };
        let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
        started.map_err(|cause| DeviceError::Driver(format!("cannot start a thread: {cause}")))?;
        Ok(Self(sender))
    }

    /// # Safety
    /// As for [`NativeFunction::call`], until the ending is set.
    pub unsafe fn call(&self, function: NativeFunction, arguments: Vec<NativeArgument>) -> Ending {
        let ending = Ending::default();
        let request = Request { function, arguments, ending: ending.clone() };
        self.0.send(request).expect("the thread lives as long as its sender");
        ending
    }
}
