//! Where each task runs, and under the makespan also when.

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{DeviceId, PerTask};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placement {
    /// A task of a replicated stage has the first of the stage's devices.
    pub devices: PerTask<DeviceId>,
    /// The list is empty in every mode but the makespan.
    pub starts: PerTask<Cost>,
    /// The devices of each stage that has several.
    pub teams: Vec<DeviceSet>,
}

impl Placement {
    pub fn unscheduled(devices: PerTask<DeviceId>) -> Self {
        Self { devices, ..Self::default() }
    }

    pub fn scheduled(devices: PerTask<DeviceId>, starts: PerTask<Cost>) -> Self {
        Self { devices, starts, teams: Vec::new() }
    }

    /// From the devices of each task's stage, of which there is at least one.
    pub fn of_teams(of_tasks: &PerTask<DeviceSet>) -> Self {
        let mut teams: Vec<_> = of_tasks.iter().copied().filter(|team| team.len() > 1).collect();
        teams.sort_unstable_by_key(|team| team.first());
        teams.dedup();
        let devices = of_tasks.iter().map(|team| team.first().expect("a stage has a device")).collect();
        Self { devices, starts: PerTask::new(), teams }
    }

    pub fn is_scheduled(&self) -> bool {
        !self.starts.is_empty()
    }

    /// The devices that run the tasks which are placed on `first`.
    pub fn team(&self, first: DeviceId) -> DeviceSet {
        self.teams.iter().copied().find(|team| team.first() == Some(first)).unwrap_or(DeviceSet::only(first))
    }

    /// Every device that has any work.
    pub fn used(&self) -> DeviceSet {
        let firsts: DeviceSet = self.devices.iter().copied().collect();
        firsts.iter().fold(DeviceSet::EMPTY, |used, first| used | self.team(first))
    }
}
