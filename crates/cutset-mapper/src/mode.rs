//! What a placement is to minimise. `docs/mapping.md` defines each mode.

use cutset_plan::cost_graph::{Cost, Load};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Throughput {
        one_stage_each: bool,
        overlap: bool,
    },
    /// The throughput, with feed-forward stages that may each have several devices.
    Replicated,
    Latency,
    Makespan,
}

impl Mode {
    /// Whether data must never return to a device that it has left.
    #[inline]
    pub fn is_feed_forward(self) -> bool {
        matches!(self, Self::Throughput { one_stage_each: true, .. } | Self::Replicated)
    }

    /// Whether the value is a period.
    #[inline]
    pub fn is_pipelined(self) -> bool {
        matches!(self, Self::Throughput { .. } | Self::Replicated)
    }

    /// Whether a device's copies run beside its kernels.
    #[inline]
    pub fn overlaps(self) -> bool {
        matches!(self, Self::Throughput { overlap: true, .. })
    }

    /// How long a load takes a device.
    #[inline]
    pub fn duration(self, load: Load) -> Cost {
        if self.overlaps() { load.largest_part() } else { load.sum() }
    }
}
