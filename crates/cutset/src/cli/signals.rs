//! Turns Ctrl-C, and a request to terminate, into a flag that stops a session.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};

use signal_hook::consts::{SIGINT, SIGTERM};

pub const INTERRUPTED_STATUS: i32 = 130;

pub struct Interrupt {
    pub flag: Arc<AtomicBool>,
    listening: Once,
}

impl Interrupt {
    pub fn new() -> Self {
        Self { flag: Arc::default(), listening: Once::new() }
    }

    /// From now on the first signal raises the flag, and only a second one ends the process.
    pub fn listen(&self) {
        self.listening.call_once(|| {
            for signal in [SIGINT, SIGTERM] {
                // If a handler cannot be set, the signal ends the process, which loses nothing either.
                _ = signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED_STATUS, self.flag.clone());
                _ = signal_hook::flag::register(signal, self.flag.clone());
            }
        });
    }
}
