//! `--stages auto` where nothing can be rehearsed: it compares the shapes whose periods follow from the costs alone.

use cutset_mapper::Mode;
use cutset_report::map::{ShapeSummary, ratio};

use super::mapped::Mapped;
use crate::failure::Failure;

/// The first wins a tie. Whether copies can run beside kernels is a fact about devices, which costs do not hold.
const MODES: [Mode; 3] = [
    Mode::Throughput { one_stage_each: true, overlap: false },
    Mode::Throughput { one_stage_each: false, overlap: false },
    Mode::Replicated,
];

/// `solve` maps in a mode, in a share of the time that is left. A period within the factor `tie` of the best counts as equal.
pub fn best_predicted(tie: f64, solve: impl Fn(Mode, f64) -> Result<Mapped, Failure>) -> Result<Mapped, Failure> {
    let mut answers: Vec<_> =
        MODES.iter().enumerate().map(|(at, mode)| solve(*mode, 1.0 / (MODES.len() - at) as f64)).collect();
    let value = |at: &usize| answers[*at].as_ref().map_or(u64::MAX, Mapped::value);
    let least = (0..answers.len()).map(|at| value(&at)).min().expect("there are modes");
    let best = (0..answers.len())
        .find(|at| value(at) == least || ratio(value(at), least) < tie)
        .expect("one mode has the least");
    let summary = |(at, answer): (usize, &Result<Mapped, Failure>)| ShapeSummary {
        name: name_of_mode(MODES[at]).to_owned(),
        chosen: at == best,
        proved: answer.as_ref().is_ok_and(Mapped::is_solved),
        predicted: answer.as_ref().ok().map(Mapped::value),
        note: answer.as_ref().err().map(|failure| failure.headline().to_owned()),
        ..ShapeSummary::default()
    };
    let shapes = answers.iter().enumerate().map(summary).collect();
    Ok(Mapped { shapes, with_many_stages: None, ..answers.swap_remove(best)? })
}

pub fn name_of_mode(mode: Mode) -> &'static str {
    match mode {
        Mode::Throughput { one_stage_each: true, overlap: false } => "one stage each",
        Mode::Throughput { one_stage_each: true, overlap: true } => "one stage each with overlap",
        Mode::Throughput { one_stage_each: false, overlap: false } => "many stages",
        Mode::Throughput { one_stage_each: false, overlap: true } => "many stages with overlap",
        Mode::Replicated => "replicated stages",
        Mode::Latency => "latency",
        Mode::Makespan => "makespan",
    }
}
