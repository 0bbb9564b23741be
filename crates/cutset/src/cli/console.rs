//! Prints results on standard output, as text or as one JSON object, and everything else on standard error.

use std::io::{self, Write};
use std::process::ExitStatus;
use std::sync::OnceLock;

use cutset::{Event, Failure, FailureKind};
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::progress::Bars;
use crate::signals::INTERRUPTED_STATUS;

pub struct Console {
    /// The object that `--json` prints at the end.
    json: Option<Mutex<Map<String, Value>>>,
    bars: Bars,
    /// The first failure to write to standard output.
    write_error: Mutex<Option<io::Error>>,
    /// How the program has ended, if the command ran one.
    program_status: OnceLock<ExitStatus>,
}

/// How a command lays out its results.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// It has one result.
    Single,
    /// Each step's result goes under the step's name.
    Sections,
}

impl Console {
    pub fn new(is_json: bool) -> Self {
        Self {
            json: is_json.then(Mutex::default),
            bars: Bars::default(),
            write_error: Mutex::default(),
            program_status: OnceLock::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.json.is_some()
    }

    pub fn observe(&self, event: Event, layout: Layout) {
        let has_sections = layout == Layout::Sections;
        match event {
            Event::Warning(warning) => self.print_diagnostic(&warning.styled()),
            Event::Progress(progress) => self.bars.update(progress),
            Event::ProgressEnded(activity) => self.bars.remove(activity),
            Event::Pruned(pruning) if has_sections => self.show_step("Prune", layout, pruning, || pruning.brief()),
            Event::Pruned(pruning) => self.show(pruning, || pruning.to_string()),
            Event::Tuned(tuning) => self.show_step("Tune", layout, tuning, || tuning.to_string()),
            Event::Mapped(mapping) => self.show_step("Map", layout, mapping, || mapping.to_string()),
            Event::Ran(run) => self.show_step("Run", layout, run, || run.to_string()),
            Event::Reported(path) => {
                let path = path.to_string_lossy();
                let indent = if has_sections { "  " } else { "" };
                self.show_step("Report", layout, &json!({ "file": path }), || format!("{indent}Wrote {path}"));
            }
            _ => {}
        }
    }

    /// Shows a command's only result.
    pub fn show(&self, result: &impl Serialize, text: impl FnOnce() -> String) {
        let Some(object) = &self.json else { return self.print(&text()) };
        if let Value::Object(fields) = to_json(result) {
            *object.lock() = fields;
        }
    }

    /// As [`Self::show`], for a command that leaves standard output to a program. Its text goes to standard error.
    pub fn show_aside(&self, result: &impl Serialize, text: impl FnOnce() -> String) {
        if self.is_json() { self.show(result, text) } else { self.print_diagnostic(&text()) }
    }

    /// Notes how a program has ended. If it failed, that is the command's exit status too.
    pub fn end_as(&self, status: ExitStatus) {
        self.program_status.get_or_init(|| status);
    }

    pub fn failure_of_the_program(&self) -> Option<ExitStatus> {
        self.program_status.get().copied().filter(|status| !status.success())
    }

    pub fn warn(&self, message: String) {
        self.warn_of(&Diagnostic::warning(message).into());
    }

    pub fn warn_of(&self, warnings: &Diagnostics) {
        if !warnings.0.is_empty() {
            self.print_diagnostic(&warnings.styled());
        }
    }

    /// Prints the JSON object and the failure, if there are any. Returns the exit status.
    pub fn finish(&self, ending: Result<(), Failure>) -> i32 {
        if let Some(object) = &self.json {
            let mut object = std::mem::take(&mut *object.lock());
            if let Err(failure) = &ending {
                object.insert("error".into(), failure.to_string().into());
            }
            self.print(&Value::Object(object).to_string());
        }
        let Err(failure) = ending.and_then(|()| self.require_all_written()) else { return 0 };
        self.print_diagnostic(&failure.styled());
        match failure.kind() {
            FailureKind::NoAnswer => 1,
            FailureKind::BadInput => 2,
            FailureKind::Interrupted => INTERRUPTED_STATUS,
            _ => 3,
        }
    }

    fn show_step(&self, title: &str, layout: Layout, result: &impl Serialize, text: impl FnOnce() -> String) {
        match (layout, &self.json) {
            (Layout::Single, _) => self.show(result, text),
            (Layout::Sections, None) => self.print(&format!("{title}\n{}\n", text())),
            (Layout::Sections, Some(object)) => {
                object.lock().insert(title.to_lowercase(), to_json(result));
            }
        }
    }

    /// A reader that has had enough, as `head` does, is no failure.
    fn require_all_written(&self) -> Result<(), Failure> {
        match &*self.write_error.lock() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(cutset_engine::tools::write_failure("to standard output", error))
            }
            _ => Ok(()),
        }
    }

    fn print(&self, text: &str) {
        let mut out = io::stdout().lock();
        if let Err(error) = writeln!(out, "{text}").and_then(|()| out.flush()) {
            self.write_error.lock().get_or_insert(error);
        }
    }

    fn print_diagnostic(&self, styled: &str) {
        // There is nowhere left to report a failure to write to standard error.
        self.bars.suspend(|| _ = writeln!(anstream::stderr(), "{styled}"));
    }
}

fn to_json(result: &impl Serialize) -> Value {
    serde_json::to_value(result).expect("results have string keys")
}
