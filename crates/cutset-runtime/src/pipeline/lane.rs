//! One lane's thread: it goes through its operations for each frame that it takes.

use std::convert::Infallible;

use cutset_model::units::Nanos;
use cutset_plan::layout::Operation;

use super::frame_work::FrameWork;
use super::kernels::{self, Kernels};
use super::looping;
use super::queues::{Care, LaneQueue};
use super::replays::{self, Replay};
use super::shared::Shared;
use crate::error::RunError;
use crate::launches::Builds;

/// The actor after the host, which is the first to work on a frame.
const FIRST_ACTOR: usize = 1;
/// In a longer frame, keeping a record of each launch costs nothing that matters.
const MAX_LEAN_FRAME: Nanos = 100_000_000;

/// What a lane's thread has to itself.
pub(super) struct Equipment {
    /// They refer to the kernels, and so are dropped first.
    replays: Vec<Replay>,
    /// One for each of its operations.
    kernels: Vec<Kernels>,
}

pub(super) fn equip<'a>(shared: &'a Shared, queue: &LaneQueue, builds: &mut Builds<'a>) -> Result<Equipment, RunError> {
    let mut kernels = kernels::build(shared, queue, builds)?;
    // A run that cannot be recorded is queued command by command, which then tells what is wrong.
    let replays = replays::record(shared, queue, &mut kernels).unwrap_or_default();
    Ok(Equipment { replays, kernels })
}

/// Works on one frame after another. The error says why the pipeline has ended, or must end.
pub(super) fn work(shared: &Shared, queue: &LaneQueue, equipment: &mut Equipment) -> Result<Infallible, RunError> {
    let has_kernels = equipment.kernels.iter().any(|own| !matches!(own, Kernels::None));
    let needs_the_device = has_kernels || !shared.job.flow.copies_beside_kernels();
    let turns = &shared.lane_locks[queue.device.0][shared.lane(queue).number];
    let mut last_frame_took = None;
    loop {
        let frame = shared.progress.take_frame(queue.actor)?;
        let turn = needs_the_device.then(|| turns.lock());
        if queue.actor == FIRST_ACTOR {
            shared.note_entry(frame);
        }
        let is_observed = shared.options.traced.contains(&frame) || shared.options.before_each_task.is_some();
        let care = match last_frame_took {
            None => Care::First,
            Some(time) if time < MAX_LEAN_FRAME && !is_observed => Care::Lean,
            Some(_) => Care::Watched,
        };
        let began = shared.now();
        carry_out(FrameWork { shared, queue, frame, care }, equipment)?;
        last_frame_took = Some(shared.now() - began);
        drop(turn);
        shared.progress.finish_frame(queue.actor, frame);
    }
}

fn carry_out(work: FrameWork, Equipment { replays, kernels }: &mut Equipment) -> Result<(), RunError> {
    let mut replayed = 0..0;
    for (operation, (planned, kernels)) in work.shared.lane(work.queue).operations.iter().zip(kernels).enumerate() {
        if let Some(replay) = replays.iter().find(|replay| replay.serves(work, operation)) {
            replay.run(work)?;
            replayed = replay.operations.clone();
        }
        match (planned, kernels) {
            _ if replayed.contains(&operation) => {}
            (Operation::Upload { from, to, .. }, _) => work.upload(operation, *from, *to)?,
            (Operation::Duplicate { task, from, to }, _) => work.duplicate(operation, *task, *from, *to)?,
            (Operation::Download { from, to, .. }, _) => work.download(operation, *from, *to)?,
            (Operation::Run(run), Kernels::Task(task)) => work.run(operation, run, task)?,
            (Operation::Run(run), Kernels::Split(task)) => task.run(work, operation, run)?,
            (Operation::Loop(run), Kernels::Loop(own)) => looping::run(work, operation, run, own)?,
            _ => unreachable!("the kernels are built in the order of the operations"),
        }
    }
    work.finish_frame()
}
