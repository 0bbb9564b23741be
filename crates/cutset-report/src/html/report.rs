//! What a report is made from.

use cutset_plan::cost_graph::CostGraph;

use super::bottleneck::Bottleneck;
use crate::map::Mapping;
use crate::prune::Pruning;
use crate::run::Run;
use crate::tune::Tuning;

/// The results of the steps that were done.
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
    pub(super) fn mapping(&self) -> Option<&Mapping> {
        self.mapping.as_ref().map(|(_, mapping)| mapping)
    }

    pub(super) fn bottleneck(&self) -> Option<Bottleneck<'_>> {
        let (graph, mapping) = self.mapping.as_ref()?;
        Bottleneck::of(graph, mapping, self.run.as_ref())
    }
}
