//! What a search may try: a feasible space, or the part of it that a recording covers or that one shard takes.

use std::sync::Arc;

use cutset_model::space::Configuration;
use cutset_space::Index;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::configuration_list::{ConfigurationList, RowId};
use crate::shard::Shard;

/// The generator behind every random choice. Its output for a seed is the same on every machine.
pub(crate) type Random = rand_pcg::Pcg64Mcg;

/// Of a parameter with more values, only so many are tried for a neighbour: the nearest, and as many at random.
const MAX_NEIGHBOURING_VALUES: u32 = 32;

/// A set of feasible configurations.
pub(crate) struct Candidates {
    pub index: Arc<Index>,
    part: Part,
}

enum Part {
    Shard(Shard),
    Listed { list: Arc<ConfigurationList>, sorted_rows: Vec<RowId> },
}

/// A new value for one parameter.
struct Change {
    parameter: usize,
    position: u32,
}

impl Candidates {
    /// Takes one shard of the whole feasible space.
    pub fn new(index: &Arc<Index>, shard: Shard) -> Self {
        Self { index: index.clone(), part: Part::Shard(shard) }
    }

    /// Takes one shard of some rows of a list. They are distinct, and in the order of their configurations.
    pub fn listed(index: &Arc<Index>, list: &Arc<ConfigurationList>, sorted_rows: &[RowId], shard: Shard) -> Self {
        let sorted_rows = shard.take(sorted_rows.iter().copied()).collect();
        Self { index: index.clone(), part: Part::Listed { list: list.clone(), sorted_rows } }
    }

    /// Returns how many there are, or `u64::MAX` if there are more.
    pub fn count(&self) -> u64 {
        match &self.part {
            Part::Shard(shard) => u64::try_from(self.index.count()).map_or(u64::MAX, |count| shard.share_of(count)),
            Part::Listed { sorted_rows, .. } => sorted_rows.len() as u64,
        }
    }

    pub fn contains(&self, configuration: &Configuration) -> bool {
        match &self.part {
            Part::Shard(Shard::WHOLE) => self.index.contains(configuration),
            Part::Shard(shard) => {
                self.index.rank(configuration).is_some_and(|rank| rank % shard.count == shard.index.into())
            }
            Part::Listed { list, sorted_rows } => list.find(sorted_rows, configuration).is_some(),
        }
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Configuration> + '_> {
        match &self.part {
            Part::Shard(shard) => Box::new(shard.take(self.index.iter())),
            Part::Listed { list, sorted_rows } => Box::new(sorted_rows.iter().map(|row| list.configuration(*row))),
        }
    }

    /// Draws one, each with the same chance.
    pub fn sample(&self, random: &mut Random) -> Option<Configuration> {
        match &self.part {
            Part::Shard(Shard::WHOLE) => self.index.sample(random),
            Part::Shard(shard) => self.sample_shard(*shard, random),
            Part::Listed { list, sorted_rows } => sorted_rows.choose(random).map(|row| list.configuration(*row)),
        }
    }

    fn sample_shard(&self, shard: Shard, random: &mut Random) -> Option<Configuration> {
        if self.count() == 0 {
            return None;
        }
        if u64::try_from(self.index.count()).is_ok() {
            let rank = random.random_range(0..self.count()) * shard.count + shard.index;
            return self.index.unrank(&rank.into());
        }
        // The ranks are too large to draw, so any configuration is drawn and then moved to this shard.
        loop {
            let drawn = self.index.rank(&self.index.sample(random)?)?;
            let rank = drawn / shard.count * shard.count + shard.index;
            if let Some(configuration) = self.index.unrank(&rank) {
                return Some(configuration);
            }
        }
    }

    /// Returns the candidates that differ from `centre` in one parameter, and those that `double_changes` random tries
    /// find to differ in two. A constraint may tie two parameters together, so that neither can change alone.
    pub fn neighbours(&self, centre: &Configuration, double_changes: usize, random: &mut Random) -> Vec<Configuration> {
        let changes = self.changes(centre, random);
        let mut neighbours = Vec::new();
        for change in &changes {
            neighbours.extend(self.changed(centre, &[change]));
        }
        for _ in 0..double_changes {
            let Some(first) = changes.choose(random) else { break };
            let Some(second) = changes.choose(random) else { break };
            neighbours.extend(self.changed(centre, &[first, second]));
        }
        neighbours
    }

    fn changes(&self, centre: &Configuration, random: &mut Random) -> Vec<Change> {
        let mut changes = Vec::new();
        for (parameter, &own) in centre.0.iter().enumerate() {
            let values = self.index.space().parameters[parameter].values.len() as u32;
            let positions = other_positions(own, values, random);
            changes.extend(positions.into_iter().map(|position| Change { parameter, position }));
        }
        changes
    }

    /// Applies changes to `centre`, and returns the result if it is a candidate.
    fn changed(&self, centre: &Configuration, changes: &[&Change]) -> Option<Configuration> {
        let mut changed = centre.clone();
        for change in changes {
            changed.0[change.parameter] = change.position;
        }
        self.contains(&changed).then_some(changed)
    }
}

/// Returns the positions that a neighbour may have in place of `own`, among so many `values`.
fn other_positions(own: u32, values: u32, random: &mut Random) -> Vec<u32> {
    let mut positions = Vec::new();
    if values <= MAX_NEIGHBOURING_VALUES {
        positions.extend(0..values);
    } else {
        let reach = MAX_NEIGHBOURING_VALUES / 4;
        positions.extend(own.saturating_sub(reach)..values.min(own + reach + 1));
        for _ in 0..2 * reach {
            positions.push(random.random_range(0..values));
        }
    }
    positions.retain(|position| *position != own);
    positions
}
