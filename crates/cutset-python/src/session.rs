//! One call of a session, which another thread can stop.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cutset::{Event, Failure, Format, Session, Workers};
use cutset_engine::tools::Gathered;
use parking_lot::Mutex;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Serialize;

use crate::source::Source;
use crate::{errors, options};

const FORMATS: [(&str, Format); 9] = [
    ("plan", Format::Plan),
    ("header", Format::Header),
    ("options", Format::Options),
    ("t4", Format::T4),
    ("csv", Format::Csv),
    ("costs", Format::Costs),
    ("dot", Format::Dot),
    ("svg", Format::Svg),
    ("front", Format::Front),
];

/// What every piece of work needs: the `cutset` command for its workers, a listener, and a way to be stopped.
#[pyclass(frozen)]
pub struct Job {
    pub workers: Workers,
    pub stop: Arc<AtomicBool>,
    pub listener: Arc<Listener>,
}

/// A function that takes the kind of an event, and then its values.
pub struct Listener(Py<PyAny>);

/// The results of a call, as far as it came.
#[pyclass(frozen)]
pub struct Findings {
    gathered: Arc<Mutex<Gathered>>,
    failure: Option<Failure>,
}

#[pymethods]
impl Job {
    #[new]
    fn new(command: PathBuf, listener: Py<PyAny>) -> Self {
        Self { workers: Workers::program(command), stop: Arc::default(), listener: Arc::new(Listener(listener)) }
    }

    #[pyo3(name = "stop")]
    pub fn raise_stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    /// `file` is the report of `explore`, or the plan of `run`.
    fn step(&self, step: &str, source: &Source, keywords: &Bound<PyDict>, file: Option<PathBuf>) -> PyResult<Findings> {
        let (session, gathered) = self.session(step, source, keywords)?;
        let ending = keywords.py().detach(move || match (step, file) {
            ("prune", _) => session.prune().map(drop),
            ("tune", _) => session.tune().map(drop),
            ("map", _) => session.map().map(drop),
            ("run", None) => session.run().map(drop),
            ("run", Some(plan)) => session.run_plan(plan).map(drop),
            ("explore", report) => session.explore(report.as_deref()).map(drop),
            _ => unreachable!("the package names the steps"),
        });
        Ok(Findings { gathered, failure: ending.err() })
    }

    fn export(&self, format: &Bound<PyAny>, source: &Source, keywords: &Bound<PyDict>) -> PyResult<String> {
        let format = options::choice(format, &FORMATS)?;
        let (session, _) = self.session("export", source, keywords)?;
        let texts = keywords.py().detach(move || session.export(&[(format, None)]));
        Ok(texts.map_err(errors::of_failure)?.remove(0))
    }
}

impl Job {
    fn session(
        &self,
        step: &str,
        source: &Source,
        keywords: &Bound<PyDict>,
    ) -> PyResult<(Session, Arc<Mutex<Gathered>>)> {
        let session = Session::new(source.0.clone(), options::for_step(step, keywords)?, self.workers.clone());
        let listener = self.listener.clone();
        Ok(Gathered::by(session.stopped_by(self.stop.clone()), move |event| listener.observe(event)))
    }
}

impl Listener {
    fn observe(&self, event: Event) {
        match event {
            Event::Warning(warning) => self.warn(&warning.to_string()),
            Event::Progress(own) => {
                self.tell(("progress", own.activity, own.done, own.total, own.best.map(|best| best.as_secs_f64())));
            }
            Event::ProgressEnded(activity) => self.tell(("ended", activity)),
            _ => {}
        }
    }

    pub fn warn(&self, message: &str) {
        self.tell(("warning", message));
    }

    fn tell(&self, event: impl for<'py> PyCallArgs<'py>) {
        // It only queues the event, and nobody is left to hear of one once Python is ending.
        Python::try_attach(|py| _ = self.0.call1(py, event));
    }
}

#[pymethods]
impl Findings {
    /// Raises the call's failure, if it had one.
    fn check(&self) -> PyResult<()> {
        self.failure.clone().map(errors::of_failure).map_or(Ok(()), Err)
    }

    /// A step's JSON and its text, unless the call has no result of that step.
    fn result(&self, step: &str) -> Option<(String, String)> {
        let report = &self.gathered.lock().report;
        match step {
            "prune" => report.pruning.as_ref().map(json_and_text),
            "tune" => report.tuning.as_ref().map(json_and_text),
            "map" => report.mapping.as_ref().map(|(_, mapping)| json_and_text(mapping)),
            "run" => report.run.as_ref().map(json_and_text),
            _ => unreachable!("the package names the steps"),
        }
    }

    fn html(&self, name: String) -> String {
        let report = &mut self.gathered.lock().report;
        report.name = name;
        report.setback = self.failure.as_ref().map(Failure::to_string);
        report.to_html()
    }

    fn plan(&self) -> PyResult<String> {
        let plan = self.gathered.lock().plan.clone();
        let plan = plan.unwrap_or_else(|| Err("this call has placed no tasks, so it has no plan".into()));
        Ok(serde_json::to_string_pretty(&plan.map_err(errors::of_failure)?).expect("a plan has string keys") + "\n")
    }
}

fn json_and_text(result: &(impl Serialize + ToString)) -> (String, String) {
    (serde_json::to_string(result).expect("results have string keys"), result.to_string())
}
