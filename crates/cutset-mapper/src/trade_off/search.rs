//! Branch and bound over the tasks' devices, for the whole front.
//!
//! Once the tasks are placed, the devices choose their configurations apart. So the least work within a period is the
//! sum of each device's, which makes a staircase over the periods. A partial placement's staircase, with the least work
//! of the other tasks, bounds all that follow from it.

use cutset_model::stop::Stop;
use cutset_plan::cost_graph::{Cost, CostGraph, Energy, Load};
use cutset_plan::ids::{DeviceId, PerDevice, PerTask, TaskId, filled};
use rustc_hash::FxHashSet;

use super::Question;
use super::front::{Front, Member};
use super::sums::{Amounts, Sums, Way};
use crate::bounds::WorkBound;
use crate::branching::feeding_back;
use crate::evaluate::evaluate;
use crate::loads::Loads;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::stages::stages;

pub(super) struct FrontSearch<'a> {
    question: &'a Question<'a>,
    front: &'a mut Front,
    fastest: &'a CostGraph,
    /// That of `fastest`. Its tasks may each stand for several.
    problem: Problem,
    members: PerTask<Vec<TaskId>>,
    /// For each original task.
    ways: PerTask<PerDevice<Vec<Way>>>,
    /// The least work of the problem's tasks from each on. There is one more entry, 0.
    work_from: PerTask<Energy>,
    sums: PerDevice<Sums>,
}

/// From this load on, a device can have the sum at `position`, which takes less work than its earlier steps.
#[derive(Clone, Copy)]
struct Step {
    load: Cost,
    work: Energy,
    device: DeviceId,
    position: usize,
}

impl<'a> FrontSearch<'a> {
    pub fn new(question: &'a Question<'a>, fastest: &'a CostGraph, front: &'a mut Front) -> Self {
        let graph = question.graph;
        let mapping = &question.request.mapping;
        let ways_of = |task| graph.device_ids().map(|device| ways(question, task, device)).collect();
        let ways: PerTask<PerDevice<Vec<Way>>> = graph.task_ids().map(ways_of).collect();
        let mut problem = Problem::new(fastest, mapping.mode, mapping.max_devices);
        for (device, twins) in problem.twins.iter_mut_enumerated() {
            let amounts = |ways: &[Way]| ways.iter().map(|way| way.amounts).collect::<Vec<_>>();
            let is_alike = |twin: DeviceId| ways.iter().all(|own| amounts(&own[device]) == amounts(&own[twin]));
            // Devices that are alike in the graph need not be alike in a footprint.
            *twins = twins.filter(|twin| twin == device || (question.footprint.is_none() && is_alike(twin)));
        }
        let members = problem.members();
        let least_work = |task: &TaskId| ways[*task].iter().flatten().map(|way| way.amounts.work).min();
        let mut work_from: PerTask<Energy> = filled(0, members.len() + 1);
        for (task, members) in members.iter_enumerated().rev() {
            work_from[task] = work_from[TaskId(task.0 + 1)] + members.iter().filter_map(least_work).sum::<Energy>();
        }
        let sums = graph.device_ids().map(|_| Sums::default()).collect();
        Self { question, front, fastest, problem, members, ways, work_from, sums }
    }

    pub fn least_work(&self) -> Energy {
        self.work_from[TaskId(0)]
    }

    pub fn has_reached(&self, load: Cost) -> bool {
        self.front.members().iter().any(|member| member.load <= load)
    }

    /// Offers the front all that a placement of the original tasks can be.
    pub fn try_placement(&mut self, placement: &Placement) {
        let is_legal = evaluate(self.fastest, self.problem.mode, placement).is_ok();
        if !is_legal || placement.used().len() > self.problem.max_devices {
            return;
        }
        let devices = self.problem.contract(placement).devices;
        for (task, device) in devices.iter_enumerated() {
            push(&mut self.sums[*device], &self.members[task], &self.ways, *device);
        }
        let loads = Loads::of(&self.problem, &devices);
        let found = self.members_from(&loads);
        self.offer(found);
        for (task, device) in devices.iter_enumerated() {
            pop(&mut self.sums[*device], &self.members[task]);
        }
    }

    /// Tries each device alone, and then every move of one task from a placement of the front.
    pub fn try_neighbours(&mut self, stop: &Stop) {
        for device in self.problem.device_ids().take_while(|_| !stop.is_due()) {
            self.try_placement(&Placement::unscheduled(filled(device, self.ways.len())));
        }
        let mut visited = FxHashSet::default();
        while let Some(centre) = self.front.members().iter().find(|member| !visited.contains(&member.devices.raw)) {
            visited.insert(centre.devices.raw.clone());
            let centre = self.problem.contract(&Placement::unscheduled(centre.devices.clone()));
            for task in self.problem.task_ids() {
                for device in self.problem.able[task].without(centre.devices[task]).iter() {
                    if stop.is_due() {
                        return;
                    }
                    let mut moved = centre.clone();
                    moved.devices[task] = device;
                    self.try_placement(&self.problem.expand(&moved));
                }
            }
        }
    }

    /// Returns whether the front is then complete.
    pub fn run(&mut self, stop: &Stop) -> bool {
        let problem = &self.problem.clone();
        let work_bound = WorkBound::new(problem, stop);
        let mut loads = Loads::new(problem);
        // The devices that are still to be tried, for each task so far.
        let mut open: PerTask<_> = vec![problem.able[TaskId(0)] & problem.fresh(loads.used())].into();
        while let Some(task) = open.last_key() {
            if stop.is_due() {
                return false;
            }
            if let Some(tried) = loads.device_of(task) {
                pop(&mut self.sums[tried], &self.members[task]);
                loads.unplace(task);
            }
            let Some(device) = open[task].first() else {
                open.pop();
                continue;
            };
            open[task] = open[task].without(device);
            loads.place(task, device);
            push(&mut self.sums[device], &self.members[task], &self.ways, device);

            let next = TaskId(task.0 + 1);
            if !loads.fits() || !self.is_promising(&loads, next, &work_bound) {
                continue;
            }
            if next.0 == problem.task_count() {
                let found = self.members_from(&loads);
                self.offer(found);
                continue;
            }
            let mut devices = problem.able[next] & (loads.used() | problem.fresh(loads.used()));
            if problem.mode.is_feed_forward() {
                devices = devices - feeding_back(problem, loads.devices(), next);
            }
            open.push(devices);
        }
        self.sums.iter().all(|sums| !sums.has_dropped_some)
    }

    /// Whether the front lacks anything that the tasks from `next` on might still make of these loads.
    fn is_promising(&self, loads: &Loads, next: TaskId, work_bound: &WorkBound) -> bool {
        let overlaps = self.problem.mode.overlaps();
        let least_load = work_bound
            .bound_after(next, |device| if overlaps { loads.load(device).run } else { loads.duration(device) });
        let mut is_promising = false;
        self.climb(loads, &self.problem.device_ids().map(|device| loads.memory(device)).collect(), |load, work, _| {
            is_promising = is_promising || !self.front.covers(load.max(least_load), work + self.work_from[next]);
        });
        is_promising
    }

    /// What a whole placement has that the front lacks.
    fn members_from(&self, loads: &Loads) -> Vec<Member> {
        let placement = self.problem.expand(&Placement::unscheduled(loads.devices().clone()));
        let memory = match self.question.footprint {
            Some(footprint) => footprint(&stages(self.fastest, &placement)),
            None => crate::evaluate::memory(self.fastest, &placement),
        };
        let mut found = Vec::new();
        self.climb(loads, &memory, |load, work, steps| {
            if !self.front.covers(load, work) {
                let mut picks = filled(None, self.ways.len());
                for step in steps.iter().flatten() {
                    self.sums[step.device].write_picks(step.position, &mut picks);
                }
                found.push(Member { load, work, devices: placement.devices.clone(), picks });
            }
        });
        found
    }

    fn offer(&mut self, found: Vec<Member>) {
        for member in found {
            self.front.offer(member);
        }
    }

    /// Shows `visit` each corner of the staircase: its load, its work, and each device's step. `memory` is what the
    /// devices need with each task's least.
    fn climb(&self, loads: &Loads, memory: &PerDevice<u64>, mut visit: impl FnMut(Cost, Energy, &[Option<Step>])) {
        let mut steps = Vec::new();
        for (device, sums) in self.sums.iter_enumerated() {
            let Some(room) = self.problem.capacity(device).checked_sub(memory[device]) else { return };
            let mut least_work = Energy::MAX;
            for (position, sum) in sums.current().iter().enumerate() {
                let Amounts { time, work, memory } = sum.amounts;
                if memory <= room && work < least_work {
                    let load = self.problem.mode.duration(Load { run: time, ..loads.load(device) });
                    steps.push(Step { load, work, device, position });
                    least_work = work;
                }
            }
        }
        steps.sort_by_key(|step| step.load);
        let mut reached: Vec<Option<Step>> = vec![None; self.sums.len()];
        for at_one_load in steps.chunk_by(|a, b| a.load == b.load) {
            for step in at_one_load {
                reached[step.device.0] = Some(*step);
            }
            if let Some(work) = reached.iter().map(|step| Some(step.as_ref()?.work)).sum() {
                visit(at_one_load[0].load, work, &reached);
            }
        }
    }
}

fn ways(question: &Question, task: TaskId, device: DeviceId) -> Vec<Way> {
    let has_a_limit = question.graph.devices[device].memory.is_some();
    let least_memory = question.least_memory(task);
    let mut ways = Vec::new();
    for choice in question.graph.choices(task, device) {
        let memory = if has_a_limit { choice.memory - least_memory } else { 0 };
        let amounts = Amounts { time: choice.time, work: choice.energy.unwrap_or(0), memory };
        ways.push(Way { pick: choice.pick, amounts });
    }
    ways
}

fn push(sums: &mut Sums, tasks: &[TaskId], ways: &PerTask<PerDevice<Vec<Way>>>, device: DeviceId) {
    for &task in tasks {
        sums.push(task, &ways[task][device]);
    }
}

fn pop(sums: &mut Sums, tasks: &[TaskId]) {
    for _ in tasks {
        sums.pop();
    }
}
