//! What the layer was told when it started.

use std::sync::OnceLock;

use crate::counters::Counters;
use crate::settings::{Recording, Resizing, Settings};

pub static STATE: OnceLock<State> = OnceLock::new();

pub struct State {
    pub settings: Settings,
    pub counters: Counters,
}

pub fn counters() -> Counters {
    state().counters
}

pub fn recording() -> Option<&'static Recording> {
    if let Settings::Record(recording) = &state().settings { Some(recording) } else { None }
}

pub fn resizings() -> &'static [Resizing] {
    if let Settings::Resize(resizings) = &state().settings { resizings } else { &[] }
}

fn state() -> &'static State {
    STATE.get().expect("no hook is called before the layer has started")
}
