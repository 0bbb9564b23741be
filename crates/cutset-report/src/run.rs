use std::fmt;

use cutset_model::units::{Nanos, format_time};
use serde::Serialize;

use crate::map::ratio;
use crate::text::{counted, percent, table};

#[derive(Debug, Clone, Serialize)]
pub struct Run {
    pub frames: u64,
    /// Whether every frame was compared with the reference run, and matched.
    pub verified: bool,
    pub verified_frames: u64,
    /// The devices of the reference run. There are several only if no one can run every task.
    pub reference_devices: Vec<String>,
    pub predicted_period_ns: Nanos,
    pub measured_period_ns: Nanos,
    pub devices: Vec<Busy>,
}

/// How long a device is at work in each period.
#[derive(Debug, Clone, Serialize)]
pub struct Busy {
    pub device: String,
    pub predicted_ns: Nanos,
    pub measured_ns: Nanos,
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (predicted, measured) = (self.predicted_period_ns, self.measured_period_ns);
        let miss = 100.0 * (ratio(measured, predicted) - 1.0);
        writeln!(
            f,
            "  Period {} measured, {} predicted ({miss:+.1}%): {:.1} frames/s.",
            format_time(measured),
            format_time(predicted),
            ratio(1_000_000_000, measured)
        )?;
        let frames = counted(self.frames as usize, "frame");
        let reference = match &self.reference_devices[..] {
            [only] => format!("a run on {only} alone"),
            _ => "the same placement, run one stage at a time".into(),
        };
        match self.verified_frames {
            0 => writeln!(f, "  {frames} ran. None was verified, since the model verifies no output.")?,
            _ if self.verified => writeln!(f, "  {frames} verified against {reference}.")?,
            first => writeln!(f, "  {frames} ran, and the first {first} were verified against {reference}.")?,
        }
        let row = |busy: &Busy| {
            [
                busy.device.clone(),
                format_time(busy.predicted_ns),
                format_time(busy.measured_ns),
                percent(ratio(busy.measured_ns, measured)),
            ]
        };
        write!(f, "\n{}", table(["device", ">predicted load", ">measured load", ">busy"], self.devices.iter().map(row)))
    }
}
