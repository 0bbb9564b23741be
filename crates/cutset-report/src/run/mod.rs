mod miss;
mod verification;

use std::fmt;

use cutset_model::units::{Nanos, format_time, three_figures};
use cutset_plan::plan::Work;
use cutset_plan::timeline::TimelineSpan;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
pub use verification::{ReferenceKind, TaskReference};

use crate::map::ratio;
use crate::text::{abridged, percent, table};

/// With fewer, the period says little.
pub const MIN_TIMED_FRAMES: u64 = 20;

/// The store holds it, so fields may only be added.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub frames: u64,
    /// Whether every frame was compared with the reference run, and matched.
    pub verified: bool,
    pub verified_frames: u64,
    /// Whether the frames differ from each other, without which a stale one could not show.
    pub frames_differ: bool,
    /// Whether the times are from a second pass, because verifying held the first up.
    pub timed_apart: bool,
    /// The devices of the reference run. There are several only if no one can run every task.
    pub reference_devices: Vec<String>,
    /// What each task ran in the reference run.
    pub references: Vec<TaskReference>,
    /// In the first so many frames, the model's own `expected` outputs replaced what those gave.
    pub expected_frames: u64,
    /// Why the verification says little.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    pub predicted_period_ns: Nanos,
    pub measured_period_ns: Nanos,
    /// In the fastest and the slowest quarter of the run, if it is long enough.
    pub period_range_ns: Option<[Nanos; 2]>,
    /// The prediction before any rehearsal, from kernels and copies timed one at a time.
    pub isolated_period_ns: Nanos,
    /// Of a frame that has the pipeline to itself.
    pub predicted_latency_ns: Nanos,
    pub measured_latency_ns: Nanos,
    /// At full speed, when frames wait before the bottleneck.
    pub loaded_latency_ns: Nanos,
    pub devices: Vec<Busy>,
    pub stages: Vec<Stage>,
    /// What the host takes in each frame to read the inputs, and to verify and write the outputs.
    pub host_input_ns: Nanos,
    pub host_output_ns: Nanos,
    /// Why the run missed its prediction, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub miss: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub baselines: Vec<Baseline>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub quality: IndexMap<String, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sweep: Vec<SweepPoint>,
    #[serde(skip)]
    pub timeline: Vec<TimelineSpan>,
}

/// How long a device is at work in each period.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Busy {
    pub device: String,
    pub predicted_ns: Nanos,
    pub measured_ns: Nanos,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stage {
    pub device: String,
    pub tasks: Vec<String>,
    pub predicted: Work,
    pub measured: Work,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub name: String,
    pub is_single_device: bool,
    pub measured_period_ns: Option<Nanos>,
    /// How many times as fast the placement is.
    pub gain: Option<f64>,
    /// Why it was not run, or what its figure leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SweepPoint {
    pub set: IndexMap<String, String>,
    /// Of its placement.
    pub status: String,
    pub predicted_period_ns: Nanos,
    pub measured_period_ns: Nanos,
    pub verified: bool,
    pub quality: IndexMap<String, f64>,
    /// Whether no other point is at least as good in period and in the first quality, and better in one.
    pub on_front: bool,
    pub baselines: Vec<Baseline>,
}

impl Run {
    pub(crate) fn caveat(&self) -> Option<String> {
        (self.frames < MIN_TIMED_FRAMES)
            .then(|| format!("That is rough: a period needs {MIN_TIMED_FRAMES} frames or more."))
    }

    pub(crate) fn spread(&self) -> Option<String> {
        let [fastest, slowest] = self.period_range_ns?.map(format_time);
        Some(format!("The run's quarters had periods from {fastest} to {slowest}."))
    }
}

impl SweepPoint {
    pub(crate) fn label(&self) -> String {
        abridged(self.set.iter().map(|(name, value)| format!("{name}={value}")), usize::MAX)
    }

    pub fn mark_front(points: &mut [Self]) {
        let scores: Vec<_> =
            points.iter().map(|point| Some((point.measured_period_ns, *point.quality.values().next()?))).collect();
        for (point, own) in points.iter_mut().zip(&scores) {
            let is_beaten = |own: (Nanos, f64)| {
                scores.iter().flatten().any(|other| *other != own && other.0 <= own.0 && other.1 <= own.1)
            };
            point.on_front = own.is_some_and(|own| !is_beaten(own));
        }
    }
}

pub(crate) fn change(measured: Nanos, predicted: Nanos) -> String {
    format!("{:+.1}%", 100.0 * (ratio(measured, predicted) - 1.0))
}

pub(crate) fn qualities(quality: &IndexMap<String, f64>) -> String {
    abridged(quality.iter().map(|(name, value)| format!("{name} {}", three_figures(*value))), usize::MAX)
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (predicted, measured) = (self.predicted_period_ns, self.measured_period_ns);
        let [period, forecast, latency, latency_forecast, loaded] =
            [measured, predicted, self.measured_latency_ns, self.predicted_latency_ns, self.loaded_latency_ns]
                .map(format_time);
        let rate = ratio(1_000_000_000, measured);
        writeln!(
            f,
            "  Period {period} measured, {forecast} predicted ({}): {rate:.1} frames/s.",
            change(measured, predicted)
        )?;
        self.caveat().or(self.spread()).map_or(Ok(()), |line| writeln!(f, "  {line}"))?;
        writeln!(
            f,
            "  Latency {latency} measured, {latency_forecast} predicted, for a frame alone; {loaded} at full speed."
        )?;
        writeln!(f, "  {}", self.verification())?;
        if !self.quality.is_empty() {
            writeln!(f, "  Quality, where lower is better: {}.", qualities(&self.quality))?;
        }
        let row = |busy: &Busy| {
            [
                busy.device.clone(),
                format_time(busy.predicted_ns),
                format_time(busy.measured_ns),
                percent(ratio(busy.predicted_ns, predicted)),
                percent(ratio(busy.measured_ns, measured).min(1.0)),
            ]
        };
        let header = ["device", ">predicted load", ">measured load", ">predicted busy", ">measured busy"];
        write!(f, "\n{}", table(header, self.devices.iter().map(row)))?;
        let baseline = |baseline: &Baseline| {
            [
                baseline.name.clone(),
                baseline.measured_period_ns.map_or("-".into(), format_time),
                baseline.gain.map_or(String::new(), |gain| format!("{gain:.2}x")),
                baseline.note.clone().unwrap_or_default(),
            ]
        };
        if !self.baselines.is_empty() {
            write!(
                f,
                "\n\n{}",
                table(["baseline", ">measured period", ">ratio", ""], self.baselines.iter().map(baseline))
            )?;
        }
        let point = |point: &SweepPoint| {
            [
                point.label(),
                format_time(point.predicted_period_ns),
                format_time(point.measured_period_ns),
                point.status.clone(),
                qualities(&point.quality),
                if point.on_front { "on the Pareto front".into() } else { String::new() },
            ]
        };
        if !self.sweep.is_empty() {
            write!(
                f,
                "\n\n{}",
                table(["sweep", ">predicted", ">measured", "placement", "quality", ""], self.sweep.iter().map(point))
            )?;
        }
        Ok(())
    }
}
