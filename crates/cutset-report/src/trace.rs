//! A timeline in the Trace Event Format, which Perfetto and `chrome://tracing` open.

use cutset_plan::timeline::{Activity, TimelineSpan};
use indexmap::IndexSet;
use serde_json::json;

/// One activity of one lane of one stage, which the format calls a thread.
#[derive(PartialEq, Eq, Hash)]
struct Track<'a> {
    device: &'a str,
    stage: usize,
    lane: usize,
    activity: Activity,
}

/// Each device is a process, with a thread for each activity of each of its stages and lanes.
pub fn trace(timeline: &[TimelineSpan]) -> String {
    let devices: IndexSet<_> = timeline.iter().map(|span| span.device.as_str()).collect();
    let tracks: IndexSet<_> = timeline.iter().map(Track::of).collect();
    let process = |device: &str| devices.get_index_of(device).map(|at| at + 1);
    let thread = |track: &Track| tracks.get_index_of(track).map(|at| devices.len() + at + 1);

    let mut events = Vec::new();
    for device in &devices {
        events.push(json!({ "ph": "M", "name": "process_name", "pid": process(device), "args": { "name": device } }));
    }
    let has_lanes = |device: &str| tracks.iter().any(|track| track.device == device && track.lane > 0);
    for track in &tracks {
        let lane = if has_lanes(track.device) { format!(", lane {}", track.lane + 1) } else { String::new() };
        events.push(json!({
            "ph": "M",
            "name": "thread_name",
            "pid": process(track.device),
            "tid": thread(track),
            "args": { "name": format!("stage {}{lane}: {}", track.stage + 1, track.activity.name()) },
        }));
    }
    for span in timeline {
        events.push(json!({
            "ph": "X",
            "name": span.name,
            "cat": span.activity,
            "pid": process(&span.device),
            "tid": thread(&Track::of(span)),
            "ts": microseconds(span.start_ns),
            "dur": microseconds(span.end_ns - span.start_ns),
            "args": { "frame": span.frame },
        }));
    }
    json!({ "traceEvents": events }).to_string()
}

impl<'a> Track<'a> {
    fn of(span: &'a TimelineSpan) -> Self {
        Self { device: &span.device, stage: span.stage, lane: span.lane, activity: span.activity }
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}
