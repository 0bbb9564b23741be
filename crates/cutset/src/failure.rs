//! Why a command did not succeed, which decides its exit status.

use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::platform::PlatformError;
use cutset_space::SpaceError;
use cutset_store::StoreError;

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    pub diagnostics: Diagnostics,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    NoAnswer = 1,
    BadInput = 2,
    Machine = 3,
    Interrupted = 130,
}

impl Kind {
    pub fn because(self, reason: impl Into<Diagnostics>) -> Failure {
        Failure { kind: self, diagnostics: reason.into() }
    }
}

impl Failure {
    pub fn interrupted() -> Self {
        Kind::Interrupted.because("interrupted; the same command goes on from what is saved".to_owned())
    }

    pub fn cannot_write(what: impl std::fmt::Display, error: &std::io::Error) -> Self {
        let kind = if cutset_model::atomic::is_a_bad_path(error) { Kind::BadInput } else { Kind::Machine };
        kind.because(format!("cannot write {what}: {}", cutset_model::atomic::reason(error)))
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Kind::BadInput.because(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Kind::BadInput.because(diagnostic)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Kind::BadInput.because(message)
    }
}

impl From<PlatformError> for Failure {
    fn from(error: PlatformError) -> Self {
        match error {
            PlatformError::Missing(diagnostics) => Kind::Machine.because(diagnostics),
            PlatformError::Invalid(diagnostics) => diagnostics.into(),
        }
    }
}

impl From<SpaceError> for Failure {
    fn from(error: SpaceError) -> Self {
        match error {
            SpaceError::Faulty(faulty) => Diagnostic::from(&*faulty).into(),
            SpaceError::TooLarge(_) => {
                Diagnostic::error(error.to_string()).help("give one of them fewer values".to_owned()).into()
            }
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::Unusable { .. }) { Kind::Machine } else { Kind::BadInput }
            .because(error.to_string())
    }
}

impl From<cutset_tuner::TuneError> for Failure {
    fn from(error: cutset_tuner::TuneError) -> Self {
        use cutset_tuner::TuneError;
        match error {
            TuneError::Input(diagnostics) => diagnostics.into(),
            TuneError::NoReference(reason) => Kind::NoAnswer.because(reason),
            TuneError::Machine(reason) => Kind::Machine.because(reason),
            TuneError::Store(error) => error.into(),
            TuneError::Interrupted => Self::interrupted(),
        }
    }
}

impl From<cutset_runtime::RunError> for Failure {
    fn from(error: cutset_runtime::RunError) -> Self {
        use cutset_runtime::RunError as Error;
        match error {
            Error::Input(reason) => reason.into(),
            Error::Machine(reason) => Kind::Machine.because(reason),
            Error::Failed(reason) => Kind::NoAnswer.because(reason),
            Error::Interrupted => Self::interrupted(),
        }
    }
}
