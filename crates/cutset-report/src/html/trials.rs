//! The table of trials. It goes in as data, of which `trials.js` draws a page at a time.

use indexmap::IndexSet;
use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};

use crate::tune::{TaskTuning, TrialSummary};

pub(super) fn table(result: &TaskTuning) -> Markup {
    let Some(first) = result.trials.first() else { return html! {} };
    // A column that never changes says nothing, unless it is all there is.
    let varies = |at: &usize| {
        result.trials.len() == 1 || result.trials.iter().any(|trial| trial.config[*at] != first.config[*at])
    };
    let parameters: Vec<_> = (0..first.config.len()).filter(varies).collect();
    let metrics: IndexSet<_> = result.trials.iter().flat_map(|trial| trial.metrics.keys()).collect();
    let logs: IndexSet<_> = [""].into_iter().chain(result.trials.iter().map(|trial| trial.log.as_str())).collect();
    let row = |(trial, number): (&TrialSummary, u32)| {
        let values = parameters.iter().map(|at| json!(trial.config[*at]));
        let measured = metrics.iter().map(|name| json!(trial.metrics.get(*name)));
        [json!(number), json!(trial.outcome)]
            .into_iter()
            .chain(measured)
            .chain(values)
            .chain([json!(logs.get_index_of(trial.log.as_str()))])
            .collect()
    };
    let data = json!({
        "metrics": metrics,
        "parameters": parameters.iter().filter_map(|at| Some(first.config.get_index(*at)?.0)).collect::<Vec<_>>(),
        "logs": logs,
        "rows": result.trials.iter().zip(1..).map(row).collect::<Vec<Value>>(),
    });
    // Without a `<`, nothing in it can end the element.
    html! { .trials { script type="application/json" { (PreEscaped(data.to_string().replace('<', "\\u003c"))) } } }
}
