//! The command line. It joins the steps, and is the only crate that talks to the terminal.

mod arguments;
mod commands;
mod console;
mod failure;
mod project;
mod steps;
mod time_limit;

use std::io::Write;

use clap::Parser;
use cutset_device::process::{Launcher, SUBCOMMAND};

fn main() {
    // It is never dropped, since a command that has its answer need not wait for solvers to notice.
    let solver_threads = cutset_mapper::SolverThreads::default();
    let mut words = std::env::args_os().skip(1);
    let status = if words.next().is_some_and(|word| word == SUBCOMMAND) {
        let served = if words.next().is_some_and(|role| role == cutset_runtime::ROLE) {
            cutset_runtime::serve()
        } else {
            cutset_device::worker::serve()
        };
        served.map_or(3, |()| 0)
    } else {
        let arguments = arguments::Arguments::try_parse().unwrap_or_else(|error| {
            if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
                _ = writeln!(std::io::stdout(), "{}", serde_json::json!({ "error": error.to_string() }));
            }
            error.exit()
        });
        let time_limit = time_limit::TimeLimit::of(&arguments.command);
        let mut console = console::Console::new(arguments.json, time_limit, solver_threads.clone());
        let outcome = commands::execute(&arguments.command, &mut console);
        console.finish(outcome)
    };
    // A solver past its time limit may still be at work, and must not see C++ destructors run.
    signal_hook::low_level::exit(status)
}

/// Workers are this same program, executed again. If it cannot find its own file, it goes by the name it was called by.
fn launcher() -> Launcher {
    let called_as = || std::env::args_os().next().unwrap_or_default().into();
    Launcher::program(std::env::current_exe().unwrap_or_else(|_| called_as()))
}
