//! A running plan, whose frames are lists of bytes.

use std::path::PathBuf;

use cutset::Task;
use cutset_model::diagnostic::SourceFile;
use cutset_plan::plan::Plan;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::arrays::{Bytes, call_on_bytes};
use crate::errors::{self, InputError};
use crate::source::Source;

/// Its lock is taken only without the GIL, which its tasks may be waiting for.
#[pyclass(frozen)]
pub struct Pipeline {
    /// `None` once it is closed.
    running: Mutex<Option<cutset::Pipeline>>,
    #[pyo3(get)]
    inputs: Vec<String>,
    #[pyo3(get)]
    outputs: Vec<String>,
}

#[pymethods]
impl Pipeline {
    /// A task's function gets the buffers that it only reads, and then those that it updates.
    #[new]
    fn new(
        py: Python,
        source: &Source,
        path: PathBuf,
        plan: String,
        tasks: Vec<(String, Vec<bool>, Py<PyAny>)>,
    ) -> PyResult<Self> {
        let tasks = tasks.into_iter().map(|(name, are_read, function)| task(&name, are_read, function)).collect();
        py.detach(|| {
            let plan = read_plan(path, &plan)?;
            let model = source.load(&plan.set)?.ok_or_else(|| InputError::new_err("a cost graph cannot run"))?;
            let running = cutset::Pipeline::start(&model, &plan, tasks).map_err(errors::of_pipeline)?;
            let names = |ports: &[cutset::Port]| ports.iter().map(|port| port.name().to_owned()).collect();
            Ok(Self {
                inputs: names(running.inputs()),
                outputs: names(running.outputs()),
                running: Some(running).into(),
            })
        })
    }

    /// Returns whether it is full now.
    fn push(&self, py: Python, inputs: Vec<Bytes>) -> PyResult<bool> {
        let mut inputs = inputs.iter();
        let fill = |_: &_, bytes: &mut [u8]| bytes.copy_from_slice(inputs.next().expect(ONE_FOR_EACH).as_slice());
        self.with(py, |running| running.push(fill).map(|()| running.is_full()))
    }

    /// Returns false at once if it has no frame.
    fn take(&self, py: Python, mut outputs: Vec<Bytes>) -> PyResult<bool> {
        let mut outputs = outputs.iter_mut();
        let read = |_: &_, bytes: &[u8]| outputs.next().expect(ONE_FOR_EACH).as_mut_slice().copy_from_slice(bytes);
        self.with(py, |running| running.take(read))
    }

    fn close(&self, py: Python) {
        py.detach(|| drop(self.running.lock().take()));
    }
}

const ONE_FOR_EACH: &str = "the package gives an array for each port";

impl Pipeline {
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut cutset::Pipeline) -> Result<T, cutset::Error> + Send,
    ) -> PyResult<T> {
        py.detach(|| match &mut *self.running.lock() {
            Some(running) => work(running).map_err(errors::of_pipeline),
            None => Err(InputError::new_err("the pipeline is closed")),
        })
    }
}

/// The constants that a plan was made with, each as an expression.
#[pyfunction]
pub fn constants_of_a_plan(path: PathBuf, plan: &str) -> PyResult<Vec<(String, String)>> {
    Ok(read_plan(path, plan)?.set.into_iter().map(|own| (own.name, own.expression)).collect())
}

fn read_plan(path: PathBuf, text: &str) -> PyResult<Plan> {
    Plan::from_file(&SourceFile::new(&path, text)).map_err(errors::of_failure)
}

/// `are_read` says of each buffer that the task writes whether it is updated in place.
fn task(name: &str, are_read: Vec<bool>, function: Py<PyAny>) -> Task {
    Task::new(name, move |_, inputs, outputs| {
        let updated = outputs.iter().zip(&are_read).filter(|(_, is_read)| **is_read).map(|(output, _)| &**output);
        let read: Vec<_> = inputs.iter().copied().chain(updated).collect();
        let results = call_on_bytes(&function, &read)?;
        for (output, result) in outputs.iter_mut().zip(&results) {
            output.copy_from_slice(result.as_slice());
        }
        Ok(())
    })
}
