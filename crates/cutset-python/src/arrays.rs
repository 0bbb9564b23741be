//! The bytes of Python's arrays, for use without the GIL.

use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Contiguous bytes that Python keeps where they are until this is dropped.
pub struct Bytes(PyBuffer<u8>);

impl<'py> FromPyObject<'_, 'py> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&object)?;
        if !buffer.is_c_contiguous() || buffer.len_bytes() == 0 {
            return Err(PyValueError::new_err("expected contiguous bytes, and at least one"));
        }
        Ok(Self(buffer))
    }
}

#[allow(unsafe_code)]
impl Bytes {
    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: the buffer is contiguous, not empty, and held. As with numpy's own functions, a program that
        // writes to an array in one thread while another reads it has a race of its own making.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), self.0.len_bytes()) }
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        assert!(!self.0.readonly(), "the package makes the arrays that are written");
        // SAFETY: as above. It is writable, and so new that nothing else has it.
        unsafe { std::slice::from_raw_parts_mut(self.0.buf_ptr().cast(), self.0.len_bytes()) }
    }
}

/// Calls a function from a list of `bytes` to a list of arrays. An exception becomes its text.
pub fn call_on_bytes(function: &Py<PyAny>, inputs: &[&[u8]]) -> Result<Vec<Bytes>, String> {
    let called = Python::try_attach(|py| {
        let inputs: Vec<_> = inputs.iter().map(|input| PyBytes::new(py, input)).collect();
        function.call1(py, (inputs,)).and_then(|outputs| outputs.extract(py)).map_err(|error| error.to_string())
    });
    called.unwrap_or_else(|| Err("Python is ending".to_owned()))
}
