//! The chart of a search's trials in their order, with the best so far.

use maud::{Markup, html};

use super::chart::{Chart, Spot};
use super::scale::{Scale, extent};
use crate::tune::{TaskTuning, TrialSummary};

pub(super) fn chart(result: &TaskTuning) -> Markup {
    let objective = &result.objective;
    let trial_count = result.trials.len() as f64;
    let numbered = || (1u32..).map(f64::from).zip(&result.trials);
    let spot =
        |(number, trial): (f64, &TrialSummary)| Some(Spot { x: number, y: *trial.metrics.get(&objective.name)? });
    let spots: Vec<_> = numbered().filter_map(spot).collect();

    let (least, most) = extent(spots.iter().map(|spot| spot.y)).into_inner();
    let worst = if objective.maximize { least } else { most };
    let failures =
        numbered().filter(|(_, trial)| trial.time_ns.is_none()).map(|(number, _)| Spot { x: number, y: worst });
    let baseline_config = result.baseline.as_ref().map(|baseline| &baseline.config);
    let baseline = numbered().find(|(_, trial)| Some(&trial.config) == baseline_config).and_then(spot);

    let chart = Chart {
        x: Scale::new("trial", [0.0, trial_count], |number| format!("{number:.0}")),
        y: Scale::of_metric(&objective.name, [least, most]),
    };
    let marks = html! {
        (chart.cloud("", spots.iter().copied()))
        (chart.cloud("failed", failures))
        (chart.stairs(best_so_far(&spots, objective.maximize, trial_count)))
        @if let Some(spot) = baseline { (chart.dot("hollow", spot, "baseline")) (chart.label(spot, "baseline")) }
    };
    html! {
        (chart.draw("Each trial, and the best so far", marks))
        p.quiet {
            "The line is the best so far."
            @if spots.len() < result.trials.len() { " Failures are red, level with the worst." }
        }
    }
}

/// Each trial that beats all before it, and then the last of those again at the end of the search.
fn best_so_far(spots: &[Spot], is_maximised: bool, trial_count: f64) -> Vec<Spot> {
    let mut records: Vec<Spot> = Vec::new();
    for spot in spots {
        let beats = |record: &Spot| if is_maximised { spot.y > record.y } else { spot.y < record.y };
        if records.last().is_none_or(beats) {
            records.push(*spot);
        }
    }
    let at_the_end = records.last().map(|best| Spot { x: trial_count, y: best.y });
    records.extend(at_the_end);
    records
}
