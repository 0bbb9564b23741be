//! The command line: turns flags into a session's options, and prints what comes back. It knows how no step works.

mod arguments;
mod commands;
mod console;
mod program;
mod progress;
mod signals;

use std::io::Write;
use std::sync::Arc;

use arguments::Arguments;
use clap::Parser;
use console::Console;

fn main() {
    let workers = cutset::this_program_as_workers();
    let arguments = Arguments::try_parse().unwrap_or_else(|error| refuse(&error));
    let console = Arc::new(Console::new(arguments.json));
    let ending = commands::execute(&arguments.command, workers, &console);
    let own_status = console.finish(ending);
    let status = console.failure_of_the_program().map_or(own_status, program::pass_on);
    // A solver past its time limit may still be at work, and must not see C++ destructors run.
    signal_hook::low_level::exit(status)
}

/// Ends with clap's message. With `--json` a mistake is also printed as an object, as every other failure is.
fn refuse(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") {
        // The message on standard error follows, whether or not this can be written.
        _ = writeln!(std::io::stdout(), "{}", serde_json::json!({ "error": error.to_string() }));
    }
    error.exit()
}
