//! The definition of a placement's value, in integers. It shares no code with any solver.

use std::sync::Arc;

use cutset_plan::cost_graph::{Cost, CostGraph, Load};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};
use cutset_plan::{DeviceSet, PlacedStage};
use num_bigint::BigUint;

use crate::mode::Mode;
use crate::placement::Placement;
use crate::stages::stages;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Score {
    pub value: Cost,
    /// A device of a replicated stage has its load in only a share of the frames.
    pub loads: PerDevice<Load>,
    /// The first device with the largest load, or of the stage with the longest period. Under the makespan, copies
    /// occupy no device.
    pub bottleneck: DeviceId,
    pub memory: PerDevice<u64>,
    pub devices_used: usize,
    pub copies: usize,
}

/// Why a placement has no value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Illegal(pub String);

/// The exact memory on each device, for the stages of a placement that is legal in every other way. Under the
/// makespan it must not depend on the stages' order.
pub type Footprint = Arc<dyn Fn(&[PlacedStage]) -> PerDevice<u64> + Send + Sync>;

/// For each device that a task is placed on, all the devices of its stage.
type Teams = PerDevice<DeviceSet>;

pub fn evaluate(graph: &CostGraph, mode: Mode, placement: &Placement) -> Result<Score, Illegal> {
    evaluate_within(graph, mode, placement, None)
}

/// With a footprint, the memory is what that says, and the graph's own sizes are not used.
pub fn evaluate_within(
    graph: &CostGraph,
    mode: Mode,
    placement: &Placement,
    footprint: Option<&Footprint>,
) -> Result<Score, Illegal> {
    let mut score = ignoring_memory(graph, mode, placement)?;
    score.memory = match footprint {
        Some(footprint) => footprint(&stages(graph, placement)),
        None => memory(graph, placement),
    };
    for (device, needs) in graph.devices.iter().zip(&score.memory) {
        if let Some(capacity) = device.memory.filter(|capacity| needs > capacity) {
            return Err(Illegal(format!("`{}` needs {needs} of memory, and has {capacity}", device.name)));
        }
    }
    Ok(score)
}

/// The score's memory is 0 on every device.
pub(crate) fn ignoring_memory(graph: &CostGraph, mode: Mode, placement: &Placement) -> Result<Score, Illegal> {
    let on = &placement.devices;
    let teams = teams(graph, mode, placement)?;
    let peers = peers(graph, &teams);
    let mut loads = kernel_loads(graph, on, &teams)?;
    check_groups(graph, on)?;
    let copies = add_copies(graph, &peers, on, &teams, &mut loads);
    if mode.is_feed_forward() && !is_feed_forward(graph, on) {
        return Err(Illegal("the stages are not feed-forward: data returns to a device that it has left".into()));
    }

    let mut busy: PerDevice<Cost> =
        loads.iter().map(|load| if mode == Mode::Makespan { load.run } else { mode.duration(*load) }).collect();
    for team in &placement.teams {
        let period = shared_period(team.iter().map(|device| busy[device]));
        for device in team.iter() {
            busy[device] = period;
        }
    }
    let bottleneck = graph.device_ids().rev().max_by_key(|device| busy[*device]).expect("a graph has a device");
    let value = match mode {
        Mode::Throughput { .. } | Mode::Replicated => busy[bottleneck],
        Mode::Latency => busy.iter().sum(),
        Mode::Makespan => makespan(graph, &peers, placement)?,
    };
    let memory = filled(0, graph.devices.len());
    Ok(Score { value, loads, bottleneck, memory, devices_used: placement.used().len(), copies })
}

/// The period of devices that take frames in proportion to their speed: 1 / sum(1 / load), rounded up.
pub fn shared_period(loads: impl IntoIterator<Item = Cost>) -> Cost {
    let mut frames = BigUint::ZERO;
    let mut time = BigUint::from(1u8);
    for load in loads {
        frames = frames * load + &time;
        time *= load;
    }
    if time == BigUint::ZERO {
        return 0;
    }
    Cost::try_from((time + &frames - 1u8) / frames).expect("a period is at most the least load")
}

/// What each device needs, by the graph's own sizes.
pub(crate) fn memory(graph: &CostGraph, placement: &Placement) -> PerDevice<u64> {
    let teams: Teams = graph.device_ids().map(|device| placement.team(device)).collect();
    let devices_of = |task: TaskId| teams[placement.devices[task]];
    let mut needs: PerDevice<u64> = filled(0, graph.devices.len());
    for (id, task) in graph.tasks.iter_enumerated() {
        for device in devices_of(id).iter() {
            needs[device] += task.memory;
        }
    }
    for buffer in graph.buffers.iter().filter(|buffer| buffer.bytes > 0) {
        let holders: DeviceSet = buffer.users().flat_map(|task| devices_of(task).iter()).collect();
        for device in holders.iter() {
            needs[device] += buffer.bytes;
        }
    }
    for allocation in &graph.allocations {
        let holders: DeviceSet = allocation.tasks.iter().flat_map(|task| devices_of(*task).iter()).collect();
        for device in holders.iter() {
            needs[device] += allocation.bytes[device];
        }
    }
    needs
}

/// Fails unless each team is that of one stage, and no device is in two.
fn teams(graph: &CostGraph, mode: Mode, placement: &Placement) -> Result<Teams, Illegal> {
    if mode != Mode::Replicated && !placement.teams.is_empty() {
        return Err(Illegal("a stage has several devices, which needs --stages replicated".into()));
    }
    let firsts: DeviceSet = placement.devices.iter().copied().collect();
    let mut taken = DeviceSet::EMPTY;
    for &team in &placement.teams {
        let has_one_stage = team.first().is_some_and(|first| team & firsts == DeviceSet::only(first));
        if !has_one_stage || !(team & taken).is_empty() {
            return Err(Illegal("a device is in two stages".into()));
        }
        taken |= team;
    }
    Ok(graph.device_ids().map(|device| placement.team(device)).collect())
}

/// For each device, those whose stages get its buffers without a copy: all the devices of both share a context.
fn peers(graph: &CostGraph, teams: &Teams) -> PerDevice<DeviceSet> {
    let contexts = graph.peers();
    let peers_of = |device: DeviceId| {
        let context = contexts[device];
        context.filter(|other| ((teams[device] | teams[other]) - context).is_empty()).with(device)
    };
    graph.device_ids().map(peers_of).collect()
}

/// The loads without any copy. Fails if a task is on a device that it may not use.
fn kernel_loads(graph: &CostGraph, on: &PerTask<DeviceId>, teams: &Teams) -> Result<PerDevice<Load>, Illegal> {
    let mut loads: PerDevice<Load> = filled(Load::default(), graph.devices.len());
    for (task, &first) in graph.tasks.iter().zip(on) {
        if task.stateful && teams[first].len() > 1 {
            return Err(Illegal(format!("`{}` is stateful, so its stage has one device", task.name)));
        }
        for device in teams[first].iter() {
            let name = &graph.devices[device].name;
            let time = task.time[device].ok_or_else(|| Illegal(format!("`{}` cannot run on `{name}`", task.name)))?;
            if let Some(pin) = task.pin.as_ref().filter(|pin| *pin != name) {
                return Err(Illegal(format!("`{}` is pinned to `{pin}`", task.name)));
            }
            loads[device].run += time;
        }
    }
    Ok(loads)
}

fn check_groups(graph: &CostGraph, on: &PerTask<DeviceId>) -> Result<(), Illegal> {
    let mut pairs = graph.together.iter().flat_map(|group| group.windows(2));
    if let Some(&[a, b]) = pairs.find(|pair| on[pair[0]] != on[pair[1]]) {
        return Err(Illegal(format!("`{}` and `{}` must stay together", graph.tasks[a].name, graph.tasks[b].name)));
    }
    Ok(())
}

/// Returns how many copies there are.
fn add_copies(
    graph: &CostGraph,
    peers: &PerDevice<DeviceSet>,
    on: &PerTask<DeviceId>,
    teams: &Teams,
    loads: &mut PerDevice<Load>,
) -> usize {
    let mut copies = 0;
    for buffer in &graph.buffers {
        let source = buffer.producer.map(|producer| on[producer]);
        let readers: DeviceSet = buffer.consumers.iter().map(|consumer| on[*consumer]).collect();
        let far_readers = source.map_or(readers, |source| readers - peers[source]);
        for reader in far_readers.iter() {
            for device in teams[reader].iter() {
                loads[device].copy_in += buffer.h2d[device];
            }
            copies += 1;
        }
        if let Some(source) = source
            && (buffer.output || !far_readers.is_empty())
        {
            for device in teams[source].iter() {
                loads[device].copy_out += buffer.d2h[device];
            }
            copies += 1;
        }
    }
    copies
}

/// Whether no device feeds itself through others. It closes the relation "feeds" by Warshall's algorithm.
fn is_feed_forward(graph: &CostGraph, on: &PerTask<DeviceId>) -> bool {
    let mut feeds: PerDevice<DeviceSet> = filled(DeviceSet::EMPTY, graph.devices.len());
    for edge in graph.edges().filter(|edge| on[edge.from] != on[edge.to]) {
        feeds[on[edge.from]].insert(on[edge.to]);
    }
    for via in graph.device_ids() {
        let onward = feeds[via];
        for fed in feeds.iter_mut().filter(|fed| fed.contains(via)) {
            *fed |= onward;
        }
    }
    graph.device_ids().all(|device| !feeds[device].contains(device))
}

fn makespan(graph: &CostGraph, peers: &PerDevice<DeviceSet>, placement: &Placement) -> Result<Cost, Illegal> {
    let Placement { devices: on, starts, .. } = placement;
    let end = |task: TaskId| starts[task] + graph.tasks[task].time[on[task]].unwrap_or(0);
    let ends: PerTask<Cost> = graph.task_ids().map(end).collect();
    check_one_task_at_a_time(graph, placement, &ends)?;

    let mut length = ends.iter().copied().max().unwrap_or(0);
    for buffer in &graph.buffers {
        let on_host = buffer.producer.map_or(0, |producer| ends[producer] + buffer.d2h[on[producer]]);
        if buffer.output {
            length = length.max(on_host);
        }
        for &consumer in &buffer.consumers {
            let arrival = match buffer.producer {
                Some(producer) if peers[on[producer]].contains(on[consumer]) => ends[producer],
                _ => on_host + buffer.h2d[on[consumer]],
            };
            if starts[consumer] < arrival {
                let task = &graph.tasks[consumer].name;
                return Err(Illegal(format!("`{task}` starts before `{}` arrives", buffer.name)));
            }
        }
    }
    Ok(length)
}

fn check_one_task_at_a_time(graph: &CostGraph, placement: &Placement, ends: &PerTask<Cost>) -> Result<(), Illegal> {
    let Placement { devices: on, starts, .. } = placement;
    let mut tasks: Vec<_> = graph.task_ids().collect();
    tasks.sort_by_cached_key(|task| (on[*task], starts[*task], ends[*task]));
    let overlap = |pair: &&[TaskId]| on[pair[0]] == on[pair[1]] && ends[pair[0]] > starts[pair[1]];
    if let Some(&[a, b]) = tasks.windows(2).find(overlap) {
        let [a, b] = [a, b].map(|task| &graph.tasks[task].name);
        return Err(Illegal(format!("`{a}` and `{b}` run at once on one device")));
    }
    Ok(())
}
