//! The run that a pipeline's frames are verified against.
//!
//! It is described from the model alone, and shares nothing with the layout of a pipeline. So a mistake in rings,
//! aliases or shared buffers shows as a difference.

mod constants;
mod description;
mod interpreter;
mod tolerances;

pub(crate) use description::ReferenceBuffer;
pub use description::ReferenceRun;
pub(crate) use interpreter::{Contents, History, Interpreter, Watch};
