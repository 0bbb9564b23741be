//! The placements that no other beats in both its largest load and its work.

use cutset_plan::cost_graph::{Cost, Energy, Pick};
use cutset_plan::ids::{DeviceId, PerTask};

/// The loads rise, and the works fall.
#[derive(Default)]
pub(super) struct Front(Vec<Member>);

pub(super) struct Member {
    pub load: Cost,
    pub work: Energy,
    pub devices: PerTask<DeviceId>,
    pub picks: PerTask<Pick>,
}

impl Front {
    pub fn members(&self) -> &[Member] {
        &self.0
    }

    /// Whether a member is at least as good in both.
    pub fn covers(&self, load: Cost, work: Energy) -> bool {
        self.0[..self.0.partition_point(|member| member.load <= load)].last().is_some_and(|best| best.work <= work)
    }

    pub fn offer(&mut self, new: Member) {
        if self.covers(new.load, new.work) {
            return;
        }
        let first = self.0.partition_point(|member| member.load < new.load);
        let beaten = self.0[first..].partition_point(|member| member.work >= new.work);
        self.0.splice(first..first + beaten, [new]);
    }
}
