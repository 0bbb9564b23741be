use std::sync::Arc;

use cutset_model::space::{Configuration, Settings};
use cutset_model::units::Nanos;
use cutset_space::Index;
pub use cutset_store::Reference;

use crate::front;
use crate::goals::Goals;
use crate::measurement::Trial;

/// A time within this many ticks of the timer says little.
const COARSE_TICKS: u64 = 10;

/// All that is known of one kernel, at one size, on one kind of device.
#[derive(Debug, Clone)]
pub struct Study {
    pub index: Arc<Index>,
    /// In the order tried.
    pub trials: Vec<Trial>,
    pub baseline: Option<Configuration>,
    pub reference: Reference,
    pub timer_resolution: Nanos,
    pub goals: Goals,
    /// Positions in `trials`.
    front: Vec<usize>,
    chosen: Option<usize>,
}

impl Study {
    pub(crate) fn new(
        index: &Arc<Index>,
        trials: Vec<Trial>,
        baseline: Option<Configuration>,
        reference: Reference,
        timer_resolution: Nanos,
        goals: Goals,
    ) -> Self {
        let costs: Vec<_> = trials.iter().map(|trial| goals.costs(index.space(), trial)).collect();
        let front = front::front(&costs, |at| goals.noise(index.space(), &trials[at], timer_resolution));
        let on_front: Vec<_> = front.iter().filter_map(|at| costs[*at].clone()).collect();
        let chosen = goals
            .pick
            .as_ref()
            .map_or(Some(0), |rule| front::pick(&on_front, rule))
            .and_then(|at| front.get(at).copied());
        Self { index: index.clone(), trials, baseline, reference, timer_resolution, goals, front, chosen }
    }

    /// The best correct trial in the first objective.
    pub fn best(&self) -> Option<&Trial> {
        self.front().next()
    }

    /// What is mapped and run: the user's pick from the front, or without a rule the best.
    pub fn chosen(&self) -> Option<&Trial> {
        self.chosen.map(|at| &self.trials[at])
    }

    pub fn front(&self) -> impl Iterator<Item = &Trial> {
        self.front.iter().map(|at| &self.trials[*at])
    }

    pub fn working_baseline(&self) -> Option<&Trial> {
        self.trials
            .iter()
            .find(|trial| Some(&trial.configuration) == self.baseline.as_ref() && trial.measurement.time().is_some())
    }

    pub fn is_near_resolution(&self, trial: &Trial) -> bool {
        trial.measurement.time().is_some_and(|time| time < COARSE_TICKS * self.timer_resolution)
    }

    pub fn settings(&self, trial: &Trial) -> Settings {
        self.index.space().settings(&trial.configuration)
    }
}
