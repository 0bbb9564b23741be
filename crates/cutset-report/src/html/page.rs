//! The page's frame, and the order of its sections.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::report::Report;
use super::{answer, energy, loads, placement, pruning, search, sweeps, timeline};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

struct Section {
    id: &'static str,
    title: &'static str,
    body: Markup,
}

impl Report {
    pub fn to_html(&self) -> String {
        let sections = self.sections();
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
                        nav { @for section in &sections { a href={ "#" (section.id) } { (section.title) } } }
                    }
                    main {
                        section #answer { (answer::section(self)) }
                        @for section in &sections { section id=(section.id) { h2 { (section.title) } (section.body) } }
                    }
                    footer { "Written by cutset " (env!("CARGO_PKG_VERSION")) }
                    script { (PreEscaped(include_str!("trials.js"))) }
                }
            }
        };
        page.into_string()
    }

    /// The sections below the answer. One that has nothing to show is left out.
    fn sections(&self) -> Vec<Section> {
        let run = self.run.as_ref();
        let section = |id, title, body: Option<Markup>| Some(Section { id, title, body: body? });
        let bottleneck = self.bottleneck().map(|bottleneck| bottleneck.device);
        let placement =
            self.mapping.as_ref().and_then(|(graph, mapping)| placement::section(graph, mapping, bottleneck));
        let sections = [
            section("graph", "Placement", placement),
            section("loads", "Loads", self.mapping().map(|mapping| loads::section(mapping, run))),
            section("energy", "Energy", self.mapping().and_then(energy::section)),
            section("timeline", "Timeline", run.and_then(timeline::section)),
            section("pruning", "Pruning", self.pruning.as_ref().and_then(pruning::section)),
            section("tuning", "Tuning", self.tuning.as_ref().and_then(search::section)),
            section("sweeps", "Sweeps", sweeps::section(self.mapping(), run)),
        ];
        sections.into_iter().flatten().collect()
    }
}
