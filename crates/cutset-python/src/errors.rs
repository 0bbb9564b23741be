//! Failures as the package's exceptions.

use cutset::{Error, Failure, FailureKind};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, import_exception};

import_exception!(cutset._errors, InputError);
import_exception!(cutset._errors, MachineError);
import_exception!(cutset._errors, NoAnswerError);

pub fn of_failure(failure: impl Into<Failure>) -> PyErr {
    let failure: Failure = failure.into();
    let message = failure.to_string();
    match failure.kind() {
        FailureKind::NoAnswer => NoAnswerError::new_err(message),
        FailureKind::BadInput => InputError::new_err(message),
        FailureKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => MachineError::new_err(message),
    }
}

pub fn of_pipeline(error: Error) -> PyErr {
    match error {
        Error::Machine(message) => MachineError::new_err(message),
        Error::Failed(message) => NoAnswerError::new_err(message),
        other => InputError::new_err(other.to_string()),
    }
}
