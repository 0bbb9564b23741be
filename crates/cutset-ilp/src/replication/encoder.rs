//! The question, and the variables that several families of constraints use.

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId};

use crate::linear::Linear;
use crate::mapping::{LARGEST_SCALED_VALUE, MARGIN, label, unless_negligible};
use crate::program::IntegerProgram;

/// A device that is slower than this many periods counts as that slow, which loosens the program.
const MAX_PERIODS: f64 = 1000.0;

#[derive(Debug, Clone, Copy)]
pub struct ReplicationQuestion<'a> {
    /// Its pins must be in its times, and its groups merged.
    pub graph: &'a CostGraph,
    /// The devices that could take a device's place, itself included.
    pub twins: &'a PerDevice<DeviceSet>,
    pub max_devices: usize,
    /// Only placements of at most this period are wanted.
    pub cutoff: Cost,
    /// Whether to keep the graph's own unit, as a file for people should.
    pub unscaled: bool,
}

pub(super) struct Encoder<'a> {
    pub question: &'a ReplicationQuestion<'a>,
    pub graph: &'a CostGraph,
    pub program: IntegerProgram,
    pub value: Linear,
    pub scale: f64,
    largest_cost: f64,
    pub stages: usize,
    pub by: PerTask<Vec<Linear>>,
    pub member: PerDevice<Vec<Linear>>,
    /// It is at least 1 if the device is in the task's stage.
    pub runs: PerTask<PerDevice<Linear>>,
    /// The part of a task's frames that a device takes.
    pub does: PerTask<PerDevice<Linear>>,
}

impl<'a> Encoder<'a> {
    pub fn new(question: &'a ReplicationQuestion<'a>) -> Self {
        let graph = question.graph;
        let cutoff = question.cutoff as f64;
        let scale = if question.unscaled { 1.0 } else { (LARGEST_SCALED_VALUE / cutoff).min(1.0) };
        let limit = if question.unscaled { cutoff } else { cutoff * scale + MARGIN };
        let mut program = IntegerProgram::new(format!("Replicated stages of {}, in {}", graph.name, graph.unit));
        let value = program.continuous("value".into(), 0.0, limit);
        program.objective = value.clone();

        let stages = question.max_devices.min(graph.tasks.len());
        let mut by = PerTask::new();
        let mut runs = PerTask::new();
        let mut does = PerTask::new();
        for task in &graph.tasks {
            let name = label(&task.name);
            let earlier = (1..stages).map(|stage| program.binary(format!("by_{name}_{stage}")));
            by.push(earlier.chain([Linear::ONE]).collect());
            let mut for_each_device = |what: &str| {
                let variable = |device: DeviceId| match task.time[device] {
                    Some(_) => {
                        program.continuous(format!("{what}_{name}_{}", label(&graph.devices[device].name)), 0.0, 1.0)
                    }
                    None => Linear::ZERO,
                };
                graph.device_ids().map(variable).collect()
            };
            runs.push(for_each_device("runs"));
            does.push(for_each_device("does"));
        }
        let mut member = PerDevice::new();
        for device in &graph.devices {
            member.push(
                (1..=stages).map(|stage| program.binary(format!("member_{}_{stage}", label(&device.name)))).collect(),
            );
        }
        let largest_cost = if question.unscaled { f64::MAX } else { MAX_PERIODS * (limit + 1.0) };
        Self { question, graph, program, value, scale, largest_cost, stages, by, member, runs, does }
    }

    pub fn task_name(&self, task: TaskId) -> &'a str {
        label(&self.graph.tasks[task].name)
    }

    pub fn device_name(&self, device: DeviceId) -> &'a str {
        label(&self.graph.devices[device].name)
    }

    /// An expression that is 1 if the task is in the stage.
    pub fn is_in(&self, task: TaskId, stage: usize) -> Linear {
        let by = &self.by[task];
        if stage == 0 { by[0].clone() } else { &by[stage] - &by[stage - 1] }
    }

    /// A variable from 0 to 1 that is at least each of the expressions.
    pub fn at_least_each(&mut self, name: String, expressions: Vec<Linear>) -> Linear {
        let variable = self.program.continuous(name.clone(), 0.0, 1.0);
        for expression in expressions {
            self.program.at_most(format!("set_{name}"), expression, &variable);
        }
        variable
    }

    pub fn scaled(&self, cost: Cost) -> f64 {
        unless_negligible((cost as f64 * self.scale).min(self.largest_cost))
    }
}
