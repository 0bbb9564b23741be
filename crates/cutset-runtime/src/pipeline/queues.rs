//! The queues of a pipeline's lanes, with the parts of their state that other threads read.

use cutset_device::{Backend, Clock, DeviceError};
use cutset_model::device::DeviceId;
use cutset_plan::layout::{Lane, Operation, PipelineLayout};
use parking_lot::{Mutex, RwLock};

use super::batch::Batch;
use super::meter::Meter;
use crate::job::Job;

pub(super) struct LaneQueue {
    pub actor: usize,
    /// A position among the actor's lanes.
    pub lane: usize,
    pub stage: usize,
    pub device: DeviceId,
    /// Whether it does parts of the lane's split tasks, on another device than the lane's own. It then has no thread.
    pub is_a_helper: bool,
    watched: Box<dyn Backend>,
    /// A CPU has none, since its driver keeps the same records either way.
    lean: Option<Box<dyn Backend>>,
    /// The clock of the timeline.
    pub clock: Clock,
    pub batch: RwLock<Batch>,
    pub meter: Mutex<Meter>,
}

/// How closely a lane's work on a frame is followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Care {
    /// As `Watched`, and a driver may still compile.
    #[default]
    First,
    /// Each command has its state and its times.
    Watched,
    /// Only the end of the last command is known.
    Lean,
}

impl LaneQueue {
    pub fn backend(&self, care: Care) -> &dyn Backend {
        self.lean.as_deref().filter(|_| care == Care::Lean).unwrap_or(&*self.watched)
    }
}

/// `backends` and `clocks` have an entry for each device.
pub(super) fn create(
    job: &Job,
    layout: &PipelineLayout,
    backends: &[Box<dyn Backend>],
    clocks: &[Clock],
    traced_frames: usize,
) -> Result<Vec<LaneQueue>, DeviceError> {
    let mut queues = Vec::new();
    for (actor, planned) in layout.actors.iter().enumerate() {
        let Some(stage) = planned.stage else { continue };
        for (position, lane) in planned.lanes.iter().enumerate() {
            for device in std::iter::once(lane.device).chain(helpers_of(job, lane)) {
                queues.push(LaneQueue {
                    actor,
                    lane: position,
                    stage,
                    device,
                    is_a_helper: device != lane.device,
                    watched: backends[device.0].with_new_queue()?,
                    lean: None,
                    clock: clocks[device.0],
                    batch: RwLock::default(),
                    meter: Mutex::new(Meter::with_room(lane.operations.len() * traced_frames)),
                });
            }
        }
    }
    // These are made in a row, since a driver deals its queues out to the few that the hardware has.
    for queue in queues.iter_mut().filter(|queue| !job.device(queue.device).is_cpu()) {
        queue.lean = Some(backends[queue.device.0].with_lean_queue()?);
    }
    Ok(queues)
}

fn helpers_of(job: &Job, lane: &Lane) -> Vec<DeviceId> {
    let mut helpers = Vec::new();
    for operation in &lane.operations {
        if let Operation::Run(run) = operation {
            helpers.extend(job.helpers(run.task).iter().map(|part| part.device));
        }
    }
    helpers.sort_unstable();
    helpers.dedup();
    helpers
}
