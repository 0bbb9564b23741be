//! Spaces with equal findings, which are shown once.

use super::data::{Pruning, SpaceFindings};
use crate::text::abridged;

/// Each of these tasks has these findings on each of these devices.
pub(crate) struct SpaceGroup<'a> {
    tasks: Vec<&'a str>,
    devices: Vec<&'a str>,
    pub findings: &'a SpaceFindings,
}

impl Pruning {
    pub(crate) fn groups(&self) -> Vec<SpaceGroup<'_>> {
        let mut groups: Vec<SpaceGroup> = Vec::new();
        for own in self.groups_of_one_task() {
            match groups.iter_mut().find(|group| group.devices == own.devices && group.findings == own.findings) {
                Some(group) => group.tasks.extend(own.tasks),
                None => groups.push(own),
            }
        }
        groups
    }

    /// A task's spaces are next to each other, so only the last groups can be the same task's.
    fn groups_of_one_task(&self) -> Vec<SpaceGroup<'_>> {
        let mut groups: Vec<SpaceGroup> = Vec::new();
        for space in &self.spaces {
            let findings = &space.findings;
            let mut of_this_task = groups.iter_mut().rev().take_while(|group| group.tasks == [&space.task]);
            match of_this_task.find(|group| group.findings == findings) {
                Some(group) => group.devices.push(&space.device),
                None => groups.push(SpaceGroup { tasks: vec![&space.task], devices: vec![&space.device], findings }),
            }
        }
        groups
    }
}

impl SpaceGroup<'_> {
    pub fn tasks(&self) -> String {
        abridged(&self.tasks, 3)
    }

    pub fn devices(&self) -> String {
        abridged(&self.devices, 4)
    }
}
