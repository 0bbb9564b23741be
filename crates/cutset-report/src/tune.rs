use std::collections::BTreeMap;
use std::fmt;

use cutset_model::metric;
use cutset_model::space::{Settings, describe};
use cutset_model::units::{Nanos, format_bytes, format_time, three_figures};
use indexmap::IndexMap;
use serde::Serialize;

use crate::text::{abridged, counted, table};

#[derive(Debug, Clone, Serialize)]
pub struct Tuning {
    pub results: Vec<TaskTuning>,
    pub interrupted: bool,
    pub spent: TimeSpent,
    /// For each device that is present.
    pub devices: Vec<DeviceCosts>,
    /// Whether the text has every failure's whole log.
    #[serde(skip)]
    pub with_logs: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct TaskTuning {
    pub task: String,
    pub device: String,
    /// The trials that were not in the store.
    pub measured: usize,
    /// The task and the device that these trials were made for, if not this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_with: Option<[String; 2]>,
    /// Whether the shared trials came out differently when the winners were verified for this task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_own_verdicts: bool,
    /// What the outputs were compared with, as a word and as a sentence.
    pub reference: &'static str,
    pub verification: String,
    /// Why that comparison says little.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// The front's axes.
    pub objectives: Vec<ObjectiveSummary>,
    /// In the first objective.
    pub best: Option<Point>,
    /// From the front, by the user's rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picked: Option<Point>,
    pub baseline: Option<Point>,
    pub gain_over_baseline: Option<f64>,
    pub front: Vec<Point>,
    /// In the order tried.
    pub trials: Vec<TrialSummary>,
}

#[derive(Debug, Clone, Serialize)]
pub struct ObjectiveSummary {
    pub name: String,
    pub maximize: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Point {
    pub config: Settings,
    pub time_ns: Nanos,
    pub spread_ns: Nanos,
    pub samples: usize,
    pub near_timer_resolution: bool,
    pub metrics: IndexMap<String, f64>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct TrialSummary {
    pub config: Settings,
    pub outcome: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ns: Option<Nanos>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples_ns: Vec<Nanos>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: IndexMap<String, f64>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
}

/// All but the first two are summed over workers that run at once.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TimeSpent {
    pub wall_ns: Nanos,
    pub references_ns: Nanos,
    pub building_ns: Nanos,
    pub verifying_ns: Nanos,
    pub timing_ns: Nanos,
}

#[derive(Debug, Clone, Serialize)]
pub struct DeviceCosts {
    pub device: String,
    pub launch_overhead_ns: Nanos,
    pub h2d: LinkCost,
    pub d2h: LinkCost,
    pub copies: Vec<CopyCost>,
}

#[derive(Debug, Clone, Serialize)]
pub struct LinkCost {
    pub latency_ns: Nanos,
    pub bytes_per_second: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct CopyCost {
    pub bytes: u64,
    pub h2d_ns: Nanos,
    pub d2h_ns: Nanos,
}

pub(crate) fn format_metric(name: &str, value: f64) -> String {
    match name {
        metric::TIME => format_time(value as Nanos),
        metric::LOCAL_MEMORY => format_bytes(value as u64),
        metric::ENERGY if value < 1.0 => format!("{} mJ", three_figures(1e3 * value)),
        metric::ENERGY => format!("{} J", three_figures(value)),
        _ if value != 0.0 && !(1e-3..1e7).contains(&value.abs()) => format!("{value:.2e}"),
        _ => three_figures(value),
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let own: Vec<_> = self.own_results().collect();
        let header = ["task", "device", ">best", ">spread", ">runs", ">vs baseline", ">trials", "configuration"];
        write!(f, "{}", table(header, own.iter().map(|result| self.row(result))))?;

        let mut by_verification: IndexMap<&str, Vec<&str>> = IndexMap::new();
        own.iter().for_each(|result| by_verification.entry(&result.verification).or_default().push(&result.task));
        for (verification, mut tasks) in by_verification {
            tasks.dedup();
            write!(f, "\n  {}: {verification}", abridged(tasks, 8))?;
        }
        own.iter().try_for_each(|result| result.write_notes(f, self.with_logs, own.len() <= 2))?;

        let (TimeSpent { wall_ns, references_ns, building_ns, verifying_ns, timing_ns }, measured) =
            (&self.spent, own.iter().map(|result| result.measured).sum());
        let searched = own.iter().filter(|result| result.shared_with.is_none());
        let stored = searched.map(|result| result.trials.len().saturating_sub(result.measured)).sum::<usize>();
        write!(f, "\n  {} in {}", counted(measured, "new trial"), format_time(*wall_ns))?;
        if stored > 0 {
            write!(f, ", and {stored} from the store")?;
        }
        if building_ns + verifying_ns + timing_ns > 0 {
            let [references, building, verifying, timing] =
                [references_ns, building_ns, verifying_ns, timing_ns].map(|time| format_time(*time));
            write!(
                f,
                ". Over all workers: building {building}, first launch and verifying {verifying}, timing {timing}, references {references}"
            )?;
        }
        Ok(())
    }
}

impl Tuning {
    /// One for each search, and for each task with its own verdicts on one. The other results equal one of these.
    pub fn own_results(&self) -> impl Iterator<Item = &TaskTuning> {
        self.results.iter().filter(|result| result.shared_with.is_none() || result.has_own_verdicts)
    }

    /// The tasks, and the devices, that have this result.
    pub(crate) fn sharers(&self, result: &TaskTuning) -> [String; 2] {
        let sharing = self.results.iter().filter(|other| !other.has_own_verdicts).filter(|other| {
            other.shared_with.as_ref().is_some_and(|[task, device]| *task == result.task && *device == result.device)
        });
        let (tasks, devices): (indexmap::IndexSet<_>, indexmap::IndexSet<_>) =
            [result].into_iter().chain(sharing).map(|one| (&one.task, &one.device)).unzip();
        [abridged(tasks, 2), abridged(devices, 2)]
    }

    fn row(&self, result: &TaskTuning) -> [String; 8] {
        let [tasks, devices] = self.sharers(result);
        let best = |show: &dyn Fn(&Point) -> String| result.best.as_ref().map_or(String::new(), show);
        [
            tasks,
            devices,
            result.best.as_ref().map_or("none".into(), |best| format_time(best.time_ns)),
            best(&|best| format!("± {}", format_time(best.spread_ns))),
            best(&|best| best.samples.to_string()),
            result.gain_over_baseline.map_or(String::new(), |gain| format!("{gain:.2}x")),
            result.trials.len().to_string(),
            best(&|best| describe(&best.config)),
        ]
    }
}

impl TaskTuning {
    pub(crate) fn chosen_gain(&self) -> Option<f64> {
        Some(crate::map::ratio(self.baseline.as_ref()?.time_ns, self.chosen()?.time_ns))
    }

    pub(crate) fn chosen(&self) -> Option<&Point> {
        self.picked.as_ref().or(self.best.as_ref())
    }

    fn write_notes(&self, f: &mut fmt::Formatter, with_logs: bool, with_front: bool) -> fmt::Result {
        let name = format!("{} on {}", self.task, self.device);
        if self.best.as_ref().is_some_and(|best| best.near_timer_resolution)
            || self.trials.iter().any(|trial| trial.time_ns == Some(0))
        {
            write!(
                f,
                "\n  {name}: times are near the timer's resolution, so the ranking is rough; use a larger problem"
            )?;
        }
        if (with_front && self.front.len() > 1) || self.picked.is_some() {
            let names = self.objectives.iter().map(|objective| format!(">{}", objective.name.replace('_', " ")));
            let row = |point: &Point| {
                let is_picked = self.picked.as_ref().is_some_and(|picked| picked.config == point.config);
                let values = self.objectives.iter().map(|own| format_metric(&own.name, point.metrics[&own.name]));
                values
                    .chain([describe(&point.config), if is_picked { "picked".into() } else { String::new() }])
                    .collect::<Vec<_>>()
            };
            let header: Vec<_> = names.chain(["configuration".into(), String::new()]).collect();
            write!(
                f,
                "\n  {name}, Pareto front:\n  {}",
                table(header, self.front.iter().map(row)).replace('\n', "\n  ")
            )?;
        }
        let mut failures: BTreeMap<&str, Vec<&TrialSummary>> = BTreeMap::new();
        self.trials
            .iter()
            .filter(|trial| trial.outcome != "ok")
            .for_each(|trial| failures.entry(&trial.outcome).or_default().push(trial));
        for (outcome, trials) in failures {
            write!(f, "\n  {name}: {} {outcome}", trials.len())?;
            if with_logs {
                let indented = |log: &str| {
                    log.lines()
                        .map(|line| format!("\n      {}", line.replace(char::is_control, " ")))
                        .collect::<String>()
                };
                trials
                    .iter()
                    .try_for_each(|trial| write!(f, "\n    {}{}", describe(&trial.config), indented(&trial.log)))?;
            } else if let Some(gist) =
                trials[0].log.lines().find(|line| line.contains("error")).or(trials[0].log.lines().next())
            {
                write!(
                    f,
                    ", such as {}: {} (--logs shows all)",
                    describe(&trials[0].config),
                    gist.replace(char::is_control, " ")
                )?;
            }
        }
        Ok(())
    }
}
