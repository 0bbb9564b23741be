//! Passes the tuner's progress on to the session's observer.

use std::collections::HashMap;
use std::time::Duration;

use cutset_model::units::Nanos;
use cutset_tuner::Trial;
use parking_lot::Mutex;

use crate::context::Context;
use crate::event::{Event, Progress};

pub struct ProgressRelay<'a> {
    context: &'a Context<'a>,
    /// The search that is going on, by the name of its device.
    searches: Mutex<HashMap<String, SearchProgress>>,
}

#[derive(Clone)]
struct SearchProgress {
    activity: String,
    done: u64,
    total: u64,
    best: Option<Nanos>,
}

impl<'a> ProgressRelay<'a> {
    pub fn to(context: &'a Context<'a>) -> Self {
        Self { context, searches: Mutex::default() }
    }

    fn announce(&self, search: &SearchProgress) {
        self.context.announce(Event::Progress(Progress {
            activity: &search.activity,
            done: search.done,
            total: search.total,
            best: search.best.map(Duration::from_nanos),
        }));
    }
}

impl cutset_tuner::Progress for ProgressRelay<'_> {
    fn started(&self, task: &str, device: &str, done: u64, total: u64) {
        let search = SearchProgress { activity: format!("tuning {task} on {device}"), done, total, best: None };
        self.announce(&search);
        self.searches.lock().insert(device.to_owned(), search);
    }

    fn measured(&self, device: &str, trial: &Trial) {
        let mut searches = self.searches.lock();
        let Some(search) = searches.get_mut(device) else { return };
        search.done += 1;
        search.best = search.best.into_iter().chain(trial.measurement.competing_time()).min();
        let search = search.clone();
        // A slow observer must not hold up the searches on other devices.
        drop(searches);
        self.announce(&search);
    }

    fn finished(&self, device: &str) {
        let ended = self.searches.lock().remove(device);
        if let Some(search) = ended {
            self.context.announce(Event::ProgressEnded(&search.activity));
        }
    }

    fn warn(&self, message: &str) {
        self.context.warn(message);
    }
}
