//! What is done with each call, and what its caller is asked on the way.

use cutset_device::process::Blobs;
use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_store::{Measurement, Outcome};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::arguments::{Argument, Call};
use crate::error::TuneError;
use crate::live::attempt::Attempt;
use crate::live::pool_bench::Procedure;
use crate::live::setback::Setback;
use crate::live::worker::Worker;

/// The program that a search is made for. To end the search, it raises the stop flag and fails as interrupted.
pub trait Caller: Sync {
    /// Whether it has the configuration's result already.
    fn knows(&self, configuration: &Configuration) -> Result<bool, TuneError>;

    fn call(&self, configuration: &Configuration) -> Result<Call, TuneError>;

    /// Whether the arrays of [`Sampling::inspected`] are right. Several threads may ask at once.
    fn accepts(&self, configuration: &Configuration, arrays: Blobs) -> Result<bool, TuneError>;

    /// Takes a new result, or `None` for one that it knows. Returns the costs, unless the call has failed.
    fn costs(&self, configuration: &Configuration, result: Option<CallResult>) -> Result<Option<Vec<f64>>, TuneError>;
}

/// What is taken from each call. An array is named by its position among the arrays.
pub struct Sampling {
    /// The caller checks these after the first launch.
    pub inspected: Vec<usize>,
    /// So many launches are timed after that.
    pub samples: usize,
    /// These come with the result, as the last launch has left them.
    pub reported: Vec<usize>,
}

/// What became of a call.
pub struct CallResult {
    pub measurement: Measurement,
    /// It is empty after a failure.
    pub reported: Blobs,
}

pub(super) struct CallProcedure<'a> {
    pub caller: &'a dyn Caller,
    arguments: &'a [Argument],
    sampling: &'a Sampling,
    /// The reported arrays of the calls whose results are on their way to the search.
    reported: Mutex<FxHashMap<Configuration, Blobs>>,
}

impl<'a> CallProcedure<'a> {
    pub fn new(caller: &'a dyn Caller, arguments: &'a [Argument], sampling: &'a Sampling) -> Self {
        Self { caller, arguments, sampling, reported: Mutex::default() }
    }

    pub fn result(&self, configuration: &Configuration, measurement: Measurement) -> CallResult {
        CallResult { measurement, reported: self.reported.lock().remove(configuration).unwrap_or_default() }
    }
}

impl Procedure for CallProcedure<'_> {
    fn attempt(&self, configuration: &Configuration) -> Result<Attempt, TuneError> {
        let call = self.caller.call(configuration)?;
        let description = format!("`{}`", call.entry);
        Ok(Attempt::new(call.launch(self.arguments), description))
    }

    fn verify(
        &self,
        configuration: &Configuration,
        attempt: &mut Attempt,
        measurer: &mut Worker,
    ) -> Result<(), Setback> {
        attempt.verify(measurer)?;
        if self.sampling.inspected.is_empty() {
            return Ok(());
        }
        let arrays = attempt.download(measurer, &self.sampling.inspected)?;
        if self.caller.accepts(configuration, arrays)? {
            Ok(())
        } else {
            Err(Setback::failed(Outcome::WrongOutput, "the check of its outputs has refused them".to_owned()))
        }
    }

    fn measure(
        &self,
        configuration: &Configuration,
        attempt: &mut Attempt,
        measurer: &mut Worker,
        _: Option<Nanos>,
    ) -> Result<(), Setback> {
        if self.sampling.samples > 0 {
            attempt.take_samples(measurer, self.sampling.samples)?;
        }
        if !self.sampling.reported.is_empty() {
            let arrays = attempt.download(measurer, &self.sampling.reported)?;
            self.reported.lock().insert(configuration.clone(), arrays);
        }
        Ok(())
    }
}
