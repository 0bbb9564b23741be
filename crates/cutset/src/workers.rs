//! Lets a program be its own workers.

use cutset_engine::Workers;

/// The exit status of a worker that has lost its session.
const BROKEN: i32 = 3;

/// Has a session start its workers by executing this program again. **Call it first in `main`.**
///
/// In such a worker it does not return: it serves the session, and then ends the process.
pub fn this_program_as_workers() -> Workers {
    if let Some(served) = cutset_engine::tools::serve_if_asked(std::env::args_os().skip(1)) {
        // A driver may hang or crash in its exit handlers, so none is run.
        signal_hook::low_level::exit(if served.is_ok() { 0 } else { BROKEN });
    }
    // A program that cannot find its own file goes by the name that it was called by.
    let called_as = || std::env::args_os().next().unwrap_or_default().into();
    Workers::program(std::env::current_exe().unwrap_or_else(|_| called_as()))
}
