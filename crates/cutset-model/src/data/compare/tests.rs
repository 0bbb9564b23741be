use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rand::{RngExt, SeedableRng};

use super::*;

fn element(name: &str) -> Element {
    Element::from_name(name).unwrap()
}

/// The largest difference, or the position of the first wrong number.
fn check_with<T: Pod>(name: &str, tolerance: Tolerance, reference: &[T], found: &[T]) -> Result<f64, usize> {
    let allowance = tolerance.allowance(element(name).scalar, cast_slice(reference));
    let comparison = Comparison { element: element(name), reference: cast_slice(reference), allowance, noise: None };
    comparison.check(cast_slice(found)).map_err(|mismatch| mismatch.first)
}

fn check<T: Pod>(name: &str, reference: &[T], found: &[T]) -> Result<f64, usize> {
    check_with(name, Tolerance::default_for(element(name).scalar), reference, found)
}

/// Whether `candidate` passes for `reference` under the default, with its noise measured.
fn passes(inputs: &[f32], reference: impl Fn(&[f32]) -> Vec<f32>, candidate: impl Fn(&[f32]) -> Vec<f32>) -> bool {
    let reference = reference(inputs);
    let reference = cast_slice(&reference);
    let found = candidate(inputs);
    let allowance = Tolerance::default_for(Scalar::F32).allowance(Scalar::F32, reference);
    let comparison = Comparison { element: element("f32"), reference, allowance, noise: None };
    let mut probe = NoiseProbe::new(&comparison, cast_slice(&found).to_vec());
    for nudge in Nudge::series([Scalar::F32]) {
        let mut nudged = inputs.to_vec();
        nudge.apply(Scalar::F32, cast_slice_mut(&mut nudged), 0);
        probe.observe(nudge, cast_slice(&candidate(&nudged)));
    }
    let noise = probe.conclude(reference);
    Comparison { noise: Some(Noise(&noise)), ..comparison }.check(cast_slice(&found)).is_ok()
}

fn uniform(count: usize, seed: u64) -> Vec<f32> {
    let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
    (0..count).map(|_| random.random()).collect()
}

fn each_of(number: impl Fn(usize, f32) -> f32) -> impl Fn(&[f32]) -> Vec<f32> {
    move |inputs| inputs.iter().enumerate().map(|(position, input)| number(position, *input)).collect()
}

fn sum(terms: impl DoubleEndedIterator<Item = f32>, is_reversed: bool) -> f32 {
    if is_reversed { terms.rev().sum() } else { terms.sum() }
}

fn spectrum(is_reversed: bool) -> impl Fn(&[f32]) -> Vec<f32> {
    move |signal| {
        let size = signal.len();
        let wave = |phase: usize| (std::f64::consts::TAU * (phase % size) as f64 / size as f64).cos() as f32;
        let bin = |frequency: usize| sum((0..size).map(|time| signal[time] * wave(frequency * time)), is_reversed);
        (0..size).map(bin).collect()
    }
}

#[test]
fn no_number_of_marks_hides_wrong_values() {
    let inputs = uniform(4000, 1);
    for mark in [f32::MAX, -f32::MAX, 1e30, 1e9, 1e5] {
        for marks in [1, 40, 2000, 3600, 3990, 3998] {
            let beside_marks = |value: fn(f32) -> f32| each_of(move |at, x| if at < marks { mark } else { value(x) });
            let right = beside_marks(|x| x + 1.0);
            assert!(passes(&inputs, &right, beside_marks(|x| (x + 3.0) - 2.0)), "{marks} of {mark}");
            for wrong in [|_| 0.0, |x| x, |x| (x + 1.0) * 1.01, |x| 1e4 * x] {
                assert!(!passes(&inputs, &right, beside_marks(wrong)), "{marks} of {mark}");
            }
        }
    }
}

#[test]
fn marks_that_come_and_go_with_a_nudge_are_no_noise() {
    let inputs: Vec<f32> = uniform(4000, 2).iter().map(|x| 0.5 + 1e-4 * x).collect();
    let depth = |near: f32| each_of(move |at, x| if at == 0 || x < 0.5 { f32::MAX } else { near });
    assert!(!passes(&inputs, depth(1.0), depth(0.0)));
}

#[test]
fn zeros_beside_marks_must_stay_zero() {
    assert_eq!(check("f32", &[f32::MAX, f32::MAX, 0.0, 0.0], &[f32::MAX, f32::MAX, 0.0, 7.0]), Err(3));
}

#[test]
fn small_values_count_over_many_orders_of_magnitude() {
    let inputs = uniform(4000, 3);
    let right = each_of(|_, x| (69.0 * x).exp());
    assert!(passes(&inputs, &right, each_of(|_, x| (34.5 * x).exp().powi(2))));
    for cutoff in [0.2, 0.5, 0.8] {
        assert!(!passes(&inputs, &right, each_of(|_, x| if x > cutoff { (69.0 * x).exp() } else { 0.0 })));
    }
}

#[test]
fn a_result_that_is_random_beside_a_mark_is_no_noise() {
    let inputs = uniform(4000, 4);
    let hashed = |x: f32| (x.to_bits().wrapping_mul(2_654_435_761) >> 8) as f32 / (1 << 23) as f32;
    let right = each_of(|at, x| if at == 0 { f32::MAX } else { x });
    assert!(!passes(&inputs, right, each_of(|at, x| if at == 0 { f32::MAX } else { hashed(x) })));
}

#[test]
fn sums_that_cancel_pass_in_another_order_without_measuring_noise() {
    for seed in 0..20 {
        let terms: Vec<f32> = uniform(2500, seed).iter().map(|term| term - 0.5).collect();
        let sums = |is_reversed| {
            let windows = terms.windows(500).map(|window| sum(window.iter().copied(), is_reversed));
            windows.chain([f32::MAX]).collect::<Vec<_>>()
        };
        assert!(check("f32", &sums(false), &sums(true)).is_ok_and(|difference| difference > 0.0), "{seed}");
    }
}

#[test]
fn a_million_terms_pass_in_another_order() {
    let terms = uniform(1_000_000, 5);
    let in_order: f32 = terms.iter().sum();
    let in_blocks: f32 = terms.chunks(1000).map(|block| block.iter().sum::<f32>()).sum();
    assert!(check("f32", &[in_order], &[in_blocks]).is_ok_and(|difference| difference > 0.0));
}

#[test]
fn rounding_noise_beside_a_peak_passes_once_it_is_measured() {
    let tone: Vec<f32> = (0..512).map(|time| (std::f32::consts::TAU * time as f32 / 64.0).cos()).collect();
    for signal in [vec![0.7; 512], tone] {
        assert!(check("f32", &spectrum(false)(&signal), &spectrum(true)(&signal)).is_err());
        assert!(passes(&signal, spectrum(false), spectrum(true)));
    }
}

#[test]
fn a_weak_signal_beside_a_peak_is_not_taken_for_noise() {
    let signal: Vec<f32> = uniform(512, 6).iter().map(|x| 1.0 + 0.002 * x).collect();
    let peak_alone = |signal: &[f32]| each_of(|at, x| if at == 0 { x } else { 0.0 })(&spectrum(false)(signal));
    assert!(passes(&signal, spectrum(false), spectrum(true)));
    assert!(!passes(&signal, spectrum(false), peak_alone));
}

#[test]
fn only_a_few_numbers_may_rest_on_the_floor() {
    let reference: Vec<f32> = (0..1000).map(|at| if at < 500 { 0.0 } else { at as f32 }).collect();
    let with_dust_in = |count| each_of(|at, x| if at < count { 0.01 } else { x })(&reference);
    assert!(check("f32", &reference, &with_dust_in(100)).is_ok());
    assert_eq!(check("f32", &reference, &with_dust_in(101)), Err(0));
}

#[test]
fn every_float_type_has_the_same_rule() {
    let halves = |numbers: [f32; 3]| numbers.map(half::f16::from_f32);
    assert!(check("f16", &halves([65504.0, 1.0, 2.0]), &halves([65504.0, 1.004, 2.0])).is_ok());
    assert_eq!(check("f16", &halves([65504.0, 1.0, 2.0]), &halves([65504.0, 0.0, 0.0])), Err(1));
    assert!(check("f64", &[f64::MAX, 1.0, 2.0], &[f64::MAX, 1.0 + 1e-13, 2.0]).is_ok());
    assert_eq!(check("f64", &[f64::MAX, 1.0, 2.0], &[f64::MAX, 1.0 + 1e-9, 2.0]), Err(1));
}

#[test]
fn a_stated_rel_is_of_the_largest_magnitude_and_each_of_every_numbers_own() {
    let rel = Tolerance { rel: 1e-4, ..Tolerance::default() };
    assert_eq!(check_with("f32", rel, &[10_000.0f32, 0.0], &[10_000.0, 0.5]), Ok(0.5));
    assert_eq!(check_with("f32", rel, &[10_000.0f32, 0.0], &[10_000.0, 1.5]), Err(1));

    let each = Tolerance { each: 0.25, ..Tolerance::default() };
    assert_eq!(check_with("f32", each, &[1000.0f32, 1.0], &[1200.0, 1.25]), Ok(200.0));
    assert_eq!(check_with("f32", each, &[1000.0f32, 1.0], &[1000.0, 1.5]), Err(1));
    assert_eq!(check_with("i32", each, &[8, 0], &[10, 1]), Err(1));
    assert_eq!(check_with("i32", Tolerance { abs: 1.0, ..each }, &[8, 0], &[11, 1]), Ok(3.0));
}

#[test]
fn nan_and_infinity_match_only_themselves() {
    assert_eq!(check("f32", &[1.0, f32::NAN, f32::INFINITY], &[1.0, -f32::NAN, f32::INFINITY]), Ok(0.0));
    assert_eq!(check("f32", &[1.0, 2.0], &[1.0, f32::NAN]), Err(1));
    assert_eq!(check("f32", &[f32::NAN], &[0.0]), Err(0));
    assert_eq!(check("f32", &[f32::INFINITY], &[f32::MAX]), Err(0));
    assert_eq!(check("f32", &[f32::INFINITY, 1.0], &[f32::INFINITY, 9.0]), Err(1));
}

#[test]
fn integers_are_exact_in_all_64_bits() {
    assert_eq!(check("u64", &[u64::MAX], &[u64::MAX - 1]), Err(0));
}

#[test]
fn the_padding_of_a_three_vector_is_ignored() {
    assert_eq!(check("i32x3", &[1, 2, 3, 0], &[1, 2, 3, 99]), Ok(0.0));
}

#[test]
fn a_check_that_a_wrong_result_would_pass_is_called_weak() {
    let weakness = |tolerance: Tolerance, reference: &[f32]| {
        let allowance = tolerance.allowance(Scalar::F32, cast_slice(reference));
        Weakness::of(element("f32"), cast_slice(reference), &allowance)
    };
    let default = Tolerance::default_for(Scalar::F32);
    assert_eq!(weakness(default, &[f32::NAN; 3]), Some(Weakness::AllNan));
    assert_eq!(weakness(default, &[0.0; 3]), Some(Weakness::Constant));
    assert_eq!(weakness(default, &[7.0]), None);
    assert_eq!(weakness(default, &[f32::MAX, 1.0, 2.0]), None);
    assert_eq!(weakness(default.at_its_widest(), &[f32::MAX, 1.0, 2.0]), Some(Weakness::ZerosPass));
    assert_eq!(weakness(Tolerance { abs: 2.0, ..Tolerance::default() }, &[1.0, 2.0]), Some(Weakness::ZerosPass));
}

#[test]
fn a_nudge_keeps_signs_and_never_reaches_zero() {
    let original: Vec<i8> = (-128..=127).collect();
    for nudge in Nudge::series([Scalar::I8, Scalar::I32]) {
        let mut nudged = original.clone();
        nudge.apply(Scalar::I8, cast_slice_mut(&mut nudged), 0);
        let is_safe = |(old, new): (&i8, &i8)| old.signum() == new.signum() && new.unsigned_abs() <= old.unsigned_abs();
        assert!(original.iter().zip(&nudged).all(is_safe));
    }
    assert_eq!(Nudge::series([Scalar::I32]), []);
}

#[test]
fn a_mark_does_not_make_noise_of_small_differences_between_large_inputs() {
    let inputs: Vec<f32> = uniform(4097, 7).iter().map(|x| 1000.0 + 0.1 * x).collect();
    let slopes = |factor: f32| {
        move |x: &[f32]| x.windows(2).map(|pair| factor * (pair[1] - pair[0])).chain([f32::MAX]).collect()
    };
    for wrong in [0.5, -1.0, 0.0] {
        assert!(!passes(&inputs, slopes(1.0), slopes(wrong)), "{wrong}");
    }
}

#[test]
fn an_output_that_is_all_remainders_passes_in_another_order() {
    let inputs = uniform(64 * 1024, 8);
    let residuals = |is_reversed, offset: f32| {
        let of_row = move |row: &[f32]| {
            let mean = row.iter().sum::<f32>() / row.len() as f32;
            sum(row.iter().map(|x| x - mean), is_reversed) + offset
        };
        move |x: &[f32]| x.chunks(1024).map(of_row).collect()
    };
    assert!(!passes(&inputs, residuals(false, 0.0), residuals(true, 0.01)));

    let sawtooth: Vec<f32> = (0..65536).map(|at| (at % 256) as f32 / 255.0 - 0.5).collect();
    let total = |is_reversed, offset: f32| move |x: &[f32]| vec![sum(x.iter().copied(), is_reversed) + offset];
    assert_ne!(total(false, 0.0)(&sawtooth), total(true, 0.0)(&sawtooth));
    assert!(passes(&sawtooth, total(false, 0.0), total(true, 0.0)));
    assert!(!passes(&sawtooth, total(false, 0.0), total(true, 0.1)));
}
