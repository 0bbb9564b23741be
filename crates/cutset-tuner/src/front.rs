//! Pareto fronts, over costs of which lower is better.

use std::cmp::Ordering;

use crate::goals::Pick;

/// The positions of the points that no other beats, by rising first cost. A point that is `None` cannot compete.
///
/// Differences within the smaller of two points' `noise` are ties. So a point also gives way to one that ties with it
/// where it is not clearly better. The best in the first cost always stays.
pub(crate) fn front(points: &[Option<Vec<f64>>], noise: impl Fn(usize) -> Vec<f64>) -> Vec<usize> {
    let mut ranked: Vec<_> =
        points.iter().enumerate().filter_map(|(at, costs)| Some((costs.as_deref()?, at))).collect();
    ranked.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    let mut exact: Vec<(&[f64], usize)> = Vec::new();
    for (costs, at) in ranked {
        if !exact.iter().rev().any(|(other, _)| other.iter().zip(costs).all(|(theirs, own)| theirs <= own)) {
            exact.push((costs, at));
        }
    }
    let (noises, mut stays): (Vec<_>, _) = (exact.iter().map(|(_, at)| noise(*at)).collect(), vec![true; exact.len()]);
    for own in (1..exact.len()).rev() {
        let is_no_worse = |other: usize| {
            let margins = noises[own].iter().zip(&noises[other]).map(|(a, b)| a.min(*b));
            exact[other]
                .0
                .iter()
                .zip(exact[own].0)
                .zip(margins)
                .all(|((theirs, own), margin)| theirs <= own || theirs - own < margin)
        };
        stays[own] = !(0..exact.len()).any(|other| other != own && stays[other] && is_no_worse(other));
    }
    exact.into_iter().zip(stays).filter(|(_, stays)| *stays).map(|((_, at), _)| at).collect()
}

/// The position in `front` of the point that the rule picks. `None` if its limits leave none.
pub(crate) fn pick(front: &[Vec<f64>], rule: &Pick) -> Option<usize> {
    let limit = |(objective, share): &(usize, f64)| {
        let best = front.iter().map(|costs| costs[*objective]).fold(f64::INFINITY, f64::min);
        (*objective, best + share * best.abs())
    };
    let limits: Vec<_> = rule.within.iter().map(limit).collect();
    let allowed =
        (0..front.len()).filter(|at| limits.iter().all(|(objective, limit)| front[*at][*objective] <= *limit));
    allowed.min_by(|a, b| front[*a][rule.by].total_cmp(&front[*b][rule.by]))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn without_noise_the_front_is_what_brute_force_gives() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for objectives in (1..=4).cycle().take(400) {
            let mut point = |_| {
                random.random_bool(0.9).then(|| (0..objectives).map(|_| random.random_range(-3..4).into()).collect())
            };
            let points: Vec<Option<Vec<f64>>> = (0..30).map(&mut point).collect();
            let beats = |a: usize, b: usize| {
                points[a]
                    .as_ref()
                    .zip(points[b].as_ref())
                    .is_some_and(|(x, y)| x.iter().zip(y).all(|(x, y)| x <= y) && (x != y || a < b))
            };
            let expected: Vec<_> =
                (0..30).filter(|own| points[*own].is_some() && !(0..30).any(|other| beats(other, *own))).collect();
            let mut found = front(&points, |_| vec![0.0; objectives]);
            found.sort_unstable();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn differences_within_the_noise_are_ties() {
        let points = [[100.0, 64.0], [101.0, 48.0], [200.0, 32.0], [205.0, 16.0], [300.0, 15.9]]
            .map(|costs| Some(costs.to_vec()));
        assert_eq!(front(&points, |_| vec![1.0, 0.0]), [0, 1, 2, 3, 4]);
        assert_eq!(front(&points, |_| vec![10.0, 0.5]), [0, 1, 3]);
    }

    #[test]
    fn a_pick_is_the_least_of_one_cost_within_a_share_of_anothers_best() {
        let within = |front: &[[f64; 2]], share| {
            pick(
                &front.iter().map(|costs| costs.to_vec()).collect::<Vec<_>>(),
                &Pick { by: 1, within: vec![(0, share)] },
            )
        };
        let (minimised, maximised) =
            ([[100.0, 9.0], [110.0, 7.0], [111.0, 1.0]], [[-100.0, 9.0], [-90.0, 7.0], [-89.0, 1.0]]);
        assert_eq!([0.0, 0.1, 0.2].map(|share| within(&minimised, share)), [Some(0), Some(1), Some(2)]);
        assert_eq!(within(&maximised, 0.1), Some(1));
    }
}
