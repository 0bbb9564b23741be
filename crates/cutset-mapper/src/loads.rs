//! The devices' loads under a partial placement, kept up to date as tasks move.

use std::ops::{AddAssign, SubAssign};

use cutset_plan::DeviceSet;
use cutset_plan::cost_graph::{Cost, Load};
use cutset_plan::ids::{BufferId, DeviceId, PerBuffer, PerDevice, PerTask, TaskId, filled};

use crate::problem::Problem;

/// The device of a task that has none yet. It lets a complete placement be used as it is, with no conversion.
const UNPLACED: DeviceId = DeviceId(usize::MAX);
/// The two directions in which a task or a buffer is counted.
const ADD: bool = true;
const REMOVE: bool = false;

#[derive(Clone)]
pub(crate) struct Loads<'a> {
    problem: &'a Problem,
    on: PerTask<DeviceId>,
    loads: PerDevice<Load>,
    memory: PerDevice<u64>,
    tasks_on: PerDevice<usize>,
    /// How many of a buffer's consumers are on a device, in a row for each buffer.
    readers: Vec<u32>,
    /// The devices with any of a buffer's consumers.
    read_on: PerBuffer<DeviceSet>,
    /// How many of an allocation's tasks are on a device, in a row for each allocation.
    allocation_users: Vec<u32>,
    pub copies: usize,
    /// How many tasks are on a device that cannot run them.
    pub misplaced: usize,
}

impl<'a> Loads<'a> {
    /// No task is placed yet.
    pub fn new(problem: &'a Problem) -> Self {
        let devices = problem.device_count();
        let buffers = problem.graph.buffers.len();
        Self {
            problem,
            on: filled(UNPLACED, problem.task_count()),
            loads: filled(Load::default(), devices),
            memory: filled(0, devices),
            tasks_on: filled(0, devices),
            readers: vec![0; buffers * devices],
            read_on: filled(DeviceSet::EMPTY, buffers),
            allocation_users: vec![0; problem.graph.allocations.len() * devices],
            copies: 0,
            misplaced: 0,
        }
    }

    pub fn of(problem: &'a Problem, devices: &PerTask<DeviceId>) -> Self {
        let mut loads = Self::new(problem);
        for (task, &device) in devices.iter_enumerated() {
            loads.place(task, device);
        }
        loads
    }

    /// The entry of a task that is not placed is no device.
    #[inline]
    pub fn devices(&self) -> &PerTask<DeviceId> {
        &self.on
    }

    #[inline]
    pub fn device_of(&self, task: TaskId) -> Option<DeviceId> {
        Some(self.on[task]).filter(|device| *device != UNPLACED)
    }

    #[inline]
    pub fn is_placed(&self, task: TaskId) -> bool {
        self.on[task] != UNPLACED
    }

    /// Puts a task on a device, and takes it off the one that it was on.
    pub fn place(&mut self, task: TaskId, device: DeviceId) {
        let old = self.on[task];
        for &buffer in &self.problem.reads[task] {
            self.move_reader(buffer, old, device);
        }
        self.count_task::<REMOVE>(task);
        self.on[task] = device;
        self.count_task::<ADD>(task);
    }

    pub fn unplace(&mut self, task: TaskId) {
        self.place(task, UNPLACED);
    }

    /// How long a device's load takes it.
    #[inline]
    pub fn duration(&self, device: DeviceId) -> Cost {
        self.problem.mode.duration(self.loads[device])
    }

    #[inline]
    pub fn load(&self, device: DeviceId) -> Load {
        self.loads[device]
    }

    #[inline]
    pub fn memory(&self, device: DeviceId) -> u64 {
        self.memory[device]
    }

    /// The period, or else the sum of the loads. Placing more tasks never lowers it.
    pub fn value(&self) -> Cost {
        let mode = self.problem.mode;
        let durations = self.loads.iter().map(|load| mode.duration(*load));
        if mode.is_pipelined() { durations.max().unwrap_or(0) } else { durations.sum() }
    }

    /// The memory past the devices' capacities, as shares of what they hold.
    pub fn overflow(&self) -> f64 {
        let share_past = |(device, &held): (DeviceId, &u64)| {
            let past = held.checked_sub(self.problem.capacity(device))?;
            Some(past as f64 / held.max(1) as f64)
        };
        self.memory.iter_enumerated().filter_map(share_past).sum()
    }

    pub fn used(&self) -> DeviceSet {
        self.tasks_on.iter_enumerated().filter(|(_, tasks)| **tasks > 0).map(|(device, _)| device).collect()
    }

    /// Whether the placement keeps every limit but the order of stages.
    pub fn fits(&self) -> bool {
        self.misplaced == 0 && self.overflow() == 0.0 && self.used().len() <= self.problem.max_devices
    }

    #[inline]
    fn move_reader(&mut self, buffer: BufferId, from: DeviceId, to: DeviceId) {
        let readers = &mut self.readers[buffer.0 * self.problem.device_count()..];
        let mut read_on = self.read_on[buffer];
        if from != UNPLACED {
            readers[from.0] -= 1;
            if readers[from.0] == 0 {
                read_on = read_on.without(from);
            }
        }
        if to != UNPLACED {
            readers[to.0] += 1;
            read_on.insert(to);
        }
        if read_on != self.read_on[buffer] {
            self.count_buffer::<REMOVE>(buffer);
            self.read_on[buffer] = read_on;
            self.count_buffer::<ADD>(buffer);
        }
    }

    fn count_task<const ADDS: bool>(&mut self, task: TaskId) {
        let problem = self.problem;
        let Some(device) = self.device_of(task) else { return };
        for &buffer in &problem.writes[task] {
            self.count_buffer::<ADDS>(buffer);
        }
        change::<ADDS, _>(&mut self.loads[device].run, problem.time(task, device));
        change::<ADDS, _>(&mut self.memory[device], problem.graph.tasks[task].memory);
        change::<ADDS, _>(&mut self.tasks_on[device], 1);
        change::<ADDS, _>(&mut self.misplaced, usize::from(!problem.able[task].contains(device)));
        if !self.allocation_users.is_empty() {
            self.count_allocations::<ADDS>(task, device);
        }
    }

    /// An allocation comes with the first of its tasks on a device, and goes with the last.
    fn count_allocations<const ADDS: bool>(&mut self, task: TaskId, device: DeviceId) {
        let problem = self.problem;
        for &allocation in &problem.allocations[task] {
            let users = &mut self.allocation_users[allocation * problem.device_count() + device.0];
            change::<ADDS, _>(users, 1);
            let is_first_or_last = if ADDS { *users == 1 } else { *users == 0 };
            if is_first_or_last {
                change::<ADDS, _>(&mut self.memory[device], problem.graph.allocations[allocation].bytes[device]);
            }
        }
    }

    /// A buffer counts once its producer is placed.
    fn count_buffer<const ADDS: bool>(&mut self, id: BufferId) {
        let buffer = &self.problem.graph.buffers[id];
        let mut far_readers = self.read_on[id];
        let mut holders = self.read_on[id];
        if let Some(producer) = buffer.producer {
            let Some(source) = self.device_of(producer) else { return };
            far_readers = far_readers - self.problem.peers[source];
            holders.insert(source);
            if !far_readers.is_empty() || buffer.output {
                change::<ADDS, _>(&mut self.loads[source].copy_out, buffer.d2h[source]);
                change::<ADDS, _>(&mut self.copies, 1);
            }
        }
        for device in far_readers.iter() {
            change::<ADDS, _>(&mut self.loads[device].copy_in, buffer.h2d[device]);
            change::<ADDS, _>(&mut self.copies, 1);
        }
        if buffer.bytes > 0 {
            for device in holders.iter() {
                change::<ADDS, _>(&mut self.memory[device], buffer.bytes);
            }
        }
    }
}

#[inline]
fn change<const ADDS: bool, T: AddAssign + SubAssign>(total: &mut T, amount: T) {
    if ADDS { *total += amount } else { *total -= amount }
}
