//! A pruning as text, with the phrases that the HTML report shares.

use std::fmt;

use cutset_model::space::describe;

use super::data::{Broken, Conflict, ExtremeAnswer, Pruning, RuleCount, SpaceFindings, Why};
use super::groups::SpaceGroup;
use crate::text::{abridged, grouped, table};

impl fmt::Display for Pruning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let paragraphs: Vec<_> = self.groups().iter().map(ToString::to_string).collect();
        f.write_str(&paragraphs.join("\n\n"))
    }
}

impl fmt::Display for SpaceGroup<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let findings = self.findings;
        let feasible = grouped(&findings.feasible);
        let all = grouped(&findings.cartesian);
        write!(f, "{} on {}: {feasible} of {all} configurations are feasible", self.tasks(), self.devices())?;
        if findings.notable_rules().next().is_some() {
            write!(f, "\n{}", table([">removes", "rule", "from"], findings.notable_rules().map(rule_row)))?;
        }
        for note in findings.notes() {
            write!(f, "\n  {note}")?;
        }
        Ok(())
    }
}

impl Pruning {
    /// One line for each space, for when pruning is only the first step.
    pub fn brief(&self) -> String {
        let groups = self.groups();
        let row = |group: &SpaceGroup| {
            [group.tasks(), group.devices(), grouped(&group.findings.cartesian), grouped(&group.findings.feasible)]
        };
        let mut text = table(["task", "device", ">all", ">feasible"], groups.iter().map(row));
        for group in &groups {
            let answers = group.findings.answers();
            if !answers.is_empty() {
                text += &format!("\n\n{} on {}:\n  {}", group.tasks(), group.devices(), answers.join("\n  "));
            }
        }
        text
    }
}

impl SpaceFindings {
    /// OpenCL's own rules are left out where they remove nothing.
    pub(crate) fn notable_rules(&self) -> impl Iterator<Item = &RuleCount> {
        self.rules.iter().filter(|rule| {
            !["OpenCL", "CUDA"].contains(&rule.quote.from.as_str()) || rule.removed.as_deref() != Some("0")
        })
    }

    /// In an empty space every value is impossible, so there the conflict stands for them.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.conflict.is_none() {
            for (parameter, values) in &self.impossible {
                lines.push(format!("{parameter} is never {}", abridged(values, 8)));
            }
        }
        lines.extend(self.answers());
        lines
    }

    fn answers(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.hints.iter().map(|hint| format!("hint: {hint}")).collect();
        lines.extend(self.conflict.iter().flat_map(conflict_lines));
        lines.extend(self.extreme.iter().map(extreme_line));
        lines.extend(self.why.iter().flat_map(why_lines));
        lines
    }
}

fn rule_row(rule: &RuleCount) -> [String; 3] {
    let removed = rule.removed.as_deref().map_or("(in the next)".into(), grouped);
    [removed, rule.quote.rule.clone(), rule.quote.from.clone()]
}

fn conflict_lines(Conflict { rules, method }: &Conflict) -> Vec<String> {
    let these = if rules.len() == 1 { "this rule" } else { "these rules together" };
    let mut lines = vec![format!("Nothing passes {these} (from {method}):")];
    lines.extend(rules.iter().map(|quote| format!("  {}  ({})", quote.rule, quote.from)));
    lines
}

fn extreme_line(ExtremeAnswer { kind, expression, value, config, method }: &ExtremeAnswer) -> String {
    format!("The {kind} of {expression} is {value}, at {} (from {method})", describe(config))
}

fn why_lines(why: &Why) -> Vec<String> {
    let verdict = if why.feasible { "feasible" } else { "infeasible:" };
    let mut lines = vec![format!("{} is {verdict}", describe(&why.config))];
    for Broken { quote, detail } in &why.broken {
        lines.push(format!("  {}  ({}): {detail}", quote.rule, quote.from));
    }
    if let (Some(nearest), Some(method)) = (&why.nearest, &why.method) {
        lines.push(format!("The nearest feasible one is {} (from {method})", describe(nearest)));
    }
    lines
}
