//! A loop as a device runs it: which memory each of its tasks gets in each round.
//!
//! A *cell* is one allocation. What a round carries over is not copied: rounds write a cell and its spare in turn, and
//! each reads the one that the last has written. The tuner's worker and the runtime both execute this.

use cutset_model::expr::{Term, Value, Variable};
use cutset_model::model::{BufferId, Loop, Model, TaskId};
use serde::{Deserialize, Serialize};

use crate::launch::{Moment, Reading, SlotCopy};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rounds {
    pub name: String,
    pub cells: Vec<Cell>,
    pub tasks: Vec<RoundTask>,
    carries: Vec<CellCarry>,
    /// Each cell that is written in turn with a spare, as a copy from the spare.
    pub spares: Vec<SlotCopy>,
    pub end: End,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// A buffer from before the loop, which stays as it is.
    Entering(BufferId),
    /// This buffer, and the versions that overwrite it in place.
    Written(BufferId),
    SpareOf(BufferId),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoundTask {
    pub id: TaskId,
    /// The cell of each port.
    pub ports: Vec<usize>,
    /// The copies between cells that come before updates in place.
    pub duplicates: Vec<SlotCopy>,
    /// The cells that are set to zero first, since a later version has overwritten them.
    pub clears: Vec<usize>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct CellCarry {
    read: usize,
    written: usize,
}

/// When a loop is over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    until: Option<(String, Term)>,
    /// The numbers that `until` reads.
    pub readings: Vec<Reading>,
    max_rounds: u64,
}

impl Rounds {
    pub fn of(model: &Model, own: &Loop) -> Self {
        let mut cells = Cells::default();
        let tasks = own.tasks.iter().map(|task| cells.add_task(model, *task)).collect();
        let mut carries = Vec::new();
        let mut spares: Vec<SlotCopy> = Vec::new();
        for carry in &own.carries {
            let written = cells.of(carry.written);
            carries.push(CellCarry { read: cells.of(carry.read), written });
            if !is_only_updated(model, own, carry.read, carry.written) && spares.iter().all(|spare| spare.to != written)
            {
                spares.push(SlotCopy { from: cells.add(Cell::SpareOf(carry.written)), to: written });
            }
        }
        let end = End::of(model, own, |buffer| cells.of(buffer));
        Self { name: own.name.clone(), cells: cells.list, tasks, carries, spares, end }
    }

    /// The cell that stands in for `cell` in this round. After an odd round, the results are in the spares.
    pub fn cell_in(&self, round: u64, cell: usize) -> usize {
        let in_turn = |round: u64, cell: usize| match self.spares.iter().find(|spare| spare.to == cell) {
            Some(spare) if round % 2 == 1 => spare.from,
            _ => cell,
        };
        match self.carries.iter().find(|carry| carry.read == cell) {
            Some(carry) if round > 0 => in_turn(round - 1, carry.written),
            _ => in_turn(round, cell),
        }
    }
}

impl End {
    /// `slot_of` gives the slot that a reading has for a buffer.
    pub fn of(model: &Model, own: &Loop, mut slot_of: impl FnMut(BufferId) -> usize) -> Self {
        let mut readings = Vec::new();
        for &(number, buffer) in own.until.iter().flat_map(|until| &until.numbers) {
            let layout = model[buffer].kernel_layout();
            let place = layout.element.place_of(number, layout.elements());
            let (scalar, offset) = place.expect("the model has checked the number");
            readings.push(Reading { number, slot: slot_of(buffer), offset, scalar, is_rewritten: true, bound: None });
        }
        let until = own.until.as_ref().map(|until| (until.text.clone(), until.term.clone()));
        Self { until, readings, max_rounds: own.max_rounds }
    }

    pub fn reads_the_frame(&self) -> bool {
        self.until.as_ref().is_some_and(|(_, term)| term.reads(Variable::Frame))
    }

    /// Whether the loop is over after this round, given the readings' values. The error says why it must be stopped.
    pub fn is_reached(&self, frame: u64, round: u64, values: &[Option<Value>]) -> Result<bool, String> {
        let is_the_last = round + 1 == self.max_rounds;
        let Some((text, term)) = &self.until else { return Ok(is_the_last) };
        let moment = Moment { frame, iteration: round, readings: &self.readings, values };
        let has_ended = moment.evaluate(term).map_err(|fault| format!("{fault} in `{text}`"))?.is_true();
        if is_the_last && !has_ended {
            let found = self.readings.iter().zip(values.iter().flatten());
            let found: String = found.map(|(reading, value)| format!("; `{}` is {value}", reading.number)).collect();
            return Err(format!("`{text}` is still false after its `max_iterations` of {} rounds{found}", round + 1));
        }
        Ok(has_ended)
    }
}

/// Whether a round only updates `read` in place, through versions that end in `written`. Then one cell serves all rounds.
fn is_only_updated(model: &Model, own: &Loop, read: BufferId, written: BufferId) -> bool {
    let ports = || own.tasks.iter().flat_map(|task| &model[*task].ports);
    let updated_from = |buffer| ports().find(|port| port.to == Some(buffer))?.from;
    let mut earlier = std::iter::successors(updated_from(written), |version| {
        updated_from(*version).filter(|_| model.is_expendable(*version))
    });
    let is_tested = own.until.iter().flat_map(|until| &until.numbers).any(|(_, buffer)| *buffer == read);
    earlier.any(|version| version == read) && ports().filter(|port| port.from == Some(read)).count() == 1 && !is_tested
}

#[derive(Default)]
struct Cells {
    list: Vec<Cell>,
    /// The cell of each buffer so far.
    known: Vec<(BufferId, usize)>,
}

impl Cells {
    fn add_task(&mut self, model: &Model, id: TaskId) -> RoundTask {
        let mut task = RoundTask { id, ports: Vec::new(), duplicates: Vec::new(), clears: Vec::new() };
        for port in &model[id].ports {
            let read = port.from.map(|buffer| self.of(buffer));
            let Some(output) = port.to else {
                task.ports.extend(read);
                continue;
            };
            let overwritten = read.filter(|_| port.from.is_some_and(|input| model.is_expendable(input)));
            let cell = overwritten.unwrap_or_else(|| self.add(Cell::Written(output)));
            self.known.push((output, cell));
            task.ports.push(cell);
            match read {
                Some(from) if from != cell => task.duplicates.push(SlotCopy { from, to: cell }),
                None if model[output].fill.is_none() && is_overwritten_in_its_loop(model, id, output) => {
                    task.clears.push(cell)
                }
                _ => {}
            }
        }
        task
    }

    /// A buffer that no task so far has written comes from before the loop.
    fn of(&mut self, buffer: BufferId) -> usize {
        if let Some((_, cell)) = self.known.iter().find(|(known, _)| *known == buffer) {
            return *cell;
        }
        let cell = self.add(Cell::Entering(buffer));
        self.known.push((buffer, cell));
        cell
    }

    fn add(&mut self, cell: Cell) -> usize {
        self.list.push(cell);
        self.list.len() - 1
    }
}

fn is_overwritten_in_its_loop(model: &Model, writer: TaskId, buffer: BufferId) -> bool {
    let mates =
        model[buffer].readers.iter().map(|reader| &model[*reader]).filter(|own| own.in_loop == model[writer].in_loop);
    mates.flat_map(|mate| &mate.ports).any(|port| port.from == Some(buffer) && port.to.is_some())
        && model.is_expendable(buffer)
}
