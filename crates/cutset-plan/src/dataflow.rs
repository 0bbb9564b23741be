//! The part of a model that decides which buffers a run needs.

use cutset_model::image::Image;
use cutset_model::model::{BufferId, Model, TaskId};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::rounds::Rounds;

/// What each task reads and writes, and which buffers can share their memory.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dataflow {
    /// The ports of each task.
    ports: Vec<Vec<Port>>,
    buffers: Vec<Buffer>,
    loops: Vec<Rounds>,
    /// For each task, whether it must see the frames one after another.
    stateful: Vec<bool>,
}

/// A task's use of a buffer. An update in place has both ends.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Port {
    pub from: Option<BufferId>,
    pub to: Option<BufferId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Buffer {
    pub bytes: u64,
    pub image: Option<Image>,
    pub is_streamed: bool,
    pub is_output: bool,
    /// Whether its writer sets all of it to a value first.
    pub is_filled: bool,
    /// The first of the versions that overwrite one another in place. Any other buffer is its own root.
    pub root: BufferId,
    pub state: Option<State>,
}

/// A state is the buffer that it follows, one frame back.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct State {
    pub follows: BufferId,
    /// Whether it is the first state of that buffer. The buffer's ring has room for only one initial value.
    pub is_first: bool,
}

impl Dataflow {
    pub fn of(model: &Model) -> Self {
        let mut followed = FxHashSet::default();
        let mut buffers = Vec::new();
        for id in model.buffer_ids() {
            let buffer = &model[id];
            let mut state = None;
            if let Some(follows) = buffer.previous {
                let is_first = followed.insert(follows);
                state = Some(State { follows, is_first });
            }
            buffers.push(Buffer {
                bytes: model[buffer.previous.unwrap_or(id)].bytes,
                image: buffer.image,
                is_streamed: buffer.is_streamed(),
                is_output: buffer.is_output,
                is_filled: buffer.fill.is_some(),
                root: id,
                state,
            });
        }

        let ports_of = |task: TaskId| model[task].ports.iter().map(|port| Port { from: port.from, to: port.to });
        let ports: Vec<Vec<_>> = model.task_ids().map(|task| ports_of(task).collect()).collect();
        // A model's tasks are in topological order, so a version has its root before the next one asks for it.
        for port in ports.iter().flatten() {
            if let (Some(from), Some(to)) = (port.from, port.to)
                && model.is_expendable(from)
            {
                buffers[to.0].root = buffers[from.0].root;
            }
        }
        let loops = model.loops.iter().map(|own| Rounds::of(model, own)).collect();
        Self { ports, buffers, loops, stateful: model.stateful_tasks() }
    }

    /// Makes a task see the frames one after another, whatever the model says.
    pub fn keep_in_order(&mut self, task: TaskId) {
        self.stateful[task.0] = true;
    }

    /// A loop runs as a whole, so all its tasks are stateful if one is.
    pub(crate) fn is_stateful(&self, task: TaskId) -> bool {
        match self.loop_of(task) {
            Some(position) => self.loops[position].tasks.iter().any(|member| self.stateful[member.id.0]),
            None => self.stateful[task.0],
        }
    }

    pub fn loops(&self) -> &[Rounds] {
        &self.loops
    }

    /// The position of a task's loop, if it is in one.
    pub(crate) fn loop_of(&self, task: TaskId) -> Option<usize> {
        // A loop's tasks have consecutive ids.
        self.loops.iter().position(|own| (own.tasks[0].id..=own.tasks[own.tasks.len() - 1].id).contains(&task))
    }

    /// For each of a task's ports, the buffer that it reads, if any.
    pub fn read_by(&self, task: TaskId) -> impl Iterator<Item = Option<BufferId>> {
        self.ports[task.0].iter().map(|port| port.from)
    }

    pub fn port_count(&self, task: TaskId) -> usize {
        self.ports[task.0].len()
    }

    pub(crate) fn task_ids(&self) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.ports.len()).map(TaskId)
    }

    pub(crate) fn buffer_ids(&self) -> impl Iterator<Item = BufferId> + use<> {
        (0..self.buffers.len()).map(BufferId)
    }

    pub(crate) fn ports(&self, task: TaskId) -> &[Port] {
        &self.ports[task.0]
    }

    pub(crate) fn buffer(&self, id: BufferId) -> &Buffer {
        &self.buffers[id.0]
    }
}
