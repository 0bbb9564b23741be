//! The ways in which frames move through a plan's stages.

use serde::{Deserialize, Serialize};

/// What may happen at the same time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flow {
    /// Each stage has its own frame. A device either copies or computes.
    Pipelined,
    /// Each stage has its own frame, and copies run beside kernels.
    Overlapped,
    /// There is one frame, and one stage works at a time.
    Sequential,
    /// There is one frame. Each device takes its stages in order, and copies run beside kernels.
    Scheduled,
}

impl Flow {
    pub fn is_pipelined(self) -> bool {
        matches!(self, Self::Pipelined | Self::Overlapped)
    }

    pub fn copies_beside_kernels(self) -> bool {
        matches!(self, Self::Overlapped | Self::Scheduled)
    }
}
