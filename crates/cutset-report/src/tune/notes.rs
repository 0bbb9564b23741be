//! What a tuning's text says of one search below the table: its front and its failures.

use std::collections::BTreeMap;
use std::fmt;

use cutset_model::space::describe;

use super::data::{Point, TaskTuning, TrialSummary};
use super::metrics::metric_label;
use crate::text::table;

pub(super) struct Notes<'a> {
    pub result: &'a TaskTuning,
    /// Whether each failure has its whole log.
    pub with_logs: bool,
    /// Whether the front is listed even though nothing was picked from it.
    pub with_front: bool,
}

impl fmt::Display for Notes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let result = self.result;
        let name = result.title();
        if result.is_ranking_rough {
            let advice = "times are near the timer's resolution, so the ranking is rough; use a larger problem";
            write!(f, "\n  {name}: {advice}")?;
        }
        if (self.with_front && result.front.len() > 1) || result.picked.is_some() {
            write!(f, "\n  {name}, Pareto front:\n  {}", front_table(result).replace('\n', "\n  "))?;
        }
        for (outcome, trials) in failures_by_outcome(result) {
            write!(f, "\n  {name}: {} {outcome}", trials.len())?;
            if self.with_logs {
                write_logs(f, &trials)?;
            } else {
                write_example(f, trials[0])?;
            }
        }
        Ok(())
    }
}

fn front_table(result: &TaskTuning) -> String {
    let names = result.objectives.iter().map(|objective| objective.name.as_str());
    let mut header: Vec<_> = names.map(|name| format!(">{}", metric_label(name))).collect();
    header.extend(["configuration".to_owned(), String::new()]);
    let columns = result.front_columns();
    let row = |(at, point): (usize, &Point)| {
        let is_picked = result.picked.as_ref().is_some_and(|picked| picked.config == point.config);
        let mut cells: Vec<_> = columns.iter().map(|column| column[at].clone()).collect();
        cells.push(describe(&point.config));
        cells.push(if is_picked { "picked".to_owned() } else { String::new() });
        cells
    };
    table(header, result.front.iter().enumerate().map(row))
}

fn failures_by_outcome(result: &TaskTuning) -> BTreeMap<&str, Vec<&TrialSummary>> {
    let mut failures: BTreeMap<&str, Vec<&TrialSummary>> = BTreeMap::new();
    for trial in result.trials.iter().filter(|trial| trial.outcome != "ok") {
        failures.entry(&trial.outcome).or_default().push(trial);
    }
    failures
}

fn write_logs(f: &mut fmt::Formatter, trials: &[&TrialSummary]) -> fmt::Result {
    for trial in trials {
        write!(f, "\n    {}", describe(&trial.config))?;
        for line in trial.log.lines() {
            write!(f, "\n      {}", line.replace(char::is_control, " "))?;
        }
    }
    Ok(())
}

fn write_example(f: &mut fmt::Formatter, trial: &TrialSummary) -> fmt::Result {
    if trial.log.is_empty() {
        return Ok(());
    }
    write!(
        f,
        ", such as {}: {} (--logs shows all)",
        describe(&trial.config),
        gist(&trial.log).replace(char::is_control, " ")
    )
}

/// The line of a failure's log that says the most.
pub fn gist(log: &str) -> &str {
    let first_error = log.lines().find(|line| line.to_lowercase().contains("error"));
    first_error.or(log.lines().next()).unwrap_or_default()
}
