//! A timeline in the Trace Event Format, which Perfetto and `chrome://tracing` open.

use cutset_plan::timeline::TimelineSpan;
use indexmap::IndexSet;
use serde_json::json;

/// Each device is a process, with a thread for each activity of each of its stages.
pub fn trace(timeline: &[TimelineSpan]) -> String {
    let devices: IndexSet<_> = timeline.iter().map(|span| &span.device).collect();
    let tracks: IndexSet<_> = timeline.iter().map(|span| (&span.device, span.stage, span.activity)).collect();
    let process = |device| devices.get_index_of(device).map(|at| at + 1);
    let thread = |track| tracks.get_index_of(&track).map(|at| devices.len() + at + 1);
    let processes = devices.iter().map(
        |device| json!({ "ph": "M", "name": "process_name", "pid": process(*device), "args": { "name": device } }),
    );
    let threads = tracks.iter().map(|track @ &(device, stage, activity)| {
        let name = format!("stage {}: {}", stage + 1, activity.name());
        json!({ "ph": "M", "name": "thread_name", "pid": process(device), "tid": thread(*track), "args": { "name": name } })
    });
    let spans = timeline.iter().map(|span| {
        let [start, length] = [span.start_ns, span.end_ns - span.start_ns].map(|time| time as f64 / 1e3);
        let (pid, tid) = (process(&span.device), thread((&span.device, span.stage, span.activity)));
        json!({ "ph": "X", "name": span.name, "cat": span.activity, "pid": pid, "tid": tid, "ts": start, "dur": length,
                "args": { "frame": span.frame } })
    });
    json!({ "traceEvents": processes.chain(threads).chain(spans).collect::<Vec<_>>() }).to_string()
}
