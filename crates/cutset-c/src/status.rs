//! How a call ends: with a code, and a message that the thread can ask for.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cutset::Error;

/// How a call has ended. After any other than `CUTSET_OK`, `cutset_message` says more. Later versions may add some.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(clippy::enum_variant_names)]
pub enum Status {
    CutsetOk = 0,
    /// A task has failed, or one launch ran for more than 10 seconds. The pipeline can only be freed.
    CutsetFailed = 1,
    /// The model, the plan, a file that the model names or an argument is at fault.
    CutsetBadInput = 2,
    /// The machine lacks OpenCL, one of the plan's devices, or memory.
    CutsetMachine = 3,
    /// A frame must be taken before another is pushed.
    CutsetFull = 4,
    /// There is no frame to take.
    CutsetEmpty = 5,
    /// A defect in cutset. The pipeline can only be freed.
    CutsetInternal = 6,
}

pub struct Failure {
    pub status: Status,
    pub message: String,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failed call has failed, in UTF-8. It is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn cutset_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of a function for C. No panic gets past it.
pub fn guarded(body: impl FnOnce() -> Result<(), Failure>) -> Status {
    let panicked = |_| Err(Failure { status: Status::CutsetInternal, message: "cutset has a defect".to_owned() });
    let Err(failure) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) else { return Status::CutsetOk };
    // A thread that is ending has lost its variables, and gets only the code.
    _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.message)));
    failure.status
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).expect("it has no NUL left")
}

pub fn bad_input(message: impl Into<String>) -> Failure {
    Failure { status: Status::CutsetBadInput, message: message.into() }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Input(_) => Status::CutsetBadInput,
            Error::Machine(_) => Status::CutsetMachine,
            Error::Full => Status::CutsetFull,
            _ => Status::CutsetFailed,
        };
        Self { status, message: error.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_a_message() {
        assert!(matches!(guarded(|| panic!("on purpose")), Status::CutsetInternal));
        // SAFETY: the message is a string until this thread's next failure.
        assert_eq!(unsafe { CStr::from_ptr(cutset_message()) }, c"cutset has a defect");
    }
}
