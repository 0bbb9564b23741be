//! The report: one page that needs no network. maud escapes every name and log.

mod answer;
mod chart;
mod importance;
mod pipeline;
mod search;
mod trials;

use cutset_plan::cost_graph::CostGraph;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::map::Mapping;
use crate::prune::Pruning;
use crate::run::Run;
use crate::text::grouped;
use crate::tune::Tuning;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// With more kernels than this, their sections start closed.
const MAX_OPEN: usize = 3;

/// It shows the steps that were done.
#[derive(Default)]
pub struct Report {
    pub name: String,
    pub pruning: Option<Pruning>,
    pub tuning: Option<Tuning>,
    pub mapping: Option<(CostGraph, Mapping)>,
    pub run: Option<Run>,
    /// Why the later steps are missing.
    pub setback: Option<String>,
}

impl Report {
    pub fn to_html(&self) -> String {
        let (mapping, run) = (self.mapping.as_ref(), self.run.as_ref());
        let with_a_choice = mapping.filter(|(_, mapping)| mapping.has_a_choice());
        let sections = [
            ("graph", "Placement", with_a_choice.map(|(graph, mapping)| pipeline::placement(graph, mapping))),
            ("loads", "Loads", mapping.map(|(_, mapping)| pipeline::loads(mapping, run))),
            ("timeline", "Timeline", run.and_then(pipeline::timeline)),
            ("pruning", "Pruning", self.pruning.as_ref().filter(|pruning| !pruning.spaces.is_empty()).map(pruning)),
            ("tuning", "Tuning", self.tuning.as_ref().filter(|tuning| !tuning.results.is_empty()).map(search::all)),
            ("sweeps", "Sweeps", pipeline::sweeps(mapping.map(|(_, mapping)| mapping), run)),
        ];
        let sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.name) ": cutset report" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header {
                        h1 { (self.name) }
                        nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
                    }
                    main {
                        section #answer { (answer::answer(self)) }
                        @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } }
                    }
                    footer { "Written by cutset " (env!("CARGO_PKG_VERSION")) }
                    script { (PreEscaped(include_str!("trials.js"))) }
                }
            }
        };
        page.into_string()
    }
}

fn pruning(pruning: &Pruning) -> Markup {
    let (groups, number) = (pruning.grouped(), |digits: &str| digits.parse::<f64>().unwrap_or(0.0));
    html! {
        p.quiet { "Each rule's figure counts the configurations that pass the rules above it." }
        @for (tasks, devices, findings) in &groups {
            @let share = |count: &str| bar(number(count) / number(&findings.cartesian));
            details.card open[groups.len() <= MAX_OPEN] {
                summary {
                    b { (tasks) } " on " (devices)
                    span.aside { (grouped(&findings.feasible)) " of " (grouped(&findings.cartesian)) " feasible" }
                }
                (table(&["Rule", "From", ">Configurations", ""], findings.notable_rules().map(|rule| {
                    let removed = rule.removed.as_deref();
                    vec![html! { code { (rule.quote.rule) } }, text(&rule.quote.from), text(removed.map_or("in the next".into(), |count| format!("− {}", grouped(count)))), share(removed.unwrap_or("0"))]
                }).chain([vec![html! { b { "Feasible" } }, text(""), text(grouped(&findings.feasible)), share(&findings.feasible)]])))
                @for note in findings.notes() { p.quiet { (note) } }
            }
        }
    }
}

/// A column whose name starts with `>` is aligned right.
fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<Markup>>) -> Markup {
    let is_number = |at: usize| header[at].starts_with('>');
    html! {
        .scroll { table {
            thead { tr { @for (at, name) in header.iter().enumerate() { th.number[is_number(at)] { (name.strip_prefix('>').unwrap_or(name)) } } } }
            tbody { @for row in rows { tr { @for (at, cell) in row.iter().enumerate() { td.number[is_number(at)] { (cell) } } } } }
        } }
    }
}

fn text(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

/// `share` is from 0 to 1.
fn bar(share: f64) -> Markup {
    html! { .bar { span style=(width(share)) {} } }
}

fn width(share: f64) -> String {
    format!("width:{:.2}%", if share.is_finite() { 100.0 * share.clamp(0.0, 1.0) } else { 0.0 })
}
