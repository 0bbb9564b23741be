//! What is likely to be fast before anything is known of a kernel.

use cutset_model::expr::Value;
use cutset_model::space::{Configuration, Space};

/// What a power of two gains over any other value of a parameter, in normal scores.
const POWER_OF_TWO: f32 = 1.2;

/// For each parameter, what each of its values adds to a configuration's score.
pub(super) struct Habits(Vec<Vec<f32>>);

impl Habits {
    pub fn new(space: &Space) -> Self {
        Self(space.parameters.iter().map(|parameter| scores(&parameter.values)).collect())
    }

    pub fn score(&self, configuration: &Configuration) -> f32 {
        self.0.iter().zip(&configuration.0).map(|(scores, position)| scores[*position as usize]).sum()
    }
}

/// Hardware works in powers of two. The scores have the mean 0, and are all 0 unless the values are sizes.
fn scores(values: &[Value]) -> Vec<f32> {
    let score = |value: &Value| {
        let size = value.as_whole().filter(|whole| *whole >= 0)?;
        Some(if size.count_ones() <= 1 { POWER_OF_TWO } else { 0.0 })
    };
    let scores: Option<Vec<_>> = values.iter().map(score).collect();
    let Some(scores) = scores.filter(|scores| scores.len() > 2) else { return vec![0.0; values.len()] };
    let mean = scores.iter().sum::<f32>() / scores.len() as f32;
    scores.iter().map(|score| score - mean).collect()
}
