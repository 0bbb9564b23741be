//! Maps a model, runs the placement briefly, and maps again with what that showed.

mod contest;
mod key_v1;
mod live;
mod policy;
mod stored;

use std::sync::Arc;

use cutset_model::units::Nanos;
use cutset_plan::MemoryAccount;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::plan::Work;
use cutset_runtime::Runner;
use live::Live;
use policy::{Rules, Verdict};
use stored::Records;

use super::map::Mapped;
use super::model_mapping::ModelMapper;
use super::paces::Paces;
use super::tune::Tuned;
use super::{costs, plan};
use crate::arguments::{MapFlags, TuneFlags};
use crate::console::Console;
use crate::failure::Failure;
use crate::project::Project;

/// The share of a mapping's time for its first solve, if others are to follow.
const FIRST_SHARE: f64 = 0.3;

/// A tuned model with its placement.
pub struct Placed {
    pub project: Project,
    pub tuned: Tuned,
    pub mapped: Mapped,
    /// The costs before any rehearsal.
    pub isolated: CostGraph,
    pub memory: Arc<MemoryAccount>,
    pub runner: Runner,
    /// The placements whose rehearsals were looked at.
    rehearsed: Vec<Mapped>,
}

/// What a run of one placement took.
#[derive(Debug, Clone, PartialEq)]
pub struct Rehearsal {
    pub period: Nanos,
    pub stages: Vec<Work>,
}

impl Placed {
    pub fn new(
        project: Project,
        tuned: Tuned,
        flags: &MapFlags,
        tune: &TuneFlags,
        console: &Console,
    ) -> Result<Self, Failure> {
        let memory = Arc::new(costs::memory_account(&project, &tuned, super::map::mode(flags)?)?);
        let isolated = costs::cost_graph(&project, &tuned, &memory)?;
        let mut runner = Runner::new(&project.devices, crate::launcher());
        let mapper = ModelMapper {
            project: &project,
            tuned: &tuned,
            isolated: &isolated,
            footprint: costs::footprint(&memory),
            flags,
            threads: tune.jobs(),
            console,
        };
        console.time_limit.begin_mapping();
        let will_rehearse = flags.rehearsals > 0 && flags.transfer_scale.is_empty() && !has_costs_by_hand(&project);
        let (mapped, rehearsed) = if will_rehearse {
            let records = Records { project: &project, tuned: &tuned, isolated: &isolated, memory: &memory };
            map_and_rehearse(Live { mapper: &mapper, records, runner: &mut runner, deadlines: tune.deadlines() })?
        } else {
            (mapper.map_isolated(1.0, &[])?, Vec::new())
        };
        Ok(Self { project, tuned, mapped, isolated, memory, runner, rehearsed })
    }

    pub fn plan(&self) -> Result<cutset_plan::plan::Plan, Failure> {
        plan::plan(&self.project, &self.tuned, &self.mapped, &self.isolated)
    }

    /// The next command rehearses again.
    pub fn expire_rehearsals(&self) -> Result<(), Failure> {
        self.rehearsed.iter().try_for_each(|mapped| self.records().expire_rehearsal(mapped))
    }

    pub fn records(&self) -> Records<'_> {
        Records { project: &self.project, tuned: &self.tuned, isolated: &self.isolated, memory: &self.memory }
    }
}

/// Returns the answer, and the placements whose rehearsals were looked at.
fn map_and_rehearse(mut live: Live) -> Result<(Mapped, Vec<Mapped>), Failure> {
    let mapper = live.mapper;
    // A solve that found nothing in its share of the time may in the rest.
    let first = mapper.map_isolated(FIRST_SHARE, &[]).or_else(|_| mapper.map_isolated(1.0, &[]))?;
    let rules = Rules { rounds: mapper.flags.rehearsals, is_fixed: mapper.flags.placement.is_some() };
    let decision = policy::decide(&mut live, first.clone(), rules)?;
    let mapped = match decision.verdict {
        Verdict::Corrected(mut mapped) => {
            for evidence in decision.evidence.iter().filter(|evidence| evidence.is_new) {
                live.records.remember_rehearsal(&evidence.mapping, &evidence.rehearsal)?;
            }
            mapped.report.rehearsals = decision.evidence.len();
            mapped
        }
        Verdict::Noisy { placements_run } => {
            mapper.console.warn(
                "the machine was too noisy for rehearsals to tell anything, so the placement is from the times \
                 alone. Map again when nothing else runs",
            );
            let mut mapped = use_the_time_left(mapper, first);
            mapped.report.noisy = true;
            mapped.report.rehearsals = placements_run;
            mapped.report.paces = mapper.describe_paces(Paces::unknown(mapper.project.devices.len()).together());
            mapped
        }
        Verdict::Unrehearsed => use_the_time_left(mapper, first),
    };
    Ok((mapped, decision.evidence.into_iter().map(|evidence| evidence.mapping).collect()))
}

/// No solve at corrected costs needs the time that the first one left, so that one goes on if it has no proof.
fn use_the_time_left(mapper: &ModelMapper, first: Mapped) -> Mapped {
    if first.is_solved {
        return first;
    }
    match mapper.map_isolated(1.0, std::slice::from_ref(&first.placement)) {
        Ok(second) if second.score.value < first.score.value || second.proof.bound() > first.proof.bound() => second,
        _ => first,
    }
}

/// The user has then said what things cost.
fn has_costs_by_hand(Project { model, devices, .. }: &Project) -> bool {
    model.tasks.iter().any(|task| !task.times.is_empty())
        || model.buffers.iter().any(|buffer| !buffer.copy_times.h2d.is_empty() || !buffer.copy_times.d2h.is_empty())
        || devices.iter().any(|device| device.links.h2d.is_some() || device.links.d2h.is_some())
}
