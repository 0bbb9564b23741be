//! The little linear algebra that a Gaussian process needs, in forms that the compiler vectorises.

/// Sums are kept in so many lanes, which the compiler turns into one vector.
pub(super) const LANES: usize = 8;
/// Rounding can take a pivot of a nearly singular K below zero.
const LEAST_PIVOT: f32 = 1e-4;

/// A lower-triangular L with L Lᵀ = K, grown one row at a time.
#[derive(Default)]
pub(super) struct Cholesky {
    rows: Vec<Vec<f32>>,
}

impl Cholesky {
    /// Adds a row to K. `row` stops short of the `diagonal`.
    pub fn grow(&mut self, mut row: Vec<f32>, diagonal: f32) {
        self.solve(&mut row);
        let pivot = (diagonal - dot(&row, &row)).max(LEAST_PIVOT);
        row.push(pivot.sqrt());
        self.rows.push(row);
    }

    /// Replaces b with L⁻¹ b.
    pub fn solve(&self, b: &mut [f32]) {
        for at in 0..b.len() {
            b[at] = self.next(&b[..at], b[at]);
        }
    }

    /// Returns the entry of L⁻¹ b that follows those `solved`.
    pub fn next(&self, solved: &[f32], b: f32) -> f32 {
        let row = &self.rows[solved.len()];
        (b - dot(row, solved)) / row[solved.len()]
    }

    /// Returns the columns of L⁻¹, each from its diagonal down.
    pub fn inverse(&self) -> Vec<Vec<f32>> {
        let column = |first: usize| {
            let mut column = Vec::with_capacity(self.rows.len() - first);
            for (at, row) in self.rows.iter().enumerate().skip(first) {
                column.push((f32::from(at == first) - dot(&row[first..], &column)) / row[at]);
            }
            column
        };
        (0..self.rows.len()).map(column).collect()
    }

    /// Returns K⁻¹ b, given the result of [`Self::inverse`].
    pub fn solve_whole(&self, inverse: &[Vec<f32>], b: &[f32]) -> Vec<f32> {
        let mut solved = b.to_vec();
        self.solve(&mut solved);
        inverse.iter().enumerate().map(|(at, column)| dot(column, &solved[at..])).collect()
    }
}

/// Returns the dot product, over the length of the shorter.
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let length = a.len().min(b.len());
    let (a_chunks, a_rest) = a[..length].as_chunks::<LANES>();
    let (b_chunks, b_rest) = b[..length].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_factor_gives_the_inverse_matrix() {
        const SIZE: usize = 19;
        let k = |i: usize, j: usize| (-0.3 * i.abs_diff(j) as f32).exp();
        let mut factor = Cholesky::default();
        for i in 0..SIZE {
            factor.grow((0..i).map(|j| k(i, j)).collect(), 1.0);
        }
        let columns = factor.inverse();
        let inverse = |i: usize, j: usize| dot(&columns[i.max(j)], &columns[i.min(j)][i.abs_diff(j)..]);
        for i in 0..SIZE {
            for j in 0..SIZE {
                let product: f32 = (0..SIZE).map(|via| k(i, via) * inverse(via, j)).sum();
                assert!((product - f32::from(i == j)).abs() < 1e-4, "{i} {j} {product}");
            }
        }
    }
}
