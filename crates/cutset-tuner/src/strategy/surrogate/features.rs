//! The ways in which two configurations can differ, from their values alone.

use cutset_model::expr::Value;
use cutset_model::space::{Configuration, Space};

use super::algebra::LANES;

/// A configuration's place on each axis. The distance along one is the difference, up to 1.
pub(super) type Point = Vec<f32>;

/// The axes of a space. Each parameter that varies has up to four.
pub(super) struct Axes(Vec<Axis>);

struct Axis {
    parameter: usize,
    /// Each of the parameter's values has a place.
    places: Vec<f32>,
}

impl Axes {
    pub fn new(space: &Space) -> Self {
        let mut axes = Vec::new();
        for (parameter, own) in space.parameters.iter().enumerate() {
            if own.values.len() > 1 {
                axes.extend(places_on_axes(&own.values).into_iter().map(|places| Axis { parameter, places }));
            }
        }
        Self(axes)
    }

    /// Returns the length of a point, which is padded to a multiple of [`LANES`].
    pub fn count(&self) -> usize {
        self.0.len().next_multiple_of(LANES)
    }

    pub fn point(&self, configuration: &Configuration) -> Point {
        let mut point = vec![0.0; self.count()];
        for (place, axis) in point.iter_mut().zip(&self.0) {
            *place = axis.places[configuration.0[axis.parameter] as usize];
        }
        point
    }
}

/// Returns one parameter's axes: whether two values differ at all, by how much, and in how they suit hardware that
/// works in powers of two.
fn places_on_axes(values: &[Value]) -> Vec<Vec<f32>> {
    // Positions are at least 1 apart, so on this axis all different values are equally far from each other.
    let identity = (0..values.len()).map(|position| position as f32).collect();
    let mut axes = vec![identity];
    if values.len() <= 2 {
        return axes;
    }
    let least = values.iter().filter_map(|value| value.as_float()).fold(f64::INFINITY, f64::min);
    let logarithm = |value: Value| {
        let number = value.as_float()?;
        Some(if least > 0.0 { number } else { number - least + 1.0 }.ln())
    };
    let is_power_of_two = |value: Value| value.as_whole().map(|whole| f64::from(whole.count_ones() <= 1));
    let twos = |value: Value| value.as_whole().filter(|whole| *whole != 0).map(|whole| whole.trailing_zeros().into());
    for places in [scaled(values, logarithm), scaled(values, is_power_of_two), scaled(values, twos)] {
        if let Some(places) = places
            && !axes.contains(&places)
        {
            axes.push(places);
        }
    }
    axes
}

/// Returns a measure of each value, scaled to reach from 0 to 1, unless a value has none or all are equal.
fn scaled(values: &[Value], measure: impl Fn(Value) -> Option<f64>) -> Option<Vec<f32>> {
    let measures: Vec<f64> = values.iter().copied().map(measure).collect::<Option<_>>()?;
    let low = measures.iter().copied().reduce(f64::min)?;
    let high = measures.iter().copied().reduce(f64::max)?;
    let varies = low < high && high.is_finite();
    varies.then(|| measures.iter().map(|measure| ((measure - low) / (high - low)) as f32).collect())
}
