//! What the page opens with: what limits the pipeline, and what would help.

use cutset_plan::cost_graph::{Cost, CostGraph};
use cutset_plan::plan::Work;
use indexmap::IndexMap;
use maud::{Markup, html};

use crate::graph::family;
use crate::map::{DeviceLoad, Mapping, MappingObjective, StageSummary, ratio};
use crate::run::Run;
use crate::text::{abridged, percent};

/// A part of a load that is smaller than this is not worth advice.
const NOTABLE_SHARE: f64 = 0.15;
/// A device that is less busy than this waits for something else.
const BUSY: f64 = 0.75;

/// The busiest device: as measured if there is a run, and else as predicted.
pub(super) struct Bottleneck<'a> {
    graph: &'a CostGraph,
    mapping: &'a Mapping,
    run: Option<&'a Run>,
    pub device: &'a str,
}

impl<'a> Bottleneck<'a> {
    /// Only a pipeline has one.
    pub fn of(graph: &'a CostGraph, mapping: &'a Mapping, run: Option<&'a Run>) -> Option<Self> {
        let measured = run.and_then(|run| run.devices.iter().max_by_key(|busy| busy.measured_ns));
        let device = measured.map_or(&mapping.bottleneck, |busy| &busy.device);
        let own = Self { graph, mapping, run, device };
        (mapping.objective == MappingObjective::Throughput && own.stages().next().is_some()).then_some(own)
    }

    pub fn section(&self) -> Markup {
        let remedies = [
            self.faster_host(),
            self.faster_task(),
            self.fewer_copies(),
            self.idle_devices(),
            self.other_shapes(),
            self.more_time(),
        ];
        html! {
            .card #bottleneck {
                .quiet { "What limits the pipeline" }
                .headline { (self.headline()) }
                p { (self.explanation()) }
                .quiet { "What would help" }
                ul { @for remedy in remedies.into_iter().flatten() { li { (remedy) } } }
            }
        }
    }

    fn headline(&self) -> String {
        if self.host_time().is_some() {
            return "The host".to_owned();
        }
        let numbers: Vec<_> = self.stages().map(|(number, _)| number).collect();
        let stages = if numbers.len() == 1 { "Stage" } else { "Stages" };
        let (_, first) = self.stages().next().expect("the bottleneck has a stage");
        format!("{stages} {} on {}", abridged(numbers, 6), self.mapping.devices_of(first))
    }

    fn explanation(&self) -> String {
        let work = self.work();
        let [kernels, copies] = [work.run_ns, work.h2d_ns + work.d2h_ns].map(|cost| self.mapping.cost(cost));
        let basis = if self.run.is_some() { "Measured" } else { "Predicted" };
        let own = format!(
            "{basis}, {} is busy for {} of the time. A frame there takes {kernels} in kernels and {copies} in copies.",
            self.device,
            percent(self.busy(self.device))
        );
        match self.next_busiest() {
            Some((device, busy)) => format!("{own} Next is {device}, at {}.", percent(busy)),
            None => own,
        }
    }

    fn faster_host(&self) -> Option<String> {
        let (time, activity) = self.host_time()?;
        Some(format!("Less work on the host, which takes {} for each frame, {activity}.", self.mapping.cost(time)))
    }

    fn faster_task(&self) -> Option<String> {
        let mut families: IndexMap<&str, Cost> = IndexMap::new();
        for task in self.tasks() {
            *families.entry(family(task).unwrap_or(task)).or_default() += self.mapping.time[task];
        }
        let total = families.values().sum();
        let (name, time) = families.into_iter().max_by_key(|(_, time)| *time)?;
        let limit = match self.next_busiest() {
            Some((device, _)) => format!(" That gains until {device} is the limit, and then needs a new mapping."),
            None => String::new(),
        };
        Some(format!("A faster `{name}`, which is {} of the kernels' time there.{limit}", percent(ratio(time, total))))
    }

    fn fewer_copies(&self) -> Option<String> {
        let work = self.work();
        let share = 1.0 - ratio(work.run_ns, work.total());
        let load = self.load(self.device)?;
        let are_hidden =
            load.lanes > 1 || load.load < load.run + load.h2d + load.d2h || !self.mapping.shapes.is_empty();
        let remedy = if are_hidden {
            "Smaller inputs, outputs and cut-sets"
        } else {
            "Copies beside kernels, with --overlap or lanes"
        };
        (share > NOTABLE_SHARE).then(|| format!("{remedy}: copies are {} of the work there.", percent(share)))
    }

    fn idle_devices(&self) -> Option<String> {
        let idle: Vec<_> = self.other_devices().filter(|device| self.busy(device) < BUSY).collect();
        let is_own = |name: &String| self.tasks().any(|task| task == name);
        let stateful = self.graph.tasks.iter().find(|task| task.stateful && is_own(&task.name))?;
        let idle = Some(abridged(&idle, 3)).filter(|_| !idle.is_empty())?;
        Some(format!(
            "A `{}` without state. It keeps its stage on one device, while there is time to spare on {idle}.",
            stateful.name
        ))
    }

    fn other_shapes(&self) -> Option<String> {
        let remarks: Vec<_> =
            [self.mapping.untried_shapes(), self.mapping.unused_throughput()].into_iter().flatten().collect();
        (!remarks.is_empty()).then(|| remarks.join(" "))
    }

    fn more_time(&self) -> Option<String> {
        let gap = percent(self.mapping.gap);
        (!self.mapping.is_optimal())
            .then(|| format!("Perhaps a better placement: none is proved, and up to {gap} may be left."))
    }

    /// The host's time for a frame and what it does in it, if that is longer than any device's.
    fn host_time(&self) -> Option<(Cost, &'static str)> {
        let run = self.run?;
        let longer =
            (run.host_input_ns, "reading the inputs").max((run.host_output_ns, "verifying and writing the outputs"));
        run.devices.iter().all(|busy| busy.measured_ns < longer.0).then_some(longer)
    }

    /// Its stages, with their numbers from 1.
    fn stages(&self) -> impl Iterator<Item = (usize, &'a StageSummary)> {
        (1..).zip(&self.mapping.stages).filter(|(_, stage)| stage.devices.iter().any(|device| device == self.device))
    }

    fn tasks(&self) -> impl Iterator<Item = &'a String> {
        self.stages().flat_map(|(_, stage)| &stage.tasks)
    }

    /// Those that do not share its stage.
    fn other_devices(&self) -> impl Iterator<Item = &'a str> {
        let is_replica = |device: &&str| self.stages().any(|(_, stage)| stage.devices.iter().any(|own| own == device));
        self.mapping.loads.iter().map(|load| load.device.as_str()).filter(move |device| !is_replica(device))
    }

    fn next_busiest(&self) -> Option<(&'a str, f64)> {
        let at_work = self.other_devices().map(|device| (device, self.busy(device))).filter(|(_, busy)| *busy > 0.0);
        at_work.max_by(|(_, one), (_, other)| one.total_cmp(other))
    }

    fn busy(&self, device: &str) -> f64 {
        let Some(run) = self.run else { return self.load(device).map_or(0.0, |load| self.mapping.busy(load)) };
        let own = run.devices.iter().find(|busy| busy.device == device);
        own.map_or(0.0, |busy| ratio(busy.measured_ns, run.measured_period_ns).min(1.0))
    }

    fn work(&self) -> Work {
        match self.run {
            Some(run) => {
                run.stages.iter().filter(|stage| stage.device == self.device).map(|stage| stage.measured).sum()
            }
            None => self.load(self.device).map(DeviceLoad::work).unwrap_or_default(),
        }
    }

    fn load(&self, device: &str) -> Option<&'a DeviceLoad> {
        self.mapping.loads.iter().find(|load| load.device == device)
    }
}
