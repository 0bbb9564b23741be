//! Pareto fronts, over costs of which lower is better.

use std::cmp::Ordering;

/// A rule for taking one point from a front. It names objectives by their positions among the costs.
#[derive(Debug, Clone)]
pub(crate) struct Pick {
    /// The objective in which the pick is the best of those that `within` allows.
    pub by: usize,
    pub within: Vec<Within>,
}

/// Allows the points that are worse than the best in an objective by at most a share of it.
#[derive(Debug, Clone)]
pub(crate) struct Within {
    pub objective: usize,
    pub share: f64,
}

struct Point<'a> {
    costs: &'a [f64],
    position: usize,
}

/// Returns the positions of the points that no other beats, by rising first cost. A `None` cannot compete.
///
/// Differences within the smaller of two points' `noise` are ties. So a point also gives way to one that ties with it
/// where it is not clearly better. The best in the first cost always stays.
pub(crate) fn front(points: &[Option<Vec<f64>>], noise: impl Fn(usize) -> Vec<f64>) -> Vec<usize> {
    let exact = exact_front(points);
    let noises: Vec<_> = exact.iter().map(|point| noise(point.position)).collect();
    let ties_or_beats = |other: usize, own: usize| {
        (0..exact[own].costs.len()).all(|objective| {
            let excess = exact[other].costs[objective] - exact[own].costs[objective];
            excess <= 0.0 || excess < noises[own][objective].min(noises[other][objective])
        })
    };
    let mut stays = vec![true; exact.len()];
    for own in (1..exact.len()).rev() {
        stays[own] = !(0..exact.len()).any(|other| other != own && stays[other] && ties_or_beats(other, own));
    }
    (0..exact.len()).filter(|point| stays[*point]).map(|point| exact[point].position).collect()
}

/// Returns the front without regard to noise. Of two equal points, the earlier stays.
fn exact_front(points: &[Option<Vec<f64>>]) -> Vec<Point<'_>> {
    let mut ranked = Vec::new();
    for (position, costs) in points.iter().enumerate() {
        if let Some(costs) = costs {
            ranked.push(Point { costs, position });
        }
    }
    ranked.sort_by(|a, b| a.costs.partial_cmp(b.costs).unwrap_or(Ordering::Equal));

    let mut front: Vec<Point> = Vec::new();
    for point in ranked {
        let is_no_worse = |other: &Point| other.costs.iter().zip(point.costs).all(|(theirs, own)| theirs <= own);
        if !front.iter().rev().any(is_no_worse) {
            front.push(point);
        }
    }
    front
}

impl Pick {
    /// Returns the position in `front` of the point that the rule picks, unless its limits leave none.
    pub fn apply(&self, front: &[Vec<f64>]) -> Option<usize> {
        let mut allowed: Vec<usize> = (0..front.len()).collect();
        for &Within { objective, share } in &self.within {
            let best = front.iter().map(|costs| costs[objective]).fold(f64::INFINITY, f64::min);
            let limit = best + share * best.abs();
            allowed.retain(|point| front[*point][objective] <= limit);
        }
        allowed.into_iter().min_by(|a, b| front[*a][self.by].total_cmp(&front[*b][self.by]))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::candidates::Random;

    fn random_point(objectives: usize, random: &mut Random) -> Option<Vec<f64>> {
        if !random.random_bool(0.9) {
            return None;
        }
        Some((0..objectives).map(|_| random.random_range(-3..4).into()).collect())
    }

    #[test]
    fn without_noise_the_front_is_what_brute_force_gives() {
        let mut random = Random::seed_from_u64(1);
        for objectives in (1..=4).cycle().take(400) {
            let points: Vec<_> = (0..30).map(|_| random_point(objectives, &mut random)).collect();
            let beats = |a: usize, b: usize| match (&points[a], &points[b]) {
                (Some(x), Some(y)) => x.iter().zip(y).all(|(x, y)| x <= y) && (x != y || a < b),
                _ => false,
            };
            let is_unbeaten = |own: &usize| points[*own].is_some() && !(0..30).any(|other| beats(other, *own));
            let expected: Vec<_> = (0..30).filter(is_unbeaten).collect();
            let mut found = front(&points, |_| vec![0.0; objectives]);
            found.sort_unstable();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn differences_within_the_noise_are_ties() {
        let costs = [[100.0, 64.0], [101.0, 48.0], [200.0, 32.0], [205.0, 16.0], [300.0, 15.9]];
        let points = costs.map(|costs| Some(costs.to_vec()));
        assert_eq!(front(&points, |_| vec![1.0, 0.0]), [0, 1, 2, 3, 4]);
        assert_eq!(front(&points, |_| vec![10.0, 0.5]), [0, 1, 3]);
    }

    #[test]
    fn a_pick_is_the_least_of_one_cost_within_a_share_of_anothers_best() {
        let within = |share| Pick { by: 1, within: vec![Within { objective: 0, share }] };
        let minimised = [[100.0, 9.0], [110.0, 7.0], [111.0, 1.0]].map(Vec::from);
        let maximised = [[-100.0, 9.0], [-90.0, 7.0], [-89.0, 1.0]].map(Vec::from);
        assert_eq!(within(0.0).apply(&minimised), Some(0));
        assert_eq!(within(0.1).apply(&minimised), Some(1));
        assert_eq!(within(0.2).apply(&minimised), Some(2));
        assert_eq!(within(0.1).apply(&maximised), Some(1));
    }
}
