//! The search behind `cutset.kernel_tuner`, whose launches a Python object makes.

use std::path::PathBuf;

use cutset_engine::calls::{self, Argument, Array, Call, CallResult, CallSearch, Caller, Sampling, TuneError};
use cutset_model::data::{Element, Tolerance, Type};
use cutset_model::device::Api;
use cutset_model::expr::Value;
use cutset_model::kernel::{Language, Toolchain};
use cutset_model::space::{Configuration, Parameter};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use serde_json::json;

use crate::arrays::Bytes;
use crate::session::Job;
use crate::{errors, options};

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Device(cutset_model::device::Device);

#[pymethods]
impl Device {
    /// The JSON of its hardware.
    fn hardware(&self) -> String {
        json!(self.0.hardware).to_string()
    }
}

/// Those of CUDA, or else those of OpenCL.
#[pyfunction]
pub fn devices(py: Python, job: &Job, of_cuda: bool) -> PyResult<Vec<Device>> {
    let api = if of_cuda { Api::Cuda } else { Api::OpenCl };
    let found = py.detach(|| calls::devices(api, &job.workers)).map_err(errors::of_failure)?;
    Ok(found.into_iter().map(Device).collect())
}

#[pyfunction]
pub fn host() -> Device {
    Device(calls::host())
}

/// `_search.Request` describes the fields.
#[derive(FromPyObject)]
pub struct Request {
    parameters: Vec<(String, Vec<String>)>,
    configurations: Vec<Vec<u32>>,
    objectives: usize,
    device: Option<Device>,
    arguments: Vec<GivenArgument>,
    inspected: Vec<usize>,
    samples: usize,
    reported: Vec<usize>,
}

/// `_arguments.Argument` describes the fields.
#[derive(FromPyObject)]
struct GivenArgument {
    kind: String,
    element: String,
    contents: Bytes,
    expected: Option<Bytes>,
    absolute_tolerance: f64,
    relative_tolerance: f64,
    symbol: Option<String>,
}

/// `_kernel.Launch` describes the fields.
#[derive(FromPyObject)]
struct GivenLaunch {
    source: String,
    options: Vec<String>,
    compiler: Option<String>,
    folder: PathBuf,
    include_folders: Vec<PathBuf>,
    entry: String,
    global_size: Vec<usize>,
    local_size: Vec<usize>,
    is_cuda: bool,
    shared_bytes: u64,
}

/// An object with a method for each of [`Caller`]'s. Its first exception ends the search.
struct PythonCaller<'a> {
    object: Py<PyAny>,
    job: &'a Job,
    exception: Mutex<Option<PyErr>>,
}

#[pyfunction]
pub fn search(job: &Job, request: Request, caller: Py<PyAny>, keywords: &Bound<PyDict>) -> PyResult<()> {
    let options = options::read(keywords)?.tune;
    let caller = PythonCaller { object: caller, job, exception: Mutex::default() };
    let warn = |message: &str| job.listener.warn(message);
    let ending =
        keywords.py().detach(|| calls::search(&request.search(), &caller, &options, &job.workers, &job.stop, &warn));
    match caller.exception.into_inner() {
        Some(exception) => Err(exception),
        None => ending.map_err(errors::of_failure),
    }
}

impl Request {
    fn search(&self) -> CallSearch {
        let parameter = |(name, values): &(String, Vec<String>)| Parameter {
            name: name.clone(),
            values: values.iter().map(|value| Value::from_bare(value)).collect(),
        };
        CallSearch {
            parameters: self.parameters.iter().map(parameter).collect(),
            configurations: self.configurations.iter().cloned().map(Configuration).collect(),
            objectives: self.objectives,
            device: self.device.clone().map(|device| device.0),
            arguments: self.arguments.iter().map(GivenArgument::argument).collect(),
            sampling: Sampling {
                inspected: self.inspected.clone(),
                samples: self.samples,
                reported: self.reported.clone(),
            },
        }
    }
}

impl GivenArgument {
    fn argument(&self) -> Argument {
        let element = Type::Plain(Element::from_name(&self.element).expect("the package names the types"));
        let contents = self.contents.as_slice();
        let tolerance =
            Tolerance { abs: self.absolute_tolerance, each: self.relative_tolerance, ..Tolerance::default() };
        match self.kind.as_str() {
            "scalar" => Argument::Scalar { element, bytes: contents.to_vec() },
            "local" => Argument::LocalArray { bytes: contents.len() },
            _ => Argument::Array(Array {
                element,
                contents: contents.into(),
                expected: self.expected.as_ref().map(|values| (values.as_slice().into(), tolerance)),
                symbol: self.symbol.clone(),
            }),
        }
    }
}

impl PythonCaller<'_> {
    fn ask<T>(&self, question: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T, TuneError> {
        let answer = Python::try_attach(|py| question(self.object.bind(py))).ok_or(TuneError::Interrupted)?;
        answer.map_err(|exception| {
            self.exception.lock().get_or_insert(exception);
            self.job.raise_stop();
            TuneError::Interrupted
        })
    }
}

impl Caller for PythonCaller<'_> {
    fn knows(&self, configuration: &Configuration) -> Result<bool, TuneError> {
        self.ask(|caller| caller.call_method1("knows", (&configuration.0,))?.extract())
    }

    fn call(&self, configuration: &Configuration) -> Result<Call, TuneError> {
        let given: GivenLaunch = self.ask(|caller| caller.call_method1("launch", (&configuration.0,))?.extract())?;
        let GivenLaunch { source, options, compiler, folder, include_folders, entry, .. } = given;
        let language = match compiler {
            Some(compiler) => {
                Language::Native(Toolchain { is_cpp: true, compiler, libraries: Vec::new(), folder, include_folders })
            }
            None if given.is_cuda => Language::Cuda { include_folders },
            None => Language::OpenCl,
        };
        let shared = given.shared_bytes;
        Ok(Call { source, options, language, entry, global: given.global_size, local: given.local_size, shared })
    }

    fn accepts(&self, configuration: &Configuration, arrays: Vec<Vec<u8>>) -> Result<bool, TuneError> {
        self.ask(|caller| {
            caller.call_method1("accepts", (&configuration.0, as_bytes(caller.py(), &arrays)))?.is_truthy()
        })
    }

    fn costs(&self, configuration: &Configuration, result: Option<CallResult>) -> Result<Option<Vec<f64>>, TuneError> {
        self.ask(|caller| {
            let Some(CallResult { measurement, reported }) = result else {
                return caller.call_method1("recall", (&configuration.0,))?.extract();
            };
            let values = (&configuration.0, json!(measurement).to_string(), as_bytes(caller.py(), &reported));
            caller.call_method1("record", values)?.extract()
        })
    }
}

fn as_bytes<'py>(py: Python<'py>, arrays: &[Vec<u8>]) -> Vec<Bound<'py, PyBytes>> {
    arrays.iter().map(|array| PyBytes::new(py, array)).collect()
}
