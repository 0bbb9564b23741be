//! What every step of one call needs: the options, the ways to stop and to start workers, and the observer.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use cutset_device::process::Launcher;
use cutset_mapper::SolverThreads;
use cutset_model::Override;
use cutset_model::diagnostic::{Diagnostic, Diagnostics, SourceFile};
use cutset_model::model::Model;
use cutset_model::stop::Stop;
use cutset_plan::cost_graph::CostGraph;
use parking_lot::Mutex;

use crate::event::{Event, Warning};
use crate::failure::Failure;
use crate::options::Options;
use crate::pipes::PipeCopies;
use crate::source::ModelSource;
use crate::time_limit::TimeLimit;

pub type Observer = dyn Fn(Event) + Send + Sync;

/// The surroundings of one call to a session.
pub struct Context<'a> {
    pub source: &'a ModelSource,
    /// The model's text. It is read once, so that a pipe works and every step sees the same.
    pub file: Arc<SourceFile>,
    pub options: &'a Options,
    pub store: &'a Path,
    pub launcher: &'a Launcher,
    pub stop: &'a Stop,
    pub solver_threads: &'a SolverThreads,
    pub time_limit: TimeLimit,
    pub observer: &'a Observer,
    pub tells_of_placements: bool,
    /// The warnings so far, since many workers and steps may have the same one to give.
    pub warned: Mutex<HashSet<String>>,
    pub pipes: PipeCopies,
}

impl Context<'_> {
    pub fn announce(&self, event: Event) {
        (self.observer)(event);
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.warn_of(&Diagnostic::warning(message).into());
    }

    pub fn warn_of(&self, warnings: &Diagnostics) {
        let is_news = !warnings.0.is_empty() && self.warned.lock().insert(warnings.to_string());
        if is_news {
            self.announce(Event::Warning(Warning(warnings)));
        }
    }

    /// The constants that the options replace.
    pub fn overrides(&self) -> Vec<Override> {
        let as_override =
            |(name, expression): &(String, String)| Override { name: name.clone(), expression: expression.clone() };
        self.options.set.iter().map(as_override).collect()
    }

    pub fn load_model(&self, overrides: &[Override]) -> Result<Model, Diagnostics> {
        Model::from_file_with(&self.file, overrides, &self.source.attachments)
    }

    /// The cost graph that the file holds, or `None` if it holds a model.
    pub fn cost_graph(&self) -> Result<Option<CostGraph>, Failure> {
        Ok(CostGraph::from_file(&self.file).transpose()?)
    }

    pub fn require_a_model(&self) -> Result<(), Failure> {
        if CostGraph::from_file(&self.file).is_none() {
            return Ok(());
        }
        let path = self.source.path().display();
        Err(format!("{path} is a cost graph, which has no kernels; it can be mapped, drawn and checked").into())
    }
}
