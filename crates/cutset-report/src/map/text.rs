//! A mapping as text, with the phrases that the HTML report shares.

use std::fmt;

use cutset_model::space::describe;
use cutset_model::units::{Nanos, format_time};
use cutset_plan::cost_graph::Cost;
use indexmap::IndexMap;

use super::cost::{format_cost, ratio};
use super::data::{
    DeviceLoad, LoopSummary, Mapping, MappingObjective, Rival, ScaledMapping, SplitSummary, StageSummary, Status,
};
use super::energy::EnergySummary;
use crate::text::{abridged, counted, percent, table};

/// The text lists no more than this. The JSON has all.
const MAX_TASKS: usize = 60;
const MAX_STAGES: usize = 30;
const MAX_POINTS: usize = 12;

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.choice() {
            Some(choice) => {
                write!(f, "  Period {}: {choice}\n  Within that shape it is {}", self.cost(self.value), self.proof())?
            }
            None => write!(f, "  {} {}: {}", self.quantity(), self.cost(self.value), self.proof())?,
        }
        for remark in self.energy.iter().flat_map(EnergySummary::remarks) {
            write!(f, "\n  {remark}")?;
        }
        write!(f, "\n  {}", self.against_one_device())?;
        let remarks = [self.unused_throughput(), self.untried_shapes(), self.rehearsal()].into_iter().flatten();
        for remark in remarks.chain(self.loop_remarks()).chain(self.split_remarks()) {
            write!(f, "\n  {remark}")?;
        }
        if !self.is_a_schedule() {
            self.write_stages(f)?;
        }
        if self.is_a_schedule() || self.has_configurations() {
            self.write_tasks(f)?;
        }

        let mut header = vec!["device", ">load", ">kernels", ">copies in", ">copies out", ">busy"];
        header.extend(self.works_on_several_frames().then_some([">frames", ">lanes"]).into_iter().flatten());
        write!(
            f,
            "\n\n{}",
            table(&header, self.loads.iter().map(|load| self.load_row(load).into_iter().take(header.len())))
        )?;
        let quantity = format!(">{}", self.quantity().to_lowercase());
        if self.shapes.is_empty() {
            let header = ["compared with", &quantity, ">ratio", ""];
            write!(f, "\n\n{}", table(header, self.comparison.iter().map(|rival| self.rival_row(rival))))?;
        } else {
            let header = Self::SHAPE_HEADER.map(str::to_lowercase);
            write!(f, "\n\n{}", table(header, self.shapes.iter().map(|shape| self.shape_row(shape))))?;
        }
        if let Some(energy) = self.energy.as_ref().filter(|energy| energy.front.len() > 1) {
            let rows = energy.rows(self).into_iter().take(MAX_POINTS);
            write!(f, "\n\n  {}:\n{}", energy.caption(), table(EnergySummary::HEADER.map(str::to_lowercase), rows))?;
        }
        if !self.sweep.is_empty() {
            let header = [">copies", &quantity, "", "tasks", "compared with"];
            write!(f, "\n\n{}", table(header, self.sweep.iter().map(|scaled| self.scaled_row(scaled))))?;
        }
        Ok(())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Optimal => "optimal",
            Self::Feasible => "feasible",
        })
    }
}

impl MappingObjective {
    /// What it minimises.
    pub(crate) fn quantity(self) -> &'static str {
        match self {
            Self::Throughput => "period",
            Self::Latency => "latency",
            Self::Makespan => "makespan",
        }
    }
}

impl Mapping {
    pub(crate) fn cost(&self, cost: Cost) -> String {
        format_cost(cost, &self.unit)
    }

    pub(crate) fn quantity(&self) -> &'static str {
        match self.objective {
            MappingObjective::Throughput => "Period",
            MappingObjective::Latency => "Latency",
            MappingObjective::Makespan => "Makespan",
        }
    }

    pub(crate) fn loop_remarks(&self) -> impl Iterator<Item = String> {
        self.loops.iter().map(|LoopSummary { name, tasks, device, rounds, time }| {
            let tasks = abridged(tasks, MAX_STAGES);
            let rounds =
                if rounds.fract() == 0.0 { counted(*rounds as usize, "round") } else { format!("{rounds:.1} rounds") };
            format!("Loop `{name}` ({tasks}) takes {} for {rounds} on {device}", self.cost(*time))
        })
    }

    /// False for one task on one device.
    pub(crate) fn has_a_choice(&self) -> bool {
        self.placement.len() > 1 || self.loads.len() > 1
    }

    pub(crate) fn is_all_on(&self, device: &str) -> bool {
        let has_more_lanes =
            self.shapes.iter().any(|shape| shape.chosen && shape.measured.is_some() && shape.alone_on.is_none());
        self.stages.iter().all(|stage| stage.devices == [device]) && self.splits.is_empty() && !has_more_lanes
    }

    /// Whether any stage works on more than one frame at a time.
    pub(crate) fn works_on_several_frames(&self) -> bool {
        self.stages.iter().any(|stage| stage.devices.len() > 1) || self.loads.iter().any(|load| load.lanes > 1)
    }

    pub(crate) fn split_remarks(&self) -> impl Iterator<Item = String> {
        self.splits.iter().map(|SplitSummary { task, shares }| {
            let shares = abridged(shares.iter().map(|(device, share)| format!("{} on {device}", percent(*share))), 8);
            format!("`{task}` is split: {shares}. It is verified that the parts give the whole.")
        })
    }

    /// Its devices, with their lanes if they have several.
    pub(crate) fn devices_of(&self, stage: &StageSummary) -> String {
        let with_lanes = |device: &String| match self.loads.iter().find(|load| load.device == *device) {
            Some(DeviceLoad { lanes, .. }) if *lanes > 1 => format!("{device} ({lanes} lanes)"),
            _ => device.clone(),
        };
        abridged(stage.devices.iter().map(with_lanes), if stage.devices.len() > 3 { 1 } else { 3 })
    }

    /// The part of each period in which a device is at work.
    pub(crate) fn busy(&self, load: &DeviceLoad) -> f64 {
        // In a schedule, copies occupy no device.
        load.share * ratio(if self.is_a_schedule() { load.run } else { load.load }, self.value)
    }

    pub(crate) fn is_optimal(&self) -> bool {
        self.status == Status::Optimal
    }

    /// What the rehearsals have done to the costs, if there were any.
    pub(crate) fn rehearsal(&self) -> Option<String> {
        if !self.shapes.is_empty() {
            return self.noisy.then(|| "The machine was noisy, so the measured periods are rough.".into());
        }
        if self.noisy {
            return Some("The machine was too noisy to rehearse on, so the costs are the times alone.".into());
        }
        if self.rehearsals == 0 {
            return None;
        }
        let used = self.paces.iter().filter(|pace| self.stages.iter().any(|stage| stage.device == pace.device));
        let paces = abridged(used.map(|pace| format!("{:.2}x on {}", pace.run, pace.device)), 8);
        let rehearsals = counted(self.rehearsals, "rehearsal");
        Some(format!("The costs are corrected by {rehearsals}: kernels take {paces} of their time alone."))
    }

    /// A column that nothing fills has no name.
    pub(crate) fn task_header(&self) -> [&'static str; 5] {
        let start = if self.is_a_schedule() { ">Start" } else { "" };
        let configuration = if self.has_configurations() { "Configuration" } else { "" };
        ["Task", "Device", ">Time", start, configuration]
    }

    pub(crate) fn task_rows(&self) -> impl Iterator<Item = [String; 5]> {
        self.stages.iter().flat_map(|stage| &stage.tasks).map(|task| {
            [
                task.clone(),
                self.placement[task].clone(),
                self.cost(self.time[task]),
                self.start.get(task).map(|start| self.cost(*start)).unwrap_or_default(),
                self.configs.get(task).map(describe).or(self.alternatives.get(task).cloned()).unwrap_or_default(),
            ]
        })
    }

    pub(crate) fn is_a_schedule(&self) -> bool {
        !self.start.is_empty()
    }

    /// The words that narrow a proof of the period down, if the energy came first.
    fn scope_of_proof(&self) -> &'static str {
        if self.energy.as_ref().is_some_and(|energy| energy.status.is_some()) { " for its energy" } else { "" }
    }

    fn has_configurations(&self) -> bool {
        !self.configs.is_empty() || !self.alternatives.is_empty()
    }

    fn proof(&self) -> String {
        if self.is_optimal() {
            let scope = self.scope_of_proof();
            format!(
                "optimal{scope}, proved by {} in {}.",
                self.method,
                format_time((self.solve_seconds * 1e9) as Nanos)
            )
        } else {
            format!("not proved optimal. Nothing is below {}, a gap of {}.", self.cost(self.bound), percent(self.gap))
        }
    }

    fn against_one_device(&self) -> String {
        let team =
            self.stages.iter().position(|stage| stage.devices.len() > 1 && stage.devices.contains(&self.bottleneck));
        let bottleneck =
            format!("The bottleneck is {}.", team.map_or(self.bottleneck.clone(), |at| format!("stage {}", at + 1)));
        if self.comparison.is_empty() {
            return bottleneck;
        }
        let (Some(device), Some(gain)) = (&self.best_single_device, self.gain_over_best_single_device) else {
            return format!("No device can run everything alone. {bottleneck}");
        };
        if self.is_all_on(device) {
            format!("Everything goes on {device}, the best single device.")
        } else {
            format!("That is {gain:.2}x the speed of {device}, the best single device. {bottleneck}")
        }
    }

    pub(crate) fn unused_throughput(&self) -> Option<String> {
        let period = self.cost(self.with_many_stages?);
        Some(format!("One stage for each device leaves throughput unused: --stages many reaches {period} or better."))
    }

    fn write_stages(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f)?;
        for (at, stage) in self.stages.iter().enumerate().take(MAX_STAGES) {
            write!(f, "\n  stage {} on {}: {}", at + 1, self.devices_of(stage), abridged(&stage.tasks, 12))?;
            if let Some(cut_set) = self.cut_sets.get(at) {
                let buffers = if cut_set.is_empty() { "empty".into() } else { abridged(cut_set, 12) };
                write!(f, "\n    cut-set: {buffers}")?;
            }
        }
        if self.stages.len() > MAX_STAGES {
            write!(f, "\n  ... {} in all; --json has them", counted(self.stages.len(), "stage"))?;
        }
        Ok(())
    }

    fn write_tasks(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let header = self.task_header().map(str::to_lowercase);
        write!(f, "\n\n{}", table(header, self.task_rows().take(MAX_TASKS)))?;
        if self.placement.len() > MAX_TASKS {
            write!(f, "\n  ... {} in all; --json has them", counted(self.placement.len(), "task"))?;
        }
        Ok(())
    }

    fn load_row(&self, load: &DeviceLoad) -> [String; 8] {
        let is_used = self.stages.iter().any(|stage| stage.devices.contains(&load.device));
        [
            load.device.clone(),
            self.cost(load.load),
            self.cost(load.run),
            self.cost(load.h2d),
            self.cost(load.d2h),
            percent(self.busy(load)),
            percent(if is_used { load.share } else { 0.0 }),
            load.lanes.to_string(),
        ]
    }

    fn rival_row(&self, rival: &Rival) -> [String; 4] {
        let slower = rival.value.map_or(String::new(), |value| format!("{:.2}x", ratio(value, self.value)));
        [rival.name.clone(), self.rivals_value(rival), slower, rival.illegal.clone().unwrap_or_default()]
    }

    fn scaled_row(&self, scaled: &ScaledMapping) -> [String; 5] {
        let rivals = scaled.comparison.iter().map(|rival| format!("{} {}", rival.name, self.rivals_value(rival)));
        [
            format!("x{}", scaled.transfer_scale),
            self.cost(scaled.value),
            scaled.status.to_string(),
            scaled.shares(),
            abridged(rivals, 8),
        ]
    }

    fn rivals_value(&self, rival: &Rival) -> String {
        rival.value.map_or("-".into(), |value| self.cost(value))
    }
}

impl ScaledMapping {
    pub(crate) fn shares(&self) -> String {
        shares(&self.placement)
    }
}

/// How many tasks each device has.
pub(super) fn shares(placement: &IndexMap<String, String>) -> String {
    let mut shares: IndexMap<&str, usize> = IndexMap::new();
    for device in placement.values() {
        *shares.entry(device).or_default() += 1;
    }
    abridged(shares.iter().map(|(device, tasks)| format!("{tasks} on {device}")), 8)
}
