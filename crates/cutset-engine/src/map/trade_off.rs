//! One solve in which the mapper picks among a cost graph's alternatives too.

use cutset_mapper::{Footprint, Goal, MappingRequest, TradeOff, TradeOffPoint, TradeOffRequest};
use cutset_model::diagnostic::Diagnostic;
use cutset_model::units::{joules_in, parse_power, parse_time};
use cutset_plan::cost_graph::{CostGraph, Pick};
use cutset_plan::ids::{DeviceId, TaskId};
use cutset_report::map::{EnergyPoint, EnergySummary, Status};
use indexmap::IndexMap;

use super::demands::{Demands, Origin};
use super::mapped::{Correction, Mapped};
use super::solve::{no_placement, plain_request, require_soundness};
use crate::context::Context;
use crate::failure::Failure;
use crate::files;

/// What a mapping has beside its placement, if it has picked among alternatives.
#[derive(Clone)]
pub struct Traded {
    /// The graph with all its alternatives.
    pub graph: CostGraph,
    pub chosen: TradeOffPoint,
    /// The name of the way in which each task runs, if it has one.
    pub ways: IndexMap<String, String>,
    pub energy: Option<EnergySummary>,
}

/// Names the way in which a task runs on a device.
pub type WayNames<'a> = &'a dyn Fn(TaskId, DeviceId, Pick) -> Option<String>;

/// `graph` has the user's pins and bans.
pub fn solve(
    context: &Context,
    mut graph: CostGraph,
    demands: &Demands,
    footprint: Option<&Footprint>,
    names: WayNames,
) -> Result<Mapped, Failure> {
    let options = &context.options.map;
    require_soundness(&graph)?;
    for device in &mut graph.devices {
        device.memory = device.memory.into_iter().chain(options.max_memory).min();
    }
    let lack = graph.lack_of_energy();
    if let Some((task, device)) = lack.filter(|_| options.needs_energy()) {
        let error = format!("`{}` has no energy on `{}`", graph.tasks[task].name, graph.devices[device].name);
        return Err(Diagnostic::error(error).help("give the device a `power`".to_owned()).into());
    }
    let origin = if footprint.is_some() { Origin::Model } else { Origin::File };
    let request = TradeOffRequest {
        mapping: MappingRequest { max_value: demands.max_value, ..plain_request(context, demands.mode) },
        goal: if options.minimize_energy { Goal::Energy } else { Goal::Period },
        max_power: options.max_power.as_ref().map(|text| max_power(&graph, text, origin)).transpose()?,
    };
    if let Some(path) = &demands.lp_file {
        let program = cutset_mapper::trade_off_program(&graph, &request);
        files::write_lp(path, &program.ok_or("--mapping-lp: this graph's program is too large to write")?)?;
    }

    let found = context.time_limit.solve(1.0, context.stop, |stop| {
        let mapping = MappingRequest { stop: stop.clone(), ..request.mapping.clone() };
        cutset_mapper::trade_off(&graph, &TradeOffRequest { mapping, ..request }, footprint)
    });
    let found = found.map_err(|reason| no_placement(&reason, demands.max_value, &graph.unit))?;
    let energy = lack.is_none().then(|| summarise(&graph, &found, request.goal, names));
    let picked = graph.with_picks(&found.chosen.picks);
    // A rival's period would not keep to the limit.
    let rivals = match options.max_power {
        Some(_) => Vec::new(),
        None => {
            let stop = context.stop.or_after(context.time_limit.grace());
            cutset_mapper::baselines_within(&picked, demands.mode, &stop, footprint)
        }
    };
    Ok(Mapped {
        mode: demands.mode,
        stages: cutset_mapper::stages(&picked, &found.answer.placement),
        rivals,
        answer: found.answer,
        replaced: None,
        with_many_stages: None,
        at_scales: Vec::new(),
        correction: Correction::default(),
        shapes: Vec::new(),
        graph: picked,
        traded: Some(Traded { ways: ways_of(&graph, &found.chosen, names), graph, chosen: found.chosen, energy }),
    })
}

/// An alternative without a name is known by its position.
pub fn name_in_a_file(graph: &CostGraph, task: TaskId, pick: Pick) -> Option<String> {
    let position = pick?;
    let name = &graph.tasks[task].alternatives[position].name;
    Some(if name.is_empty() { position.to_string() } else { name.clone() })
}

/// A power is converted to the graph's units, if those are of time and energy. A model's always needs a unit.
fn max_power(graph: &CostGraph, text: &str, origin: Origin) -> Result<f64, Failure> {
    let plain = text.trim().parse().ok().filter(|plain: &f64| plain.is_finite() && *plain >= 0.0);
    match (plain, watts_in_a_unit(graph)) {
        (Some(plain), _) if origin == Origin::File => Ok(plain),
        (_, Some(unit)) => Ok(parse_power(text).map_err(|mistake| format!("--max-power: {mistake}"))? / unit),
        (_, None) => Err(format!("--max-power: expected a number in the graph's units, found `{text}`").into()),
    }
}

fn watts_in_a_unit(graph: &CostGraph) -> Option<f64> {
    let nanoseconds = parse_time(&format!("1 {}", graph.unit)).ok()?;
    Some(joules_in(&graph.energy_unit)? * 1e9 / nanoseconds as f64)
}

fn summarise(graph: &CostGraph, found: &TradeOff, goal: Goal, names: WayNames) -> EnergySummary {
    let TradeOffPoint { period, energy, is_held_back, .. } = found.chosen;
    let is_modelled = |device: &DeviceId| {
        graph.task_ids().flat_map(|task| graph.choices(task, *device)).any(|choice| choice.is_modelled)
    };
    let name = |device: DeviceId| graph.devices[device].name.clone();
    let point = |point: &TradeOffPoint| EnergyPoint {
        period: point.period,
        energy: point.energy,
        chosen: [point.period, point.energy] == [period, energy],
        placement: graph
            .tasks
            .iter()
            .zip(&point.placement.devices)
            .map(|(task, on)| (task.name.clone(), name(*on)))
            .collect(),
        alternatives: ways_of(graph, point, names),
    };
    let power = energy as f64 / period.max(1) as f64;
    let status = if found.energy_bound == energy { Status::Optimal } else { Status::Feasible };
    EnergySummary {
        value: energy,
        unit: graph.energy_unit.clone(),
        status: (goal == Goal::Energy).then_some(status),
        bound: (goal == Goal::Energy).then_some(found.energy_bound),
        idle: graph.idle_energy(period),
        power,
        watts: watts_in_a_unit(graph).map(|unit| unit * power),
        held_back: is_held_back,
        modelled: graph.device_ids().filter(is_modelled).map(name).collect(),
        front: found.front.iter().map(point).collect(),
        front_is_complete: found.is_front_complete,
    }
}

fn ways_of(graph: &CostGraph, point: &TradeOffPoint, names: WayNames) -> IndexMap<String, String> {
    let way = |(task, &device): (TaskId, &DeviceId)| {
        Some((graph.tasks[task].name.clone(), names(task, device, point.picks[task])?))
    };
    point.placement.devices.iter_enumerated().filter_map(way).collect()
}
