//! Placing a cost graph's tasks on its devices, as an integer program.
//!
//! **Variables.** `on[t, d]` is 1 if task t runs on device d. `value` is the period, the latency or the makespan.
//!
//! **Every mode** places each task once, keeps groups together, fits each device's memory, and uses no more devices
//! than allowed. `loads` adds the rows of throughput and latency, and `schedule` those of the makespan.
//!
//! **Numbers.** Costs are scaled so that the cutoff is at most 1000, since HiGHS's tolerances are absolute. Every
//! rounding loosens the program, so what it proves impossible is impossible; what it finds must be scored again.

mod loads;
mod schedule;

use cutset_plan::cost_graph::{Cost, CostGraph};

use crate::program::{Linear, Program};

const LARGEST_SCALED_VALUE: f64 = 1000.0;
/// A smaller scaled cost counts as zero, and a scaled bound is trusted only to within this.
const MARGIN: f64 = 1e-4;

#[derive(Debug, Clone, Copy)]
pub enum Objective<'a> {
    Period { overlap: bool, stages: Stages<'a> },
    Latency,
    Makespan,
}

#[derive(Debug, Clone, Copy)]
pub enum Stages<'a> {
    /// These devices are the first stages, in this order, and any others come later in no order. With all devices
    /// this is one stage for each, and with none it is any number.
    Ordered(&'a [usize]),
    /// One stage for each device, in an order that the program chooses. It is much slower to solve.
    AnyOrder,
}

#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    /// Its pins are already in its times.
    pub graph: &'a CostGraph,
    pub objective: Objective<'a>,
    pub max_devices: usize,
    /// Only placements of at most this value are wanted.
    pub cutoff: Cost,
    /// Whether to keep the graph's own unit, as a file for people should.
    pub unscaled: bool,
}

#[derive(Debug, Clone)]
pub struct Mapping {
    pub program: Program,
    on: Vec<Vec<Linear>>,
    /// For the makespan: which of two tasks goes first.
    orderings: Vec<Linear>,
    scale: f64,
}

impl Mapping {
    pub fn encode(question: &Question) -> Self {
        let (graph, cutoff) = (question.graph, question.cutoff as f64);
        let scale = if question.unscaled { 1.0 } else { (LARGEST_SCALED_VALUE / cutoff).min(1.0) };
        let mut program = Program::new(format!("Placement of {}, in {}", graph.name, graph.unit));
        let limit = cutoff * scale + if question.unscaled { 0.0 } else { MARGIN };
        let value = program.continuous("value".into(), 0.0, limit);
        program.objective = value.clone();
        let mut encoder = Encoder { question, graph, program, value, limit, scale, on: Vec::new(), by: Vec::new() };

        encoder.place_each_task_once();
        encoder.keep_groups_together();
        encoder.fit_device_memory();
        encoder.limit_the_devices_used();
        let orderings = match question.objective {
            Objective::Makespan => encoder.schedule(),
            _ => {
                encoder.keep_stages_feed_forward();
                encoder.bound_value_by_loads();
                Default::default()
            }
        };
        Self { program: encoder.program, on: encoder.on, orderings, scale }
    }

    pub fn devices(&self, columns: &[f64]) -> Vec<usize> {
        let device =
            |on: &Vec<Linear>| (0..on.len()).max_by(|a, b| on[*a].value(columns).total_cmp(&on[*b].value(columns)));
        self.on.iter().map(|on| device(on).expect("a graph has a device")).collect()
    }

    /// For the makespan: the pairs `(a, b)` of independent tasks in which a goes first, if they share a device.
    pub fn precedences(&self, graph: &CostGraph, columns: &[f64]) -> Vec<(usize, usize)> {
        let oriented =
            |((a, b), first): ((usize, usize), &Linear)| if first.value(columns) > 0.5 { (a, b) } else { (b, a) };
        schedule::independent_pairs(graph).into_iter().zip(&self.orderings).map(oriented).collect()
    }

    /// What a bound on the scaled value proves.
    pub fn proven(&self, bound: f64) -> Cost {
        ((bound - MARGIN) / self.scale).ceil() as Cost
    }

    /// Rules out a solution that only the solver's tolerances let in: any with the same tasks on the devices that
    /// `matter`, and in the same order.
    pub fn exclude(&mut self, graph: &CostGraph, columns: &[f64], matter: u64) {
        let devices = self.devices(columns);
        let differs = |variable: &Linear| {
            if variable.value(columns) > 0.5 { Linear::from(1.0) - variable.clone() } else { variable.clone() }
        };
        let placed = self
            .on
            .iter()
            .flat_map(|on| on.iter().enumerate().filter(|(device, _)| matter >> device & 1 == 1).map(|(_, on)| on));
        let pairs = if self.orderings.is_empty() { Vec::new() } else { schedule::independent_pairs(graph) };
        let ordered =
            pairs.iter().zip(&self.orderings).filter(|((a, b), _)| devices[*a] == devices[*b]).map(|(_, first)| first);
        self.program.at_most("differ".into(), 1.0.into(), placed.chain(ordered).map(differs).sum());
    }
}

struct Encoder<'a> {
    question: &'a Question<'a>,
    graph: &'a CostGraph,
    program: Program,
    value: Linear,
    /// The upper bound of `value`.
    limit: f64,
    scale: f64,
    on: Vec<Vec<Linear>>,
    /// `by[t][s]` is 1 if task t is in ordered stage s or an earlier one.
    by: Vec<Vec<Linear>>,
}

impl Encoder<'_> {
    /// Ordered stages have `by` as their variables, because branching on one cuts the graph in two.
    fn place_each_task_once(&mut self) {
        let order = if let Objective::Period { stages: Stages::Ordered(order), .. } = self.question.objective {
            order
        } else {
            &[]
        };
        for task in &self.graph.tasks {
            let is_open = |device: &usize| task.time[*device].is_some_and(|time| time <= self.question.cutoff);
            let unordered: Vec<_> =
                (0..task.time.len()).filter(|device| is_open(device) && !order.contains(device)).collect();
            let (mut on, mut by, mut so_far) =
                (vec![Linear::default(); task.time.len()], Vec::new(), Linear::default());
            for (stage, device) in order.iter().enumerate() {
                if is_open(device) {
                    let is_last = unordered.is_empty() && !order[stage + 1..].iter().any(is_open);
                    let name = format!("by_{}_{}", task.name, self.graph.devices[*device].name);
                    let reached = if is_last { 1.0.into() } else { self.program.binary(name.clone()) };
                    on[*device] = reached.clone() - so_far.clone();
                    if !is_last && !so_far.terms.is_empty() {
                        self.program.at_most(format!("rising_{name}"), so_far, reached.clone());
                    }
                    so_far = reached;
                }
                by.push(so_far.clone());
            }
            for device in &unordered {
                let name = format!("on_{}_{}", task.name, self.graph.devices[*device].name);
                on[*device] =
                    if unordered.len() == 1 { Linear::from(1.0) - so_far.clone() } else { self.program.binary(name) };
            }
            self.program.equal(format!("once_{}", task.name), on.iter().cloned().sum(), 1.0.into());
            self.on.push(on);
            self.by.push(by);
        }
    }

    fn keep_groups_together(&mut self) {
        for pair in self.graph.together.iter().flat_map(|group| group.windows(2)) {
            for (a, b) in self.on[pair[0]].iter().zip(&self.on[pair[1]]) {
                self.program.equal(format!("together_{}", self.graph.tasks[pair[1]].name), a.clone(), b.clone());
            }
        }
    }

    fn fit_device_memory(&mut self) {
        for (device, own) in self.graph.devices.iter().enumerate() {
            let Some(capacity) = own.memory else { continue };
            // In thousandths of the capacity, since bytes are too large a number for the solver.
            let share = |bytes: u64| {
                Some((bytes as f64 / (capacity as f64).max(0.5) * 1000.0).min(2000.0))
                    .filter(|share| *share >= MARGIN)
                    .unwrap_or(0.0)
            };
            let mut used: Linear =
                self.graph.tasks.iter().zip(&self.on).map(|(task, on)| on[device].clone() * share(task.memory)).sum();
            for buffer in self.graph.buffers.iter().filter(|buffer| share(buffer.bytes) > 0.0) {
                let users = buffer
                    .producer
                    .iter()
                    .chain(&buffer.consumers)
                    .map(|task| (self.on[*task][device].clone(), Linear::default()));
                used = used
                    + self.any(format!("holds_{}_{}", own.name, buffer.name), users.collect()) * share(buffer.bytes);
            }
            for allocation in self.graph.allocations.iter().filter(|allocation| share(allocation.bytes[device]) > 0.0) {
                let users = allocation.tasks.iter().map(|task| (self.on[*task][device].clone(), Linear::default()));
                let is_allocated = self.any(format!("allocates_{}_{}", own.name, allocation.name), users.collect());
                used = used + is_allocated * share(allocation.bytes[device]);
            }
            self.program.at_most(format!("memory_{}", own.name), used, (1000.0 + MARGIN).into());
        }
    }

    fn limit_the_devices_used(&mut self) {
        if self.question.max_devices < self.graph.devices.len() {
            let devices = self.graph.devices.len();
            let mut is_used = |device: usize| {
                let tasks = self.on.iter().map(|on| (on[device].clone(), Linear::default())).collect();
                self.any(format!("uses_{}", self.graph.devices[device].name), tasks)
            };
            let used = (0..devices).map(&mut is_used).sum();
            self.program.at_most("max_devices".into(), used, (self.question.max_devices as f64).into());
        }
    }

    /// An expression that is at least 1 if, for some pair, the first is 1 and the second is 0.
    fn any(&mut self, name: String, mut cases: Vec<(Linear, Linear)>) -> Linear {
        let (zero, one) = (Linear::default(), Linear::from(1.0));
        cases.retain(|(holds, unless)| *holds != zero && *unless != one);
        match &cases[..] {
            [] => zero,
            [(holds, unless)] if *unless == zero => holds.clone(),
            _ if cases.contains(&(one.clone(), zero)) => one,
            _ => {
                let variable = self.program.continuous(name.clone(), 0.0, 1.0);
                cases.into_iter().for_each(|(holds, unless)| {
                    self.program.at_most(format!("set_{name}"), holds - unless, variable.clone())
                });
                variable
            }
        }
    }

    /// 1 if the task is on a device in the same context as `device`.
    fn near(&self, task: usize, device: usize) -> Linear {
        let peers = self.on[task].iter().enumerate().filter(|(other, _)| self.graph.share_context(device, *other));
        peers.map(|(_, on)| on.clone()).sum::<Linear>().merged()
    }

    /// Any cost above the cutoff rules a placement out equally well.
    fn scaled(&self, cost: Cost) -> f64 {
        Some((cost as f64 * self.scale).min(2.0 * self.limit + 1.0)).filter(|scaled| *scaled >= MARGIN).unwrap_or(0.0)
    }

    /// The one of `costs` that belongs to the task's device.
    fn cost_on(&self, task: usize, cost: impl Fn(usize) -> Cost) -> Linear {
        self.on[task].iter().enumerate().map(|(device, on)| on.clone() * self.scaled(cost(device))).sum()
    }
}
