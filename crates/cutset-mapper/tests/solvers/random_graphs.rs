//! Seeded graphs that have a little of everything.

use cutset_plan::cost_graph::{Cost, CostAllocation, CostBuffer, CostDevice, CostGraph, CostTask};
use cutset_plan::ids::{PerDevice, TaskId};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

const MINUTE: f64 = 6e10;

/// The graph, and the most devices that a placement of it may use.
pub fn random_graph(seed: u64, most_tasks: usize) -> (CostGraph, Option<usize>) {
    let mut draw = Draw::new(seed, most_tasks);
    let devices = draw.devices();
    let tasks = (0..draw.tasks).map(|at| draw.task(at)).collect();
    let mut order: Vec<_> = (0..draw.tasks).map(TaskId).collect();
    order.shuffle(&mut draw.random);
    let buffers = (0..draw.tasks + 2).map(|at| draw.buffer(at, &order)).collect();
    let mut graph = CostGraph::new("random", "ns", devices, tasks, buffers);
    if draw.random.random_bool(0.2) {
        graph.together.push(vec![draw.any_task(), draw.any_task()]);
    }
    let max_devices = draw.random.random_bool(0.2).then(|| draw.random.random_range(1..=draw.devices));
    for at in 0..draw.random.random_range(0..4) {
        graph.allocations.push(draw.allocation(at));
    }
    assert_eq!(graph.mistakes(), [""; 0]);
    (graph, max_devices)
}

/// Draws the parts of a random graph.
struct Draw {
    seed: u64,
    random: Random,
    tasks: usize,
    devices: usize,
    has_twins: bool,
}

impl Draw {
    fn new(seed: u64, most_tasks: usize) -> Self {
        let mut random = Random::seed_from_u64(seed);
        let tasks = random.random_range(1..=most_tasks);
        let devices = random.random_range(1..=4).max(random.random_range(1..=3));
        let has_twins = random.random_bool(0.3);
        Self { seed, random, tasks, devices, has_twins }
    }

    /// By the seed, costs are tiny with ties and zeros, ordinary, of minutes, or anything from nanoseconds to minutes.
    fn cost(&mut self) -> Cost {
        match self.seed % 4 {
            0 => self.random.random_range(0..5),
            1 => self.random.random_range(100..5000),
            2 => (MINUTE * self.random.random_range(0.5..3.0)) as Cost,
            _ => MINUTE.powf(self.random.random()) as Cost,
        }
    }

    fn per_device(&mut self, divisor: Cost) -> PerDevice<Cost> {
        let mut costs: Vec<_> = (0..self.devices).map(|_| self.cost() / divisor).collect();
        if self.has_twins {
            costs[self.devices - 1] = costs[0];
        }
        costs.into()
    }

    fn any_task(&mut self) -> TaskId {
        TaskId(self.random.random_range(0..self.tasks))
    }

    fn devices(&mut self) -> PerDevice<CostDevice> {
        let has_memory = self.random.random_bool(0.3);
        let has_contexts = self.random.random_bool(0.4);
        let capacity = self.random.random_range(6..20);
        let device = |at| CostDevice {
            name: format!("d{at}"),
            context: has_contexts.then(|| format!("c{}", self.random.random_range(0..2))),
            memory: has_memory.then_some(capacity),
            ..CostDevice::default()
        };
        (0..self.devices).map(device).collect()
    }

    fn task(&mut self, at: usize) -> CostTask {
        let times = self.per_device(1);
        CostTask {
            name: format!("t{at}"),
            time: times.into_iter().map(|time| self.random.random_bool(0.95).then_some(time)).collect(),
            memory: self.random.random_range(0..4),
            pin: self.random.random_bool(0.04).then(|| format!("d{}", self.random.random_range(0..self.devices))),
            ..CostTask::default()
        }
    }

    /// The buffer goes forward in `order`.
    fn buffer(&mut self, at: usize, order: &[TaskId]) -> CostBuffer {
        let first = self.random.random_range(0..=self.tasks);
        let consumers: Vec<_> = order[first..].iter().copied().filter(|_| self.random.random_bool(0.45)).collect();
        CostBuffer {
            name: format!("b{at}"),
            producer: first.checked_sub(1).map(|at| order[at]),
            h2d: self.per_device(2),
            d2h: self.per_device(2),
            output: consumers.is_empty() || self.random.random_bool(0.15),
            bytes: self.random.random_range(0..3),
            consumers,
        }
    }

    fn allocation(&mut self, at: usize) -> CostAllocation {
        CostAllocation {
            name: format!("a{at}"),
            tasks: (0..self.tasks).map(TaskId).filter(|_| self.random.random_bool(0.4)).collect(),
            bytes: (0..self.devices).map(|_| if at == 0 { 3 } else { self.random.random_range(0..8) }).collect(),
        }
    }
}
