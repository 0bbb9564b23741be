//! The devices' loads under a partial placement, kept up to date as tasks move.

use cutset_plan::cost_graph::Cost;

use crate::Mode;
use crate::problem::{Devices, Problem, members};

pub(crate) const UNPLACED: usize = usize::MAX;

#[derive(Clone)]
pub(crate) struct Loads<'a> {
    problem: &'a Problem,
    pub on: Vec<usize>,
    /// For each device: running, copying in, and copying out.
    parts: Vec<[Cost; 3]>,
    memory: Vec<u64>,
    pub tasks_on: Vec<usize>,
    /// For each buffer and device, the consumers there.
    readers: Vec<u32>,
    /// For each buffer, the devices with any.
    read_on: Vec<Devices>,
    /// For each allocation and device, its tasks there.
    allocation_users: Vec<u32>,
    pub copies: usize,
    /// Tasks on a device that cannot run them.
    pub misplaced: usize,
}

impl<'a> Loads<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let devices = problem.devices();
        let buffers = problem.graph.buffers.len();
        Self {
            problem,
            on: vec![UNPLACED; problem.tasks()],
            parts: vec![[0; 3]; devices],
            memory: vec![0; devices],
            tasks_on: vec![0; devices],
            readers: vec![0; buffers * devices],
            read_on: vec![0; buffers],
            allocation_users: vec![0; problem.graph.allocations.len() * devices],
            copies: 0,
            misplaced: 0,
        }
    }

    pub fn of(problem: &'a Problem, devices: &[usize]) -> Self {
        let mut loads = Self::new(problem);
        devices.iter().enumerate().for_each(|(task, device)| loads.place(task, *device));
        loads
    }

    /// Moves a task, also from or to [`UNPLACED`].
    pub fn place(&mut self, task: usize, device: usize) {
        let (problem, old) = (self.problem, self.on[task]);
        for &buffer in &problem.reads[task] {
            let (readers, mut read_on) = (&mut self.readers[buffer * problem.devices()..], self.read_on[buffer]);
            if old != UNPLACED {
                readers[old] -= 1;
                read_on &= !(Devices::from(readers[old] == 0) << old);
            }
            if device != UNPLACED {
                readers[device] += 1;
                read_on |= 1 << device;
            }
            if read_on != self.read_on[buffer] {
                self.count_buffer::<false>(buffer);
                self.read_on[buffer] = read_on;
                self.count_buffer::<true>(buffer);
            }
        }
        self.count_task::<false>(task);
        self.on[task] = device;
        self.count_task::<true>(task);
    }

    pub fn load(&self, device: usize) -> Cost {
        self.problem.load(self.parts[device])
    }

    pub fn running(&self, device: usize) -> Cost {
        self.parts[device][0]
    }

    /// The period, or else the sum of the loads. Placing more tasks never lowers it.
    pub fn value(&self) -> Cost {
        let loads = (0..self.parts.len()).map(|device| self.load(device));
        if let Mode::Throughput { .. } = self.problem.mode { loads.max().unwrap_or(0) } else { loads.sum() }
    }

    /// The memory past the devices' capacities, as shares of them.
    pub fn overflow(&self) -> f64 {
        let past = |(device, used): (usize, &u64)| {
            used.checked_sub(self.problem.capacity(device)).map(|past| past as f64 / (*used).max(1) as f64)
        };
        self.memory.iter().enumerate().filter_map(past).sum()
    }

    pub fn used(&self) -> Devices {
        self.tasks_on.iter().rev().fold(0, |used, tasks| used << 1 | Devices::from(*tasks > 0))
    }

    /// It does not look at the order of stages.
    pub fn fits(&self) -> bool {
        self.misplaced == 0 && self.overflow() == 0.0 && self.used().count_ones() as usize <= self.problem.max_devices
    }

    fn count_task<const ADD: bool>(&mut self, task: usize) {
        let (problem, device) = (self.problem, self.on[task]);
        problem.writes[task].iter().for_each(|buffer| self.count_buffer::<ADD>(*buffer));
        if device != UNPLACED {
            change::<ADD, _>(&mut self.parts[device][0], problem.time(task, device));
            change::<ADD, _>(&mut self.memory[device], problem.graph.tasks[task].memory);
            change::<ADD, _>(&mut self.tasks_on[device], 1);
            change::<ADD, _>(&mut self.misplaced, usize::from(problem.able[task] >> device & 1 == 0));
            if !self.allocation_users.is_empty() {
                self.count_allocations::<ADD>(task, device);
            }
        }
    }

    /// An allocation comes with the first of its tasks on a device, and goes with the last.
    fn count_allocations<const ADD: bool>(&mut self, task: usize, device: usize) {
        let problem = self.problem;
        for &at in &problem.allocations[task] {
            let users = &mut self.allocation_users[at * problem.devices() + device];
            change::<ADD, _>(users, 1);
            if *users == u32::from(ADD) {
                change::<ADD, _>(&mut self.memory[device], problem.graph.allocations[at].bytes[device]);
            }
        }
    }

    /// A buffer counts once its producer is placed.
    fn count_buffer<const ADD: bool>(&mut self, at: usize) {
        let (buffer, read_on) = (&self.problem.graph.buffers[at], self.read_on[at]);
        let (foreign, holders) = match buffer.producer.map(|producer| self.on[producer]) {
            Some(UNPLACED) => return,
            None => (read_on, read_on),
            Some(source) => {
                let foreign = read_on & !self.problem.peers[source];
                if foreign != 0 || buffer.output {
                    change::<ADD, _>(&mut self.parts[source][2], buffer.d2h[source]);
                    change::<ADD, _>(&mut self.copies, 1);
                }
                (foreign, read_on | 1 << source)
            }
        };
        for device in members(foreign) {
            change::<ADD, _>(&mut self.parts[device][1], buffer.h2d[device]);
            change::<ADD, _>(&mut self.copies, 1);
        }
        if buffer.bytes > 0 {
            members(holders).for_each(|device| change::<ADD, _>(&mut self.memory[device], buffer.bytes));
        }
    }
}

#[inline]
fn change<const ADD: bool, T: std::ops::AddAssign + std::ops::SubAssign>(total: &mut T, amount: T) {
    if ADD { *total += amount } else { *total -= amount }
}
