//! Counts, ranks and samples the feasible configurations, through the diagrams of their groups.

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
    /// The steps that building it took.
    steps: u64,
}

impl Index {
    pub(crate) fn from_diagrams(space: Space, diagrams: Vec<Arc<Diagram>>, steps: u64) -> Self {
        let count = diagrams.iter().map(|diagram| &diagram.count).product();
        Self { space, diagrams, count, steps }
    }

    pub(crate) fn empty(space: Space, steps: u64) -> Self {
        Self { space, diagrams: Vec::new(), count: BigUint::zero(), steps }
    }

    pub(crate) fn steps(&self) -> u64 {
        self.steps
    }

    pub(crate) fn bytes(&self) -> usize {
        self.diagrams.iter().map(|diagram| diagram.bytes()).sum()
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
        if self.is_empty() {
            return None;
        }
        let mut rank = BigUint::zero();
        for diagram in &self.diagrams {
            rank = rank * &diagram.count + diagram.rank(&configuration.0)?;
        }
        Some(rank)
    }

    pub fn unrank(&self, rank: &BigUint) -> Option<Configuration> {
        if *rank >= self.count {
            return None;
        }
        let mut rest = rank.clone();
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
        for diagram in self.diagrams.iter().rev() {
            if diagram.advance(&mut next.0) {
                return Some(next);
            }
        }
        None
    }

    /// By rank, holding one configuration at a time.
    pub fn iter(&self) -> impl Iterator<Item = Configuration> {
        std::iter::successors(self.first(), |current| self.after(current))
    }

    /// Each feasible configuration is equally likely.
    pub fn sample(&self, random: &mut impl Rng) -> Option<Configuration> {
        if self.is_empty() {
            return None;
        }
        let bits = self.count.bits();
        let mut bytes = vec![0; bits.div_ceil(8) as usize];
        let spare_bits = 8 * bytes.len() as u64 - bits;
        // A rank of as many bits as the count is below it at least half of the time.
        loop {
            random.fill_bytes(&mut bytes);
            let rank = BigUint::from_bytes_le(&bytes) >> spare_bits;
            if rank < self.count {
                return self.unrank(&rank);
            }
        }
    }

    /// The feasible configurations that differ from this one in exactly one parameter.
    pub fn neighbours(&self, configuration: &Configuration) -> Vec<Configuration> {
        let mut found = Vec::new();
        let mut changed = configuration.clone();
        for (at, parameter) in self.space.parameters.iter().enumerate() {
            for position in (0..parameter.values.len() as u32).filter(|position| *position != configuration.0[at]) {
                changed.0[at] = position;
                if self.contains(&changed) {
                    found.push(changed.clone());
                }
            }
            changed.0[at] = configuration.0[at];
        }
        found
    }

    /// The feasible configuration with the least sum of `costs[parameter][position]`.
    pub fn cheapest(&self, costs: &[Vec<u64>]) -> Option<Configuration> {
        let mut cheapest = self.first()?;
        for diagram in &self.diagrams {
            diagram.cheapest(costs, &mut cheapest.0);
        }
        Some(cheapest)
    }
}
