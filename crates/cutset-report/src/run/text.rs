//! A run as text.

use std::fmt;

use cutset_model::units::{Nanos, format_time, three_figures};
use indexmap::IndexMap;

use super::data::{Busy, MIN_TIMED_FRAMES, Run, SweepPoint, TimedBaseline};
use crate::map::ratio;
use crate::text::{abridged, percent, table};

const SECOND: Nanos = 1_000_000_000;

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "  {}", self.period())?;
        if let Some(remark) = self.caveat().or(self.spread()) {
            writeln!(f, "  {remark}")?;
        }
        writeln!(f, "  {}", self.latency())?;
        writeln!(f, "  {}", self.verification())?;
        if !self.quality.is_empty() {
            writeln!(f, "  Quality, where lower is better: {}.", qualities(&self.quality))?;
        }

        let header = ["device", ">predicted load", ">measured load", ">predicted busy", ">measured busy"];
        write!(f, "\n{}", table(header, self.devices.iter().map(|busy| self.device_row(busy))))?;
        if !self.baselines.is_empty() {
            let header = ["baseline", ">measured period", ">ratio", ""];
            write!(f, "\n\n{}", table(header, self.baselines.iter().map(baseline_row)))?;
        }
        if !self.sweep.is_empty() {
            let header = ["sweep", ">predicted", ">measured", "placement", "quality", ""];
            write!(f, "\n\n{}", table(header, self.sweep.iter().map(sweep_row)))?;
        }
        Ok(())
    }
}

impl Run {
    pub(crate) fn caveat(&self) -> Option<String> {
        let is_short = self.frames < MIN_TIMED_FRAMES;
        is_short.then(|| format!("That is rough: a period needs {MIN_TIMED_FRAMES} frames or more."))
    }

    pub(crate) fn spread(&self) -> Option<String> {
        let [fastest, slowest] = self.period_range_ns?.map(format_time);
        Some(format!("The run's quarters had periods from {fastest} to {slowest}."))
    }

    pub(crate) fn frames_per_second(&self) -> f64 {
        ratio(SECOND, self.measured_period_ns)
    }

    fn period(&self) -> String {
        let measured = format_time(self.measured_period_ns);
        let predicted = format_time(self.predicted_period_ns);
        let change = change(self.measured_period_ns, self.predicted_period_ns);
        let rate = self.frames_per_second();
        format!("Period {measured} measured, {predicted} predicted ({change}): {rate:.1} frames/s.")
    }

    fn latency(&self) -> String {
        let measured = format_time(self.measured_latency_ns);
        let predicted = format_time(self.predicted_latency_ns);
        let loaded = format_time(self.loaded_latency_ns);
        format!("Latency {measured} measured, {predicted} predicted, for a frame alone; {loaded} at full speed.")
    }

    fn device_row(&self, busy: &Busy) -> [String; 5] {
        [
            busy.device.clone(),
            format_time(busy.predicted_ns),
            format_time(busy.measured_ns),
            percent(ratio(busy.predicted_ns, self.predicted_period_ns)),
            percent(ratio(busy.measured_ns, self.measured_period_ns).min(1.0)),
        ]
    }
}

impl SweepPoint {
    pub(crate) fn label(&self) -> String {
        abridged(self.set.iter().map(|(name, value)| format!("{name}={value}")), usize::MAX)
    }
}

/// How far a measurement is from its prediction, as in `+3.2%`.
pub fn change(measured: Nanos, predicted: Nanos) -> String {
    format!("{:+.1}%", 100.0 * (ratio(measured, predicted) - 1.0))
}

pub(crate) fn qualities(quality: &IndexMap<String, f64>) -> String {
    abridged(quality.iter().map(|(name, value)| format!("{name} {}", three_figures(*value))), usize::MAX)
}

fn baseline_row(baseline: &TimedBaseline) -> [String; 4] {
    [
        baseline.name.clone(),
        baseline.measured_period_ns.map_or("-".into(), format_time),
        baseline.gain.map_or(String::new(), |gain| format!("{gain:.2}x")),
        baseline.note.clone().unwrap_or_default(),
    ]
}

fn sweep_row(point: &SweepPoint) -> [String; 6] {
    [
        point.label(),
        format_time(point.predicted_period_ns),
        format_time(point.measured_period_ns),
        point.status.clone(),
        qualities(&point.quality),
        if point.on_front { "on the Pareto front".into() } else { String::new() },
    ]
}
