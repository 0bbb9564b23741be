//! Searches among launches that a front end makes itself, with no model and no store.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use cutset_model::device::{Api, Device};
use cutset_model::platform::every_device;
use cutset_model::stop::Stop;
pub use cutset_tuner::TuneError;
use cutset_tuner::TunerOptions;
pub use cutset_tuner::calls::{Argument, Array, Call, CallResult, CallSearch, Caller, Sampling};

use crate::failure::Failure;
use crate::options::{Budget, TuneOptions};
use crate::workers::Workers;

/// Of the options, it reads the strategy, its seed, the budget, the time, the deadlines and the jobs.
pub fn search(
    search: &CallSearch,
    caller: &dyn Caller,
    options: &TuneOptions,
    workers: &Workers,
    stop: &Arc<AtomicBool>,
    warn: &(dyn Fn(&str) + Sync),
) -> Result<(), Failure> {
    options.validate()?;
    let stop = Stop::default().or_on(stop);
    let tuner_options = TunerOptions {
        strategy: options.strategy,
        seed: options.seed,
        budget: options.budget.unwrap_or(Budget::Share(1.0)),
        time: options.tune_time,
        jobs: options.job_count(),
        ..TunerOptions::without_a_model(workers.launcher.clone(), stop, options.build_timeout, options.timeout)
    };
    Ok(search.run(caller, tuner_options, &Warnings(warn))?)
}

pub fn devices(api: Api, workers: &Workers) -> Result<Vec<Device>, Failure> {
    Ok(every_device(&cutset_tuner::discover(&workers.launcher, api, false)?))
}

/// The device that runs native functions without any driver.
pub fn host() -> Device {
    Device::host(cutset_device::host::hardware())
}

struct Warnings<'a>(&'a (dyn Fn(&str) + Sync));

impl cutset_tuner::Progress for Warnings<'_> {
    fn warn(&self, message: &str) {
        self.0(message);
    }
}
