//! What `capture` has written, and what `launch` has changed.

use std::fmt;

use cutset_model::units::format_bytes;
use serde::Serialize;

use crate::text::counted;

/// Longer lists are cut short in the text.
const MAX_LISTED: usize = 12;

#[derive(Debug, Clone, Default, Serialize)]
pub struct CaptureSummary {
    /// `None` if no launch could be captured.
    #[serde(flatten)]
    pub written: Option<WrittenModel>,
    /// All that the program made.
    pub launches: u64,
    pub kernels_launched: usize,
    pub kernels_captured: usize,
    pub left_out: Vec<LeftOut>,
    /// The model of the launches that come before or after the frames.
    pub other_model: Option<OtherModel>,
    pub data_bytes: u64,
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct WrittenModel {
    pub model: String,
    pub tasks: usize,
    /// Those whose work-group size is a parameter.
    pub tunable_tasks: usize,
    /// How often the program repeated these tasks.
    pub frames: usize,
    pub input_sets: usize,
    /// Whether the tasks are only some of the launches, since no short sequence of them repeats.
    #[serde(rename = "sample")]
    pub is_a_sample: bool,
    pub cuts: Vec<Cut>,
}

#[derive(Debug, Clone, Serialize)]
pub struct OtherModel {
    pub model: String,
    pub tasks: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct LeftOut {
    pub kernel: String,
    /// It goes on from the kernel's name.
    pub why: String,
}

/// The host has read or changed one buffer, and then given the other as a new input.
#[derive(Debug, Clone, Serialize)]
pub struct Cut {
    pub from: String,
    pub to: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct LaunchSummary {
    pub changed: u64,
    pub passed_through: u64,
}

impl fmt::Display for CaptureSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let launches = launches(self.launches);
        write!(
            f,
            "Captured {} of {}, from {launches}.",
            self.kernels_captured,
            counted(self.kernels_launched, "kernel")
        )?;
        if let Some(written) = &self.written {
            write!(f, "\n{written}")?;
        }
        if let Some(OtherModel { model, tasks }) = &self.other_model {
            write!(f, "\n  {model} has {} that ran outside the frames.", counted(*tasks, "task"))?;
        }
        if self.written.is_some() {
            write!(f, "\n  The data takes {}.", format_bytes(self.data_bytes))?;
        }
        write_list(f, "Left out", self.left_out.iter().map(|LeftOut { kernel, why }| format!("`{kernel}` {why}")))
    }
}

impl fmt::Display for WrittenModel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "  {} has {}", self.model, counted(self.tasks, "task"))?;
        if self.frames > 1 {
            write!(f, ", which ran {} times, with {}", self.frames, counted(self.input_sets, "input set"))?;
        }
        let tunable = if self.tunable_tasks == 0 { "none".to_owned() } else { self.tunable_tasks.to_string() };
        write!(f, ". The work-group size is free to tune in {tunable} of them.")?;
        if self.is_a_sample {
            write!(
                f,
                "\n  No short sequence repeats, so these are a few launches of each kernel, and no whole frame."
            )?;
        }
        write_list(
            f,
            "The host cuts the graph, or at least reads a result before it gives new data",
            self.cuts.iter().map(|Cut { from, to }| format!("between `{from}` and `{to}`")),
        )
    }
}

impl fmt::Display for LaunchSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cutset changed {}, and passed {} through.", launches(self.changed), self.passed_through)
    }
}

fn launches(count: u64) -> String {
    format!("{count} launch{}", if count == 1 { "" } else { "es" })
}

fn write_list(f: &mut fmt::Formatter, title: &str, items: impl ExactSizeIterator<Item = String>) -> fmt::Result {
    let count = items.len();
    if count > 0 {
        write!(f, "\n  {title}:")?;
    }
    for item in items.take(MAX_LISTED) {
        write!(f, "\n    {}", item.replace(char::is_control, " "))?;
    }
    if count > MAX_LISTED {
        write!(f, "\n    and {} more, which --json lists", count - MAX_LISTED)?;
    }
    Ok(())
}
