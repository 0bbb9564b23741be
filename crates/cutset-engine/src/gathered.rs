//! What one call has found, kept for a front end that shows it later.

use std::sync::Arc;

use cutset_plan::plan::Plan;
use cutset_report::html::Report;
use parking_lot::Mutex;

use crate::event::Event;
use crate::failure::Failure;
use crate::session::Session;

/// The results so far, which outlast a failure. Of a sweep, it has the first point's placement.
#[derive(Default)]
pub struct Gathered {
    pub report: Report,
    /// `None` until the tasks are placed.
    pub plan: Option<Result<Plan, Failure>>,
}

impl Gathered {
    /// Has a session gather its results, and tell `observer` of every event too.
    pub fn by(session: Session, observer: impl Fn(Event) + Send + Sync + 'static) -> (Session, Arc<Mutex<Self>>) {
        let gathered = Arc::new(Mutex::new(Self::default()));
        let filled = gathered.clone();
        let mut session = session.observed_by(move |event| {
            filled.lock().note(event);
            observer(event);
        });
        session.tells_of_placements = true;
        (session, gathered)
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Pruned(pruning) => self.report.pruning = Some(pruning.0.clone()),
            Event::Tuned(tuning) => self.report.tuning = Some(tuning.0.clone()),
            Event::Placed(placed) if self.plan.is_none() => {
                self.report.mapping = Some((placed.graph.clone(), placed.mapping.clone()));
                self.plan = Some(placed.plan.cloned().map_err(Failure::clone));
            }
            Event::Ran(run) => self.report.run = Some(run.0.clone()),
            _ => {}
        }
    }
}
