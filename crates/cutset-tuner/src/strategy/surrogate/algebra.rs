//! The little linear algebra that a Gaussian process needs, in forms that the compiler vectorises.

pub(super) const LANES: usize = 8;

/// A lower-triangular L with L Lᵀ = K, grown one row at a time.
#[derive(Default)]
pub(super) struct Cholesky {
    rows: Vec<Vec<f32>>,
}

/// Rounding can take a pivot of a nearly singular K below zero.
const LEAST_PIVOT: f32 = 1e-4;

impl Cholesky {
    /// `row` is K's new row, without its `diagonal`. Returns L's.
    pub fn grow(&mut self, mut row: Vec<f32>, diagonal: f32) -> &[f32] {
        self.solve(&mut row);
        row.push((diagonal - dot(&row, &row)).max(LEAST_PIVOT).sqrt());
        self.rows.push(row);
        &self.rows[self.rows.len() - 1]
    }

    /// Replaces b with L⁻¹ b.
    pub fn solve(&self, b: &mut [f32]) {
        (0..b.len()).for_each(|at| b[at] = self.next(&b[..at], b[at]));
    }

    /// The entry of L⁻¹ b that follows those `solved`.
    pub fn next(&self, solved: &[f32], b: f32) -> f32 {
        let row = &self.rows[solved.len()];
        (b - dot(row, solved)) / row[solved.len()]
    }

    /// The columns of L⁻¹, each from its diagonal down.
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
}

/// Over the length of the shorter.
pub(super) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<LANES>(), b[..length].as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_factor_gives_the_inverse_matrix() {
        let (size, mut factor) = (19, Cholesky::default());
        let k = |i: usize, j: usize| (-0.3 * i.abs_diff(j) as f32).exp();
        (0..size).for_each(|i| _ = factor.grow((0..i).map(|j| k(i, j)).collect(), 1.0));
        let columns = factor.inverse();
        let inverse = |i: usize, j: usize| dot(&columns[i.max(j)], &columns[i.min(j)][i.abs_diff(j)..]);
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            let product: f32 = (0..size).map(|via| k(i, via) * inverse(via, j)).sum();
            assert!((product - f32::from(i == j)).abs() < 1e-4, "{i} {j} {product}");
        }
    }
}
