//! Linear expressions over a program's variables.

use std::ops::{Add, AddAssign, Mul, Sub};

/// A sum of variables with coefficients, and a constant.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Linear {
    pub terms: Vec<LinearTerm>,
    pub constant: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct LinearTerm {
    pub column: usize,
    pub coefficient: f64,
}

impl Linear {
    pub const ZERO: Self = Self::constant(0.0);
    pub const ONE: Self = Self::constant(1.0);

    pub const fn constant(constant: f64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn variable(column: usize) -> Self {
        Self { terms: vec![LinearTerm { column, coefficient: 1.0 }], constant: 0.0 }
    }

    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }

    /// The expression's value in a solution.
    pub fn value(&self, columns: &[f64]) -> f64 {
        self.constant + self.terms.iter().map(|term| columns[term.column] * term.coefficient).sum::<f64>()
    }

    /// The same expression, with each variable at most once.
    pub fn merged(mut self) -> Self {
        self.terms.sort_by_key(|term| term.column);
        let mut terms: Vec<LinearTerm> = Vec::with_capacity(self.terms.len());
        for term in self.terms {
            match terms.last_mut() {
                Some(last) if last.column == term.column => last.coefficient += term.coefficient,
                _ => terms.push(term),
            }
        }
        terms.retain(|term| term.coefficient != 0.0);
        Self { terms, constant: self.constant }
    }
}

impl From<&Self> for Linear {
    fn from(linear: &Self) -> Self {
        linear.clone()
    }
}

impl From<f64> for Linear {
    fn from(constant: f64) -> Self {
        Self::constant(constant)
    }
}

impl<T: Into<Self>> AddAssign<T> for Linear {
    fn add_assign(&mut self, other: T) {
        let other: Self = other.into();
        self.terms.extend(other.terms);
        self.constant += other.constant;
    }
}

impl<T: Into<Self>> Add<T> for Linear {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        self += other;
        self
    }
}

impl<T: Into<Self>> Sub<T> for Linear {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1.0
    }
}

impl Mul<f64> for Linear {
    type Output = Self;

    fn mul(mut self, factor: f64) -> Self {
        for term in &mut self.terms {
            term.coefficient *= factor;
        }
        self.constant *= factor;
        self
    }
}

impl<T: Into<Linear>> Add<T> for &Linear {
    type Output = Linear;

    fn add(self, other: T) -> Linear {
        self.clone() + other
    }
}

impl<T: Into<Linear>> Sub<T> for &Linear {
    type Output = Linear;

    fn sub(self, other: T) -> Linear {
        self.clone() - other
    }
}

impl Mul<f64> for &Linear {
    type Output = Linear;

    fn mul(self, factor: f64) -> Linear {
        self.clone() * factor
    }
}

impl<T: Into<Self>> std::iter::Sum<T> for Linear {
    fn sum<I: Iterator<Item = T>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}
