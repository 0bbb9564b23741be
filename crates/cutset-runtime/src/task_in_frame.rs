//! What a hang or a crash is blamed on.

use cutset_model::model::TaskId;
use serde::{Deserialize, Serialize};

/// One task's work on one frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TaskInFrame {
    pub task: TaskId,
    pub frame: u64,
}
