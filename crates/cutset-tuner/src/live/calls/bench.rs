//! Answers a search with the caller's costs, and measures only what the caller does not know.

use std::collections::VecDeque;

use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_store::{Measurement, Outcome};

use super::procedure::{CallProcedure, CallResult};
use crate::bench::{Bench, BenchResult, Capacity};
use crate::error::TuneError;
use crate::trial::Trial;

const NO_DEVICE: &str = "a caller without a device knows every result";

pub(super) struct CallerBench<'a, 'w> {
    procedure: &'a CallProcedure<'a>,
    workers: Option<&'w mut dyn Bench>,
    cost_names: &'a [String],
    /// The submitted configurations that the caller knows.
    known: VecDeque<Configuration>,
}

impl<'a, 'w> CallerBench<'a, 'w> {
    pub fn new(procedure: &'a CallProcedure<'a>, workers: Option<&'w mut dyn Bench>, cost_names: &'a [String]) -> Self {
        Self { procedure, workers, cost_names, known: VecDeque::new() }
    }

    fn judged(&self, configuration: Configuration, result: Option<CallResult>) -> Result<BenchResult, TuneError> {
        let spent = result.as_ref().map(|result| result.measurement.spent).unwrap_or_default();
        let measurement = match self.procedure.caller.costs(&configuration, result)? {
            // A trial competes only if it has a time, which no goal of this search reads.
            Some(costs) => Measurement {
                samples: vec![1],
                metrics: self.cost_names.iter().cloned().zip(costs).collect(),
                ..Measurement::default()
            },
            None => Measurement::failed(Outcome::LaunchFailed, String::new()),
        };
        Ok(BenchResult::Measured(Box::new(Trial { configuration, measurement: Measurement { spent, ..measurement } })))
    }
}

impl Bench for CallerBench<'_, '_> {
    fn capacity(&self) -> Capacity {
        self.workers.as_ref().map_or(Capacity::ONE, |workers| workers.capacity())
    }

    fn submit(&mut self, configuration: Configuration) -> Result<(), TuneError> {
        if !self.procedure.caller.knows(&configuration)? {
            return self.workers.as_mut().expect(NO_DEVICE).submit(configuration);
        }
        self.known.push_back(configuration);
        Ok(())
    }

    fn next(&mut self, _: Option<Nanos>) -> Result<BenchResult, TuneError> {
        if let Some(configuration) = self.known.pop_front() {
            return self.judged(configuration, None);
        }
        match self.workers.as_mut().expect(NO_DEVICE).next(None)? {
            BenchResult::Measured(trial) => {
                let result = self.procedure.result(&trial.configuration, trial.measurement);
                self.judged(trial.configuration, Some(result))
            }
            abandoned => Ok(abandoned),
        }
    }

    fn wind_down(&mut self) {
        if let Some(workers) = &mut self.workers {
            workers.wind_down();
        }
    }
}
