//! What the tasks on one device can add up to, with one choice for each.
//!
//! It is the dynamic program of Nemhauser and Ullmann (1969): after each task, only the sums that no other beats in
//! time, work and memory are kept.

use cutset_plan::cost_graph::{Cost, Energy, Pick};
use cutset_plan::ids::{PerTask, TaskId};

/// Past so many sums, some are dropped.
const MAX_SUMS: usize = 20_000;

/// One way to run one task.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub pick: Pick,
    pub amounts: Amounts,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Amounts {
    pub time: Cost,
    pub work: Energy,
    /// Beyond the task's least. It is 0 on a device without a limit.
    pub memory: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub amounts: Amounts,
    /// Its position before the last task was added, and that task's pick.
    before: usize,
    pick: Pick,
}

/// The sums after each of the device's tasks so far.
#[derive(Default)]
pub(super) struct Sums {
    levels: Vec<Level>,
    /// Whether any was ever dropped that no other beats.
    pub has_dropped_some: bool,
}

struct Level {
    task: TaskId,
    /// By rising time.
    sums: Vec<Sum>,
}

const NOTHING: [Sum; 1] = [Sum { amounts: Amounts { time: 0, work: 0, memory: 0 }, before: 0, pick: None }];

impl Sums {
    pub fn current(&self) -> &[Sum] {
        self.levels.last().map_or(&NOTHING, |level| &level.sums)
    }

    pub fn push(&mut self, task: TaskId, ways: &[Way]) {
        let mut sums = Vec::with_capacity(ways.len() * self.current().len());
        for &Way { pick, amounts: added } in ways {
            for (before, Sum { amounts, .. }) in self.current().iter().enumerate() {
                let Amounts { time, work, memory } = amounts;
                let amounts =
                    Amounts { time: time + added.time, work: work + added.work, memory: memory + added.memory };
                sums.push(Sum { amounts, before, pick });
            }
        }
        if ways.len() > 1 {
            // A stable sort merges the runs that are in order.
            sums.sort_by_key(|sum| sum.amounts);
            keep_the_unbeaten(&mut sums);
        }
        if sums.len() > MAX_SUMS {
            self.has_dropped_some = true;
            let last = sums[sums.len() - 1];
            sums = sums.iter().copied().step_by(sums.len().div_ceil(MAX_SUMS)).chain([last]).collect();
        }
        self.levels.push(Level { task, sums });
    }

    pub fn pop(&mut self) {
        self.levels.pop();
    }

    /// Writes the picks that make up the current sum at `position`.
    pub fn write_picks(&self, mut position: usize, picks: &mut PerTask<Pick>) {
        for Level { task, sums } in self.levels.iter().rev() {
            picks[*task] = sums[position].pick;
            position = sums[position].before;
        }
    }
}

/// The sums are sorted, so only an earlier one can beat a later one.
fn keep_the_unbeaten(sums: &mut Vec<Sum>) {
    let mut leanest: Vec<Amounts> = Vec::new();
    let is_as_lean = |one: &Amounts, other: &Amounts| one.work <= other.work && one.memory <= other.memory;
    sums.retain(|Sum { amounts, .. }| {
        let is_beaten = leanest.iter().any(|earlier| is_as_lean(earlier, amounts));
        if !is_beaten {
            leanest.retain(|earlier| !is_as_lean(amounts, earlier));
            leanest.push(*amounts);
        }
        !is_beaten
    });
}
