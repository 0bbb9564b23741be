//! Finds a task that hangs. The host looks now and then while it waits, so no thread is needed for it.

use std::time::Instant;

use cutset_device::backend::CommandId;

use super::queues::Care;
use super::shared::Shared;
use crate::error::RunError;

pub(super) struct Watchdog {
    /// For each queue, the command that it was last seen to wait for.
    sightings: Vec<Option<Sighting>>,
}

struct Sighting {
    batch: u64,
    command: CommandId,
    since: Instant,
}

impl Watchdog {
    pub fn new(shared: &Shared) -> Self {
        Self { sightings: shared.queues.iter().map(|_| None).collect() }
    }

    /// Fails if a queue has been at one command for longer than its deadline.
    pub fn look(&mut self, shared: &Shared) -> Result<(), RunError> {
        for (queue, sighting) in shared.queues.iter().zip(&mut self.sightings) {
            let batch = queue.batch.read();
            let backend = queue.backend(batch.care);
            let Some(command) = batch.first_unfinished(backend) else { continue };
            match sighting {
                Some(earlier) if earlier.batch == batch.number && earlier.command == command.id => {
                    let in_time = shared.options.deadlines.check(batch.care == Care::First, earlier.since.elapsed());
                    in_time.map_err(|cause| batch.failure(&shared.job, backend, &cause))?;
                }
                _ => *sighting = Some(Sighting { batch: batch.number, command: command.id, since: Instant::now() }),
            }
        }
        Ok(())
    }
}
