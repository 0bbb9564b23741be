//! What both ends of a worker's socket agree on, beside the messages.

use std::time::Duration;

/// The variable that names the scratch folder, which a worker removes if its parent dies.
pub(super) const FOLDER_VARIABLE: &str = "CUTSET_WORKER_FOLDER";
/// The variable that holds the parent's process id.
pub(super) const PARENT_VARIABLE: &str = "CUTSET_WORKER_PARENT";

const LOOKS: usize = 100;
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(2);

/// Calls `look` until it sees the other end's death, for a fifth of a second at most.
///
/// A dying process's socket closes a moment before its death shows in any other way.
pub(super) fn await_death<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    for _ in 0..LOOKS {
        if let Some(seen) = look() {
            return Some(seen);
        }
        std::thread::sleep(TIME_BETWEEN_LOOKS);
    }
    None
}
