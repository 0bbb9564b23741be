//! Divides the stages into sections, each of which has the same lanes for all its tasks.
//!
//! A stage is one section, unless it has several lanes and a stateful task. Then the tasks before the first stateful one
//! and after the last keep those lanes, and the ones in between get one.

use cutset_model::device::Device;

use super::{LayoutStage, LayoutTask};
use crate::dataflow::{Dataflow, Port};
use crate::flow::Flow;
use crate::ids::DeviceId;

/// Past so many frames or bytes, a window grows no further than its lanes, and fast devices wait for slow ones.
const MAX_WINDOW: usize = 256;
const MAX_WINDOW_BYTES: u64 = 256 << 20;

pub(super) struct Section {
    pub stage: usize,
    pub tasks: Vec<LayoutTask>,
    pub lanes: Vec<SectionLane>,
    spread: usize,
}

#[derive(Clone, Copy)]
pub(super) struct SectionLane {
    pub device: DeviceId,
    /// The device's position among the stage's.
    pub replica: usize,
    pub number: usize,
}

pub(super) fn of(dataflow: &Dataflow, devices: &[Device], stages: &[LayoutStage], flow: Flow) -> Vec<Section> {
    let mut sections = Vec::new();
    for (at, (stage, tasks)) in stages.iter().zip(with_whole_loops(dataflow, stages)).enumerate() {
        let lanes = lanes_of(stage, devices, flow);
        let section = |tasks: &[LayoutTask], lanes: &[SectionLane]| Section {
            stage: at,
            tasks: tasks.to_vec(),
            lanes: lanes.to_vec(),
            spread: stage.spread,
        };
        let is_stateful = |task: &LayoutTask| dataflow.is_stateful(task.id);
        match (tasks.iter().position(is_stateful), tasks.iter().rposition(is_stateful)) {
            (Some(first), Some(last)) if lanes.len() > 1 => {
                let before = section(&tasks[..first], &lanes);
                let in_order = section(&tasks[first..=last], &lanes[..1]);
                let after = section(&tasks[last + 1..], &lanes);
                sections.extend([before, in_order, after].into_iter().filter(|section| !section.tasks.is_empty()));
            }
            _ => sections.push(section(&tasks, &lanes)),
        }
    }
    sections
}

impl Section {
    pub fn ports<'a>(&'a self, dataflow: &'a Dataflow) -> impl Iterator<Item = &'a Port> {
        self.tasks.iter().flat_map(|task| dataflow.ports(task.id))
    }

    /// See [`super::Actor::window`]. Frames end out of order, so lanes that could not run ahead would often wait.
    pub fn window(&self, bytes_of_a_frame: u64) -> usize {
        let lanes = self.lanes.len();
        if lanes == 1 {
            return 1;
        }
        let affordable = (MAX_WINDOW_BYTES / bytes_of_a_frame.max(1)) as usize;
        lanes.saturating_mul(self.spread.saturating_add(1)).min(affordable).min(MAX_WINDOW).max(lanes)
    }
}

/// With one frame at a time, a device has no use for a second lane.
fn lanes_of(stage: &LayoutStage, devices: &[Device], flow: Flow) -> Vec<SectionLane> {
    let mut lanes = Vec::new();
    for (replica, &device) in stage.devices.iter().enumerate() {
        let count = if flow.is_pipelined() { devices[device.0].lane_count() } else { 1 };
        lanes.extend((0..count).map(|number| SectionLane { device, replica, number }));
    }
    lanes
}

/// Each stage's tasks, with each loop's in a row where the last of them was. That may leave a stage empty.
fn with_whole_loops(dataflow: &Dataflow, stages: &[LayoutStage]) -> Vec<Vec<LayoutTask>> {
    let mut waiting: Vec<Vec<LayoutTask>> = vec![Vec::new(); dataflow.loops().len()];
    let mut gathered = Vec::new();
    for stage in stages {
        let mut tasks = Vec::new();
        for task in &stage.tasks {
            let Some(own) = dataflow.loop_of(task.id) else {
                tasks.push(task.clone());
                continue;
            };
            waiting[own].push(task.clone());
            if waiting[own].len() == dataflow.loops()[own].tasks.len() {
                waiting[own].sort_by_key(|member| member.id);
                tasks.append(&mut waiting[own]);
            }
        }
        gathered.push(tasks);
    }
    gathered
}
