//! A running pipeline: one thread for each lane of each actor of a [`cutset_plan::PipelineLayout`].

mod batch;
mod frame_work;
mod kernels;
mod lane;
mod looping;
mod meter;
mod options;
mod pacer;
mod progress;
mod queues;
mod replays;
mod rings;
mod running;
mod shared;
mod split;
mod times;
mod watchdog;

pub use options::PipelineOptions;
pub(crate) use options::TaskObserver;
pub use running::RunningPipeline;
