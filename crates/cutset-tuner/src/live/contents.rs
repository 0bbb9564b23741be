//! What each buffer holds during tuning: the model's own data, or what the reference of its writer produced.

use std::sync::Arc;

use cutset_device::Turn;
use cutset_model::data::Data;
use cutset_model::model::{Buffer, BufferId, TaskId, TaskPort};
use cutset_model::units::format_bytes;
use cutset_store::keys;
use rustc_hash::FxHashMap;

use super::context::TuningContext;
use super::expected::Expected;
use super::task_data::{PortContents, TaskData};
use super::upstream::{outputs_of, stated_outputs};
use crate::error::{TuneError, check_stop};

/// While a reference runs, the host holds this many copies of an output: its start, two results and its poison.
const COPIES_OF_AN_OUTPUT: u64 = 4;

/// A buffer's bytes in each input set.
pub(super) type Sets = Vec<Arc<[u8]>>;

/// What a reference wrote to each of its outputs, in each input set.
pub(super) type Produced = FxHashMap<BufferId, Vec<Expected>>;

pub(super) struct Contents<'a> {
    context: Arc<TuningContext<'a>>,
    values: FxHashMap<BufferId, Sets>,
    /// What each output holds before a candidate runs.
    poisons: FxHashMap<BufferId, Sets>,
}

/// What a task's data is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The outputs are not known yet, so nothing is compared.
    Reference,
    Candidates,
}

impl<'a> Contents<'a> {
    pub fn new(context: &Arc<TuningContext<'a>>) -> Self {
        Self { context: context.clone(), values: FxHashMap::default(), poisons: FxHashMap::default() }
    }

    pub fn has_outputs_of(&self, task: TaskId) -> bool {
        outputs_of(self.context.model, task).all(|buffer| self.values.contains_key(&buffer))
    }

    /// Returns what a kernel wrote, which must be known by now, or else what the host provides.
    pub fn values(&mut self, id: BufferId) -> Result<&Sets, TuneError> {
        if !self.values.contains_key(&id) {
            let sets = self.provide(&self.context.model[id])?;
            self.values.insert(id, sets);
        }
        Ok(&self.values[&id])
    }

    fn provide(&self, buffer: &Buffer) -> Result<Sets, TuneError> {
        let input_sets = self.context.model.input_sets;
        // Each set is copied once as it is made.
        require_memory(buffer.bytes.saturating_mul(input_sets + 1), &buffer.name)?;
        let stop = &self.context.options().stop;
        let mut sets = Vec::new();
        for set in 0..input_sets {
            let bytes = match buffer.data {
                Some(_) => buffer.input(set, stop),
                // A task without a kernel writes it.
                None => buffer.generate(&Data::default_for(&buffer.kernel_layout().element), set, stop),
            };
            check_stop(stop)?;
            sets.push(Arc::from(bytes?));
        }
        Ok(sets)
    }

    /// Returns what the model states that an output must hold in one input set, if it does.
    pub fn stated(&self, output: BufferId, set: u64) -> Result<Option<Vec<u8>>, TuneError> {
        let buffer = &self.context.model[output];
        let Some(data) = &buffer.expected else { return Ok(None) };
        require_memory(buffer.bytes, &buffer.name)?;
        let stop = &self.context.options().stop;
        let bytes = buffer.generate(data, set, stop);
        check_stop(stop)?;
        Ok(Some(bytes?))
    }

    /// Fails unless the host has the memory to work out a task's outputs.
    pub fn require_room_for_outputs(&self, task: TaskId) -> Result<(), TuneError> {
        let model = self.context.model;
        let bytes = outputs_of(model, task).fold(0, |sum: u64, output| sum.saturating_add(model[output].bytes));
        require_memory(bytes.saturating_mul(COPIES_OF_AN_OUTPUT * model.input_sets), &model[task].name)
    }

    /// Keeps a task's outputs. What the model states about one comes before what the reference made of it.
    pub fn keep_outputs(&mut self, task: TaskId, mut produced: Produced) -> Result<(), TuneError> {
        let model = self.context.model;
        for id in outputs_of(model, task) {
            let is_stated = stated_outputs(model, task).any(|stated| stated == id);
            let mut sets = produced.remove(&id).filter(|_| !is_stated).unwrap_or_default();
            for set in (0..model.input_sets).filter(|_| is_stated) {
                if let Some(values) = self.stated(id, set)? {
                    sets.push(Expected::stated(&model[id].kernel_layout().element, values));
                }
            }
            self.warn_of_unwritten_values(&model[id], &sets);
            let (values, poisons) = sets.into_iter().map(|set| (Arc::from(set.values), Arc::from(set.poison))).unzip();
            self.values.insert(id, values);
            self.poisons.insert(id, poisons);
        }
        Ok(())
    }

    /// Replaces what a loop's first round wrote to a buffer with what its last one did.
    pub fn keep_final(&mut self, buffer: BufferId, sets: Sets) {
        self.values.insert(buffer, sets);
    }

    pub fn warn_of_unwritten_values(&self, output: &Buffer, sets: &[Expected]) {
        let count = sets.iter().map(|set| set.unwritten).max().unwrap_or(0);
        if count > 0 && output.tolerance.is_some() {
            self.context.warn(&format!(
                "the reference leaves {count} values of `{}` unwritten. If `global`, the shape and the scalars are \
                 right, give the buffer a `fill`",
                output.name
            ));
        }
    }

    /// Gathers a task's buffers. Its inputs must be known by now, and for candidates its outputs too.
    pub fn task_data(&mut self, task: TaskId, purpose: Purpose) -> Result<Arc<TaskData>, TuneError> {
        let model = self.context.model;
        let mut sets = Vec::new();
        for set in 0..model.input_sets as usize {
            let mut ports = Vec::new();
            for port in &model[task].ports {
                ports.push(self.port_contents(port, set, purpose)?);
            }
            sets.push(ports);
        }
        let turns = (0..model.input_sets).map(|frame| Turn { frame, round: 0 }).collect();
        Ok(Arc::new(TaskData { sets, turns, rule: keys::rule(model, &model[task]) }))
    }

    fn port_contents(&mut self, port: &TaskPort, set: usize, purpose: Purpose) -> Result<PortContents, TuneError> {
        let buffer = &self.context.model[port.buffer()];
        let initial = match (port.from, purpose) {
            (Some(input), _) => self.values(input)?[set].clone(),
            (None, Purpose::Candidates) => self.poisons[&port.buffer()][set].clone(),
            (None, Purpose::Reference) => std::iter::repeat_n(0, buffer.bytes as usize).collect(),
        };
        let required =
            port.to.filter(|_| purpose == Purpose::Candidates).map(|output| self.values[&output][set].clone());
        Ok(PortContents::new(port, buffer, initial, required))
    }
}

/// Fails if the system refuses so much memory now, since a refusal later would abort the process. The memory is never
/// touched, so asking costs nothing.
fn require_memory(bytes: u64, name: &str) -> Result<(), TuneError> {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(usize::try_from(bytes).unwrap_or(usize::MAX)).is_ok();
    std::hint::black_box(&probe);
    if is_granted {
        return Ok(());
    }
    Err(TuneError::Machine(format!(
        "there is not enough memory to tune: `{name}` needs {} more. Use a smaller problem, or fewer `input_sets`",
        format_bytes(bytes)
    )))
}
