//! The table of trials. It goes into the page as data, of which `trials.js` draws one page at a time.

use indexmap::IndexSet;
use maud::{Markup, PreEscaped, html};
use serde_json::json;

use crate::tune::{TaskTuning, TrialSummary, figures_to_tell_apart};

pub(super) fn table(result: &TaskTuning) -> Markup {
    if result.trials.is_empty() {
        return html! {};
    }
    let parameters = telling_parameters(&result.trials);
    let metrics: IndexSet<_> = result.trials.iter().flat_map(|trial| trial.metrics.keys()).collect();
    // Many trials have one log, so a row has only its number. The script takes 0 for none.
    let mut logs = IndexSet::from([""]);

    let mut rows = Vec::new();
    for (number, trial) in (1u32..).zip(&result.trials) {
        let mut row = vec![json!(number), json!(trial.outcome)];
        row.extend(metrics.iter().map(|name| json!(trial.metrics.get(*name))));
        row.extend(parameters.iter().map(|name| json!(trial.config[*name])));
        let (log, _) = logs.insert_full(&trial.log);
        row.push(json!(log));
        rows.push(row);
    }
    let front = if result.front.len() > 1 { &result.front[..] } else { &[] };
    let is_on_the_front = |trial: &TrialSummary| front.iter().any(|point| point.config == trial.config);
    let members: Vec<_> =
        (1u32..).zip(&result.trials).filter(|(_, trial)| is_on_the_front(trial)).map(|(number, _)| number).collect();
    let figures_of = |name: &&String| {
        let values: Vec<_> = front.iter().filter_map(|point| point.metrics.get(*name).copied()).collect();
        figures_to_tell_apart(name, &values)
    };
    let figures: Vec<_> = metrics.iter().map(figures_of).collect();
    let data = json!({ "metrics": metrics, "figures": figures, "front": members, "parameters": parameters, "logs": logs, "rows": rows });
    // Without a `<`, nothing in it can end the element.
    let escaped = data.to_string().replace('<', "\\u003c");
    html! { .trials { script type="application/json" { (PreEscaped(escaped)) } } }
}

/// A column that never changes says nothing, unless there is only one trial.
fn telling_parameters(trials: &[TrialSummary]) -> Vec<&str> {
    let first = &trials[0].config;
    let varies = |name: &&str| trials.len() == 1 || trials.iter().any(|trial| trial.config[*name] != first[*name]);
    first.keys().map(String::as_str).filter(varies).collect()
}
