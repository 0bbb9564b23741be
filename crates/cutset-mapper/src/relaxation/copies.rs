//! The copies that depend on where two tasks are.

use std::ops::Range;

use cutset_plan::cost_graph::Cost;
use cutset_plan::ids::{PerDevice, TaskId};

use crate::problem::Problem;

pub(super) struct Copies<'a> {
    pub copies: Vec<Copy<'a>>,
    pub rows: Vec<Row>,
}

/// One buffer in one direction. A device makes it once, if any of its rows asks for that.
pub(super) struct Copy<'a> {
    pub costs: &'a PerDevice<Cost>,
    pub rows: Range<usize>,
}

/// Asks for a copy on the device that has `holder`, unless `other` is in its context. The host is in none.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub holder: TaskId,
    pub other: Option<TaskId>,
}

impl<'a> Copies<'a> {
    /// It leaves out what [`Problem::own_load`] has.
    pub fn of(problem: &'a Problem) -> Self {
        let mut all = Self { copies: Vec::new(), rows: Vec::new() };
        for buffer in problem.graph.buffers.iter().filter(|buffer| !buffer.consumers.is_empty()) {
            let consumers = buffer.consumers.iter().copied();
            if buffer.producer.is_some() || buffer.consumers.len() > 1 {
                all.add(&buffer.h2d, consumers.clone().map(|holder| Row { holder, other: buffer.producer }));
            }
            if let Some(holder) = buffer.producer.filter(|_| !buffer.output) {
                all.add(&buffer.d2h, consumers.map(|consumer| Row { holder, other: Some(consumer) }));
            }
        }
        all
    }

    fn add(&mut self, costs: &'a PerDevice<Cost>, rows: impl Iterator<Item = Row>) {
        let first = self.rows.len();
        self.rows.extend(rows);
        self.copies.push(Copy { costs, rows: first..self.rows.len() });
    }
}
