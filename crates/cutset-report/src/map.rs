use std::fmt;

use cutset_model::space::{Settings, describe};
use cutset_model::units::format_time;
use cutset_plan::cost_graph::Cost;
use indexmap::IndexMap;
use serde::Serialize;

use crate::text::{abridged, counted, percent, table};

/// Text lists no more tasks or stages than this. The JSON has all.
const MAX_ROWS: usize = 60;

/// Costs are integers in `unit`.
#[derive(Debug, Clone, Serialize)]
pub struct Mapping {
    pub objective: &'static str,
    /// The mapper's verdict: `optimal` or `feasible`.
    pub status: &'static str,
    pub value: Cost,
    pub bound: Cost,
    pub gap: f64,
    pub unit: String,
    /// What gave the bound.
    pub method: &'static str,
    pub solve_seconds: f64,
    pub placement: IndexMap<String, String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub start: IndexMap<String, Cost>,
    /// For each task, on its device.
    pub time: IndexMap<String, Cost>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub configs: IndexMap<String, Settings>,
    pub stages: Vec<Stage>,
    /// The buffers that cross each boundary between stages.
    pub cut_sets: Vec<Vec<String>>,
    pub loads: Vec<Load>,
    pub bottleneck: String,
    pub comparison: Vec<Rival>,
    pub best_single_device: Option<String>,
    pub gain_over_best_single_device: Option<f64>,
    /// A period that a quick search reached with several stages on a device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with_many_stages: Option<Cost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sweep: Vec<SweepPoint>,
    /// How many placements were run briefly, and the paces that the costs have from that.
    pub rehearsals: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paces: Vec<Pace>,
    /// Whether the rehearsals gave no times that repeat, so that every pace is 1.
    pub noisy: bool,
}

/// How many times as long a device's work takes in the pipeline as it does alone.
#[derive(Debug, Clone, Serialize)]
pub struct Pace {
    pub device: String,
    pub h2d: f64,
    pub run: f64,
    pub d2h: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Stage {
    pub device: String,
    pub tasks: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Load {
    pub device: String,
    pub load: Cost,
    pub run: Cost,
    pub h2d: Cost,
    pub d2h: Cost,
    pub memory: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Rival {
    pub name: String,
    #[serde(skip)]
    pub is_single_device: bool,
    pub value: Option<Cost>,
    /// Why it has no value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub illegal: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SweepPoint {
    pub transfer_scale: f64,
    pub status: &'static str,
    pub value: Cost,
    pub bound: Cost,
    pub placement: IndexMap<String, String>,
    pub comparison: Vec<Rival>,
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = self.quantity();
        write!(f, "  {what} {}: ", self.cost(self.value))?;
        match self.status {
            "optimal" => {
                write!(f, "optimal, proved by {} in {}.", self.method, format_time((self.solve_seconds * 1e9) as u64))?
            }
            _ => write!(
                f,
                "not proved optimal. Nothing is below {}, a gap of {}.",
                self.cost(self.bound),
                percent(self.gap)
            )?,
        }
        match self.best_single_device.as_ref().zip(self.gain_over_best_single_device) {
            Some((device, _)) if self.placement.values().all(|own| own == device) => {
                write!(f, "\n  Everything goes on {device}, the best single device.")?
            }
            Some((device, gain)) => write!(
                f,
                "\n  That is {gain:.2}x the speed of {device}, the best single device. The bottleneck is {}.",
                self.bottleneck
            )?,
            None => write!(f, "\n  No device can run everything alone. The bottleneck is {}.", self.bottleneck)?,
        }
        if let Some(period) = self.with_many_stages {
            write!(
                f,
                "\n  One stage for each device leaves throughput unused: --stages many reaches {} or better.",
                self.cost(period)
            )?;
        }
        if let Some(rehearsal) = self.rehearsal() {
            write!(f, "\n  {rehearsal}")?;
        }
        self.write_stages(f)?;

        let load = |load: &Load| {
            [
                load.device.clone(),
                self.cost(load.load),
                self.cost(load.run),
                self.cost(load.h2d),
                self.cost(load.d2h),
                // In a schedule, copies occupy no device.
                percent(ratio(if self.start.is_empty() { load.load } else { load.run }, self.value)),
            ]
        };
        write!(
            f,
            "\n\n{}",
            table(["device", ">load", ">kernels", ">copies in", ">copies out", ">busy"], self.loads.iter().map(load))
        )?;
        let rival = |rival: &Rival| {
            let slower = rival.value.map_or(String::new(), |value| format!("{:.2}x", ratio(value, self.value)));
            [rival.name.clone(), self.rival(rival), slower, rival.illegal.clone().unwrap_or_default()]
        };
        write!(
            f,
            "\n\n{}",
            table(
                ["compared with", &format!(">{}", what.to_lowercase()), ">ratio", ""],
                self.comparison.iter().map(rival)
            )
        )?;
        if !self.sweep.is_empty() {
            let point = |point: &SweepPoint| {
                let rivals =
                    abridged(point.comparison.iter().map(|rival| format!("{} {}", rival.name, self.rival(rival))), 8);
                [
                    format!("x{}", point.transfer_scale),
                    self.cost(point.value),
                    point.status.into(),
                    point.shares(),
                    rivals,
                ]
            };
            write!(
                f,
                "\n\n{}",
                table(
                    [">copies", &format!(">{}", what.to_lowercase()), "", "tasks", "compared with"],
                    self.sweep.iter().map(point)
                )
            )?;
        }
        Ok(())
    }
}

impl SweepPoint {
    pub(crate) fn shares(&self) -> String {
        let mut shares: IndexMap<&str, usize> = IndexMap::new();
        self.placement.values().for_each(|device| *shares.entry(device).or_default() += 1);
        abridged(shares.iter().map(|(device, tasks)| format!("{tasks} on {device}")), 8)
    }
}

impl Mapping {
    pub(crate) fn quantity(&self) -> &'static str {
        match self.objective {
            "throughput" => "Period",
            "latency" => "Latency",
            _ => "Makespan",
        }
    }

    /// False for one task on one device.
    pub(crate) fn has_a_choice(&self) -> bool {
        self.placement.len() > 1 || self.loads.len() > 1
    }

    pub(crate) fn is_optimal(&self) -> bool {
        self.status == "optimal"
    }

    /// Takes the single devices' values from a mapping whose costs are those of devices that work alone.
    pub fn adopt_single_devices(&mut self, alone: &Self) {
        let singles = self.comparison.iter_mut().zip(&alone.comparison).filter(|(rival, _)| rival.is_single_device);
        singles.for_each(|(rival, own)| *rival = own.clone());
        let best = self.comparison.iter().filter(|rival| rival.is_single_device).filter_map(|rival| rival.value).min();
        self.best_single_device = alone.best_single_device.clone();
        self.gain_over_best_single_device = best.map(|value| ratio(value, self.value));
    }

    pub(crate) fn rehearsal(&self) -> Option<String> {
        if self.noisy {
            return Some("The machine was too noisy to rehearse on, so the costs are the times alone.".into());
        }
        let used = self.paces.iter().filter(|pace| self.stages.iter().any(|stage| stage.device == pace.device));
        let paces = abridged(used.map(|pace| format!("{:.2}x on {}", pace.run, pace.device)), 8);
        let rehearsals = counted(self.rehearsals, "rehearsal");
        (self.rehearsals > 0)
            .then(|| format!("The costs are corrected by {rehearsals}: kernels take {paces} of their time alone."))
    }

    fn write_stages(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.start.is_empty() {
            writeln!(f)?;
            for (at, Stage { device, tasks }) in self.stages.iter().enumerate().take(MAX_ROWS / 2) {
                write!(f, "\n  stage {} on {device}: {}", at + 1, abridged(tasks, 12))?;
                self.cut_sets.get(at).into_iter().try_for_each(|cut| {
                    write!(f, "\n    cut-set: {}", if cut.is_empty() { "empty".into() } else { abridged(cut, 12) })
                })?;
            }
            if self.stages.len() > MAX_ROWS / 2 {
                write!(f, "\n  ... {} in all; --json has them", counted(self.stages.len(), "stage"))?;
            }
        }
        if self.start.is_empty() && self.configs.is_empty() {
            return Ok(());
        }
        let header = self.task_header().map(str::to_lowercase);
        write!(f, "\n\n{}", table(header, self.task_rows().take(MAX_ROWS)))?;
        if self.placement.len() > MAX_ROWS {
            write!(f, "\n  ... {} in all; --json has them", counted(self.placement.len(), "task"))
        } else {
            Ok(())
        }
    }

    /// A column that nothing fills has no name.
    pub(crate) fn task_header(&self) -> [&'static str; 5] {
        let [start, config] = [(self.start.is_empty(), ">Start"), (self.configs.is_empty(), "Configuration")]
            .map(|(is_empty, name)| if is_empty { "" } else { name });
        ["Task", "Device", ">Time", start, config]
    }

    pub(crate) fn task_rows(&self) -> impl Iterator<Item = [String; 5]> {
        self.stages.iter().flat_map(|stage| &stage.tasks).map(|task| {
            let (start, config) =
                (self.start.get(task).map(|start| self.cost(*start)), self.configs.get(task).map(describe));
            [
                task.clone(),
                self.placement[task].clone(),
                self.cost(self.time[task]),
                start.unwrap_or_default(),
                config.unwrap_or_default(),
            ]
        })
    }

    fn rival(&self, rival: &Rival) -> String {
        rival.value.map_or("-".into(), |value| self.cost(value))
    }

    pub fn cost(&self, cost: Cost) -> String {
        format_cost(cost, &self.unit)
    }
}

pub fn format_cost(cost: Cost, unit: &str) -> String {
    if unit == "ns" { format_time(cost) } else { format!("{cost} {unit}").trim().to_owned() }
}

/// Two zeros are equal.
pub fn ratio(cost: Cost, to: Cost) -> f64 {
    if cost == to { 1.0 } else { cost as f64 / to.max(1) as f64 }
}
