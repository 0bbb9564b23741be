//! Why a space has no index.

use cutset_model::space::Faulty;

use crate::allowance::{MAX_BYTES, MAX_STEPS};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SpaceError {
    #[error(transparent)]
    Faulty(#[from] Box<Faulty>),
    /// Names the parameters of the group that passed a limit.
    #[error(
        "the constraints tie {} together too tightly: indexing them passes the limit of {} million steps, \
         or of {} MiB for the whole model",
        .0.join(", "), MAX_STEPS / 1_000_000, MAX_BYTES >> 20
    )]
    TooLarge(Vec<String>),
    #[error("indexing was stopped")]
    Stopped,
}
