use std::fmt;

use cutset_model::plan::Work;
use cutset_model::timeline::{Activity, Span};
use cutset_model::units::{Nanos, format_time, three_figures};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::map::ratio;
use crate::text::{abridged, counted, percent, table};

/// A run that is further than this from its prediction has missed it.
const TOLERATED_MISS: f64 = 0.1;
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
    pub predicted_period_ns: Nanos,
    pub measured_period_ns: Nanos,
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
    pub timeline: Vec<Span>,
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
    /// Names the stage that is most to blame, or else what is.
    pub fn explain_miss(&self) -> Option<String> {
        let (predicted, measured) = (self.predicted_period_ns, self.measured_period_ns);
        if self.frames < MIN_TIMED_FRAMES || (ratio(measured, predicted) - 1.0).abs() <= TOLERATED_MISS {
            return None;
        }
        let is_slower = measured > predicted;
        let bottleneck =
            self.devices.iter().max_by_key(|busy| if is_slower { busy.measured_ns } else { busy.predicted_ns })?;
        let (host, activity) =
            (self.host_input_ns, "reading the inputs").max((self.host_output_ns, "verifying and writing the outputs"));
        let cause = if is_slower && host > bottleneck.measured_ns {
            format!("the host takes {} for each frame, {activity}", format_time(host))
        } else {
            let own = self.stages.iter().zip(1..).filter(|(stage, _)| stage.device == bottleneck.device);
            let parts = own.flat_map(|(stage, number)| stage.parts().map(|part| (stage, number, part)));
            let excess = |[predicted, measured]: [Nanos; 2]| {
                (measured as i64 - predicted as i64) * if is_slower { 1 } else { -1 }
            };
            let (stage, number, (activity, times)) = parts.max_by_key(|(.., (_, times))| excess(*times))?;
            let is_minor = is_slower
                && 4 * excess([bottleneck.predicted_ns, bottleneck.measured_ns]) < excess([predicted, measured]);
            let [predicted, measured] = times.map(format_time);
            let tasks = abridged(&stage.tasks, 3);
            match is_minor {
                true => format!(
                    "stage {number} on {} ({tasks}) waits, most of all for the hand-over between stages",
                    stage.device
                ),
                false => format!(
                    "in stage {number} on {} ({tasks}) the {} take {measured}, not {predicted}",
                    stage.device,
                    activity.name()
                ),
            }
        };
        Some(format!("the period is {} from its prediction: {cause}", change(measured, predicted)))
    }

    pub(crate) fn caveat(&self) -> Option<String> {
        (self.frames < MIN_TIMED_FRAMES)
            .then(|| format!("That is rough: a period needs {MIN_TIMED_FRAMES} frames or more."))
    }

    pub(crate) fn verification(&self) -> String {
        let frames = counted(self.frames as usize, "frame");
        let reference = match &self.reference_devices[..] {
            [only] => format!("a run on {only} alone"),
            _ => "the same placement, run one stage at a time".into(),
        };
        let alike = if self.frames_differ || self.frames == 1 {
            ""
        } else {
            " They are all alike, so a stale one would not show."
        };
        let apart = if self.timed_apart { " That held the pipeline up, so it was timed in a second pass." } else { "" };
        match self.verified_frames {
            0 => format!("{frames} ran. None was verified, since the model verifies no output."),
            _ if self.verified => format!("{frames} verified against {reference}.{apart}{alike}"),
            first => format!("{frames} ran, and the first {first} were verified against {reference}.{apart}{alike}"),
        }
    }
}

impl Stage {
    /// Predicted, and measured.
    pub fn parts(&self) -> [(Activity, [Nanos; 2]); 3] {
        let both = [self.predicted, self.measured];
        [
            (Activity::Upload, both.map(|work| work.h2d_ns)),
            (Activity::Run, both.map(|work| work.run_ns)),
            (Activity::Download, both.map(|work| work.d2h_ns)),
        ]
    }
}

impl SweepPoint {
    pub fn label(&self) -> String {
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
        self.caveat().map_or(Ok(()), |caveat| writeln!(f, "  {caveat}"))?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn run(measured_period_ns: Nanos, second_stage: Work) -> Run {
        let predicted = Work { h2d_ns: 100, run_ns: 800, d2h_ns: 100 };
        let stage = |name: &str, measured| Stage {
            device: name.into(),
            tasks: vec![format!("on_{name}")],
            predicted,
            measured,
        };
        let stages = vec![stage("a", predicted), stage("b", second_stage)];
        let busy = |stage: &Stage| Busy {
            device: stage.device.clone(),
            predicted_ns: 1000,
            measured_ns: stage.measured.total(),
        };
        let devices = stages.iter().map(busy).collect();
        Run { frames: 200, predicted_period_ns: 1000, measured_period_ns, devices, stages, ..Run::default() }
    }

    #[test]
    fn a_miss_names_the_stage_and_what_it_is_slow_at() {
        let slow_copies = Work { h2d_ns: 600, run_ns: 810, d2h_ns: 100 };
        assert_eq!(
            run(1510, slow_copies).explain_miss().unwrap(),
            "the period is +51.0% from its prediction: in stage 2 on b (on_b) the copies in take 600 ns, not 100 ns"
        );
        assert_eq!(run(1090, slow_copies).explain_miss(), None);
        assert!(run(5000, slow_copies).explain_miss().unwrap().contains("hand-over"));
        let reading = Run { host_input_ns: 4900, ..run(5000, slow_copies) };
        assert!(reading.explain_miss().unwrap().ends_with("the host takes 4.90 µs for each frame, reading the inputs"));
    }
}
