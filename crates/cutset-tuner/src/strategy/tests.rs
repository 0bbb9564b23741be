//! Tests of the strategies on functions whose optimum is known.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::diagnostic::SourceFile;
use cutset_model::model::Model;
use cutset_model::space::Configuration;
use cutset_model::stop::Stop;
use cutset_space::Index;
use rand::SeedableRng;
use rustc_hash::FxHashSet;

use super::{History, StrategyKind, StrategySetup};
use crate::candidates::{Candidates, Random};
use crate::precedent::Precedent;
use crate::shard::Shard;
use crate::trial::Trial;

/// Makes so many parameters of ten values each, two of which a constraint ties together.
fn space(parameters: usize) -> Arc<Index> {
    let lists: String = (0..parameters).map(|at| format!("P{at} = 'range(1, 11)'\n")).collect();
    let text =
        format!("[kernels.k]\nspace_only = true\nconstraints = ['P0 + P1 <= 16']\n[kernels.k.parameters]\n{lists}");
    let model = Model::from_file(&SourceFile::new(Path::new("m.toml"), &text), &[]).unwrap();
    let kernel = model.tasks.iter().find_map(|task| task.kernel.as_ref()).unwrap();
    Arc::new(Index::new(&model.space(kernel, &Device::imaginary("none"))).unwrap())
}

/// A bowl that is 0 where every parameter is at `bottom`, and that fails in one slice.
fn bowl(configuration: &Configuration, bottom: u32) -> Option<f64> {
    (configuration.0[2] != 9).then(|| configuration.0.iter().map(|at| f64::from(at.abs_diff(bottom)).powi(2)).sum())
}

#[derive(Clone, Copy)]
struct Experiment<'a> {
    kind: StrategyKind,
    candidates: &'a Candidates,
    precedents: &'a [Precedent],
    budget: usize,
    /// Above 1, results come back late, as they do from parallel builds.
    batch: usize,
}

impl<'a> Experiment<'a> {
    fn new(kind: StrategyKind, candidates: &'a Candidates, budget: usize) -> Self {
        Self { kind, candidates, precedents: &[], budget, batch: 1 }
    }

    /// Returns the costs of the trials that did not fail.
    fn run(self, seed: u64, measure: impl Fn(&Configuration) -> Option<Vec<f64>>) -> Vec<Vec<f64>> {
        let Self { kind, candidates, precedents, budget, batch } = self;
        let stop = Stop::default();
        let mut strategy = kind.start(&StrategySetup { candidates, precedents, seed, stop: &stop });
        let mut trials = Vec::new();
        let mut costs = Vec::new();
        let mut pending = VecDeque::new();
        let mut taken = FxHashSet::default();
        while trials.len() < budget {
            while pending.len() < batch && taken.len() < budget {
                let history = History {
                    trials: &trials,
                    costs: &costs,
                    durations: &[],
                    pending: pending.make_contiguous(),
                    taken: &taken,
                };
                let next = strategy.propose(&history).unwrap();
                assert!(candidates.contains(&next));
                assert!(taken.insert(next.clone()));
                pending.push_back(next);
            }
            let configuration = pending.pop_front().unwrap();
            costs.push(measure(&configuration));
            trials.push(Trial { configuration, measurement: Default::default() });
        }
        costs.into_iter().flatten().collect()
    }

    /// Returns the lowest point that it finds in a bowl, as the mean of three seeds.
    fn lowest(self) -> f64 {
        let of_seed =
            |seed| self.run(seed, |at| Some(vec![bowl(at, 3)?])).concat().into_iter().fold(f64::MAX, f64::min);
        (0..3).map(of_seed).sum::<f64>() / 3.0
    }
}

#[test]
fn in_a_space_of_900_million_the_guided_strategies_find_what_random_cannot_also_in_batches() {
    let candidates = Candidates::new(&space(9), Shard::WHOLE);
    assert_eq!(candidates.count(), 900_000_000);
    let lowest = |kind| Experiment { batch: 8, ..Experiment::new(kind, &candidates, 300) }.lowest();
    assert!(lowest(StrategyKind::Surrogate) <= 1.0);
    assert!(2.0 * lowest(StrategyKind::Evolution) < lowest(StrategyKind::Random));
}

#[test]
fn a_precedent_helps_and_a_misleading_one_is_overcome() {
    let candidates = Candidates::new(&space(6), Shard::WHOLE);
    let mut random = Random::seed_from_u64(7);
    let sample: Vec<_> = (0..200).filter_map(|_| candidates.sample(&mut random)).collect();
    let with_bottom = |bottom| {
        let times = sample.iter().map(|at| (at.clone(), bowl(at, bottom).map(|depth| depth as u64)));
        [Precedent::new(6, times)]
    };
    let lowest = |precedents: &[Precedent], budget| {
        Experiment { precedents, ..Experiment::new(StrategyKind::Surrogate, &candidates, budget) }.lowest()
    };
    assert!(2.0 * lowest(&with_bottom(3), 15) < lowest(&[], 15));
    assert!(lowest(&with_bottom(8), 150) <= 1.0);
}

#[test]
fn with_two_objectives_the_whole_front_is_approached() {
    let candidates = Candidates::new(&space(4), Shard::WHOLE);
    let measure = |at: &Configuration| Some(vec![bowl(at, 1)?, bowl(at, 7)?]);
    let found = Experiment::new(StrategyKind::Surrogate, &candidates, 200).run(0, measure);
    for on_front in (1..=7).map(|at| measure(&Configuration(vec![at; 4])).unwrap()) {
        let is_near =
            |costs: &Vec<f64>| costs.iter().zip(&on_front).all(|(found, best)| found.sqrt() <= best.sqrt() + 1.5);
        assert!(found.iter().any(is_near), "{on_front:?}");
    }
}

#[test]
fn every_strategy_can_exhaust_every_shard_and_the_shards_are_the_space() {
    let index = space(3);
    let as_number = |at: &Configuration| Some(vec![at.0.iter().fold(0, |sum, digit| 10 * sum + digit).into()]);
    for kind in StrategyKind::ALL {
        let mut all = Vec::new();
        for shard in (0..7).map(|index| Shard { index, count: 7 }) {
            let candidates = Candidates::new(&index, shard);
            let experiment = Experiment { batch: 3, ..Experiment::new(kind, &candidates, candidates.count() as usize) };
            all.extend(experiment.run(0, as_number).concat().into_iter().map(|number| number as u32));
        }
        assert_eq!(all.len(), 900);
        assert_eq!(all.into_iter().collect::<FxHashSet<_>>().len(), 900);
    }
}
