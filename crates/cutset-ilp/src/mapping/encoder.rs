//! The program under construction, and the expressions that several families of constraints use.

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId};

use super::question::MappingQuestion;
use super::trade_off::Way;
use crate::linear::Linear;
use crate::program::IntegerProgram;

pub(crate) const LARGEST_SCALED_VALUE: f64 = 1000.0;
/// A smaller scaled cost counts as zero, and a scaled bound is trusted only to within this.
pub(crate) const MARGIN: f64 = 1e-4;
/// A name is part of the names of many rows, so only so many of its bytes are used.
const MAX_LABEL_BYTES: usize = 200;

pub(super) struct Encoder<'a> {
    pub question: &'a MappingQuestion<'a>,
    pub graph: &'a CostGraph,
    pub peers: PerDevice<DeviceSet>,
    pub program: IntegerProgram,
    pub value: Linear,
    /// The upper bound of `value`.
    pub limit: f64,
    pub scale: f64,
    pub on: PerTask<PerDevice<Linear>>,
    pub ways: PerTask<PerDevice<Vec<Way>>>,
    /// `by[t][s]` is 1 if task t is in the ordered stage s or an earlier one.
    pub by: PerTask<Vec<Linear>>,
}

/// The condition that `holds` is 1 and `unless` is 0.
#[derive(PartialEq)]
pub(super) struct Condition {
    pub holds: Linear,
    pub unless: Linear,
}

impl<'a> Encoder<'a> {
    /// The program has its objective, and no other variable yet.
    pub fn new(question: &'a MappingQuestion<'a>) -> Self {
        let graph = question.graph;
        let cutoff = question.cutoff as f64;
        let scale = if question.unscaled { 1.0 } else { (LARGEST_SCALED_VALUE / cutoff).min(1.0) };
        let limit = if question.unscaled { cutoff } else { cutoff * scale + MARGIN };
        let mut program = IntegerProgram::new(format!("Placement of {}, in {}", graph.name, graph.unit));
        let value = program.continuous("value".into(), 0.0, limit);
        program.objective = value.clone();
        Self {
            question,
            graph,
            peers: graph.peers(),
            program,
            value,
            limit,
            scale,
            on: PerTask::new(),
            ways: PerTask::new(),
            by: PerTask::new(),
        }
    }

    pub fn task_name(&self, task: TaskId) -> &'a str {
        label(&self.graph.tasks[task].name)
    }

    pub fn device_name(&self, device: DeviceId) -> &'a str {
        label(&self.graph.devices[device].name)
    }

    /// An expression that is at least 1 if any of the conditions is met. It has a variable only where it needs one.
    pub fn any(&mut self, name: String, mut conditions: Vec<Condition>) -> Linear {
        conditions.retain(|condition| condition.holds != Linear::ZERO && condition.unless != Linear::ONE);
        match &conditions[..] {
            [] => Linear::ZERO,
            [only] if only.unless == Linear::ZERO => only.holds.clone(),
            _ if conditions.contains(&Condition { holds: Linear::ONE, unless: Linear::ZERO }) => Linear::ONE,
            _ => {
                let variable = self.program.continuous(name.clone(), 0.0, 1.0);
                for Condition { holds, unless } in conditions {
                    self.program.at_most(format!("set_{name}"), holds - unless, &variable);
                }
                variable
            }
        }
    }

    /// An expression that is at least 1 if any of the tasks is on the device.
    pub fn any_on(&mut self, name: String, tasks: impl Iterator<Item = TaskId>, device: DeviceId) -> Linear {
        let conditions = tasks.map(|task| Condition { holds: self.on[task][device].clone(), unless: Linear::ZERO });
        self.any(name, conditions.collect())
    }

    /// An expression that is 1 if the task is on a device in the same context as `device`.
    pub fn near(&self, task: TaskId, device: DeviceId) -> Linear {
        self.peers[device].iter().map(|peer| &self.on[task][peer]).sum::<Linear>().merged()
    }

    /// The scaled cost that belongs to the task's device.
    pub fn cost_on(&self, task: TaskId, cost: impl Fn(DeviceId) -> Cost) -> Linear {
        self.on[task].iter_enumerated().map(|(device, on)| on * self.scaled(cost(device))).sum()
    }

    /// The scaled time of the tasks on a device.
    pub fn run_time(&self, device: DeviceId) -> Linear {
        self.total_on(device, |choice| self.scaled(choice.time))
    }

    /// Any cost above the cutoff rules a placement out equally well, so large ones are capped.
    pub fn scaled(&self, cost: Cost) -> f64 {
        unless_negligible((cost as f64 * self.scale).min(2.0 * self.limit + 1.0))
    }
}

pub(crate) fn unless_negligible(coefficient: f64) -> f64 {
    if coefficient < MARGIN { 0.0 } else { coefficient }
}

pub(crate) fn label(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_LABEL_BYTES)]
}
