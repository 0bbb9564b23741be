//! Verifies and times a loop as a whole with its tasks' chosen configurations, or takes its time from the store.
//!
//! The sum of its tasks' times would leave out the wait for the test after each round, and the rounds differ.

use std::sync::Arc;

use cutset_model::device::DeviceId;
use cutset_model::model::Loop;
use cutset_model::space::{Configuration, describe};
use cutset_model::units::Nanos;
use cutset_store::keys::fact;

use super::context::TuningContext;
use super::loops::{LoopOnDevice, LoopTime};
use super::pool::WorkerPools;
use super::references::References;
use super::target::Target;
use crate::error::TuneError;
use crate::trial::Trial;

pub(super) struct LoopTimer<'t, 'a> {
    pub context: &'t Arc<TuningContext<'a>>,
    pub references: &'t mut References<'a>,
    pub pools: &'t mut WorkerPools<'a>,
}

impl LoopTimer<'_, '_> {
    /// `chosen` has a trial for each of the loop's tasks. Returns `None` if neither the device nor the store can tell.
    pub fn time(&mut self, own: &Loop, device: DeviceId, chosen: &[&Trial]) -> Result<Option<LoopTime>, TuneError> {
        let context = self.context;
        let targets: Vec<_> = own.tasks.iter().map(|task| Target::new(context, *task, device)).collect();
        let configured = || targets.iter().zip(chosen.iter().map(|trial| &trial.configuration));
        let trials: Vec<_> = configured().map(|(target, own)| target.trial_key(own)).collect::<Result<_, _>>()?;
        let outline = self.references.outline(own.last_task())?.to_owned();
        let key = fact::loop_time(&outline, &trials, &context.device(device).hardware);

        let stored = context.store.dated_fact::<LoopTime>(&key)?;
        if !targets[0].is_present() {
            return stored
                .map_or_else(|| self.estimate(own, &targets[0], &outline, chosen), |known| Ok(Some(known.value)));
        }
        let must_renew = context.begin_renewal(&key);
        if let Some(known) = stored.filter(|known| !must_renew && !known.has_expired()) {
            return Ok(Some(known.value));
        }
        let launch =
            |(target, own): (&Target, &Configuration)| target.launch(target.kernel, &target.index.space().values(own));
        let described = |(target, own): (&Target, &Configuration)| {
            let settings = target.kernel.settings(&target.index.space().values(own));
            format!("`{}` tuned to {}", context.model[target.task].name, describe(&settings))
        };
        let whole = LoopOnDevice {
            model: context.model,
            own,
            device: context.device(device),
            launches: configured().map(launch).collect::<Result<_, _>>()?,
            configurations: &configured().map(described).collect::<Vec<_>>().join("; "),
        };
        self.references.recipe(own.last_task(), self.pools)?;
        self.references.runner.produce_outputs(own.last_task(), self.pools)?;
        let worker = self.pools[&whole.device.hardware].first_measurer();
        whole.verify(&mut self.references.runner.contents, worker)?;
        let measured = whole.time(&mut self.references.runner.contents, worker)?;
        context.store.set_dated_fact(&key, &measured)?;
        context.store.set_fact(&fact::loop_rounds(&outline), &measured.rounds)?;
        Ok(Some(measured))
    }

    /// Merged shards may choose configurations that no one machine has run together.
    fn estimate(
        &self,
        own: &Loop,
        target: &Target,
        outline: &str,
        chosen: &[&Trial],
    ) -> Result<Option<LoopTime>, TuneError> {
        let Some(rounds) = self.context.store.fact::<f64>(&fact::loop_rounds(outline))? else { return Ok(None) };
        self.context.warn(&format!(
            "loop `{}` has not run whole on `{}` as it is tuned now, so its cost is its tasks' times its rounds",
            own.name, target.device.name
        ));
        let one_round: Nanos = chosen.iter().filter_map(|trial| trial.measurement.time()).sum();
        Ok(Some(LoopTime { time: (one_round as f64 * rounds) as Nanos, rounds }))
    }
}
