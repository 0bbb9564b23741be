//! A running pipeline: one thread for each actor of a [`cutset_plan::PipelineLayout`].

mod actor;
mod batch;
mod frame_work;
mod looping;
mod meter;
mod options;
mod progress;
mod rings;
mod running;
mod shared;
mod watchdog;

pub use options::PipelineOptions;
pub(crate) use options::TaskObserver;
pub use running::RunningPipeline;
