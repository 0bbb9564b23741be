//! The index, the integer program and brute force agree on random spaces.

use std::path::Path;
use std::time::Duration;

use cutset_ilp::SolveOutcome;
use cutset_ilp::feasibility::{Feasibility, FeasibilityGoal};
use cutset_model::device::Device;
use cutset_model::diagnostic::SourceFile;
use cutset_model::expr::{Term, Value};
use cutset_model::model::Model;
use cutset_model::space::{Configuration, Space, evaluate};
use cutset_model::stop::Stop;
use cutset_space::{BigUint, Index, Method, SpaceError, Stops, conflict, extreme, why};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg as Random;

/// The space, and `objective` as a term over its parameters.
fn space_of(parameters: &[String], constraints: &[String], objective: &str) -> (Space, Term) {
    let parameters: String = parameters.iter().enumerate().map(|(at, values)| format!("P{at} = {values}\n")).collect();
    let text =
        format!("[kernels.k]\nspace_only = true\nconstraints = {constraints:?}\n[kernels.k.parameters]\n{parameters}");
    let model =
        Model::from_file(&SourceFile::new(Path::new("m.toml"), &text), &[]).unwrap_or_else(|error| panic!("{error}"));
    let kernel = model.tasks[0].kernel.as_ref().unwrap();
    (model.space(kernel, &Device::imaginary("none")), kernel.scope.term(objective).unwrap())
}

/// Every operator has a parameter under it, so that no constant expression faults.
fn number(random: &mut Random, parameters: usize, depth: u32) -> String {
    if depth == 0 || random.random_bool(0.3) {
        return format!("P{}", random.random_range(0..parameters));
    }
    let a = number(random, parameters, depth - 1);
    let b = if random.random_bool(0.3) {
        random.random_range(1..7).to_string()
    } else {
        number(random, parameters, depth - 1)
    };
    match random.random_range(0..12) {
        0 => format!("min({a}, {b})"),
        1 => format!("({a} if {} else {b})", test(random, parameters, 0)),
        2 => format!("abs({a} - {b})"),
        _ => format!("({a} {} {b})", ["+", "+", "-", "*", "*", "//", "%", "/"].choose(random).unwrap()),
    }
}

fn test(random: &mut Random, parameters: usize, depth: u32) -> String {
    let [a, b] = [depth, depth / 2].map(|depth| number(random, parameters, depth));
    match random.random_range(0..9) {
        0 if depth > 0 => format!("{} or {}", test(random, parameters, depth - 1), test(random, parameters, 0)),
        1 if depth > 0 => format!("{} and {}", test(random, parameters, depth - 1), test(random, parameters, 0)),
        2 => format!("{a} % {b} == 0"),
        3 => format!("{a} not in (2, 4)"),
        4 => format!("1 < {a} <= {}", random.random_range(3..40)),
        _ => format!("{a} {} {b}", ["<", "<=", "!=", ">=", ">", "!=", "=="].choose(random).unwrap()),
    }
}

fn random_space(seed: u64) -> (Space, Term) {
    let random = &mut Random::seed_from_u64(seed);
    let count = random.random_range(1..=5);
    let lists = [
        "[1, 2, 4, 8]",
        "[3]",
        "[0, 1]",
        "'range(1, 6)'",
        "[6, -2, 3]",
        "[0.5, 1, 2.5]",
        "[true, false]",
        "[2, 12, 5]",
    ];
    let mut parameters: Vec<_> = (0..count).map(|_| lists.choose(random).unwrap().to_string()).collect();
    if count <= 3 && random.random_bool(0.3) {
        parameters[0] = "'range(1, 45)'".into();
    }
    let constraints: Vec<_> = (0..random.random_range(0..5)).map(|_| test(random, count, 2)).collect();
    space_of(
        &parameters,
        &constraints,
        &format!("{} + 2 * P0", number(random, count, 1).replace(['/', '%'], "+").replace("++", "+")),
    )
}

fn every_configuration(space: &Space) -> Vec<Configuration> {
    let extend = |shorter: Vec<Vec<u32>>, values: u32| {
        shorter.iter().flat_map(|start| (0..values).map(|at| [&start[..], &[at]].concat())).collect()
    };
    space
        .parameters
        .iter()
        .map(|parameter| parameter.values.len() as u32)
        .fold(vec![vec![]], extend)
        .into_iter()
        .map(Configuration)
        .collect()
}

/// The configurations that no rule excludes, faulty or not.
fn survivors(space: &Space) -> Vec<Configuration> {
    every_configuration(space)
        .into_iter()
        .filter(|configuration| space.is_feasible(&space.values(configuration)) != Ok(false))
        .collect()
}

fn indexed(seeds: std::ops::Range<u64>) -> impl Iterator<Item = (u64, Index, Term)> {
    seeds.filter_map(|seed| {
        let (space, objective) = random_space(seed);
        Some((seed, Index::new(&space).ok()?, objective))
    })
}

#[test]
fn the_index_holds_what_brute_force_finds() {
    let mut faulty = 0;
    let mut empty = 0;
    let mut pruned = 0;
    for seed in 0..3000 {
        let (space, _) = random_space(seed);
        let expected = survivors(&space);
        let is_faulty = expected.iter().any(|configuration| space.is_feasible(&space.values(configuration)).is_err());
        let Ok(index) = Index::new(&space) else {
            assert!(is_faulty, "seed {seed}");
            faulty += 1;
            continue;
        };
        let mut listed: Vec<_> = index.iter().collect();
        for (rank, configuration) in listed.iter().enumerate() {
            assert_eq!(index.rank(configuration), Some(rank.into()), "seed {seed}");
            assert_eq!(index.unrank(&rank.into()).as_ref(), Some(configuration), "seed {seed}");
        }
        listed.sort();
        assert_eq!((is_faulty, index.count(), &listed), (false, &expected.len().into(), &expected), "seed {seed}");
        empty += usize::from(expected.is_empty());
        pruned += usize::from(!expected.is_empty() && expected.len() < every_configuration(&space).len());
    }
    assert!(faulty > 100 && empty > 100 && pruned > 500, "the spaces are varied: {faulty} {empty} {pruned}");
}

#[test]
fn summaries_and_neighbours_match_brute_force() {
    for (seed, index, _) in indexed(0..1000) {
        let space = index.space();
        let summary = index.summarise(&Stop::default()).unwrap();
        let feasible = survivors(space);
        let left = |rules: usize| survivors(&space.with_rules(space.rules[..rules].iter().cloned())).len();
        let removed: Vec<_> = (0..space.rules.len()).map(|rule| Some((left(rule) - left(rule + 1)).into())).collect();
        assert_eq!((summary.cartesian, summary.removed), (left(0).into(), removed), "seed {seed}");
        for (at, parameter) in space.parameters.iter().enumerate() {
            let never =
                (0..parameter.values.len() as u32).filter(|value| feasible.iter().all(|found| found.0[at] != *value));
            assert_eq!(summary.impossible[at], never.collect::<Vec<_>>(), "seed {seed}");
        }
        let centre = every_configuration(space).pop().unwrap();
        let is_adjacent = |other: &&Configuration| other.0.iter().zip(&centre.0).filter(|(a, b)| a != b).count() == 1;
        let mut neighbours = index.neighbours(&centre);
        neighbours.sort();
        assert_eq!(neighbours, feasible.iter().filter(is_adjacent).cloned().collect::<Vec<_>>(), "seed {seed}");
    }
}

#[test]
fn the_integer_program_finds_the_same_extremes_and_so_does_its_file() {
    let file = tempfile::Builder::new().suffix(".lp").tempfile().unwrap();
    for (seed, index, term) in indexed(0..300) {
        let space = index.space();
        let maximise = seed % 2 == 0;
        let value =
            |configuration: &Configuration| evaluate(&term, &space.values(configuration)).unwrap().as_float().unwrap();
        let expected = survivors(space).iter().map(value).reduce(if maximise { f64::max } else { f64::min });

        let encoded = Feasibility::encode(
            space,
            if maximise { FeasibilityGoal::Maximise(&term) } else { FeasibilityGoal::Minimise(&term) },
            1 << 20,
        )
        .unwrap();
        let solved = match encoded.program.solve_warily(&Stop::default(), &()) {
            SolveOutcome::Optimal { columns, .. } => Some(encoded.configuration(&columns)),
            _ => None,
        };
        assert!(solved.as_ref().is_none_or(|configuration| index.contains(configuration)), "seed {seed}");
        assert_eq!(solved.as_ref().map(value), expected, "seed {seed}");

        std::fs::write(file.path(), encoded.program.to_lp()).unwrap();
        let from_file = cutset_ilp::solve_lp_file(file.path());
        assert_eq!(
            from_file.map(|found| (found - expected.unwrap()).abs() < 1e-5),
            expected.map(|_| true),
            "seed {seed}"
        );
        assert_eq!(
            extreme(&index, &term, "", maximise, &Stops::default()).unwrap().and_then(|found| found.value.as_float()),
            expected,
            "seed {seed}"
        );
    }
}

#[test]
fn a_conflict_is_empty_and_minimal() {
    for (seed, index, _) in indexed(0..300).filter(|(_, index, _)| index.is_empty()) {
        let space = index.space();
        let (rules, _) = conflict(space, &Stops::default()).unwrap();
        assert!(survivors(&space.with_rules(rules.clone())).is_empty(), "seed {seed}");
        for left_out in 0..rules.len() {
            let others = rules.iter().enumerate().filter(|(at, _)| *at != left_out).map(|(_, rule)| rule.clone());
            assert!(!survivors(&space.with_rules(others)).is_empty(), "seed {seed}");
        }
    }
}

#[test]
fn the_nearest_configuration_changes_the_fewest_values() {
    for (seed, index, _) in indexed(0..200).filter(|(_, index, _)| !index.is_empty()) {
        let space = index.space();
        let asked = every_configuration(space).pop().unwrap();
        let verdict =
            why(&index, &space.values(&asked).into_iter().map(Some).collect::<Vec<_>>(), &Stops::default()).unwrap();
        let changes = |other: &Configuration| other.0.iter().zip(&asked.0).filter(|(a, b)| a != b).count();
        assert_eq!(verdict.broken.is_empty(), index.contains(&asked), "seed {seed}");
        assert_eq!(
            verdict.nearest.map_or(0, |(nearest, _)| changes(&nearest)),
            survivors(space).iter().map(changes).min().unwrap(),
            "seed {seed}"
        );
    }
}

#[test]
fn samples_are_uniform() {
    let (space, _) = space_of(&["'range(1, 9)'".into(), "'range(1, 9)'".into()], &["P0 % P1 == 0".into()], "0");
    let index = Index::new(&space).unwrap();
    let mut random = Random::seed_from_u64(1);
    let mut hits = [0; 20];
    for _ in 0..20_000 {
        let rank = index.rank(&index.sample(&mut random).unwrap()).unwrap();
        hits[usize::try_from(rank).unwrap()] += 1;
    }
    assert!(hits.iter().all(|hits| (870..1130).contains(hits)), "{hits:?}");
}

#[test]
fn counts_and_ranks_pass_128_bits() {
    let chain: Vec<_> = (1..60).map(|at| format!("P{} != P{at}", at - 1)).collect();
    let index = Index::new(&space_of(&vec!["'range(10)'".into(); 60], &chain, "0").0).unwrap();
    assert_eq!(*index.count(), BigUint::from(9u8).pow(59) * 10u8);
    let rank = index.count() / 3u8;
    assert_eq!(index.rank(&index.unrank(&rank).unwrap()), Some(rank));
}

#[test]
fn every_rule_of_the_longest_chain_is_counted_and_explained() {
    let chain: Vec<_> = (1..500).map(|at| format!("P{} != P{at}", at - 1)).collect();
    let parameters = vec!["[1, 2, 4]".into(); 500];
    let index = Index::new(&space_of(&parameters, &chain, "0").0).unwrap();
    // Rule n ties one more parameter to a chain of n, and excludes one of its three values.
    let removed = (1..500).map(|n| Some(BigUint::from(2u8).pow(n - 1) * BigUint::from(3u8).pow(500 - n)));
    assert_eq!(index.summarise(&Stop::default()).unwrap().removed, removed.collect::<Vec<_>>());

    let mut given = vec![None; 500];
    given[300..302].fill(Some(Value::Int(2)));
    let without_a_solver = Stops { solver: Stop::default().or_after(Duration::ZERO), ..Stops::default() };
    let broken = why(&index, &given, &without_a_solver).unwrap().broken;
    assert_eq!(broken.iter().map(|(rule, _)| &rule.text[..]).collect::<Vec<_>>(), ["P300 != P301"]);

    let empty = space_of(&parameters, &[&chain[..], &["P7 == P8".into()]].concat(), "0").0;
    let (rules, _) = conflict(&empty, &without_a_solver).unwrap();
    assert_eq!(rules.iter().map(|rule| &rule.text[..]).collect::<Vec<_>>(), ["P7 != P8", "P7 == P8"]);
}

#[test]
fn indexing_and_questions_end_when_they_are_stopped() {
    let rules = ["P0 < P1".into(), "P0 > 2".into()];
    let (space, term) = space_of(&vec!["'range(9)'".into(); 2], &rules, "P0");
    let index = Index::new(&space).unwrap();
    let fired = Stop::default().or_after(Duration::ZERO);
    let stops = Stops { solver: fired.clone(), question: fired.clone() };

    assert_eq!(Index::of_each(&[space], &fired).unwrap_err(), SpaceError::Stopped);
    assert_eq!(index.summarise(&fired), Err(SpaceError::Stopped));
    assert_eq!(extreme(&index, &term, "", true, &stops), Err(SpaceError::Stopped));
    assert_eq!(why(&index, &[None, None], &stops), Err(SpaceError::Stopped));
}

#[test]
fn a_long_sum_is_counted_by_its_partial_sums() {
    let sum = (0..64).map(|at| format!("P{at}")).collect::<Vec<_>>().join(" + ");
    let index = Index::new(&space_of(&vec!["[0, 1]".into(); 64], &[format!("{sum} == 32")], "0").0).unwrap();
    assert_eq!(index.count().to_string(), "1832624140942590534");
}

/// Two sides tile a shared depth with a shared group of threads, and meet again only in a sum.
#[test]
fn sub_problems_that_share_a_few_parameters_are_counted_one_after_another() {
    let divisors: Vec<u64> = (1..=360).filter(|divisor| 360 % divisor == 0).collect();
    let side = |[own, tile, loader, width]: [&str; 4]| {
        format!(
            "{tile} % {own} == 0 and {tile} % {loader} == 0 and P1 * P2 % {loader} == 0 and \
             P0 % (P1 * P2 / {loader}) == 0 and {tile} / {own} % {width} == 0 and {tile} / {loader} % {width} == 0"
        )
    };
    let sum = "P9 * P0 * P3 / P5 + P10 * P0 * P6 / P8 <= 6000".into();
    let mut parameters = vec![format!("{divisors:?}"); 9];
    parameters[5] = "[1, 2, 4, 8]".into();
    parameters[8] = "[1, 2, 4, 8]".into();
    parameters.extend(["[0, 1]".into(), "[0, 1]".into()]);
    let constraints = [side(["P1", "P3", "P4", "P5"]), side(["P2", "P6", "P7", "P8"]), sum];
    let index = Index::new(&space_of(&parameters, &constraints, "0").0).unwrap();

    let terms = |depth: u64, own: u64, threads: u64| -> Vec<u64> {
        let loaders = divisors
            .iter()
            .filter(|loader| threads.is_multiple_of(**loader) && depth.is_multiple_of(threads / *loader));
        let fits =
            |(loader, tile, width): &(&u64, &u64, u64)| *tile % (own * width) == 0 && *tile % (*loader * width) == 0;
        let sides = itertools::iproduct!(loaders, &divisors, [1, 2, 4, 8]).filter(fits);
        let mut terms: Vec<_> = sides.flat_map(|(_, tile, width)| [0, depth * tile / width]).collect();
        terms.sort_unstable();
        terms
    };
    let mut expected = 0;
    for (&depth, &across, &down) in itertools::iproduct!(&divisors, &divisors, &divisors) {
        let second = terms(depth, down, across * down);
        for first in terms(depth, across, across * down) {
            expected += second.partition_point(|second| first + second <= 6000);
        }
    }
    assert_eq!(index.count().to_string(), expected.to_string());
}

#[test]
fn a_fault_is_reported_with_its_configuration_unless_another_rule_excludes_it() {
    let parameters = ["[4]".into(), "[0, 2]".into()];
    let error = Index::new(&space_of(&parameters, &["P0 % P1 == 0".into()], "0").0).unwrap_err();
    assert_eq!(error.to_string(), "division by zero in `P0 % P1 == 0` at P0=4, P1=0");
    assert_eq!(
        Index::new(&space_of(&parameters, &["P0 % P1 == 0".into(), "P1 > 0".into()], "0").0).unwrap().capped_count(),
        1
    );
}

#[test]
fn a_space_past_the_limit_is_refused() {
    let space = space_of(&vec!["'range(100000)'".into(); 2], &["P0 * P1 % 7 == 3".into()], "0").0;
    assert_eq!(Index::new(&space).unwrap_err(), SpaceError::TooLarge(vec!["P0".into(), "P1".into()]));
}

#[test]
fn what_is_too_large_to_encode_is_answered_from_the_index() {
    let (space, term) = space_of(&vec!["'range(1, 400)'".into(); 2], &["P0 * P1 % 1009 == 1".into()], "P0 + P1");
    let found = extreme(&Index::new(&space).unwrap(), &term, "", true, &Stops::default()).unwrap().unwrap();
    let expected =
        (1..400).flat_map(|a| (1..400).filter(move |b| a * b % 1009 == 1).map(move |b| a + b)).max().unwrap();
    assert_eq!(
        (found.value, found.method),
        (Value::Int(expected), Method::Index("`P0 * P1 % 1009 == 1` is too large to encode".into()))
    );
}
