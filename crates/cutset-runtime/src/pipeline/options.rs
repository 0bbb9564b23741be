//! How a pipeline is to be run and observed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cutset_device::Driver;
use cutset_device::native::SuppliedTask;
use cutset_model::model::TaskId;

use crate::deadlines::Deadlines;
use crate::task_in_frame::TaskInFrame;

/// The default runs on this machine's devices, and measures nothing.
#[derive(Clone)]
pub struct PipelineOptions {
    pub(crate) driver: Arc<dyn Driver>,
    pub(crate) deadlines: Deadlines,
    /// Each input gets at least so many buffers, which `push` hands out in turn.
    pub(crate) input_depth: usize,
    /// The frames that count towards each stage's work.
    pub(crate) timed: Range<u64>,
    /// The frames that are in the timeline.
    pub(crate) traced: Range<u64>,
    /// With an observer, a stage queues one task at a time.
    pub(crate) before_each_task: Option<TaskObserver>,
    /// The closure of each task that the job has as supplied.
    pub supplied: BTreeMap<TaskId, SuppliedTask>,
}

pub(crate) type TaskObserver = Arc<dyn Fn(TaskInFrame) + Send + Sync>;

impl PipelineOptions {
    pub fn new(driver: Arc<dyn Driver>, deadlines: Deadlines) -> Self {
        Self {
            driver,
            deadlines,
            input_depth: 0,
            timed: 0..0,
            traced: 0..0,
            before_each_task: None,
            supplied: BTreeMap::new(),
        }
    }
}

impl Default for PipelineOptions {
    fn default() -> Self {
        Self::new(cutset_device::system_driver(), Deadlines::default())
    }
}
