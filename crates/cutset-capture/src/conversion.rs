//! The order of the work, from a folder of records to the models and their summary.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use cutset_layer::trace::Call;
use cutset_report::capture::{CaptureSummary, LeftOut, OtherModel};
use indexmap::IndexSet;

use crate::model::{ModelWriter, Replayer};
use crate::recording::{Flow, History, MAX_TASKS, frames};

const MODEL_FILE: &str = "model.toml";
const OTHER_MODEL_FILE: &str = "once.toml";

/// Writes into `folder` what the records in `trace` show. The summary has paths from `folder`, and lacks the
/// count of all launches.
pub fn write_models(trace: &Path, folder: &Path, replayer: &mut dyn Replayer) -> io::Result<CaptureSummary> {
    let history = History::read(trace)?;
    let flow = Flow::of(&history)?;
    let frames = frames::choose(&history, &flow);
    let mut writer = ModelWriter::new(&history, &flow, folder, replayer);

    let mut summary = CaptureSummary::default();
    let mut main = writer.write(&frames, MODEL_FILE)?;
    if let Some(others) = frames::outside(&history, &frames) {
        // If nothing is left of the frame, these are all that there is.
        let file = if main.is_some() { OTHER_MODEL_FILE } else { MODEL_FILE };
        match (&main, writer.write(&others, file)?) {
            (Some(_), Some(other)) => summary.other_model = Some(OtherModel { model: other.model, tasks: other.tasks }),
            (None, other) => main = other,
            (Some(_), None) => {}
        }
    }
    summary.written = main;

    let outcome = writer.finish();
    let calls: HashSet<_> = outcome.kept.iter().map(|launch| &history.launches[*launch].call).collect();
    let mut left_out: IndexSet<_> = outcome.refused.into_iter().collect();
    left_out.extend(omissions(&history, &calls, &left_out));
    summary.left_out = left_out.into_iter().collect();
    summary.kernels_launched = count_kernels(history.launches.iter().map(|launch| &launch.call));
    summary.kernels_captured = count_kernels(calls.into_iter());
    summary.data_bytes = outcome.data_bytes;
    summary.warnings = outcome.warnings;
    Ok(summary)
}

/// The launches of which no like is in a model. One with other sizes stands for those that were merely not chosen.
fn omissions(history: &History, kept: &HashSet<&Call>, refused: &IndexSet<LeftOut>) -> Vec<LeftOut> {
    let mut told: HashSet<_> = kept.iter().map(|call| &call.entry).collect();
    told.extend(refused.iter().map(|own| &own.kernel));
    let mut omitted = Vec::new();
    for launch in history.launches.iter().filter(|launch| !kept.contains(&launch.call)) {
        let kernel = &launch.call.entry;
        let why = match launch.obstacle() {
            Some(obstacle) => obstacle.to_owned(),
            None if told.contains(kernel) => continue,
            None => format!("is past the limit of {MAX_TASKS} tasks; name it with --kernel"),
        };
        omitted.push(LeftOut { kernel: kernel.clone(), why });
    }
    omitted
}

fn count_kernels<'a>(calls: impl Iterator<Item = &'a Call>) -> usize {
    calls.map(|call| (call.recipe, &call.entry)).collect::<HashSet<_>>().len()
}
