//! The trials of one search, with the front and the choice that follow from them.

use std::sync::Arc;

use cutset_model::space::{Configuration, Settings};
use cutset_model::units::Nanos;
use cutset_space::Index;
use cutset_store::Reference;

use crate::front;
use crate::goals::Goals;
use crate::trial::Trial;

/// A time within this many ticks of the timer says little.
const COARSE_TICKS: u64 = 10;

/// All that is known of one kernel, at one size, on one kind of device.
#[derive(Debug, Clone)]
pub struct Study {
    pub index: Arc<Index>,
    /// The trials, in the order in which they were made.
    pub trials: Vec<Trial>,
    pub baseline: Option<Configuration>,
    pub reference: Reference,
    pub timer_resolution: Nanos,
    pub goals: Goals,
    /// The positions in `trials` of the front, with the best first.
    front: Vec<usize>,
    /// The position in `trials` of the configuration to use.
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
        let space = index.space();
        let costs: Vec<_> = trials.iter().map(|trial| goals.costs(space, trial)).collect();
        let front = front::front(&costs, |trial| goals.noise(space, &trials[trial], timer_resolution));
        let chosen = match &goals.pick {
            None => front.first().copied(),
            Some(rule) => {
                let costs_on_front: Vec<_> = front.iter().filter_map(|trial| costs[*trial].clone()).collect();
                rule.apply(&costs_on_front).map(|point| front[point])
            }
        };
        Self { index: index.clone(), trials, baseline, reference, timer_resolution, goals, front, chosen }
    }

    /// Returns the best correct trial in the first objective.
    pub fn best(&self) -> Option<&Trial> {
        self.front().next()
    }

    /// Returns what is mapped and run: the user's pick from the front, or without a rule the best.
    pub fn chosen(&self) -> Option<&Trial> {
        self.chosen.map(|trial| &self.trials[trial])
    }

    pub fn has_a_rule_to_pick_by(&self) -> bool {
        self.goals.pick.is_some()
    }

    /// Returns the trials that no other beats, with the best first.
    pub fn front(&self) -> impl Iterator<Item = &Trial> {
        self.front.iter().map(|trial| &self.trials[*trial])
    }

    /// Returns the baseline's trial, if it ran correctly.
    pub fn working_baseline(&self) -> Option<&Trial> {
        let baseline = self.baseline.as_ref()?;
        self.trials.iter().find(|trial| trial.configuration == *baseline && trial.measurement.time().is_some())
    }

    /// Whether a trial's time is too short for the device's timer to say much.
    pub fn is_near_resolution(&self, trial: &Trial) -> bool {
        trial.measurement.time().is_some_and(|time| time < COARSE_TICKS * self.timer_resolution)
    }

    /// Returns a trial's configuration by the parameters' names.
    pub fn settings(&self, trial: &Trial) -> Settings {
        self.index.space().settings(&trial.configuration)
    }
}
