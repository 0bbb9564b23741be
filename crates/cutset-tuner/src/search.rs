//! The loop that asks a strategy what to try and a bench how it did.

use std::str::FromStr;

use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use cutset_model::units::Nanos;
use cutset_space::{BigUint, Index};

use crate::candidates::Candidates;
use crate::goals::Goals;
use crate::measurement::{Measurement, Trial};
use crate::strategy::{History, Precedent, StrategyKind};
use crate::{TuneError, TunerOptions};

pub(crate) struct Search<'a> {
    pub candidates: &'a Candidates,
    pub budget: u64,
    /// It goes first, if it is a candidate.
    pub baseline: Option<&'a Configuration>,
    pub goals: &'a Goals,
    pub precedents: Vec<Precedent>,
}

/// Where measurements come from: a device, or a recording.
pub(crate) trait Bench {
    /// How many configurations it can work on at once, and how many more are worth queueing for that.
    fn capacity(&self) -> [usize; 2];

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError>;

    /// Waits for one of them. It may cut short a candidate that is clearly slower than `best`.
    fn next(&mut self, best: Option<Nanos>) -> Result<(Configuration, Option<Measurement>), TuneError>;

    /// Lets it give up on those that it has not started. Each of them comes back without a measurement.
    fn wind_down(&mut self) {}
}

/// How many distinct configurations to try, failures included.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Budget {
    Count(u64),
    /// Of the feasible space, above 0 and up to 1.
    Share(f64),
}

impl Budget {
    pub const DEFAULT: Self = Self::Count(100);

    /// For a space of `count` configurations.
    pub(crate) fn of(self, count: &BigUint) -> u64 {
        const PARTS: u64 = 1_000_000_000_000;
        let wanted = match self {
            Self::Count(wanted) => wanted.into(),
            Self::Share(share) => (count * ((share * PARTS as f64).round() as u64).max(1) + (PARTS - 1)) / PARTS,
        };
        u64::try_from(count.min(&wanted)).unwrap_or(u64::MAX)
    }
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().strip_suffix('%') {
            Some(percent) => percent
                .trim()
                .parse()
                .ok()
                .filter(|percent| *percent > 0.0 && *percent <= 100.0)
                .map(|percent: f64| Self::Share(percent / 100.0)),
            None => text.trim().parse().ok().filter(|count| *count > 0).map(Self::Count),
        }
        .ok_or_else(|| "expected a count such as 100, or a share of the space such as 50%".into())
    }
}

pub(crate) fn recorded_precedents(options: &TunerOptions, index: &Index) -> Result<Vec<Precedent>, TuneError> {
    let timed = |(configuration, measurement): (Configuration, Measurement)| {
        (configuration, measurement.competing_time().map(|time| time as f64))
    };
    options.precedents.iter().map(|recording| Ok(recording.rows_in(index)?.into_iter().map(timed).collect())).collect()
}

impl Search<'_> {
    /// Adds to `trials` until they fill the budget, and shows each new one to `record` as it arrives.
    pub fn run(
        &self,
        options: &TunerOptions,
        bench: &mut dyn Bench,
        trials: &mut Vec<Trial>,
        record: &mut dyn FnMut(&Trial) -> Result<(), TuneError>,
    ) -> Result<(), TuneError> {
        let &Self { candidates, budget, baseline, .. } = self;
        // With budget for all, there is nothing to choose. A random order still makes an early stop fair.
        let is_complete = budget >= candidates.count() && options.time.is_none();
        let kind = if is_complete && options.strategy != StrategyKind::Exhaustive {
            StrategyKind::Random
        } else {
            options.strategy
        };
        let mut strategy = kind.start(candidates, &self.precedents, options.seed);
        // A guided choice is better for every result that it waits for, so none is made before a worker is free.
        let ([workers, queue], is_guided) =
            (bench.capacity(), matches!(kind, StrategyKind::Surrogate | StrategyKind::Evolution));
        let room = workers + if is_guided { 0 } else { queue };
        let costs_of = |trial: &Trial| self.goals.aimed_costs(candidates.index.space(), trial);
        let mut costs: Vec<_> = trials.iter().map(costs_of).collect();
        let mut taken = trials.iter().map(|trial| trial.configuration.clone()).collect::<rustc_hash::FxHashSet<_>>();
        let mut baseline =
            baseline.filter(|baseline| candidates.contains(baseline) && !taken.contains(baseline)).cloned();
        let mut best = trials.iter().filter_map(|trial| trial.measurement.competing_time()).min();
        let (clock, mut pending) =
            (options.time.map_or_else(Stop::default, |time| Stop::default().or_after(time)), Vec::new());
        loop {
            // However short the time, one candidate is seen through.
            let is_late = clock.is_due() && !trials.is_empty();
            while pending.len() < room && (taken.len() as u64) < budget && !is_late && !options.stop.is_due() {
                let Some(next) = baseline
                    .take()
                    .or_else(|| strategy.propose(&History { trials, costs: &costs, pending: &pending, taken: &taken }))
                else {
                    break;
                };
                assert!(taken.insert(next.clone()), "a strategy proposes nothing twice");
                pending.push(next.clone());
                bench.submit(next)?;
            }
            if pending.is_empty() {
                return if options.stop.is_due() { Err(TuneError::Interrupted) } else { Ok(()) };
            }
            if is_late {
                bench.wind_down();
            }
            let (configuration, measurement) = bench.next(best)?;
            pending.retain(|waiting| *waiting != configuration);
            if let Some(measurement) = measurement {
                best = best.into_iter().chain(measurement.competing_time()).min();
                trials.push(Trial { configuration, measurement });
                costs.push(costs_of(&trials[trials.len() - 1]));
                record(&trials[trials.len() - 1])?;
            }
        }
    }
}
