//! Checks that a cost graph is fit for the mapper.

use std::fmt;

use rustc_hash::FxHashSet;

use super::{Alternative, CostDevice, CostGraph, MAX_TASKS};
use crate::DeviceSet;
use crate::ids::TaskId;

const MAX_DEVICES: usize = DeviceSet::CAPACITY;
/// The limit on all costs together, and on all sizes together. It keeps every sum exact, also as a float.
const MAX_TOTAL: u128 = 1 << 53;
/// A script that makes one mistake makes it in every entry.
const MAX_LISTED: usize = 100;

impl CostGraph {
    /// What makes this graph unfit for the mapper. Only the first of very many mistakes are listed.
    pub fn mistakes(&self) -> Vec<String> {
        let devices = self.devices.len();
        let tasks = self.tasks.len();
        if !(1..=MAX_DEVICES).contains(&devices) || !(1..=MAX_TASKS).contains(&tasks) {
            return vec![format!(
                "a graph has 1 to {MAX_DEVICES} devices and 1 to {MAX_TASKS} tasks, not {devices} and {tasks}"
            )];
        }

        let mut mistakes = Mistakes::default();
        self.check_names(&mut mistakes);
        self.check_lengths(&mut mistakes);
        self.check_pins(&mut mistakes);
        self.check_task_numbers(&mut mistakes);
        if self.total_cost().max(self.total_size()) > MAX_TOTAL {
            mistakes.add(format_args!("the costs or the sizes add up past the limit of 2^53; use a coarser unit"));
        }
        self.check_alternatives(&mut mistakes);
        self.check_energies(&mut mistakes);
        if mistakes.listed.is_empty()
            && let Err(task) = self.topological_order()
        {
            mistakes.add(format_args!("the tasks form a cycle, which `{}` is on", self.tasks[task].name));
        }
        mistakes.into_messages()
    }

    fn check_names(&self, mistakes: &mut Mistakes) {
        let devices = self.devices.iter().map(|device| ("devices", &device.name));
        let tasks = self.tasks.iter().map(|task| ("tasks", &task.name));
        let mut seen = FxHashSet::default();
        for (what, name) in devices.chain(tasks) {
            if !seen.insert((what, name)) {
                mistakes.add(format_args!("two {what} are named `{name}`"));
            }
        }
    }

    /// Some lists must have an entry for each device.
    fn check_lengths(&self, mistakes: &mut Mistakes) {
        let devices = self.devices.len();
        let mut check = |owner: ListEntry, key: &str, length: usize| {
            if length != devices {
                mistakes.add(format_args!("`{key}` of {owner} has {length} entries for {devices} devices"));
            }
        };
        for (position, task) in self.tasks.iter().enumerate() {
            check(ListEntry { kind: "task", position, name: &task.name }, "time", task.time.len());
            if !task.energy.is_empty() {
                check(ListEntry { kind: "task", position, name: &task.name }, "energy", task.energy.len());
            }
        }
        for (position, buffer) in self.buffers.iter().enumerate() {
            let owner = ListEntry { kind: "buffer", position, name: &buffer.name };
            check(owner, "h2d", buffer.h2d.len());
            check(owner, "d2h", buffer.d2h.len());
        }
        for (position, allocation) in self.allocations.iter().enumerate() {
            check(ListEntry { kind: "allocation", position, name: &allocation.name }, "bytes", allocation.bytes.len());
        }
    }

    fn check_pins(&self, mistakes: &mut Mistakes) {
        for task in &self.tasks {
            if let Some(pin) = &task.pin
                && self.device_named(pin).is_none()
            {
                mistakes.add(format_args!("`{}` is pinned to `{pin}`, which is not a device", task.name));
            }
        }
    }

    fn check_alternatives(&self, mistakes: &mut Mistakes) {
        for task in &self.tasks {
            let name = &task.name;
            for Alternative { device, .. } in &task.alternatives {
                if self.device_named(device).is_none() {
                    mistakes.add(format_args!("`{name}` has an alternative on `{device}`, which is not a device"));
                }
            }
        }
    }

    fn check_energies(&self, mistakes: &mut Mistakes) {
        for CostDevice { name, power, idle_power, .. } in &self.devices {
            if *idle_power < 0.0 || power.is_some_and(|power| power < *idle_power) {
                mistakes.add(format_args!("`{name}` needs an `idle_power` from 0 up to its `power`"));
            }
        }
        let own = self.tasks.iter().flat_map(|task| task.energy.iter().flatten().copied());
        let stated = own.chain(self.alternatives().filter_map(|alternative| alternative.energy));
        let power: f64 = self.devices.iter().map(|device| device.power.unwrap_or(device.idle_power)).sum();
        let total = stated.map(|energy| energy as f64).sum::<f64>() + power * self.total_cost() as f64;
        if total > MAX_TOTAL as f64 {
            mistakes.add(format_args!("the energies add up past the limit of 2^53; use a coarser unit"));
        }
    }

    fn alternatives(&self) -> impl Iterator<Item = &Alternative> {
        self.tasks.iter().flat_map(|task| &task.alternatives)
    }

    fn check_task_numbers(&self, mistakes: &mut Mistakes) {
        let last = self.tasks.len() - 1;
        let mut check = |owner: ListEntry, tasks: &[TaskId]| {
            for TaskId(task) in tasks.iter().filter(|task| task.0 > last) {
                mistakes.add(format_args!("{owner} refers to task {task}, but they are numbered 0 to {last}"));
            }
        };
        for (position, buffer) in self.buffers.iter().enumerate() {
            let owner = ListEntry { kind: "buffer", position, name: &buffer.name };
            check(owner, buffer.producer.as_slice());
            check(owner, &buffer.consumers);
        }
        for (position, allocation) in self.allocations.iter().enumerate() {
            check(ListEntry { kind: "allocation", position, name: &allocation.name }, &allocation.tasks);
        }
        for (position, group) in self.together.iter().enumerate() {
            check(ListEntry { kind: "group", position, name: "together" }, group);
        }
    }

    fn total_cost(&self) -> u128 {
        let times = self.tasks.iter().flat_map(|task| task.time.iter().flatten());
        let copies = self.buffers.iter().flat_map(|buffer| buffer.h2d.iter().chain(&buffer.d2h));
        times
            .chain(copies)
            .chain(self.alternatives().map(|alternative| &alternative.time))
            .map(|cost| u128::from(*cost))
            .sum()
    }

    fn total_size(&self) -> u128 {
        let tasks = self.tasks.iter().map(|task| task.memory);
        let buffers = self.buffers.iter().map(|buffer| buffer.bytes);
        let allocations = self.allocations.iter().filter_map(|allocation| allocation.bytes.iter().copied().max());
        tasks
            .chain(buffers)
            .chain(allocations)
            .chain(self.alternatives().filter_map(|alternative| alternative.memory))
            .map(u128::from)
            .sum()
    }
}

#[derive(Default)]
struct Mistakes {
    listed: Vec<String>,
    unlisted: usize,
}

impl Mistakes {
    fn add(&mut self, message: fmt::Arguments) {
        if self.listed.len() < MAX_LISTED {
            self.listed.push(message.to_string());
        } else {
            self.unlisted += 1;
        }
    }

    fn into_messages(mut self) -> Vec<String> {
        if self.unlisted > 0 {
            self.listed.push(format!("and {} more mistakes", self.unlisted));
        }
        self.listed
    }
}

/// An entry of one of the graph's lists. A message gives its name, or its position if it has no name.
#[derive(Clone, Copy)]
struct ListEntry<'a> {
    kind: &'static str,
    position: usize,
    name: &'a str,
}

impl fmt::Display for ListEntry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name {
            "" => write!(f, "{} {}", self.kind, self.position),
            name => write!(f, "`{name:.200}`"),
        }
    }
}
