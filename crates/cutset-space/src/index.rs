use std::sync::Arc;

use cutset_model::space::{Configuration, Space};
use num_bigint::BigUint;
use num_traits::Zero;
use rand::Rng;

use crate::diagram::Diagram;

/// The feasible configurations of a space, numbered from 0.
#[derive(Debug)]
pub struct Index {
    space: Space,
    /// One for each independent group. A rank has a digit for each, the last moving fastest.
    diagrams: Vec<Arc<Diagram>>,
    count: BigUint,
    /// What building it took.
    pub(crate) steps: u64,
}

impl Index {
    /// `None` is an empty space.
    pub(crate) fn from_diagrams(space: Space, diagrams: Option<Vec<Arc<Diagram>>>, steps: u64) -> Self {
        let count = diagrams
            .as_ref()
            .map_or(BigUint::zero(), |diagrams| diagrams.iter().map(|diagram| &diagram.count).product());
        Self { space, diagrams: diagrams.unwrap_or_default(), count, steps }
    }

    pub(crate) fn diagrams(&self) -> &[Arc<Diagram>] {
        &self.diagrams
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    pub fn count(&self) -> &BigUint {
        &self.count
    }

    /// The count, or `u64::MAX` if it is larger.
    pub fn capped_count(&self) -> u64 {
        u64::try_from(&self.count).unwrap_or(u64::MAX)
    }

    pub fn is_empty(&self) -> bool {
        self.count.is_zero()
    }

    pub fn contains(&self, configuration: &Configuration) -> bool {
        !self.is_empty() && self.diagrams.iter().all(|diagram| diagram.contains(&configuration.0))
    }

    pub fn rank(&self, configuration: &Configuration) -> Option<BigUint> {
        let start = (!self.is_empty()).then(BigUint::zero)?;
        self.diagrams
            .iter()
            .try_fold(start, |rank, diagram| Some(rank * &diagram.count + diagram.rank(&configuration.0)?))
    }

    pub fn unrank(&self, rank: &BigUint) -> Option<Configuration> {
        let mut rest = (*rank < self.count).then(|| rank.clone())?;
        let mut positions = vec![0; self.space.parameters.len()];
        for diagram in self.diagrams.iter().rev() {
            diagram.unrank(&rest % &diagram.count, &mut positions);
            rest /= &diagram.count;
        }
        Some(Configuration(positions))
    }

    pub fn first(&self) -> Option<Configuration> {
        self.unrank(&BigUint::zero())
    }

    /// The feasible configuration of the next rank.
    pub fn after(&self, configuration: &Configuration) -> Option<Configuration> {
        let mut next = configuration.clone();
        self.diagrams.iter().rev().any(|diagram| diagram.advance(&mut next.0)).then_some(next)
    }

    /// By rank, holding one configuration at a time.
    pub fn iter(&self) -> impl Iterator<Item = Configuration> {
        std::iter::successors(self.first(), |current| self.after(current))
    }

    /// Each feasible configuration is equally likely.
    pub fn sample(&self, random: &mut impl Rng) -> Option<Configuration> {
        let bits = (!self.is_empty()).then(|| self.count.bits())?;
        let mut bytes = vec![0; bits.div_ceil(8) as usize];
        std::iter::repeat_with(|| {
            random.fill_bytes(&mut bytes);
            self.unrank(&(BigUint::from_bytes_le(&bytes) >> (8 * bytes.len() as u64 - bits)))
        })
        .find_map(|within_range| within_range)
    }

    /// The feasible configurations that differ from this one in exactly one parameter.
    pub fn neighbours(&self, configuration: &Configuration) -> Vec<Configuration> {
        let (mut found, mut changed) = (Vec::new(), configuration.clone());
        for (at, parameter) in self.space.parameters.iter().enumerate() {
            for position in (0..parameter.values.len() as u32).filter(|position| *position != configuration.0[at]) {
                changed.0[at] = position;
                found.extend(self.contains(&changed).then(|| changed.clone()));
            }
            changed.0[at] = configuration.0[at];
        }
        found
    }

    /// The feasible configuration with the least sum of `costs[parameter][position]`.
    pub fn cheapest(&self, costs: &[Vec<u64>]) -> Option<Configuration> {
        let mut cheapest = self.first()?;
        self.diagrams.iter().for_each(|diagram| diagram.cheapest(costs, &mut cheapest.0));
        Some(cheapest)
    }
}
