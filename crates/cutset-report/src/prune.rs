use std::fmt;

use cutset_model::expr::Value;
use cutset_model::space::{Settings, describe};
use indexmap::IndexMap;
use serde::Serialize;

use crate::text::{abridged, grouped, table};

#[derive(Debug, Clone, Serialize)]
pub struct Pruning {
    pub spaces: Vec<SpaceSummary>,
}

/// Counts are decimal strings, because they pass 2^64.
#[derive(Debug, Clone, Serialize)]
pub struct SpaceSummary {
    pub task: String,
    pub device: String,
    #[serde(flatten)]
    pub findings: SpaceFindings,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SpaceFindings {
    pub cartesian: String,
    pub feasible: String,
    pub rules: Vec<RuleCount>,
    /// By parameter, the values that are in no feasible configuration.
    pub impossible: IndexMap<String, Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict: Option<Conflict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extreme: Option<ExtremeAnswer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RuleCount {
    #[serde(flatten)]
    pub quote: Quote,
    /// Of those that pass the rules before it. `None` if that was too costly to count.
    pub removed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Quote {
    pub rule: String,
    /// `FILE:LINE` for a constraint, and `OpenCL` for a generic rule.
    pub from: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Conflict {
    pub rules: Vec<Quote>,
    pub method: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ExtremeAnswer {
    /// `maximum` or `minimum`.
    pub kind: &'static str,
    pub expression: String,
    pub value: Value,
    pub config: Settings,
    pub method: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Why {
    pub config: Settings,
    pub feasible: bool,
    pub broken: Vec<Broken>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nearest: Option<Settings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Broken {
    #[serde(flatten)]
    pub quote: Quote,
    pub detail: String,
}

impl Pruning {
    /// One line for each space, for when pruning is only the first step.
    pub fn brief(&self) -> String {
        let row = |(tasks, devices, findings): (String, String, &SpaceFindings)| {
            [tasks, devices, grouped(&findings.cartesian), grouped(&findings.feasible)]
        };
        let asked = self
            .grouped()
            .into_iter()
            .map(|(tasks, devices, findings)| (tasks, devices, findings.answers()))
            .filter(|(.., text)| !text.is_empty());
        let answers: String =
            asked.map(|(tasks, devices, text)| format!("\n\n{tasks} on {devices}:\n  {}", text.join("\n  "))).collect();
        table(["task", "device", ">all", ">feasible"], self.grouped().into_iter().map(row)) + &answers
    }

    /// Spaces with equal findings, together: their tasks, their devices, and the findings.
    pub(crate) fn grouped(&self) -> Vec<(String, String, &SpaceFindings)> {
        let mut by_task: Vec<(&str, Vec<&str>, &SpaceFindings)> = Vec::new();
        for space in &self.spaces {
            let mut same_task = by_task.iter_mut().rev().take_while(|(task, ..)| *task == space.task);
            match same_task.find(|(.., findings)| **findings == space.findings) {
                Some((_, devices, _)) => devices.push(&space.device),
                None => by_task.push((&space.task, vec![&space.device], &space.findings)),
            }
        }
        let mut groups: Vec<(Vec<&str>, Vec<&str>, &SpaceFindings)> = Vec::new();
        for (task, devices, findings) in by_task {
            match groups.iter_mut().find(|group| group.1 == devices && group.2 == findings) {
                Some((tasks, ..)) => tasks.push(task),
                None => groups.push((vec![task], devices, findings)),
            }
        }
        groups
            .into_iter()
            .map(|(tasks, devices, findings)| (abridged(tasks, 3), abridged(devices, 4), findings))
            .collect()
    }
}

impl fmt::Display for Pruning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (at, (tasks, devices, findings)) in self.grouped().into_iter().enumerate() {
            let (feasible, all) = (grouped(&findings.feasible), grouped(&findings.cartesian));
            write!(
                f,
                "{}{tasks} on {devices}: {feasible} of {all} configurations are feasible",
                if at > 0 { "\n\n" } else { "" }
            )?;

            let row = |rule: &RuleCount| {
                [
                    rule.removed.as_deref().map_or("(in the next)".into(), grouped),
                    rule.quote.rule.clone(),
                    rule.quote.from.clone(),
                ]
            };
            if findings.notable_rules().next().is_some() {
                write!(f, "\n{}", table([">removes", "rule", "from"], findings.notable_rules().map(row)))?;
            }
            findings.notes().try_for_each(|note| write!(f, "\n  {note}"))?;
        }
        Ok(())
    }
}

impl SpaceFindings {
    /// OpenCL's own rules are left out where they remove nothing.
    pub(crate) fn notable_rules(&self) -> impl Iterator<Item = &RuleCount> {
        self.rules.iter().filter(|rule| rule.quote.from != "OpenCL" || rule.removed.as_deref() != Some("0"))
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let impossible = self.impossible.iter().filter(|_| self.conflict.is_none());
        impossible
            .map(|(parameter, values)| format!("{parameter} is never {}", abridged(values, 8)))
            .chain(self.answers())
    }

    fn answers(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.hints.iter().map(|hint| format!("hint: {hint}")).collect();
        if let Some(Conflict { rules, method }) = &self.conflict {
            lines.push(format!(
                "Nothing passes {} (from {method}):",
                if rules.len() == 1 { "this rule" } else { "these rules together" }
            ));
            lines.extend(rules.iter().map(|quote| format!("  {}  ({})", quote.rule, quote.from)));
        }
        if let Some(ExtremeAnswer { kind, expression, value, config, method }) = &self.extreme {
            lines.push(format!("The {kind} of {expression} is {value}, at {} (from {method})", describe(config)));
        }
        if let Some(Why { config, feasible, broken, nearest, method }) = &self.why {
            lines.push(format!("{} is {}", describe(config), if *feasible { "feasible" } else { "infeasible:" }));
            lines.extend(
                broken.iter().map(|Broken { quote, detail }| format!("  {}  ({}): {detail}", quote.rule, quote.from)),
            );
            lines.extend(
                nearest.iter().zip(method).map(|(nearest, method)| {
                    format!("The nearest feasible one is {} (from {method})", describe(nearest))
                }),
            );
        }
        lines
    }
}
