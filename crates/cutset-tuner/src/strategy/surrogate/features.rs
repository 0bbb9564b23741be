//! The ways in which two configurations can differ, from their values alone.

use cutset_model::expr::Value;
use cutset_model::space::{Configuration, Space};

use super::algebra::LANES;

/// A configuration's place on each axis. The distance along one is the difference, up to 1.
pub(super) type Point = Vec<f32>;

/// Each is a parameter, with a place for each of its values.
pub(super) struct Axes(Vec<(usize, Vec<f32>)>);

impl Axes {
    pub fn new(space: &Space) -> Self {
        let varying = space.parameters.iter().enumerate().filter(|(_, parameter)| parameter.values.len() > 1);
        Self(
            varying
                .flat_map(|(at, parameter)| axes(&parameter.values).into_iter().map(move |places| (at, places)))
                .collect(),
        )
    }

    /// A multiple of [`LANES`].
    pub fn count(&self) -> usize {
        self.0.len().next_multiple_of(LANES)
    }

    pub fn point(&self, configuration: &Configuration) -> Point {
        let places = self.0.iter().map(|(at, places)| places[configuration.0[*at] as usize]);
        places.chain(std::iter::repeat(0.0)).take(self.count()).collect()
    }
}

/// Whether two values differ at all, by how much, and in how they suit hardware that works in powers of two.
fn axes(values: &[Value]) -> Vec<Vec<f32>> {
    let least = values.iter().filter_map(|value| value.as_float()).fold(f64::INFINITY, f64::min);
    let measures: [&dyn Fn(Value) -> Option<f64>; 3] = [
        &|value| value.as_float().map(|number| (if least > 0.0 { number } else { number - least + 1.0 }).ln()),
        &|value| value.as_whole().map(|whole| f64::from(whole.count_ones() <= 1)),
        &|value| value.as_whole().filter(|whole| *whole != 0).map(|whole| whole.trailing_zeros().into()),
    ];
    let mut axes = vec![(0..values.len()).map(|position| position as f32).collect()];
    for measure in measures.into_iter().filter(|_| values.len() > 2) {
        let places =
            values.iter().map(|value| measure(*value)).collect::<Option<Vec<_>>>().and_then(|places| scaled(&places));
        axes.extend(places.filter(|places| !axes.contains(places)));
    }
    axes
}

/// From 0 to 1. `None` if they are all equal.
fn scaled(places: &[f64]) -> Option<Vec<f32>> {
    let (low, high) = (places.iter().copied().reduce(f64::min)?, places.iter().copied().reduce(f64::max)?);
    (low < high && high.is_finite()).then(|| places.iter().map(|place| ((place - low) / (high - low)) as f32).collect())
}
