//! A mixed integer program with names, which good_lp does not pass on to HiGHS.

use std::ops::{Add, Mul, Sub};

#[derive(Debug, Clone, Default)]
pub struct Program {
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

/// `sum <= 0`, or `sum == 0`.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    pub name: String,
    pub sum: Linear,
    pub is_equality: bool,
}

/// A sum of variables with coefficients, and a constant.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Linear {
    pub terms: Vec<(usize, f64)>,
    pub constant: f64,
}

impl Program {
    pub(crate) fn new(title: String) -> Self {
        Self { title, ..Self::default() }
    }

    pub(crate) fn binary(&mut self, name: String) -> Linear {
        self.column(Column { name, lower: 0.0, upper: 1.0, is_integer: true })
    }

    pub(crate) fn continuous(&mut self, name: String, lower: f64, upper: f64) -> Linear {
        self.column(Column { name, lower, upper, is_integer: false })
    }

    pub(crate) fn at_most(&mut self, name: String, left: Linear, right: Linear) {
        self.row(name, left - right, false);
    }

    pub(crate) fn equal(&mut self, name: String, left: Linear, right: Linear) {
        self.row(name, left - right, true);
    }

    /// Drops integrality. The optimum is then a bound, and far cheaper.
    pub fn relax(&mut self) {
        self.columns.iter_mut().for_each(|column| column.is_integer = false);
    }

    fn column(&mut self, column: Column) -> Linear {
        self.columns.push(column);
        Linear { terms: vec![(self.columns.len() - 1, 1.0)], constant: 0.0 }
    }

    fn row(&mut self, name: String, sum: Linear, is_equality: bool) {
        let sum = sum.merged();
        let always_holds = sum.terms.is_empty() && (sum.constant == 0.0 || (sum.constant < 0.0 && !is_equality));
        if !always_holds {
            self.rows.push(Row { name, sum, is_equality });
        }
    }
}

impl Linear {
    pub fn value(&self, columns: &[f64]) -> f64 {
        self.constant + self.terms.iter().map(|(column, coefficient)| columns[*column] * coefficient).sum::<f64>()
    }

    /// Each variable at most once.
    pub fn merged(mut self) -> Self {
        self.terms.sort_by_key(|(column, _)| *column);
        self.terms.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0.0 };
            later.0 == kept.0
        });
        self.terms.retain(|(_, coefficient)| *coefficient != 0.0);
        self
    }
}

impl From<f64> for Linear {
    fn from(constant: f64) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl Add for Linear {
    type Output = Self;
    fn add(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        Self { terms: self.terms, constant: self.constant + other.constant }
    }
}

impl Sub for Linear {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Linear {
    type Output = Self;
    fn mul(mut self, factor: f64) -> Self {
        self.terms.iter_mut().for_each(|(_, coefficient)| *coefficient *= factor);
        Self { terms: self.terms, constant: self.constant * factor }
    }
}

impl std::iter::Sum for Linear {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
