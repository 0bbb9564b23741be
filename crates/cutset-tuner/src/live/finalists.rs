//! Verifies and times a search's best trials again, taking turns, so that a drift of the machine falls on all alike.

use std::sync::Arc;

use cutset_model::space::Configuration;
use cutset_store::{Measurement, WorkerTime};

use super::attempt::Attempt;
use super::pool::WorkerPool;
use super::setback::Setback;
use super::target::Target;
use super::task_data::TaskData;
use crate::error::TuneError;
use crate::timing;
use crate::trial::Trial;

/// The result of timing the finalists again.
pub(super) struct Retimed {
    /// There is a measurement for each finalist, in their order. One that failed now has failed.
    pub measurements: Vec<Measurement>,
    pub spent: WorkerTime,
}

/// A finalist that has not failed yet.
struct Contender<'a> {
    /// Its position among the finalists.
    finalist: usize,
    configuration: &'a Configuration,
    attempt: Attempt,
}

pub(super) fn retime(
    finalists: &[&Trial],
    target: &Target,
    data: &Arc<TaskData>,
    pool: &mut WorkerPool,
) -> Result<Retimed, TuneError> {
    let mut measurements: Vec<_> = finalists.iter().map(|trial| trial.measurement.clone()).collect();
    let mut spent = WorkerTime::default();
    let mut contenders = Vec::new();
    for (finalist, Trial { configuration, .. }) in finalists.iter().enumerate() {
        let mut attempt = target.attempt(configuration)?;
        // A worker holds several finalists at once, beside the search's last candidate.
        attempt.number = finalist + 1;
        contenders.push(Contender { finalist, configuration, attempt });
    }

    // A failure may take a worker with it, and the other finalists that it held, so the rest start again.
    let mut has_retried = false;
    while let Err(Dropout { contender, setback }) = take_turns(&mut contenders, data, pool) {
        let ending = Err(setback);
        if !has_retried && target.context.environment.allows_retry(&ending) {
            has_retried = true;
            // Whatever killed one worker may have killed the idle ones too.
            for measurer in &mut pool.measurers {
                measurer.discard_process();
            }
            continue;
        }
        let Contender { finalist, attempt, .. } = contenders.remove(contender);
        spent += attempt.measurement.spent;
        measurements[finalist] = attempt.conclude(ending)?;
    }

    for Contender { finalist, attempt, .. } in contenders {
        spent += attempt.measurement.spent;
        measurements[finalist].final_samples = attempt.measurement.samples;
        measurements[finalist].rule = attempt.measurement.rule;
    }
    Ok(Retimed { measurements, spent })
}

/// The position of the contender at which a round of turns ended, and why.
struct Dropout {
    contender: usize,
    setback: Setback,
}

fn take_turns(contenders: &mut [Contender], data: &Arc<TaskData>, pool: &mut WorkerPool) -> Result<(), Dropout> {
    for (contender, Contender { configuration, attempt, .. }) in contenders.iter_mut().enumerate() {
        let measurer = pool.measurer_for(configuration);
        let verified = attempt.load(measurer, data).and_then(|()| attempt.verify(measurer));
        verified.map_err(|setback| Dropout { contender, setback })?;
    }
    let wants_a_turn = |attempt: &Attempt| timing::wants_another_round(&attempt.measurement.samples);
    while contenders.iter().any(|contender| wants_a_turn(&contender.attempt)) {
        for (contender, Contender { configuration, attempt, .. }) in contenders.iter_mut().enumerate() {
            // A baseline that is far slower has all that it needs long before the others.
            if wants_a_turn(attempt) {
                let timed = attempt.take_samples(pool.measurer_for(configuration), 1);
                timed.map_err(|setback| Dropout { contender, setback })?;
            }
        }
    }
    Ok(())
}
