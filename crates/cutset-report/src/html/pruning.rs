//! The section that shows what each rule removes from a space.

use maud::{Markup, html};

use super::widgets::{MAX_OPEN_CARDS, bar, bold, code, table, text};
use crate::prune::{Pruning, SpaceFindings};
use crate::text::grouped;

pub(super) fn section(pruning: &Pruning) -> Option<Markup> {
    let groups = pruning.groups();
    if groups.is_empty() {
        return None;
    }
    Some(html! {
        p.quiet { "Each rule's figure counts the configurations that pass the rules above it." }
        @for group in &groups {
            @let findings = group.findings;
            details.card open[groups.len() <= MAX_OPEN_CARDS] {
                summary {
                    b { (group.tasks()) } ", pruned for " (group.devices())
                    span.aside { (grouped(&findings.feasible)) " of " (grouped(&findings.cartesian)) " feasible" }
                }
                (rules_table(findings))
                @for note in findings.notes() { p.quiet { (note) } }
            }
        }
    })
}

fn rules_table(findings: &SpaceFindings) -> Markup {
    // Counts are digits, since they may not fit any integer type.
    let number = |digits: &str| digits.parse::<f64>().unwrap_or(0.0);
    let share = |count: &str| bar(number(count) / number(&findings.cartesian));
    let mut rows = Vec::new();
    for rule in findings.notable_rules() {
        let removed = rule.removed.as_deref();
        let figure = removed.map_or("in the next".into(), |count| format!("− {}", grouped(count)));
        rows.push(vec![code(&rule.quote.rule), text(&rule.quote.from), text(figure), share(removed.unwrap_or("0"))]);
    }
    rows.push(vec![bold("Feasible"), text(""), text(grouped(&findings.feasible)), share(&findings.feasible)]);
    table(&["Rule", "From", ">Configurations", ""], rows)
}
