//! Why a step did not succeed, and which kind each crate's errors are.

use std::fmt;

use cutset_model::atomic;
use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::platform::PlatformError;
use cutset_runtime::RunError;
use cutset_space::SpaceError;
use cutset_store::StoreError;
use cutset_tuner::TuneError;

/// Why a step did not succeed. Its text is for a person, and points at the cause where that is in a file.
#[derive(Clone)]
pub struct Failure {
    kind: FailureKind,
    diagnostics: Diagnostics,
}

/// What is to blame for a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// A space is empty on every device, nothing ran correctly, no placement fits, or a frame is wrong.
    NoAnswer,
    /// The model, a file that it names or an option is at fault.
    BadInput,
    /// The machine lacks something, such as OpenCL or room on a disk.
    Machine,
    /// The session was asked to stop. What it had measured is in the store.
    Interrupted,
}

impl Failure {
    /// What is to blame.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// The text with a terminal's colours.
    pub fn styled(&self) -> String {
        self.diagnostics.styled()
    }

    pub(crate) fn bad_input(reason: impl Into<Diagnostics>) -> Self {
        Self { kind: FailureKind::BadInput, diagnostics: reason.into() }
    }

    pub(crate) fn machine(reason: impl Into<Diagnostics>) -> Self {
        Self { kind: FailureKind::Machine, diagnostics: reason.into() }
    }

    pub(crate) fn cannot_write(what: impl fmt::Display, error: &std::io::Error) -> Self {
        let message = format!("cannot write {what}: {}", atomic::reason(error));
        if atomic::is_a_bad_path(error) { Self::bad_input(message) } else { Self::machine(message) }
    }

    pub(crate) fn no_answer(reason: impl Into<Diagnostics>) -> Self {
        Self { kind: FailureKind::NoAnswer, diagnostics: reason.into() }
    }

    pub(crate) fn interrupted() -> Self {
        let message = "interrupted; the same command goes on from what is saved".to_owned();
        Self { kind: FailureKind::Interrupted, diagnostics: message.into() }
    }

    /// The first message alone, for use inside another sentence.
    pub(crate) fn headline(&self) -> &str {
        self.diagnostics.0.first().map_or("", |diagnostic| &diagnostic.message)
    }
}

/// A failure of the machine that a front end meets by itself.
pub fn machine_failure(reason: String) -> Failure {
    Failure::machine(reason)
}

/// A front end's finding that there is no result.
pub fn no_answer(reason: String) -> Failure {
    Failure::no_answer(reason)
}

/// A failure that does not end the command.
pub fn as_a_warning(failure: &Failure) -> Diagnostics {
    Diagnostics(failure.diagnostics.0.iter().map(|own| Diagnostic { is_error: false, ..own.clone() }).collect())
}

/// A front end's failure to write a result.
pub fn write_failure(what: &str, error: &std::io::Error) -> Failure {
    Failure::cannot_write(what, error)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.diagnostics.fmt(f)
    }
}

/// `main` prints an error in this form, and the derived one would hold the whole file that a message points into.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Failure {}

#[doc(hidden)]
impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::bad_input(diagnostics)
    }
}

#[doc(hidden)]
impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::bad_input(diagnostic)
    }
}

#[doc(hidden)]
impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::bad_input(message)
    }
}

#[doc(hidden)]
impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self::bad_input(message.to_owned())
    }
}

#[doc(hidden)]
impl From<PlatformError> for Failure {
    fn from(error: PlatformError) -> Self {
        match error {
            PlatformError::Missing(diagnostics) => Self::machine(diagnostics),
            PlatformError::Invalid(diagnostics) => Self::bad_input(diagnostics),
        }
    }
}

#[doc(hidden)]
impl From<SpaceError> for Failure {
    fn from(error: SpaceError) -> Self {
        match error {
            SpaceError::Faulty(faulty) => Self::bad_input(Diagnostic::from(&*faulty)),
            SpaceError::TooLarge(_) => {
                Self::bad_input(Diagnostic::error(error.to_string()).help("give one of them fewer values".to_owned()))
            }
            SpaceError::Stopped => Self::interrupted(),
        }
    }
}

#[doc(hidden)]
impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unusable { .. } => Self::machine(error.to_string()),
            _ => Self::bad_input(error.to_string()),
        }
    }
}

#[doc(hidden)]
impl From<TuneError> for Failure {
    fn from(error: TuneError) -> Self {
        match error {
            TuneError::Input(diagnostics) => Self::bad_input(diagnostics),
            TuneError::NoReference(reason) => Self::no_answer(reason),
            TuneError::Machine(reason) => Self::machine(reason),
            TuneError::Store(error) => error.into(),
            TuneError::Interrupted => Self::interrupted(),
        }
    }
}

#[doc(hidden)]
impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Input(reason) => Self::bad_input(reason),
            RunError::Machine(reason) => Self::machine(reason),
            RunError::Failed(reason) => Self::no_answer(reason),
            RunError::Interrupted => Self::interrupted(),
        }
    }
}
