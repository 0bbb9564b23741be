//! What a session tells its observer while it works.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use cutset_model::diagnostic::Diagnostics;
use cutset_plan::cost_graph::CostGraph;
use cutset_plan::plan::Plan;

use crate::failure::Failure;
use crate::results::{Mapping, Pruning, Run, Tuning};

/// Something that has happened in a session. Searches on different devices report at once, from their own threads.
///
/// A result is announced if the call returns it, as soon as it is known, and also if the call then fails.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A step begins. A sweep begins each step once for each of its points.
    Started(Step),
    /// Something deserves the user's attention. One call gives no warning twice.
    Warning(Warning<'a>),
    /// An activity has begun, or has come further.
    Progress(Progress<'a>),
    /// The activity of this name has ended.
    ProgressEnded(&'a str),
    /// The spaces are counted.
    Pruned(&'a Pruning),
    /// Tuning has ended, or was stopped.
    Tuned(&'a Tuning),
    /// The tasks are placed.
    Mapped(&'a Mapping),
    /// It comes only in a session that the project's own front ends have made.
    #[doc(hidden)]
    Placed(Placed<'a>),
    /// The pipeline has run.
    Ran(&'a Run),
    /// The HTML report is in this file.
    Reported(&'a Path),
}

/// One of the steps from a model to a running pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Finding the configurations that can run.
    Prune,
    /// Measuring them.
    Tune,
    /// Placing the tasks, with rehearsals.
    Map,
    /// Executing the placement.
    Run,
}

/// How far an activity has come.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// Its name, such as `tuning blur on gpu`. No two that go on at once have the same.
    pub activity: &'a str,
    /// The trials or frames that are done.
    pub done: u64,
    /// The trials or frames that are planned.
    pub total: u64,
    /// The best time that a search has found so far.
    pub best: Option<Duration>,
}

/// One or more warnings, as text for a person.
#[derive(Clone, Copy)]
pub struct Warning<'a>(pub(crate) &'a Diagnostics);

impl Warning<'_> {
    /// The text with a terminal's colours.
    pub fn styled(&self) -> String {
        self.0.styled()
    }
}

impl fmt::Display for Warning<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Warning<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

/// What a placement's report and its plan are made from.
#[derive(Debug, Clone, Copy)]
pub struct Placed<'a> {
    pub(crate) graph: &'a CostGraph,
    pub(crate) mapping: &'a cutset_report::map::Mapping,
    pub(crate) plan: Result<&'a Plan, &'a Failure>,
}
