//! Many configurations of one space in one allocation, since a recording may have millions.

use std::collections::TryReserveError;

use cutset_model::space::Configuration;

/// A position in a [`ConfigurationList`].
pub(crate) type RowId = u32;

/// A list of configurations, each held as its parameters' positions.
#[derive(Debug)]
pub(crate) struct ConfigurationList {
    parameters: usize,
    rows: RowId,
    positions: Vec<u32>,
}

impl ConfigurationList {
    pub fn new(parameters: usize) -> Self {
        Self { parameters, rows: 0, positions: Vec::new() }
    }

    pub fn push(&mut self, positions: &[u32]) -> Result<(), TryReserveError> {
        self.positions.try_reserve(positions.len())?;
        self.positions.extend(positions);
        self.rows += 1;
        Ok(())
    }

    pub fn positions(&self, row: RowId) -> &[u32] {
        &self.positions[row as usize * self.parameters..][..self.parameters]
    }

    pub fn configuration(&self, row: RowId) -> Configuration {
        Configuration(self.positions(row).to_vec())
    }

    /// Returns every row, in the order of their configurations. Of two equal ones, the earlier comes first.
    pub fn sorted_rows(&self) -> Result<Vec<RowId>, TryReserveError> {
        let mut rows = Vec::new();
        rows.try_reserve_exact(self.rows as usize)?;
        rows.extend(0..self.rows);
        rows.sort_unstable_by_key(|row| (self.positions(*row), *row));
        Ok(rows)
    }

    /// Returns the one of `sorted_rows` that holds a configuration.
    pub fn find(&self, sorted_rows: &[RowId], configuration: &Configuration) -> Option<RowId> {
        let found = sorted_rows.binary_search_by_key(&&configuration.0[..], |row| self.positions(*row)).ok()?;
        Some(sorted_rows[found])
    }
}
