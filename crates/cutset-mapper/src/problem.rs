//! A cost graph made ready for the solvers.

use cutset_plan::cost_graph::{Cost, CostAllocation, CostBuffer, CostGraph, CostTask};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;

use crate::{Mode, Placement};

/// A set of devices, a bit for each.
pub(crate) type Devices = u64;

pub(crate) fn members(mut devices: Devices) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (devices != 0).then(|| devices.trailing_zeros() as usize);
        devices &= devices.wrapping_sub(1);
        lowest
    })
}

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub original: CostGraph,
    /// Pins are folded into the times, and tasks are in topological order. Except under the makespan, tasks that
    /// must share a device are merged into one; where stages need not be feed-forward, that may leave cycles.
    /// It has only the allocations that can decide whether a placement fits.
    pub graph: CostGraph,
    /// For each original task, its task in `graph`.
    pub merged_into: Vec<usize>,
    pub mode: Mode,
    pub max_devices: usize,
    /// For each task: buffers, and tasks.
    pub reads: Vec<Vec<usize>>,
    pub writes: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    pub successors: Vec<Vec<usize>>,
    /// For each task, the allocations that it uses.
    pub allocations: Vec<Vec<usize>>,
    /// For each task, where it can run.
    pub able: Vec<Devices>,
    /// For each device, those in its context, itself included.
    pub peers: Vec<Devices>,
    /// For each device, those that could take its place in any placement, itself included.
    pub twins: Vec<Devices>,
    /// No placement's value is higher.
    pub ceiling: Cost,
}

impl Problem {
    pub fn new(original: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Self {
        let (merged_into, group_leaders) = merge(original, mode);
        let mut graph = merged(original, &merged_into);
        graph.allocations = binding_allocations(original, &merged_into);
        if mode == Mode::Makespan {
            let group = |leader: usize| {
                (0..merged_into.len())
                    .filter(|task| group_leaders[*task] == leader)
                    .map(|task| merged_into[task])
                    .collect()
            };
            let leaders: std::collections::BTreeSet<_> =
                original.together.iter().flatten().map(|task| group_leaders[*task]).collect();
            graph.together = leaders.into_iter().map(group).collect();
        }
        let (tasks, devices) = (graph.tasks.len(), graph.devices.len());
        let [mut reads, mut writes, mut predecessors, mut successors] =
            std::array::from_fn(|_| vec![Vec::new(); tasks]);
        for (at, buffer) in graph.buffers.iter().enumerate() {
            buffer.consumers.iter().for_each(|consumer| reads[*consumer].push(at));
            buffer.producer.iter().for_each(|producer| writes[*producer].push(at));
        }
        for (from, to) in graph.edges().collect::<std::collections::BTreeSet<_>>() {
            successors[from].push(to);
            predecessors[to].push(from);
        }
        let mut allocations = vec![Vec::new(); tasks];
        for (at, allocation) in graph.allocations.iter().enumerate() {
            for &task in &allocation.tasks {
                allocations[task].push(at);
            }
        }
        let those = |test: &dyn Fn(usize) -> bool| {
            (0..devices).filter(|device| test(*device)).fold(0, |set: Devices, device| set | 1 << device)
        };
        let peers: Vec<_> = (0..devices).map(|a| those(&|b| graph.share_context(a, b))).collect();
        let are_twins = |a: usize, b: usize| {
            (peers[a] == peers[b] || (peers[a] | peers[b]).count_ones() == 2)
                && graph.devices[a].memory == graph.devices[b].memory
                && graph.allocations.iter().all(|allocation| allocation.bytes[a] == allocation.bytes[b])
                && graph.tasks.iter().all(|task| task.time[a] == task.time[b])
                && graph.buffers.iter().all(|buffer| (buffer.h2d[a], buffer.d2h[a]) == (buffer.h2d[b], buffer.d2h[b]))
        };
        let times = graph.tasks.iter().filter_map(|task| task.time.iter().flatten().max()).sum::<Cost>();
        let copies = graph
            .buffers
            .iter()
            .map(|buffer| buffer.h2d.iter().chain(buffer.d2h.iter().max()).sum::<Cost>())
            .sum::<Cost>();
        Self {
            original: original.clone(),
            merged_into,
            mode,
            max_devices: max_devices.unwrap_or(devices).min(devices),
            able: graph.tasks.iter().map(|task| those(&|device| task.time[device].is_some())).collect(),
            twins: (0..devices).map(|a| those(&|b| are_twins(a, b))).collect(),
            ceiling: times + copies,
            graph,
            reads,
            writes,
            predecessors,
            successors,
            allocations,
            peers,
        }
    }

    /// The same problem, in which no device may stand in for another.
    pub fn without_twins(&self) -> Self {
        Self { twins: (0..self.devices()).map(|device| 1 << device).collect(), ..self.clone() }
    }

    pub fn tasks(&self) -> usize {
        self.graph.tasks.len()
    }

    pub fn devices(&self) -> usize {
        self.graph.devices.len()
    }

    pub fn all_devices(&self) -> Devices {
        Devices::MAX >> (64 - self.devices())
    }

    /// 0 where the task cannot run.
    pub fn time(&self, task: usize, device: usize) -> Cost {
        self.graph.tasks[task].time[device].unwrap_or(0)
    }

    /// A device's load, from its running, its copying in, and its copying out.
    #[inline]
    pub fn load(&self, [run, up, down]: [Cost; 3]) -> Cost {
        if self.mode.overlaps() { run.max(up).max(down) } else { run + up + down }
    }

    /// The inputs from the host that no other task reads.
    pub fn own_inputs(&self, task: usize) -> impl Iterator<Item = &CostBuffer> {
        let buffers = self.reads[task].iter().map(|at| &self.graph.buffers[*at]);
        buffers.filter(|buffer| buffer.producer.is_none() && buffer.consumers.len() == 1)
    }

    pub fn capacity(&self, device: usize) -> u64 {
        self.graph.devices[device].memory.unwrap_or(u64::MAX)
    }

    /// The unused devices worth trying next: of several twins, only the first.
    pub fn fresh(&self, used: Devices) -> Devices {
        let unused = if (used.count_ones() as usize) < self.max_devices { self.all_devices() & !used } else { 0 };
        members(unused)
            .filter(|device| members(self.twins[*device] & unused).next() == Some(*device))
            .fold(0, |set, device| set | 1 << device)
    }

    /// A placement of `graph` as one of `original`.
    pub fn expand(&self, placement: &Placement) -> Placement {
        let starts = self.merged_into.iter().filter_map(|task| placement.starts.get(*task).copied()).collect();
        Placement { devices: self.merged_into.iter().map(|task| placement.devices[*task]).collect(), starts }
    }

    /// A placement of `original` as one of `graph`.
    pub fn contract(&self, placement: &Placement) -> Placement {
        let mut contracted = Placement { devices: vec![0; self.tasks()], starts: vec![0; placement.starts.len()] };
        self.merged_into.iter().zip(&placement.devices).for_each(|(task, device)| contracted.devices[*task] = *device);
        self.merged_into.iter().zip(&placement.starts).for_each(|(task, start)| contracted.starts[*task] = *start);
        contracted
    }
}

/// For each task, its number once merged, and the leader of those that it must stay with.
fn merge(graph: &CostGraph, mode: Mode) -> (Vec<usize>, Vec<usize>) {
    let count = graph.tasks.len();
    let pairs = || graph.together.iter().flat_map(|group| group.windows(2)).map(|pair| (pair[0], pair[1]));
    let mut groups = UnionFind::<usize>::new(count);
    pairs().for_each(|(a, b)| _ = groups.union(a, b));
    if mode.is_feed_forward() && !graph.together.is_empty() {
        // A task on a path between two tasks of one stage is in that stage too.
        let ties =
            DiGraph::<(), (), usize>::from_edges(graph.edges().chain(pairs().flat_map(|(a, b)| [(a, b), (b, a)])));
        kosaraju_scc(&ties)
            .iter()
            .flat_map(|tied| tied.windows(2))
            .for_each(|pair| _ = groups.union(pair[0].index(), pair[1].index()));
    }
    let leaders = groups.into_labeling();
    let stand_in = |task: usize| if mode == Mode::Makespan { task } else { leaders[task] };
    let edges = graph.edges().map(|(from, to)| (stand_in(from), stand_in(to))).filter(|(from, to)| from != to);
    let order = cutset_model::order::topological(count, edges)
        .or_else(|_| graph.topological_order())
        .expect("a cost graph is acyclic");
    let mut numbers = vec![0; count];
    order
        .into_iter()
        .filter(|task| stand_in(*task) == *task)
        .enumerate()
        .for_each(|(number, task)| numbers[task] = number);
    ((0..count).map(|task| numbers[stand_in(task)]).collect(), leaders)
}

fn merged(graph: &CostGraph, merged_into: &[usize]) -> CostGraph {
    let blank = CostTask { time: vec![Some(0); graph.devices.len()], ..CostTask::default() };
    let mut tasks = vec![blank; merged_into.iter().max().map_or(0, |last| last + 1)];
    for (task, into) in graph.tasks.iter().zip(merged_into) {
        let whole = &mut tasks[*into];
        whole.name = if whole.name.is_empty() { task.name.clone() } else { format!("{} + {}", whole.name, task.name) };
        whole.memory += task.memory;
        for ((sum, time), device) in whole.time.iter_mut().zip(&task.time).zip(&graph.devices) {
            *sum = sum
                .zip(*time)
                .map(|(sum, time)| sum + time)
                .filter(|_| task.pin.as_ref().is_none_or(|pin| *pin == device.name));
        }
    }
    let buffer = |buffer: &CostBuffer| {
        let producer = buffer.producer.map(|task| merged_into[task]);
        let mut consumers: Vec<_> =
            buffer.consumers.iter().map(|task| merged_into[*task]).filter(|task| Some(*task) != producer).collect();
        consumers.sort_unstable();
        consumers.dedup();
        CostBuffer { producer, consumers, ..buffer.clone() }
    };
    CostGraph::new(&graph.name, &graph.unit, graph.devices.clone(), tasks, graph.buffers.iter().map(buffer).collect())
}

/// The allocations, of merged tasks. They count for nothing on a device that has room for the whole graph, so that
/// the solvers spend no time on them where they cannot matter.
fn binding_allocations(graph: &CostGraph, merged_into: &[usize]) -> Vec<CostAllocation> {
    let of_tasks: u64 = graph.tasks.iter().map(|task| task.memory).sum();
    let of_buffers: u64 = graph.buffers.iter().map(|buffer| buffer.bytes).sum();
    let can_overflow = |device: usize| {
        let of_allocations: u64 = graph.allocations.iter().map(|allocation| allocation.bytes[device]).sum();
        graph.devices[device].memory.is_some_and(|capacity| of_tasks + of_buffers + of_allocations > capacity)
    };
    let can_overflow: Vec<_> = (0..graph.devices.len()).map(can_overflow).collect();

    let mut binding = Vec::new();
    for allocation in &graph.allocations {
        let sizes = allocation.bytes.iter().zip(&can_overflow);
        let bytes: Vec<_> = sizes.map(|(bytes, can_overflow)| if *can_overflow { *bytes } else { 0 }).collect();
        let mut tasks: Vec<_> = allocation.tasks.iter().map(|task| merged_into[*task]).collect();
        tasks.sort_unstable();
        tasks.dedup();
        if !tasks.is_empty() && bytes.iter().any(|bytes| *bytes > 0) {
            binding.push(CostAllocation { name: allocation.name.clone(), tasks, bytes });
        }
    }
    binding
}
