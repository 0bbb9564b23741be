//! A tuned model with its placement, which is what is planned, run and reported.

use cutset_model::device::Device;
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_plan::plan::Plan;
use cutset_report::map::{Mapping, SplitSummary};
use cutset_runtime::Runner;

use crate::context::Context;
use crate::costs::{Costs, Part};
use crate::failure::Failure;
use crate::map::{self, Mapped};
use crate::plan;
use crate::project::Project;
use crate::records::Records;
use crate::tune::TunedProject;

pub struct PlacedProject {
    pub tuned: TunedProject,
    pub costs: Costs,
    pub mapped: Mapped,
    /// The worker that rehearsed, whose built kernels a run can use again.
    pub runner: Runner,
    /// The placements whose rehearsals were looked at.
    pub rehearsed: Vec<Mapped>,
    /// It is there if `--stages auto` has chosen the devices' lanes and parts.
    pub choice: Option<Choice>,
    /// What `--stages auto` would try, if nothing has said how the stages are to be.
    pub untried: Vec<&'static str>,
}

/// What a choice of shape has started from.
pub struct Choice {
    /// The project on the platform's own devices.
    pub given: TunedProject,
    /// For each device of the placement, the one of those that it is, or is a part of.
    pub origins: Vec<DeviceId>,
    /// Where the store keeps it.
    pub key: String,
}

impl PlacedProject {
    pub fn new(tuned: TunedProject, costs: Costs, mapped: Mapped, runner: Runner) -> Self {
        Self { tuned, costs, mapped, runner, rehearsed: Vec::new(), choice: None, untried: Vec::new() }
    }

    pub fn project(&self) -> &Project {
        &self.tuned.project
    }

    /// The project on the platform's own devices.
    pub fn given(&self) -> &TunedProject {
        self.choice.as_ref().map_or(&self.tuned, |choice| &choice.given)
    }

    /// The platform's device that one of the placement's is, or is a part of.
    pub fn origin(&self, device: DeviceId) -> DeviceId {
        self.choice.as_ref().map_or(device, |choice| choice.origins[device.0])
    }

    /// Those of the pipeline, and those that its reference run may have.
    pub fn all_devices(&self) -> Vec<Device> {
        plan::all_devices(self.project(), &self.given().project)
    }

    pub fn summary(&self) -> Mapping {
        Mapping {
            splits: self.splits(),
            untried: self.untried.clone(),
            ..map::summarise(&self.mapped, Some(&self.tuned))
        }
    }

    /// A placement keeps its splits only if they have been verified.
    pub fn splits(&self) -> Vec<SplitSummary> {
        let project = self.project();
        let share = |part: &Part| (project.device(part.device).name.clone(), part.share);
        let used = self.costs.splits.iter().filter(|((task, owner), _)| self.mapped.devices()[task.0] == *owner);
        let summary = |((task, _), parts): (&(TaskId, DeviceId), &Vec<Part>)| SplitSummary {
            task: project.model[*task].name.clone(),
            shares: parts.iter().map(share).collect(),
        };
        used.map(summary).collect()
    }

    pub fn plan(&self) -> Result<Plan, Failure> {
        let origins: Vec<_> = self.project().device_ids().map(|device| self.origin(device)).collect();
        plan::plan(&self.tuned, &self.costs, &self.mapped, self.given(), &origins)
    }

    /// Fails unless every task has a kernel, and its devices are present.
    pub fn require_runnable(&self) -> Result<(), Failure> {
        plan::require_runnable(self.project(), self.mapped.placement())
    }

    pub fn records(&self, context: &Context) -> Records<'_> {
        Records { tuned: &self.tuned, costs: &self.costs, is_fresh: context.options.tune.fresh }
    }

    /// Has the next call rehearse again.
    pub fn expire_rehearsals(&self, context: &Context) -> Result<(), Failure> {
        for rehearsed in &self.rehearsed {
            self.records(context).expire_rehearsal(rehearsed)?;
        }
        match self.choice.as_ref().zip(self.tuned.store.as_ref()) {
            Some((choice, store)) => Ok(store.set_dated_fact(&choice.key, &None::<()>)?),
            None => Ok(()),
        }
    }
}
