//! The points of a sweep: the same model at several values of its constants.

use cutset_model::Override;

use crate::failure::Failure;

const MAX_POINTS: usize = 100;

/// One value for each swept constant.
pub type Point = Vec<Override>;

/// Each combination of the swept values. Without a sweep there is one point, which sets nothing.
pub fn points(sweep: &[(String, Vec<String>)]) -> Result<Vec<Point>, Failure> {
    let mut points = vec![Point::new()];
    for (name, values) in sweep {
        let is_repeated = points[0].iter().any(|earlier| earlier.name == *name);
        if values.is_empty() || is_repeated {
            return Err(format!("name the constant `{name}` once, with its values, as in {name}=1,2,4").into());
        }
        if points.len() * values.len() > MAX_POINTS {
            return Err(format!("the limit is {MAX_POINTS} combinations of values").into());
        }
        let extended = |point: &Point, value: &String| {
            let mut point = point.clone();
            point.push(Override { name: name.clone(), expression: value.clone() });
            point
        };
        points = points.iter().flat_map(|point| values.iter().map(|value| extended(point, value))).collect();
    }
    Ok(points)
}
