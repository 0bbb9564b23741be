//! What a search may try: a feasible space, or the part of it that a recording covers or that one shard takes.

use std::str::FromStr;
use std::sync::Arc;

use cutset_model::space::Configuration;
use cutset_space::{BigUint, Index};
use rand::RngExt;
use rand::seq::IndexedRandom;

pub(crate) type Random = rand_pcg::Pcg64Mcg;

/// Of a parameter with more values, only so many are tried for a neighbour: the nearest, and as many at random.
const MAX_NEIGHBOURING_VALUES: u32 = 32;
pub const MAX_SHARDS: u64 = 100_000;

pub(crate) struct Candidates {
    pub index: Arc<Index>,
    part: Part,
}

enum Part {
    Shard(Shard),
    /// Sorted.
    Listed(Vec<Configuration>),
}

/// Every `count`th configuration, from number `index`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Candidates {
    pub fn new(index: &Arc<Index>, shard: Shard) -> Self {
        Self { index: index.clone(), part: Part::Shard(shard) }
    }

    pub fn listed(index: &Arc<Index>, mut listed: Vec<Configuration>, shard: Shard) -> Self {
        listed.sort_unstable();
        Self { index: index.clone(), part: Part::Listed(shard.take(listed.into_iter()).collect()) }
    }

    /// The count, or `u64::MAX` if it is larger.
    pub fn count(&self) -> u64 {
        match &self.part {
            Part::Shard(shard) => u64::try_from(self.index.count()).map_or(u64::MAX, |count| shard.share_of(count)),
            Part::Listed(listed) => listed.len() as u64,
        }
    }

    pub fn contains(&self, configuration: &Configuration) -> bool {
        match &self.part {
            Part::Shard(Shard::WHOLE) => self.index.contains(configuration),
            Part::Shard(shard) => {
                self.index.rank(configuration).is_some_and(|rank| rank % shard.count == shard.index.into())
            }
            Part::Listed(listed) => listed.binary_search(configuration).is_ok(),
        }
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Configuration> + '_> {
        match &self.part {
            Part::Shard(shard) => Box::new(shard.take(self.index.iter())),
            Part::Listed(listed) => Box::new(listed.iter().cloned()),
        }
    }

    /// Each is equally likely.
    pub fn sample(&self, random: &mut Random) -> Option<Configuration> {
        match &self.part {
            Part::Shard(Shard::WHOLE) => self.index.sample(random),
            Part::Shard(_) if self.count() == 0 => None,
            Part::Shard(shard) => match u64::try_from(self.index.count()) {
                Ok(_) => self.index.unrank(&(random.random_range(0..self.count()) * shard.count + shard.index).into()),
                Err(_) => std::iter::repeat_with(|| {
                    let rank: BigUint = self.index.rank(&self.index.sample(random)?)?;
                    self.index.unrank(&(rank / shard.count * shard.count + shard.index))
                })
                .find_map(|within_range| within_range),
            },
            Part::Listed(listed) => listed.choose(random).cloned(),
        }
    }

    /// Those that differ in one parameter, and some of `leaps` tries at two: a constraint may tie parameters together.
    pub fn neighbours(&self, centre: &Configuration, leaps: usize, random: &mut Random) -> Vec<Configuration> {
        let sizes = self.index.space().parameters.iter().map(|parameter| parameter.values.len() as u32);
        let mut moves = Vec::new();
        for (at, (size, own)) in sizes.zip(&centre.0).enumerate() {
            let reach = if size <= MAX_NEIGHBOURING_VALUES { size } else { MAX_NEIGHBOURING_VALUES / 4 };
            let far = if size <= MAX_NEIGHBOURING_VALUES { 0 } else { 2 * reach };
            let positions = (own.saturating_sub(reach)..size.min(own + reach + 1))
                .chain((0..far).map(|_| random.random_range(0..size)));
            moves.extend(positions.filter(|position| position != own).map(|position| (at, position)));
        }
        let moved = |steps: [&(usize, u32); 2]| {
            let mut moved = centre.clone();
            steps.iter().for_each(|(at, position)| moved.0[*at] = *position);
            moved
        };
        let pairs = (0..leaps).filter_map(|_| Some([moves.choose(random)?, moves.choose(random)?]));
        moves.iter().map(|step| [step, step]).chain(pairs).map(moved).filter(|moved| self.contains(moved)).collect()
    }
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// How many of so many things are this shard's.
    pub(crate) fn share_of(self, total: u64) -> u64 {
        total.saturating_sub(self.index).div_ceil(self.count)
    }

    fn take<T>(self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.skip(self.index as usize).step_by(self.count as usize)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let shard =
            text.split_once('/').and_then(parse).filter(|shard| shard.index < shard.count && shard.count <= MAX_SHARDS);
        shard.ok_or_else(|| format!("expected I/N, such as 0/8, with I from 0 to N - 1 and N up to {MAX_SHARDS}"))
    }
}
