//! Maps a model in one mode: maps it, runs the placement briefly, and maps again with what that showed.

mod brief_run;
mod contest;
mod live;
mod policy;

pub use brief_run::run_briefly;
pub use contest::Pass;
use cutset_mapper::Mode;
use cutset_runtime::Runner;
use live::LiveRehearser;
use policy::{Rules, Verdict};

use crate::context::Context;
use crate::costs::Costs;
use crate::failure::Failure;
use crate::map::{Mapped, ModelMapper};
use crate::project::Project;
use crate::records::Records;
use crate::tune::TunedProject;

/// The share of a mapping's time for its first solve, if others are to follow.
const FIRST_SHARE: f64 = 0.3;

/// An answer, and the placements whose rehearsals led to it.
pub struct Rehearsed {
    pub answer: Mapped,
    pub evidence: Vec<Mapped>,
}

pub fn map(
    context: &Context,
    tuned: &TunedProject,
    costs: &Costs,
    mode: Mode,
    runner: &mut Runner,
) -> Result<Rehearsed, Failure> {
    let mapper = ModelMapper::new(context, costs, mode)?;
    if !may_rehearse(context, &tuned.project) {
        return Ok(Rehearsed { answer: mapper.map_isolated(1.0, &[])?, evidence: Vec::new() });
    }
    let records = Records { tuned, costs, is_fresh: context.options.tune.fresh };
    map_and_rehearse(LiveRehearser { context, mapper: &mapper, records, runner })
}

pub fn may_rehearse(context: &Context, project: &Project) -> bool {
    let options = &context.options.map;
    options.rehearsals > 0 && options.transfer_scale.is_empty() && !has_costs_by_hand(project)
}

fn map_and_rehearse(mut rehearser: LiveRehearser) -> Result<Rehearsed, Failure> {
    let LiveRehearser { context, mapper, records, .. } = rehearser;
    let options = &context.options.map;
    // A solve that found nothing in its share of the time may in the rest.
    let first = mapper.map_isolated(FIRST_SHARE, &[]).or_else(|_| mapper.map_isolated(1.0, &[]))?;
    let rules = Rules { rounds: options.rehearsals, is_fixed: options.placement.is_some() };
    let decision = policy::decide(&mut rehearser, first.clone(), rules)?;

    let answer = match decision.verdict {
        Verdict::Corrected(mut mapped) => {
            for evidence in decision.evidence.iter().filter(|evidence| evidence.is_new) {
                records.remember_rehearsal(&evidence.mapping, &evidence.rehearsal)?;
            }
            mapped.correction.rehearsals = decision.evidence.len();
            mapped
        }
        Verdict::Noisy { placements_run } => {
            context.warn(
                "the machine was too noisy for rehearsals to tell anything, so the placement is from the times \
                 alone. Map again when nothing else runs",
            );
            let mut mapped = use_the_time_left(mapper, first);
            mapped.correction.is_noisy = true;
            mapped.correction.rehearsals = placements_run;
            mapped.correction.paces = mapper.unknown_paces().together();
            mapped
        }
        Verdict::Unrehearsed => use_the_time_left(mapper, first),
    };
    Ok(Rehearsed { answer, evidence: decision.evidence.into_iter().map(|evidence| evidence.mapping).collect() })
}

/// No solve at corrected costs needs the time that the first one left, so that one goes on if it has no proof.
fn use_the_time_left(mapper: &ModelMapper, first: Mapped) -> Mapped {
    if first.is_solved() {
        return first;
    }
    match mapper.map_isolated(1.0, std::slice::from_ref(first.placement())) {
        Ok(second) if second.value() < first.value() || second.bound() > first.bound() => second,
        _ => first,
    }
}

/// Whether the user has said what anything costs, which a rehearsal must then not overrule.
fn has_costs_by_hand(Project { model, devices, .. }: &Project) -> bool {
    model.tasks.iter().any(|task| !task.times.is_empty())
        || model.buffers.iter().any(|buffer| !buffer.copy_times.h2d.is_empty() || !buffer.copy_times.d2h.is_empty())
        || devices.iter().any(|device| device.links.h2d.is_some() || device.links.d2h.is_some())
}
