//! Decides which launches are recorded, and which of those with their data.
//!
//! A model needs a few frames, and every kernel. So the program's start is taken whole, and after that only what is new.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use super::journal;
use crate::counters::Counter;
use crate::hooks::state;
use crate::trace::{Call, PAST_THE_LIMIT, REPEATED};

const LAUNCHES_AT_THE_START: u64 = 1024;
const OF_ONE_CALL_AT_THE_START: u32 = 128;
const OF_ONE_CALL_LATER: u32 = 8;
/// This bounds a kernel whose sizes change in every launch.
const OF_ONE_KERNEL_LATER: u32 = 64;

static TAKEN: LazyLock<Mutex<Taken>> = LazyLock::new(Mutex::default);

/// The snapshots of this process so far.
#[derive(Default)]
struct Taken {
    by_call: HashMap<Call, u32>,
    by_kernel: HashMap<String, u32>,
}

/// The launch's position among those that the user asks for, if it is one of them.
pub fn position(entry: &str) -> Option<u64> {
    let settings = journal::settings();
    if journal::is_full() || !(settings.kernels.is_empty() || settings.kernels.iter().any(|own| own == entry)) {
        return None;
    }
    let position = state::counters().add(Counter::Wanted, 1).checked_sub(settings.skip)?;
    (position < settings.max_launches).then_some(position)
}

pub fn require_novelty(call: &Call, position: u64) -> Result<(), String> {
    let taken = TAKEN.lock().unwrap();
    let of_the_call = taken.by_call.get(call).copied().unwrap_or(0);
    let of_the_kernel = taken.by_kernel.get(&call.entry).copied().unwrap_or(0);
    let is_wanted = if position < LAUNCHES_AT_THE_START {
        of_the_call < OF_ONE_CALL_AT_THE_START
    } else {
        of_the_call < OF_ONE_CALL_LATER && of_the_kernel < OF_ONE_KERNEL_LATER
    };
    if is_wanted { Ok(()) } else { Err(REPEATED.to_owned()) }
}

/// Counts a snapshot of so many bytes, if it fits. Repeats get half of the room, to leave some for later kernels.
pub fn admit(call: &Call, bytes: u64) -> Result<(), String> {
    let mut taken = TAKEN.lock().unwrap();
    let limit = journal::settings().max_bytes;
    let room = if taken.by_call.contains_key(call) { limit / 2 } else { limit };
    if state::counters().get(Counter::StoredBytes).saturating_add(bytes) > room {
        return Err(PAST_THE_LIMIT.to_owned());
    }
    *taken.by_call.entry(call.clone()).or_default() += 1;
    *taken.by_kernel.entry(call.entry.clone()).or_default() += 1;
    Ok(())
}
