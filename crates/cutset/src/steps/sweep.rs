//! The same model at several values of its constants: speed against quality.

use cutset_model::Override;
use cutset_report::run::{Run, SweepPoint};

use crate::arguments::{Binding, Input, split_list};
use crate::failure::Failure;

const MAX_POINTS: usize = 100;

/// Each combination of the swept values. Without a sweep there is one, which sets nothing.
pub fn points(sweeps: &[Binding]) -> Result<Vec<Vec<Override>>, Failure> {
    let mut points = vec![Vec::<Override>::new()];
    for Binding { name, value } in sweeps {
        let values = split_list(value);
        if values.is_empty() || points[0].iter().any(|earlier| earlier.name == *name) {
            return Err(format!("name the constant `{name}` once, with its values, as in {name}=1,2,4").into());
        }
        if points.len() * values.len() > MAX_POINTS {
            return Err(format!("the limit is {MAX_POINTS} combinations of values").into());
        }
        let with = |point: &Vec<Override>, value: &str| {
            [&point[..], &[Override { name: name.clone(), expression: value.into() }]].concat()
        };
        points = points.iter().flat_map(|point| values.iter().map(|value| with(point, value))).collect();
    }
    Ok(points)
}

pub fn input_at(input: &Input, point: &[Override]) -> Input {
    Input { overrides: [&input.overrides[..], point].concat(), ..input.clone() }
}

pub fn summary(point: &[Override], status: &str, ran: &Run) -> SweepPoint {
    SweepPoint {
        set: point.iter().map(|set| (set.name.clone(), set.expression.clone())).collect(),
        status: status.to_owned(),
        predicted_period_ns: ran.predicted_period_ns,
        measured_period_ns: ran.measured_period_ns,
        verified: ran.verified,
        quality: ran.quality.clone(),
        on_front: false,
        baselines: ran.baselines.clone(),
    }
}
