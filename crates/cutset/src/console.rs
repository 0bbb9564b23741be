//! Results go to standard output; progress and diagnostics go to standard error.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cutset_mapper::SolverThreads;
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::stop::Stop;
use cutset_tuner::Trial;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::{Failure, Kind};
use crate::time_limit::TimeLimit;

pub struct Console {
    /// The object that `--json` prints at the end.
    json: Option<serde_json::Map<String, serde_json::Value>>,
    /// Whether each step's result goes under its own name, as `explore` has it.
    pub has_sections: bool,
    pub time_limit: TimeLimit,
    pub solver_threads: SolverThreads,
    write_error: Option<io::Error>,
    stop: OnceLock<Stop>,
    bars: OnceLock<MultiProgress>,
    /// The warnings so far, since many workers and steps may have the same one to give.
    warned: Mutex<HashSet<String>>,
    /// By device, with the best time so far.
    searches: Mutex<HashMap<String, (ProgressBar, Option<u64>)>>,
}

impl Console {
    pub fn new(json: bool, time_limit: TimeLimit, solver_threads: SolverThreads) -> Self {
        Self {
            json: json.then(Default::default),
            has_sections: false,
            time_limit,
            solver_threads,
            write_error: None,
            stop: OnceLock::new(),
            bars: OnceLock::new(),
            warned: Mutex::default(),
            searches: Mutex::default(),
        }
    }

    /// From the first call on, Ctrl-C fires this instead of ending the process. A second one still does.
    pub fn stop(&self) -> Stop {
        let listen = || {
            let flag = Arc::new(AtomicBool::new(false));
            for signal in [SIGINT, SIGTERM] {
                // Without a handler the signal ends the process, which loses nothing either.
                _ = signal_hook::flag::register_conditional_shutdown(signal, Kind::Interrupted as i32, flag.clone());
                _ = signal_hook::flag::register(signal, flag.clone());
            }
            Stop::default().or_on(&flag)
        };
        self.stop.get_or_init(listen).clone()
    }

    pub fn is_json(&self) -> bool {
        self.json.is_some()
    }

    /// One step's result.
    pub fn show(&mut self, step: &str, result: &impl Serialize, text: impl FnOnce() -> String) {
        let value = || serde_json::to_value(result).expect("results have string keys");
        match (&mut self.json, self.has_sections) {
            (Some(object), true) => drop(object.insert(step.to_owned(), value())),
            (Some(object), false) => {
                *object = if let serde_json::Value::Object(fields) = value() { fields } else { Default::default() }
            }
            (None, true) => self.print(&format!("{}{}\n{}\n", step[..1].to_uppercase(), &step[1..], text())),
            (None, false) => self.print(&text()),
        }
    }

    pub fn report(&self, diagnostics: &Diagnostics) {
        // There is nowhere left to report a failure to write to standard error.
        let write = || _ = writeln!(anstream::stderr(), "{}", diagnostics.styled());
        match self.bars.get() {
            _ if diagnostics.0.is_empty() => {}
            Some(bars) => bars.suspend(write),
            None => write(),
        }
    }

    pub fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(message.clone()) {
            self.report(&Diagnostic::warning(message).into());
        }
    }

    /// Hidden unless standard error is a terminal.
    pub fn bar(&self, label: String, total: u64) -> ProgressBar {
        let style = ProgressStyle::with_template("{prefix} [{bar:24}] {pos}/{len} {elapsed} {msg}")
            .expect("the template is valid");
        self.bars
            .get_or_init(MultiProgress::new)
            .add(ProgressBar::new(total).with_style(style.progress_chars("=> ")).with_prefix(label))
    }

    /// The exit status.
    pub fn finish(mut self, outcome: Result<(), Failure>) -> i32 {
        if let Some(mut object) = self.json.take() {
            object
                .extend(outcome.as_ref().err().map(|failure| ("error".into(), failure.diagnostics.to_string().into())));
            self.print(&serde_json::Value::Object(object).to_string());
        }
        let Err(failure) = outcome.and_then(|()| self.write_error.take().map_or(Ok(()), unless_closed)) else {
            return 0;
        };
        self.report(&failure.diagnostics);
        failure.kind as i32
    }

    fn print(&mut self, text: &str) {
        let mut out = io::stdout().lock();
        self.write_error = self.write_error.take().or(writeln!(out, "{text}").and_then(|()| out.flush()).err());
    }
}

/// A reader that has had enough, as `head` does, is no failure.
pub fn unless_closed(error: io::Error) -> Result<(), Failure> {
    if error.kind() == io::ErrorKind::BrokenPipe {
        Ok(())
    } else {
        Err(Failure::cannot_write("to standard output", &error))
    }
}

impl cutset_tuner::Progress for Console {
    fn started(&self, task: &str, device: &str, done: u64, total: u64) {
        let bar = self.bar(format!("tuning {task} on {device}"), total).with_position(done);
        bar.tick();
        self.searches.lock().unwrap_or_else(PoisonError::into_inner).insert(device.to_owned(), (bar, None));
    }

    fn measured(&self, device: &str, trial: &Trial) {
        if let Some((bar, best)) = self.searches.lock().unwrap_or_else(PoisonError::into_inner).get_mut(device) {
            *best = best.iter().copied().chain(trial.measurement.competing_time()).min();
            bar.set_message(
                best.map_or(String::new(), |best| format!("best {}", cutset_model::units::format_time(best))),
            );
            bar.inc(1);
        }
    }

    fn finished(&self, device: &str) {
        self.searches
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(device)
            .into_iter()
            .for_each(|(bar, _)| bar.finish_and_clear());
    }

    fn warn(&self, message: &str) {
        Console::warn(self, message);
    }
}
