//! A model's text, with what Python attaches to it.

use std::path::PathBuf;
use std::sync::Arc;

use cutset::ModelSource;
use cutset_engine::tools;
use cutset_model::model::Model;
use cutset_model::{Override, SuppliedReference};
use pyo3::prelude::*;

use crate::arrays::{Bytes, call_on_bytes};
use crate::{errors, outline};

#[pyclass(frozen)]
pub struct Source(pub ModelSource);

#[pymethods]
impl Source {
    #[new]
    fn new(path: PathBuf, text: Option<String>) -> Self {
        Self(match text {
            Some(text) => ModelSource::text(path, text),
            None => ModelSource::file(path),
        })
    }

    fn with_source(&self, name: PathBuf, text: String) -> Self {
        Self(self.0.clone().with_source(name, text))
    }

    fn with_contents(&self, buffer: String, frames: Vec<Bytes>) -> Self {
        Self(self.0.clone().with_contents(buffer, copied(&frames)))
    }

    fn with_expected(&self, buffer: String, frames: Vec<Bytes>) -> Self {
        Self(self.0.clone().with_expected(buffer, copied(&frames)))
    }

    fn with_reference(&self, task: String, function: Py<PyAny>) -> Self {
        let reference = move |inputs: &[&[u8]]| Ok(copied(&call_on_bytes(&function, inputs)?));
        Self(tools::with_reference(self.0.clone(), task, SuppliedReference(Arc::new(reference))))
    }

    /// The JSON of its buffers and tasks at these constants.
    fn outline(&self, py: Python, constants: Vec<(String, String)>) -> PyResult<String> {
        let overrides: Vec<_> = constants.into_iter().map(|(name, expression)| Override { name, expression }).collect();
        py.detach(|| Ok(outline::of(self.load(&overrides)?.as_ref()).to_string()))
    }
}

impl Source {
    /// Returns `None` for a cost graph.
    pub fn load(&self, overrides: &[Override]) -> PyResult<Option<Model>> {
        tools::load_model(&self.0, overrides).map_err(errors::of_failure)
    }
}

fn copied(arrays: &[Bytes]) -> Vec<Vec<u8>> {
    arrays.iter().map(|array| array.as_slice().to_vec()).collect()
}
