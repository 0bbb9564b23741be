//! Hands a run to the runtime's worker, and passes its progress and warnings on to the observer.

use cutset_model::stop::Stop;
use cutset_runtime::{Findings, RunEvent, RunRequest, Runner};

use crate::context::Context;
use crate::event::{Event, Progress};
use crate::failure::Failure;

pub fn execute(
    context: &Context,
    runner: &mut Runner,
    request: &RunRequest,
    activity: &str,
    stop: &Stop,
) -> Result<Findings, Failure> {
    // A solver that is still at work would take cores from what is timed.
    context.solver_threads.wait(stop);

    let total = request.frames.saturating_mul(request.jobs.len() as u64);
    let show_progress = |done| context.announce(Event::Progress(Progress { activity, done, total, best: None }));
    show_progress(0);
    let ended = runner.run(request, stop, &|event| match event {
        RunEvent::Frames(done) => show_progress(done),
        RunEvent::Notice(notice) => context.warn(notice),
    });
    context.announce(Event::ProgressEnded(activity));

    let findings = ended?;
    for warning in &findings.warnings {
        context.warn(warning);
    }
    Ok(findings)
}
