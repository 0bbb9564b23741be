//! A cost graph made ready for the solvers: its tasks merged and sorted, and the tables that they look things up in.

mod merging;
mod twins;

use cutset_model::stop::Stop;
use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, CostGraph, Load};
use cutset_plan::ids::{BufferId, DeviceId, PerDevice, PerTask, TaskId, filled};

use crate::mode::Mode;
use crate::placement::Placement;
use crate::polling::Poller;

/// Up to this [`size`], a few passes over a graph take too little time to matter to a time limit.
const MAX_SMALL_SIZE: usize = 1_000_000;

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    /// Pins are folded into the times, and tasks are in topological order. Except under the makespan, tasks that
    /// must share a device are merged into one; where stages need not be feed-forward, that may leave cycles.
    /// The graph has only the allocations that can decide whether a placement fits.
    pub graph: CostGraph,
    /// For each original task, its task in `graph`.
    merged_into: PerTask<TaskId>,
    pub mode: Mode,
    pub max_devices: usize,
    pub reads: PerTask<Vec<BufferId>>,
    pub writes: PerTask<Vec<BufferId>>,
    /// The inputs from the host that no other task reads.
    pub own_inputs: PerTask<Vec<BufferId>>,
    /// The buffers that a task writes for the host.
    pub outputs: PerTask<Vec<BufferId>>,
    /// Each list is sorted, and has no task twice.
    pub predecessors: PerTask<Vec<TaskId>>,
    /// Each list is sorted, and has no task twice.
    pub successors: PerTask<Vec<TaskId>>,
    /// The positions of the allocations that a task uses.
    pub allocations: PerTask<Vec<usize>>,
    /// The devices that can run a task.
    pub able: PerTask<DeviceSet>,
    /// The devices in a device's context, itself included.
    pub peers: PerDevice<DeviceSet>,
    /// The devices that could take a device's place in any placement, itself included.
    pub twins: PerDevice<DeviceSet>,
    /// No placement's value is higher.
    pub ceiling: Cost,
    /// The [`size`] of the original graph.
    size: usize,
}

impl Problem {
    pub fn new(original: &CostGraph, mode: Mode, max_devices: Option<usize>) -> Self {
        let merging::Merged { graph, merged_into } = merging::merge(original, mode);
        let all_devices = DeviceSet::all(graph.devices.len());
        let peers = graph.peers();
        let reads = reads(&graph);
        let writes = writes(&graph);
        let is_own_input =
            |id: BufferId| graph.buffers[id].producer.is_none() && graph.buffers[id].consumers.len() == 1;
        let successors = successors(&graph, &writes);
        Self {
            merged_into,
            mode,
            max_devices: max_devices.unwrap_or(usize::MAX).min(graph.devices.len()),
            own_inputs: narrowed(&reads, is_own_input),
            outputs: narrowed(&writes, |id| graph.buffers[id].output),
            predecessors: reversed(&successors),
            allocations: allocations(&graph),
            able: graph.tasks.iter().map(|task| all_devices.filter(|device| task.time[device].is_some())).collect(),
            twins: twins::twins(&graph, &peers),
            ceiling: ceiling(&graph),
            size: size(original),
            reads,
            writes,
            successors,
            peers,
            graph,
        }
    }

    /// The same problem, in which no device may stand in for another.
    pub fn without_twins(&self) -> Self {
        Self { twins: self.device_ids().map(DeviceSet::only).collect(), ..self.clone() }
    }

    /// The same problem, with another limit on the devices in use.
    pub fn with_max_devices(&self, max_devices: usize) -> Self {
        Self { max_devices, ..self.clone() }
    }

    pub fn task_count(&self) -> usize {
        self.graph.tasks.len()
    }

    pub fn device_count(&self) -> usize {
        self.graph.devices.len()
    }

    pub fn task_ids(&self) -> impl DoubleEndedIterator<Item = TaskId> + Clone + use<> {
        self.graph.task_ids()
    }

    pub fn device_ids(&self) -> impl DoubleEndedIterator<Item = DeviceId> + Clone + use<> {
        self.graph.device_ids()
    }

    pub fn all_devices(&self) -> DeviceSet {
        DeviceSet::all(self.device_count())
    }

    /// The time is 0 where the task cannot run.
    #[inline]
    pub fn time(&self, task: TaskId, device: DeviceId) -> Cost {
        self.graph.tasks[task].time[device].unwrap_or(0)
    }

    /// What each device would take to run all the tasks that it can.
    pub fn total_times(&self) -> PerDevice<Cost> {
        let mut totals: PerDevice<Cost> = filled(0, self.device_count());
        for task in &self.graph.tasks {
            for (total, time) in totals.iter_mut().zip(&task.time) {
                *total += time.unwrap_or(0);
            }
        }
        totals
    }

    /// What a task adds to a device's load wherever the others go: its time, and its own inputs and outputs.
    #[inline]
    pub fn own_load(&self, task: TaskId, device: DeviceId) -> Load {
        let buffers = &self.graph.buffers;
        Load {
            run: self.time(task, device),
            copy_in: self.own_inputs[task].iter().map(|input| buffers[*input].h2d[device]).sum(),
            copy_out: self.outputs[task].iter().map(|output| buffers[*output].d2h[device]).sum(),
        }
    }

    #[inline]
    pub fn capacity(&self, device: DeviceId) -> u64 {
        self.graph.devices[device].memory.unwrap_or(u64::MAX)
    }

    /// The twin that stands for all of a device's twins.
    #[inline]
    pub fn first_twin(&self, device: DeviceId) -> DeviceId {
        self.twins[device].first().expect("a device is its own twin")
    }

    /// Keeps only the first of each set of twins among `devices`.
    pub fn distinct(&self, devices: DeviceSet) -> DeviceSet {
        devices.filter(|device| (self.twins[device] & devices).first() == Some(device))
    }

    /// The unused devices that are worth trying next.
    pub fn fresh(&self, used: DeviceSet) -> DeviceSet {
        if used.len() < self.max_devices { self.distinct(self.all_devices() - used) } else { DeviceSet::EMPTY }
    }

    /// The original tasks that each of `graph`'s stands for.
    pub fn members(&self) -> PerTask<Vec<TaskId>> {
        let mut members: PerTask<Vec<TaskId>> = filled(Vec::new(), self.task_count());
        for (original, merged) in self.merged_into.iter_enumerated() {
            members[*merged].push(original);
        }
        members
    }

    /// A placement of `graph` as one of the original tasks.
    pub fn expand(&self, placement: &Placement) -> Placement {
        Placement {
            devices: self.merged_into.iter().map(|task| placement.devices[*task]).collect(),
            starts: self.merged_into.iter().filter_map(|task| placement.starts.get(*task).copied()).collect(),
            teams: placement.teams.clone(),
        }
    }

    /// A placement of the original tasks as one of `graph`.
    pub fn contract(&self, placement: &Placement) -> Placement {
        let mut devices: PerTask<DeviceId> = filled(DeviceId(0), self.task_count());
        for (task, device) in self.merged_into.iter().zip(&placement.devices) {
            devices[*task] = *device;
        }
        let mut starts: PerTask<Cost> = filled(0, placement.starts.len());
        for (task, start) in self.merged_into.iter().zip(&placement.starts) {
            starts[*task] = *start;
        }
        Placement { devices, starts, teams: placement.teams.clone() }
    }

    /// A poller for a loop whose step is at worst one pass over the graph.
    pub fn poller(&self, stop: &Stop) -> Poller {
        Poller::new(stop, self.size)
    }

    /// The stop for work that takes a few passes over the graph. On a small graph such work is always finished, so
    /// that its result does not depend on the clock.
    pub fn stop_if_large(&self, stop: &Stop) -> Stop {
        if self.size > MAX_SMALL_SIZE { stop.clone() } else { Stop::default() }
    }
}

/// Whether `stop` has fired on a graph so large that even preparing it again would overrun the time limit.
pub(crate) fn is_out_of_time(graph: &CostGraph, stop: &Stop) -> bool {
    stop.is_due() && size(graph) > MAX_SMALL_SIZE
}

/// About how many operations one pass over a graph takes, if it looks at every device.
fn size(graph: &CostGraph) -> usize {
    let reads: usize = graph.buffers.iter().map(|buffer| buffer.consumers.len()).sum();
    let allocation_uses: usize = graph.allocations.iter().map(|allocation| 1 + allocation.tasks.len()).sum();
    let grouped: usize = graph.together.iter().map(Vec::len).sum();
    (graph.tasks.len() + graph.buffers.len() + reads + allocation_uses + grouped) * graph.devices.len()
}

fn reads(graph: &CostGraph) -> PerTask<Vec<BufferId>> {
    let mut reads: PerTask<Vec<BufferId>> = filled(Vec::new(), graph.tasks.len());
    for (id, buffer) in graph.buffers.iter_enumerated() {
        for &consumer in &buffer.consumers {
            reads[consumer].push(id);
        }
    }
    reads
}

fn writes(graph: &CostGraph) -> PerTask<Vec<BufferId>> {
    let mut writes: PerTask<Vec<BufferId>> = filled(Vec::new(), graph.tasks.len());
    for (id, buffer) in graph.buffers.iter_enumerated() {
        if let Some(producer) = buffer.producer {
            writes[producer].push(id);
        }
    }
    writes
}

fn narrowed(lists: &PerTask<Vec<BufferId>>, keep: impl Fn(BufferId) -> bool) -> PerTask<Vec<BufferId>> {
    lists.iter().map(|list| list.iter().copied().filter(|buffer| keep(*buffer)).collect()).collect()
}

fn successors(graph: &CostGraph, writes: &PerTask<Vec<BufferId>>) -> PerTask<Vec<TaskId>> {
    let readers = |written: &Vec<BufferId>| {
        let mut readers: Vec<_> = written.iter().flat_map(|id| &graph.buffers[*id].consumers).copied().collect();
        readers.sort_unstable();
        readers.dedup();
        readers
    };
    writes.iter().map(readers).collect()
}

fn reversed(successors: &PerTask<Vec<TaskId>>) -> PerTask<Vec<TaskId>> {
    let mut predecessors: PerTask<Vec<TaskId>> = filled(Vec::new(), successors.len());
    for (task, successors) in successors.iter_enumerated() {
        for &successor in successors {
            predecessors[successor].push(task);
        }
    }
    predecessors
}

fn allocations(graph: &CostGraph) -> PerTask<Vec<usize>> {
    let mut allocations: PerTask<Vec<usize>> = filled(Vec::new(), graph.tasks.len());
    for (position, allocation) in graph.allocations.iter().enumerate() {
        for &task in &allocation.tasks {
            allocations[task].push(position);
        }
    }
    allocations
}

/// Every task is on its slowest device, and every buffer is copied to every device.
fn ceiling(graph: &CostGraph) -> Cost {
    let times: Cost = graph.tasks.iter().filter_map(|task| task.time.iter().flatten().max()).sum();
    let copies_in: Cost = graph.buffers.iter().flat_map(|buffer| &buffer.h2d).sum();
    let copies_out: Cost = graph.buffers.iter().filter_map(|buffer| buffer.d2h.iter().max()).sum();
    times + copies_in + copies_out
}
