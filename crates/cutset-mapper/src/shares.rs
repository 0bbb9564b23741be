//! Shares one task's slices out between devices, so that the last of them ends soonest.

use cutset_plan::cost_graph::Cost;

/// With more helpers than this, only the fastest so many are tried in every combination, and the others in their order.
const MAX_COMBINED: usize = 8;

/// A device that could run some of a task.
#[derive(Debug, Clone, Copy)]
pub struct Sharer {
    /// For the whole task.
    pub time: Cost,
    /// What it adds to the task's time by taking part, whatever its share: its copies. The owner's counts once if
    /// there is any helper.
    pub overhead: Cost,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Division {
    pub time: Cost,
    /// For each sharer.
    pub slices: Vec<usize>,
}

/// The first sharer owns the task, and gets at least one of the equal `slices`. The time is that of the slowest part,
/// and the overheads of all that have one.
pub fn divide(sharers: &[Sharer], slices: usize) -> Division {
    let mut helpers: Vec<_> = (1..sharers.len()).collect();
    helpers.sort_by_key(|helper| sharers[*helper].time);
    let combined = helpers.len().min(MAX_COMBINED);
    let combination = |bits: usize| (0..combined).filter(|at| bits >> at & 1 == 1).map(|at| helpers[at]).collect();
    let longer_teams = (combined + 1..=helpers.len()).map(|count| helpers[..count].to_vec());
    let teams = (0..1 << combined).map(combination).chain(longer_teams);
    let divisions = teams.map(|team: Vec<usize>| divide_between(sharers, &team, slices));
    divisions.min_by_key(|division| division.time).expect("the owner can work alone")
}

/// Equal slices are shared out best by giving each to the device that would end it first.
fn divide_between(sharers: &[Sharer], helpers: &[usize], count: usize) -> Division {
    let time_of =
        |sharer: usize, slices: usize| (sharers[sharer].time as u128 * slices as u128).div_ceil(count as u128) as Cost;
    let team = || std::iter::once(0).chain(helpers.iter().copied());
    let mut slices = vec![0; sharers.len()];
    slices[0] = 1;
    for _ in 1..count {
        let soonest = team().min_by_key(|sharer| time_of(*sharer, slices[*sharer] + 1)).expect("a team has its owner");
        slices[soonest] += 1;
    }
    let at_work = || team().filter(|sharer| slices[*sharer] > 0);
    let overheads = if slices[0] < count { at_work().map(|sharer| sharers[sharer].overhead).sum() } else { 0 };
    let slowest = at_work().map(|sharer| time_of(sharer, slices[sharer])).max().unwrap_or(0);
    Division { time: slowest + overheads, slices }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64Mcg;

    use super::*;

    fn time_of(sharers: &[Sharer], slices: &[usize]) -> Cost {
        let count: usize = slices.iter().sum();
        let parts = || sharers.iter().zip(slices).filter(|(_, own)| **own > 0);
        let slowest = parts().map(|(sharer, own)| (sharer.time * *own as Cost).div_ceil(count as Cost)).max().unwrap();
        slowest + if parts().count() > 1 { parts().map(|(sharer, _)| sharer.overhead).sum() } else { 0 }
    }

    #[test]
    fn the_shares_agree_with_brute_force() {
        let mut divided = 0;
        for seed in 0..400 {
            let mut random = Pcg64Mcg::seed_from_u64(seed);
            let count = random.random_range(1..=7usize);
            let sharers =
                [(); 4].map(|()| Sharer { time: random.random_range(0..900), overhead: random.random_range(0..120) });
            let every_way =
                (0..(count + 1).pow(4)).map(|code| [0, 1, 2, 3].map(|at| code / (count + 1).pow(at) % (count + 1)));
            let legal = every_way.filter(|slices| slices[0] > 0 && slices.iter().sum::<usize>() == count);
            let least = legal.map(|slices| time_of(&sharers, &slices)).min().unwrap();

            let division = divide(&sharers, count);
            assert_eq!(division.slices.iter().sum::<usize>(), count, "seed {seed}");
            assert_eq!([division.time, time_of(&sharers, &division.slices)], [least; 2], "seed {seed}");
            divided += usize::from(division.slices[0] < count);
        }
        assert!((100..350).contains(&divided), "splitting pays in only some cases: {divided}");
    }
}
