//! The result of tuning one task for one device.

use std::sync::Arc;

use cutset_model::device::DeviceId;
use cutset_model::model::TaskId;

use crate::study::Study;
use crate::verification::Verification;

/// A study as it holds for one task on one device.
#[derive(Debug, Clone)]
pub struct TaskTuning {
    pub task: TaskId,
    pub device: DeviceId,
    pub study: Arc<Study>,
    /// The number of trials that were not in the store. Tasks and devices that share a study count them once.
    pub measured: usize,
    /// The task and the device that the study was measured for, if not these.
    pub shared_with: Option<TaskOnDevice>,
    /// Whether verifying the shared winners for this task gave another result than for the task that was measured.
    pub has_own_verdicts: bool,
    pub(crate) verification: Verification,
    /// The reasons why the verification says little.
    pub caveats: Vec<String>,
}

/// A task, and a device that it is tuned for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskOnDevice {
    pub task: TaskId,
    pub device: DeviceId,
}

impl TaskTuning {
    /// Makes a result whose trials are all new, and whose outputs were all compared with the study's reference.
    pub fn new(task: TaskId, device: DeviceId, study: Arc<Study>) -> Self {
        Self {
            task,
            device,
            measured: study.trials.len(),
            study,
            shared_with: None,
            has_own_verdicts: false,
            verification: Verification::default(),
            caveats: Vec::new(),
        }
    }

    /// Says what each output of the winners was verified against, or why they cannot be called verified.
    pub fn verification(&self) -> String {
        self.verification.describe(&self.study.reference)
    }
}
