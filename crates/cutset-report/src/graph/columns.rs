//! The groups of tasks that both kinds of drawing set side by side.

use std::collections::HashMap;

use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, TaskId};

use crate::map::{Mapping, StageSummary};

pub(super) struct Column<'a> {
    pub title: String,
    /// A schedule's column has none.
    pub stage: Option<&'a StageSummary>,
    pub tasks: Vec<DrawnTask<'a>>,
}

pub(super) struct DrawnTask<'a> {
    pub id: TaskId,
    pub name: &'a str,
    pub device: DeviceId,
    pub time: Cost,
}

/// One column for each stage. A schedule has no stages to speak of, and so one column.
pub(super) fn columns<'a>(graph: &'a CostGraph, mapping: &'a Mapping) -> Vec<Column<'a>> {
    let ids: HashMap<_, _> = graph.tasks.iter_enumerated().map(|(id, task)| (&task.name, id)).collect();
    let tasks_of = |stage: &'a StageSummary| {
        let device = graph.device_named(&stage.device).expect("a mapping has its graph's devices");
        let drawn = |name: &'a String| DrawnTask { id: ids[name], name, device, time: mapping.time[name] };
        stage.tasks.iter().map(drawn).collect::<Vec<_>>()
    };
    if mapping.is_a_schedule() {
        return vec![Column {
            title: "one frame".into(),
            stage: None,
            tasks: mapping.stages.iter().flat_map(tasks_of).collect(),
        }];
    }
    let mut columns = Vec::new();
    for (stage, number) in mapping.stages.iter().zip(1..) {
        columns.push(Column {
            title: format!("stage {number} on {}", mapping.devices_of(stage)),
            stage: Some(stage),
            tasks: tasks_of(stage),
        });
    }
    columns
}
