//! The mapping step for a model: in the shape that is asked for, or in the fastest of all.

use cutset_mapper::{BaselinePlacement, Mode};
use cutset_model::device::Device;
use cutset_model::space::describe;
use cutset_report::abridged;
use cutset_runtime::Runner;

use crate::context::Context;
use crate::costs::Costs;
use crate::event::{Event, Placed, Step};
use crate::failure::{Failure, FailureKind};
use crate::fronts::Fronts;
use crate::map::{self, Mapped, ModelMapper};
use crate::options::Stages;
use crate::placed::PlacedProject;
use crate::rehearse::{self, Rehearsed};
use crate::tune::TunedProject;
use crate::{auto, run, splits};

/// A gain that is smaller than this and only predicted is not worth a less simple shape.
const TIE_OF_PREDICTIONS: f64 = 1.05;

pub fn place(context: &Context, tuned: TunedProject) -> Result<PlacedProject, Failure> {
    let placed = place_as_asked(context, tuned)?;
    if context.tells_of_placements {
        let plan = placed.plan();
        let graph = &placed.mapped.graph;
        context.announce(Event::Placed(Placed { graph, mapping: &placed.summary(), plan: plan.as_ref() }));
    }
    Ok(placed)
}

fn place_as_asked(context: &Context, tuned: TunedProject) -> Result<PlacedProject, Failure> {
    if context.options.map.stages_given(tuned.project.model.stages) != Some(Stages::Auto) {
        return place_in_one_shape(context, tuned);
    }
    begin(context);
    if rehearse::may_rehearse(context, &tuned.project) && auto::can_run(&tuned.project) {
        return auto::choose(context, tuned);
    }
    let costs = Costs::of(&tuned, Mode::Replicated)?;
    let mapped = map::best_predicted(TIE_OF_PREDICTIONS, |mode, share| {
        ModelMapper::new(context, &costs, mode)?.map_isolated(share, &[])
    })?;
    let runner = Runner::new(&tuned.project.devices, context.launcher.clone());
    Ok(PlacedProject::new(tuned, costs, mapped, runner))
}

/// It takes `auto` as one stage for each device.
pub fn place_in_one_shape(context: &Context, tuned: TunedProject) -> Result<PlacedProject, Failure> {
    begin(context);
    let mode = context.options.map.mode(tuned.project.model.stages);
    if context.options.map.trades_off() {
        return place_over_the_fronts(context, tuned, mode);
    }
    let costs = Costs::of(&tuned, mode)?;
    let mut runner = Runner::new(&tuned.project.devices, context.launcher.clone());
    let Rehearsed { answer, evidence } = rehearse::map(context, &tuned, &costs, mode, &mut runner)?;
    let mut placed = PlacedProject { rehearsed: evidence, ..PlacedProject::new(tuned, costs, answer, runner) };
    if mode.is_pipelined() {
        placed.untried = untried(context, &placed);
    } else {
        split_if_faster(context, &mut placed)?;
    }
    Ok(placed)
}

/// Picks each task's configuration with its device. Nothing is rehearsed, since each pick would need a pace of its own.
fn place_over_the_fronts(context: &Context, mut tuned: TunedProject, mode: Mode) -> Result<PlacedProject, Failure> {
    let fronts = Fronts::of(&mut tuned, mode, context.options.map.needs_energy())?;
    let configuration = |task, device, pick| {
        let study = tuned.study(task, device)?;
        Some(describe(&study.settings(&study.trials[fronts.trial(task, device, pick)?])))
    };
    let mut mapped = ModelMapper::new(context, &fronts.costs, mode)?.trade_off(&configuration)?;
    let chosen = &mapped.traded.as_ref().expect("a trade-off has its picks").chosen;
    fronts.apply(&mut tuned, &chosen.placement.devices, &chosen.picks);

    let mut costs = Costs::of(&tuned, mode)?;
    mapped.answer.score.memory = costs.memory.footprint(&mapped.stages);
    costs.isolated.tasks = mapped.graph.tasks.clone();
    let runner = Runner::new(&tuned.project.devices, context.launcher.clone());
    Ok(PlacedProject::new(tuned, costs, mapped, runner))
}

fn begin(context: &Context) {
    context.announce(Event::Started(Step::Map));
    context.time_limit.begin_mapping();
}

/// Maps again with split kernels, and keeps that if it is faster and its parts give what the whole does.
fn split_if_faster(context: &Context, placed: &mut PlacedProject) -> Result<(), Failure> {
    let options = &context.options.map;
    let mode = placed.mapped.mode;
    let may_use_all = options.max_devices.is_none_or(|most| most >= placed.project().devices.len());
    if !may_use_all || !options.transfer_scale.is_empty() || placed.require_runnable().is_err() {
        return Ok(());
    }
    let mapper = ModelMapper::new(context, &placed.costs, mode)?;
    let Some(mut costs) = splits::add_to(&placed.costs, &placed.tuned, mapper.graph())? else { return Ok(()) };
    let Ok(Rehearsed { answer, evidence }) = rehearse::map(context, &placed.tuned, &costs, mode, &mut placed.runner)
    else {
        return Ok(());
    };
    // A time from rehearsals and one without are not comparable.
    let is_comparable = answer.correction.is_noisy == placed.mapped.correction.is_noisy;
    let unsplit = if is_comparable { placed.mapped.value() } else { mapper.map_isolated(1.0, &[])?.value() };
    let split = if is_comparable { Some(answer.value()) } else { map::value_of(&costs.isolated, &answer) };
    if split.is_none_or(|split| split >= unsplit) {
        return Ok(());
    }

    let mut mapped = Mapped { rivals: rivals_of_a_split(&placed.mapped), ..answer };
    let mut exchange = |placed: &mut PlacedProject| {
        std::mem::swap(&mut placed.costs, &mut costs);
        std::mem::swap(&mut placed.mapped, &mut mapped);
    };
    exchange(placed);
    match run::verify_briefly(context, placed) {
        Ok(()) => placed.rehearsed = evidence,
        Err(failure) => {
            if failure.kind() != FailureKind::Interrupted {
                let tasks = abridged(placed.splits().iter().map(|split| format!("`{}`", split.task)), 4);
                context.warn(format!(
                    "nothing is split, since the parts of {tasks} do not give the whole: {}. A part has its own \
                     get_group_id and get_global_size, and must not add to what another writes",
                    failure.headline()
                ));
            }
            exchange(placed);
        }
    }
    Ok(())
}

/// The simple placements as they are without any split, and the best of all such.
fn rivals_of_a_split(unsplit: &Mapped) -> Vec<BaselinePlacement> {
    let best = BaselinePlacement {
        name: "nothing split".into(),
        device: None,
        placement: Some(unsplit.placement().clone()),
        value: Ok(unsplit.value()),
        is_plain: false,
    };
    unsplit.rivals.iter().cloned().chain([best]).collect()
}

/// Every gain of `auto` is from working on several frames at once, which a stateful task rules out.
fn untried(context: &Context, placed: &PlacedProject) -> Vec<&'static str> {
    let project = placed.project();
    let options = &context.options.map;
    let has_said = options.stages_given(project.model.stages).is_some()
        || options.stages_given(Some(Stages::Auto)) != Some(Stages::Auto);
    let Mapped { graph, stages, answer, .. } = &placed.mapped;
    let limiting = stages.iter().filter(|stage| stage.device == answer.score.bottleneck);
    let has_free_work = limiting.flat_map(|stage| &stage.tasks).any(|task| !graph.tasks[*task].stateful);
    if has_said || !has_free_work || !rehearse::may_rehearse(context, project) || !auto::can_run(project) {
        return Vec::new();
    }
    let bottleneck: &Device = project.device(answer.score.bottleneck);
    let ways = [
        ("replicated stages", project.devices.len() > 1),
        ("lanes", auto::may_have_lanes(bottleneck)),
        (if bottleneck.is_cpu() { "a divided CPU" } else { "several contexts" }, auto::may_be_divided(bottleneck)),
    ];
    ways.into_iter().filter_map(|(way, could_gain)| could_gain.then_some(way)).collect()
}
