//! The definition of a placement's value, in integers. It shares no code with any solver.

use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::{Footprint, Mode, Placement};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Score {
    pub value: Cost,
    /// For each device.
    pub loads: Vec<Load>,
    pub devices_used: usize,
    pub copies: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    pub run: Cost,
    pub h2d: Cost,
    pub d2h: Cost,
    pub memory: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Illegal(pub String);

impl Load {
    pub fn total(&self, mode: Mode) -> Cost {
        if mode.overlaps() { self.run.max(self.h2d).max(self.d2h) } else { self.run + self.h2d + self.d2h }
    }
}

impl Score {
    /// The device with the largest load. Under the makespan, copies occupy no device.
    pub fn bottleneck(&self, mode: Mode) -> usize {
        let load = |device: &usize| {
            if mode == Mode::Makespan { self.loads[*device].run } else { self.loads[*device].total(mode) }
        };
        (0..self.loads.len()).rev().max_by_key(load).expect("a graph has a device")
    }
}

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
    let needs = match footprint {
        Some(footprint) => footprint(&crate::stages(graph, placement)),
        None => memory(graph, &placement.devices),
    };
    for ((device, load), needs) in graph.devices.iter().zip(&mut score.loads).zip(needs) {
        if let Some(capacity) = device.memory.filter(|capacity| needs > *capacity) {
            return Err(Illegal(format!("`{}` needs {needs} of memory, and has {capacity}", device.name)));
        }
        load.memory = needs;
    }
    Ok(score)
}

pub(crate) fn ignoring_memory(graph: &CostGraph, mode: Mode, placement: &Placement) -> Result<Score, Illegal> {
    let on = &placement.devices;
    let mut loads = vec![Load::default(); graph.devices.len()];
    for (task, &device) in graph.tasks.iter().zip(on) {
        let name = &graph.devices[device].name;
        let time = task.time[device].ok_or_else(|| Illegal(format!("`{}` cannot run on `{name}`", task.name)))?;
        if let Some(pin) = task.pin.as_ref().filter(|pin| *pin != name) {
            return Err(Illegal(format!("`{}` is pinned to `{pin}`", task.name)));
        }
        loads[device].run += time;
    }
    let mut pairs = graph.together.iter().flat_map(|group| group.windows(2));
    if let Some(&[a, b]) = pairs.find(|pair| on[pair[0]] != on[pair[1]]) {
        return Err(Illegal(format!("`{}` and `{}` must stay together", graph.tasks[a].name, graph.tasks[b].name)));
    }
    let copies = add_copies(graph, on, &mut loads);
    if mode.is_feed_forward() && !is_feed_forward(graph, on) {
        return Err(Illegal("the stages are not feed-forward: data returns to a device that it has left".into()));
    }
    let totals = loads.iter().map(|load| load.total(mode));
    let value = match mode {
        Mode::Throughput { .. } => totals.max().unwrap_or(0),
        Mode::Latency => totals.sum(),
        Mode::Makespan => makespan(graph, placement)?,
    };
    Ok(Score { value, devices_used: (0..loads.len()).filter(|device| on.contains(device)).count(), loads, copies })
}

/// Returns how many there are.
fn add_copies(graph: &CostGraph, on: &[usize], loads: &mut [Load]) -> usize {
    let mut copies = 0;
    for buffer in &graph.buffers {
        let source = buffer.producer.map(|producer| on[producer]);
        let mut leaves = buffer.output;
        for (device, load) in loads.iter_mut().enumerate() {
            let is_read = buffer.consumers.iter().any(|consumer| on[*consumer] == device);
            if is_read && source.is_none_or(|source| !graph.share_context(source, device)) {
                load.h2d += buffer.h2d[device];
                copies += 1;
                leaves = true;
            }
        }
        if let Some(source) = source.filter(|_| leaves) {
            loads[source].d2h += buffer.d2h[source];
            copies += 1;
        }
    }
    copies
}

/// For each device, by the graph's own sizes.
pub(crate) fn memory(graph: &CostGraph, on: &[usize]) -> Vec<u64> {
    let mut needs = vec![0; graph.devices.len()];
    for (task, &device) in graph.tasks.iter().zip(on) {
        needs[device] += task.memory;
    }
    for (device, needs) in needs.iter_mut().enumerate() {
        let holds_any = |tasks: &[usize]| tasks.iter().any(|task| on[*task] == device);
        for buffer in graph.buffers.iter().filter(|buffer| buffer.bytes > 0) {
            if holds_any(buffer.producer.as_slice()) || holds_any(&buffer.consumers) {
                *needs += buffer.bytes;
            }
        }
        for allocation in graph.allocations.iter().filter(|allocation| holds_any(&allocation.tasks)) {
            *needs += allocation.bytes[device];
        }
    }
    needs
}

fn is_feed_forward(graph: &CostGraph, on: &[usize]) -> bool {
    let mut feeds = vec![0u64; graph.devices.len()];
    graph.edges().filter(|(from, to)| on[*from] != on[*to]).for_each(|(from, to)| feeds[on[from]] |= 1 << on[to]);
    for via in 0..feeds.len() {
        let onward = feeds[via];
        feeds.iter_mut().filter(|fed| **fed >> via & 1 == 1).for_each(|fed| *fed |= onward);
    }
    feeds.iter().enumerate().all(|(device, fed)| fed >> device & 1 == 0)
}

fn makespan(graph: &CostGraph, Placement { devices: on, starts }: &Placement) -> Result<Cost, Illegal> {
    let end = |task: usize| starts[task] + graph.tasks[task].time[on[task]].unwrap_or(0);
    let mut spans: Vec<_> = (0..on.len()).map(|task| (on[task], starts[task], end(task), task)).collect();
    spans.sort_unstable();
    if let Some(pair) = spans.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].2 > pair[1].1) {
        return Err(Illegal(format!(
            "`{}` and `{}` run at once on one device",
            graph.tasks[pair[0].3].name, graph.tasks[pair[1].3].name
        )));
    }
    let mut length = (0..on.len()).map(end).max().unwrap_or(0);
    for buffer in &graph.buffers {
        let on_host = buffer.producer.map_or(0, |producer| end(producer) + buffer.d2h[on[producer]]);
        length = length.max(if buffer.output { on_host } else { 0 });
        for &consumer in &buffer.consumers {
            let nearby = buffer.producer.filter(|producer| graph.share_context(on[*producer], on[consumer]));
            if starts[consumer] < nearby.map_or(on_host + buffer.h2d[on[consumer]], end) {
                return Err(Illegal(format!(
                    "`{}` starts before `{}` arrives",
                    graph.tasks[consumer].name, buffer.name
                )));
            }
        }
    }
    Ok(length)
}
