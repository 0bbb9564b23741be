//! `capture` and `launch`. Standard output is the program's, so their own text goes to standard error.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use cutset::{Failure, Workers};
use cutset_engine::tools::{self, Capture, CaptureOptions, TunedLaunch};

use crate::arguments::CaptureFlags;
use crate::console::{Console, Layout};
use crate::program;

pub fn capture(
    flags: &CaptureFlags,
    words: &[OsString],
    workers: &Workers,
    console: &Arc<Console>,
) -> Result<(), Failure> {
    let capture = Capture::prepare(CaptureOptions {
        folder: flags.into.clone(),
        kernels: flags.kernels.clone(),
        skip: flags.skip,
        max_launches: flags.launches,
        max_bytes: flags.max_data,
    })?;
    let ended = program::run(words, capture.environment(), console.is_json())?;
    console.end_as(ended.status);

    let observing = console.clone();
    let summary = capture.finish(workers, &ended.stop, &move |event| observing.observe(event, Layout::Single))?;
    for warning in &summary.warnings {
        console.warn(warning.clone());
    }
    let model = summary.written.as_ref().map(|written| shlex::try_quote(&written.model).unwrap_or_default());
    let next = model.as_ref().map(|model| format!("\nNext: cutset explore {model}")).unwrap_or_default();
    console.show_aside(&summary, || format!("{summary}{next}"));
    model.map(drop).ok_or_else(|| tools::no_answer("no launch could be captured, so there is no model".to_owned()))
}

pub fn launch(plans: &[PathBuf], words: &[OsString], workers: &Workers, console: &Console) -> Result<(), Failure> {
    let launch = TunedLaunch::prepare(plans)?;
    let ended = program::run(words, launch.environment(), console.is_json())?;
    console.end_as(ended.status);

    let (summary, reason) = launch.finish(workers)?;
    if let Some(reason) = reason {
        console.warn_of(&tools::as_a_warning(&reason));
    }
    console.show_aside(&summary, || summary.to_string());
    Ok(())
}
