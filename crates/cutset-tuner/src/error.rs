//! The ways in which tuning can fail. A candidate's failure is none of them: it is the outcome of a trial.

use cutset_model::diagnostic::{Diagnostic, Diagnostics};
use cutset_model::stop::Stop;
use cutset_store::StoreError;

/// Why tuning ended early.
#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    /// The model, a recording or an option has a mistake.
    #[error("{0}")]
    Input(Diagnostics),
    /// Nothing can be verified, as when a reference kernel fails.
    #[error("{0}")]
    NoReference(String),
    /// The machine lacks something. No candidate is to blame, so nothing is stored.
    #[error("{0}")]
    Machine(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("interrupted")]
    Interrupted,
}

impl From<Diagnostics> for TuneError {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Diagnostic> for TuneError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

/// Fails once the caller has asked for the work to stop.
pub(crate) fn check_stop(stop: &Stop) -> Result<(), TuneError> {
    if stop.is_due() { Err(TuneError::Interrupted) } else { Ok(()) }
}
