//! How much a Gaussian process is trained: on which results, and for how many steps.

use indexmap::IndexSet;
use rand::seq::SliceRandom;

use crate::candidates::Random;
use crate::strategy::ranks;

pub(super) const FIRST_FIT_STEPS: usize = 16;
/// A later fit starts from the last, so it needs fewer steps.
pub(super) const LATER_FIT_STEPS: usize = 6;
/// A process learns from at most so many results, since its cost grows with their cube.
const MAX_ROWS: usize = 256;

/// Returns the positions of the results to learn from. Of too many, it takes the best in each objective, the latest,
/// and others at random.
pub(super) fn representatives(objectives: &[Vec<f32>], random: &mut Random) -> Vec<usize> {
    let mut others: Vec<_> = (0..objectives[0].len()).collect();
    if others.len() <= MAX_ROWS {
        return others;
    }
    let mut kept = IndexSet::new();
    for scores in objectives {
        kept.extend(ranks::best_first(scores).into_iter().take(MAX_ROWS / 2 / objectives.len()));
    }
    let latest = others.split_off(others.len() - MAX_ROWS / 4);
    kept.extend(latest);
    others.shuffle(random);
    kept.extend(others.into_iter().take(MAX_ROWS));
    kept.into_iter().take(MAX_ROWS).collect()
}
