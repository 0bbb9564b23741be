//! The table that a tuning's text opens with: a row for each search, with its best configuration.

use cutset_model::metric;
use cutset_model::space::describe;
use cutset_model::units::format_time;
use indexmap::IndexSet;

use super::data::{TaskTuning, Tuning};
use super::metrics::{format_metric, metric_label};
use crate::text::table;

pub(super) fn overview(tuning: &Tuning) -> String {
    let objectives = tuning.own_results().flat_map(|result| &result.objectives);
    let searched = objectives.filter(|objective| objective.is_searched).map(|objective| objective.name.as_str());
    let metrics: IndexSet<_> = searched.chain([metric::TIME]).collect();
    table(header(&metrics), tuning.own_results().map(|result| row(tuning, result, &metrics)))
}

fn header(metrics: &IndexSet<&str>) -> Vec<String> {
    let mut names = vec!["task".to_owned(), "device".to_owned()];
    for (position, name) in metrics.iter().enumerate() {
        names.push(match (position, *name) {
            (0, metric::TIME) => ">best".to_owned(),
            (0, _) => format!(">best {}", metric_label(name)),
            _ => format!(">{}", metric_label(name)),
        });
        if *name == metric::TIME {
            names.extend([">spread", ">runs"].map(str::to_owned));
        }
    }
    names.extend([">vs baseline", ">trials", "configuration"].map(str::to_owned));
    names
}

fn row(tuning: &Tuning, result: &TaskTuning, metrics: &IndexSet<&str>) -> Vec<String> {
    let sharers = tuning.sharers(result);
    let best = result.best.as_ref();
    let mut cells = vec![sharers.tasks, if result.has_no_device() { "(replay)".to_owned() } else { sharers.devices }];
    for (position, name) in metrics.iter().enumerate() {
        let absent = if position == 0 { "none" } else { "" };
        let value = best.and_then(|best| best.metrics.get(*name));
        cells.push(value.map_or(absent.to_owned(), |value| format_metric(name, *value)));
        if *name == metric::TIME {
            cells.push(best.map(|best| format!("± {}", format_time(best.spread_ns))).unwrap_or_default());
            cells.push(best.map(|best| best.samples.to_string()).unwrap_or_default());
        }
    }
    cells.push(result.objective.gain_over_baseline.map(|gain| format!("{gain:.2}x")).unwrap_or_default());
    cells.push(result.trials.len().to_string());
    cells.push(best.map(|best| describe(&best.config)).unwrap_or_default());
    cells
}
