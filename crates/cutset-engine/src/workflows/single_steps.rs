//! The calls that end with pruning, tuning or mapping.

use std::io::{ErrorKind, Write};

use cutset_model::Override;
use cutset_tuner::Shard;

use crate::context::Context;
use crate::event::{Event, Placed};
use crate::failure::Failure;
use crate::place::place;
use crate::placed::PlacedProject;
use crate::project::devices::HardwareNeed;
use crate::project::{Project, Selection};
use crate::results::{Mapping, Pruning, Tuning};
use crate::tune::Purpose;
use crate::{map, prune, tune};

pub fn prune(context: &Context) -> Result<Pruning, Failure> {
    let project = Project::open(context, &[], Selection::AsAsked, HardwareNeed::Optional)?;
    let pruning = Pruning(prune::prune(context, &project, &context.options.prune)?);
    context.announce(Event::Pruned(&pruning));
    prune::require_spaces_in(&project, &pruning.0)?;
    Ok(pruning)
}

pub fn write_configurations(context: &Context, out: impl Write) -> Result<(), Failure> {
    let project = Project::open(context, &[], Selection::AsAsked, HardwareNeed::Optional)?;
    match prune::list::write(&project, out) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::cannot_write("the list", &error)),
        _ => prune::require_spaces(context, &project),
    }
}

pub fn tune(context: &Context) -> Result<Tuning, Failure> {
    let options = &context.options.tune;
    let project = Project::open(context, &[], Selection::AsAsked, HardwareNeed::of_tuning(options))?;
    prune::require_spaces(context, &project)?;
    let tuned = tune::tune(context, project, Purpose::Tuning(options.shard.unwrap_or(Shard::WHOLE)))?;
    let tuning = Tuning(tune::summarise(&tuned, options));
    context.announce(Event::Tuned(&tuning));
    match options.shard {
        // A shard may be given nothing, or nothing that works.
        Some(_) => tune::refuse_if_interrupted(&tuned)?,
        None => tune::require_winners(&tuned)?,
    }
    Ok(tuning)
}

pub fn map(context: &Context) -> Result<Mapping, Failure> {
    context.time_limit.expect_mappings(1);
    let mapping = Mapping(match context.cost_graph()? {
        Some(graph) => {
            let mapped = map::map_cost_graph(context, graph)?;
            let mapping = map::summarise(&mapped, None);
            if context.tells_of_placements {
                let plan = Err(&"a cost graph has no kernels, so it has no plan".into());
                context.announce(Event::Placed(Placed { graph: &mapped.graph, mapping: &mapping, plan }));
            }
            mapping
        }
        None => {
            let project = open_to_map(context, &[], HardwareNeed::ToMeasure)?;
            tune_and_place(context, project)?.summary()
        }
    });
    context.announce(Event::Mapped(&mapping));
    Ok(mapping)
}

/// A placement is of all tasks and devices, and of real ones.
pub fn open_to_map(context: &Context, point: &[Override], need: HardwareNeed) -> Result<Project, Failure> {
    if context.options.tune.replays_one_search() {
        return Err("a replay has no devices to map onto; --replay is for `tune`, unless it names a folder".into());
    }
    if context.options.tune.replay.is_some() && need == HardwareNeed::ToRun {
        return Err("a replay has no devices to run on".into());
    }
    Project::open(context, point, Selection::Everything, need)
}

pub fn tune_and_place(context: &Context, project: Project) -> Result<PlacedProject, Failure> {
    place(context, tune::tune_for_a_later_step(context, project)?)
}
