//! A mixed integer program with names, which good_lp does not pass on to HiGHS.

use crate::linear::Linear;

#[derive(Debug, Clone, Default)]
pub struct IntegerProgram {
    pub(crate) title: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
    pub(crate) objective: Linear,
    pub(crate) maximise: bool,
}

/// Every variable is bounded, which HiGHS needs to keep to a time limit.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub name: String,
    pub lower: f64,
    pub upper: f64,
    pub is_integer: bool,
}

/// The row says that `sum <= 0`, or that `sum == 0`.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub name: String,
    pub sum: Linear,
    pub is_equality: bool,
}

impl IntegerProgram {
    pub(crate) fn new(title: String) -> Self {
        Self { title, ..Self::default() }
    }

    pub(crate) fn binary(&mut self, name: String) -> Linear {
        self.add_column(Column { name, lower: 0.0, upper: 1.0, is_integer: true })
    }

    pub(crate) fn continuous(&mut self, name: String, lower: f64, upper: f64) -> Linear {
        self.add_column(Column { name, lower, upper, is_integer: false })
    }

    pub(crate) fn at_most(&mut self, name: String, left: impl Into<Linear>, right: impl Into<Linear>) {
        self.add_row(Row { name, sum: (left.into() - right).merged(), is_equality: false });
    }

    pub(crate) fn equal(&mut self, name: String, left: impl Into<Linear>, right: impl Into<Linear>) {
        self.add_row(Row { name, sum: (left.into() - right).merged(), is_equality: true });
    }

    /// Drops integrality. The optimum is then a bound, and far cheaper.
    pub fn relax(&mut self) {
        for column in &mut self.columns {
            column.is_integer = false;
        }
    }

    fn add_column(&mut self, column: Column) -> Linear {
        self.columns.push(column);
        Linear::variable(self.columns.len() - 1)
    }

    fn add_row(&mut self, row: Row) {
        let constant_holds = if row.is_equality { row.sum.constant == 0.0 } else { row.sum.constant <= 0.0 };
        if !(row.sum.is_constant() && constant_holds) {
            self.rows.push(row);
        }
    }
}
