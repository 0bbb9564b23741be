//! The simple placements that a run is compared with: each single device, an equal split, and no tuning.

use cutset_mapper::Mode;
use cutset_model::device::Device;
use cutset_plan::plan::{Plan, PlanStage};
use cutset_report::abridged;

use crate::context::Context;
use crate::costs::Costs;
use crate::failure::Failure;
use crate::placed::PlacedProject;
use crate::plan::{self, ConfigurationSource};

pub struct Baseline {
    pub name: String,
    pub is_single_device: bool,
    pub devices: Vec<Device>,
    /// Its stages, or why it cannot run.
    pub stages: Result<Vec<PlanStage>, String>,
    /// What its figure leaves out.
    pub note: Option<String>,
}

pub fn of(context: &Context, placed: &PlacedProject, plan: &Plan) -> Result<Vec<Baseline>, Failure> {
    let tuned = placed.given();
    // The runtime needs no rule about stages, and neither does a baseline.
    let mode = match placed.mapped.mode {
        own if own.is_pipelined() => Mode::Throughput { one_stage_each: false, overlap: own.overlaps() },
        other => other,
    };
    let costs = Costs::of(tuned, mode)?;
    let rivals = cutset_mapper::baselines_within(&costs.isolated, mode, context.stop, Some(&costs.footprint()));

    let mut baselines = Vec::new();
    for rival in rivals.into_iter().filter(|rival| rival.is_plain) {
        let Some(placement) = &rival.placement else { continue };
        let stages = match (&rival.value, plan::require_runnable(&tuned.project, placement)) {
            (Err(illegal), _) => Err(illegal.to_string()),
            (_, Err(obstacle)) => Err(obstacle.headline().to_owned()),
            (Ok(_), Ok(())) => Ok(plan::stages(tuned, &costs.isolated, placement, ConfigurationSource::Tuned)?),
        };
        baselines.push(Baseline {
            name: rival.name,
            is_single_device: rival.device.is_some(),
            devices: tuned.project.devices.clone(),
            stages,
            note: None,
        });
    }
    baselines.push(untuned(placed, plan)?);
    Ok(baselines)
}

/// The placement itself, with each task's baseline configuration.
fn untuned(placed: &PlacedProject, plan: &Plan) -> Result<Baseline, Failure> {
    let PlacedProject { tuned, mapped, .. } = placed;
    let model = &tuned.project.model;
    let stages = plan::stages(tuned, &mapped.graph, mapped.placement(), ConfigurationSource::Baseline)?;

    let mut still_tuned = Vec::new();
    for (task, &device) in model.task_ids().zip(mapped.devices()) {
        let study = tuned.study(task, device);
        if study.is_some_and(|study| study.trials.len() > 1 && study.working_baseline().is_none()) {
            still_tuned.push(&model[task].name);
        }
    }
    let note = format!("still tuned, for want of a baseline that runs: {}", abridged(&still_tuned, 4));
    Ok(Baseline {
        name: "untuned".into(),
        is_single_device: false,
        devices: tuned.project.devices.clone(),
        stages: if stages == plan.stages {
            Err("no task has a baseline that tuning replaced".into())
        } else {
            Ok(stages)
        },
        note: Some(note).filter(|_| !still_tuned.is_empty()),
    })
}
