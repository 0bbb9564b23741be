use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use cutset_model::device::Device;
use cutset_model::diagnostic::SourceFile;
use cutset_model::model::Model;
use cutset_space::Index;

use super::*;
use crate::candidates::Shard;

/// So many parameters of ten values each, two of which a constraint ties together.
fn space(parameters: usize) -> Arc<Index> {
    let lists: String = (0..parameters).map(|at| format!("P{at} = 'range(1, 11)'\n")).collect();
    let text =
        format!("[kernels.k]\nspace_only = true\nconstraints = ['P0 + P1 <= 16']\n[kernels.k.parameters]\n{lists}");
    let model = Model::from_file(&SourceFile::new(Path::new("m.toml"), &text), &[]).unwrap();
    Arc::new(Index::new(&model.space(model.tasks[0].kernel.as_ref().unwrap(), &Device::imaginary("none"))).unwrap())
}

/// A bowl that is 0 where every parameter is at `bottom`, and that fails in one slice.
fn bowl(configuration: &Configuration, bottom: u32) -> Option<f64> {
    (configuration.0[2] != 9).then(|| configuration.0.iter().map(|at| f64::from(at.abs_diff(bottom)).powi(2)).sum())
}

/// The costs of the trials. With a `batch` above 1, results come back late, as they do from parallel builds.
fn search(
    mut strategy: Box<dyn Strategy + '_>,
    candidates: &Candidates,
    (budget, batch): (usize, usize),
    measure: impl Fn(&Configuration) -> Option<Vec<f64>>,
) -> Vec<Vec<f64>> {
    let (mut trials, mut costs, mut pending, mut taken) =
        (Vec::new(), Vec::new(), VecDeque::new(), FxHashSet::default());
    while trials.len() < budget {
        while pending.len() < batch && taken.len() < budget {
            let next = strategy
                .propose(&History { trials: &trials, costs: &costs, pending: pending.make_contiguous(), taken: &taken })
                .unwrap();
            assert!(candidates.contains(&next) && taken.insert(next.clone()));
            pending.push_back(next);
        }
        let configuration = pending.pop_front().unwrap();
        costs.push(measure(&configuration));
        trials.push(Trial { configuration, measurement: Default::default() });
    }
    costs.into_iter().flatten().collect()
}

fn least(kind: StrategyKind, candidates: &Candidates, precedents: &[Precedent], effort: (usize, usize)) -> f64 {
    let of_seed =
        |seed| search(kind.start(candidates, precedents, seed), candidates, effort, |at| Some(vec![bowl(at, 3)?]));
    (0..3).map(|seed| of_seed(seed).iter().map(|costs| costs[0]).fold(f64::MAX, f64::min)).sum::<f64>() / 3.0
}

#[test]
fn in_a_space_of_900_million_the_guided_strategies_find_what_random_cannot_also_in_batches() {
    let candidates = Candidates::new(&space(9), Shard::WHOLE);
    assert_eq!(candidates.count(), 900_000_000);
    let [surrogate, evolution, random] = [StrategyKind::Surrogate, StrategyKind::Evolution, StrategyKind::Random]
        .map(|kind| least(kind, &candidates, &[], (300, 8)));
    assert!(surrogate <= 1.0 && 2.0 * evolution < random, "{surrogate} {evolution} {random}");
}

#[test]
fn a_precedent_helps_and_a_misleading_one_is_overcome() {
    let (candidates, mut random) = (Candidates::new(&space(6), Shard::WHOLE), Random::seed_from_u64(7));
    let sample: Vec<_> = (0..200).filter_map(|_| candidates.sample(&mut random)).collect();
    let with = |bottom| [sample.iter().map(|at| (at.clone(), bowl(at, bottom))).collect()];
    let least = |precedents: &[Precedent], budget| least(StrategyKind::Surrogate, &candidates, precedents, (budget, 1));
    assert!(2.0 * least(&with(3), 15) < least(&[], 15));
    assert!(least(&with(8), 150) <= 1.0);
}

#[test]
fn with_two_objectives_the_whole_front_is_approached() {
    let candidates = Candidates::new(&space(4), Shard::WHOLE);
    let measure = |at: &Configuration| Some(vec![bowl(at, 1)?, bowl(at, 7)?]);
    let found = search(StrategyKind::Surrogate.start(&candidates, &[], 0), &candidates, (200, 1), measure);
    for on_front in (1..=7).map(|at| measure(&Configuration(vec![at; 4])).unwrap()) {
        let is_near =
            |costs: &Vec<f64>| costs.iter().zip(&on_front).all(|(found, best)| found.sqrt() <= best.sqrt() + 1.5);
        assert!(found.iter().any(is_near), "{on_front:?}");
    }
}

#[test]
fn every_strategy_can_exhaust_every_shard_and_the_shards_are_the_space() {
    let index = space(3);
    for (_, kind) in StrategyKind::NAMED {
        let mut all = Vec::new();
        for shard in (0..7).map(|index| Shard { index, count: 7 }) {
            let (candidates, number) = (Candidates::new(&index, shard), |at: &Configuration| {
                at.0.iter().fold(0, |sum, digit| 10 * sum + digit)
            });
            let effort = (candidates.count() as usize, 3);
            all.extend(
                search(kind.start(&candidates, &[], 0), &candidates, effort, |at| Some(vec![number(at).into()]))
                    .into_iter()
                    .map(|costs| costs[0] as u32),
            );
        }
        assert_eq!((all.len(), all.into_iter().collect::<FxHashSet<_>>().len()), (900, 900));
    }
}
