//! What a search does with each of a task's candidates.

use cutset_model::space::Configuration;
use cutset_model::units::Nanos;
use cutset_store::Measurement;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::attempt::Attempt;
use super::pool_bench::Procedure;
use super::setback::Setback;
use super::target::Target;
use super::worker::Worker;
use crate::error::TuneError;

/// Times each candidate until its median is steady, or it has clearly lost.
///
/// Candidates that the compiler has made the same code of, and that are launched alike, share one measurement.
pub(super) struct UntilSteady<'a> {
    target: &'a Target<'a>,
    wants_energy: bool,
    /// By [`Attempt::identity`].
    measured: Mutex<FxHashMap<String, Measurement>>,
}

impl<'a> UntilSteady<'a> {
    pub fn new(target: &'a Target<'a>, wants_energy: bool) -> Self {
        Self { target, wants_energy, measured: Mutex::default() }
    }
}

impl Procedure for UntilSteady<'_> {
    fn attempt(&self, configuration: &Configuration) -> Result<Attempt, TuneError> {
        self.target.attempt(configuration)
    }

    fn verify(&self, _: &Configuration, attempt: &mut Attempt, measurer: &mut Worker) -> Result<(), Setback> {
        let has_passed = self.measured.lock().contains_key(&attempt.identity());
        if has_passed { Ok(()) } else { attempt.verify(measurer) }
    }

    fn measure(
        &self,
        _: &Configuration,
        attempt: &mut Attempt,
        measurer: &mut Worker,
        best: Option<Nanos>,
    ) -> Result<(), Setback> {
        let identity = attempt.identity();
        if let Some(same) = self.measured.lock().get(&identity) {
            let log = std::mem::take(&mut attempt.measurement.log);
            attempt.measurement = Measurement { log, spent: attempt.measurement.spent, ..same.clone() };
            return Ok(());
        }
        attempt.time(measurer, best)?;
        if self.wants_energy {
            attempt.measure_energy(measurer)?;
        }
        self.measured.lock().insert(identity, Measurement { log: String::new(), ..attempt.measurement.clone() });
        Ok(())
    }
}
