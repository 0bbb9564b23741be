//! Tuning on real devices. Each file uses only those in later rows, and the ones after it in its own.
//!
//! | Layer | Files |
//! |---|---|
//! | The order of the work | `tuner`, `groups`, `calibration`, `loop_timing`, `verdicts`, `jobs`, `builds_ahead`, `job`, `calls` |
//! | What outputs must be | `study_note`, `references`, `reference_runner`, `reference_devices`, `loops`, `contents`, `expected`, `upstream` |
//! | Stored trials | `stored_study` |
//! | One task on one device | `finalists`, `sampling`, `target` |
//! | Many workers | `pool_bench`, `pool` |
//! | One trial | `single_launches`, `attempt`, `context`, `discovery`, `worker`, `environment`, `builds`, `task_data`, `setback` |

mod attempt;
mod builds;
mod builds_ahead;
mod calibration;
pub mod calls;
mod contents;
mod context;
mod discovery;
mod environment;
mod expected;
mod finalists;
mod groups;
mod job;
mod jobs;
mod loop_timing;
mod loops;
mod pool;
mod pool_bench;
mod reference_devices;
mod reference_runner;
mod references;
mod sampling;
mod setback;
mod single_launches;
mod stored_study;
mod study_note;
mod target;
mod task_data;
mod tuner;
mod upstream;
mod verdicts;
mod worker;

pub use calibration::Calibration;
pub use context::Indexes;
pub use discovery::discover;
pub use loops::LoopTime;
pub use single_launches::{LaunchFailure, SingleLaunches};
pub use tuner::Tuner;
