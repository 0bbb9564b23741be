//! One argument of one launch as a `cutset_argument`.

use cutset_model::data::{Scalar, Type};
use cutset_model::expr::{Term, Variable};
use cutset_plan::launch::{LaunchArgument, Moment, Passed};

use super::syntax::{Definitions, braced, literal};
use crate::host::data::Configured;

/// A scalar that reads the iteration is listed for each one, up to this many bytes.
const MAX_LIST_BYTES: u64 = 1 << 20;

/// A scalar's values in frame 0.
struct ScalarValues {
    /// One value, or one for each iteration.
    bytes: Vec<u8>,
    /// Whether the scalar never has another value.
    is_complete: bool,
}

/// Defines the array `name` if the argument has values, and returns the struct's initialiser.
pub(super) fn argument(
    definitions: &mut Definitions,
    name: &str,
    configured: &Configured,
    own: &LaunchArgument,
) -> String {
    let Configured { launch, is_in_a_loop, .. } = configured;
    let element = &own.element;
    // A struct is given as its bytes.
    let number = element.as_plain().map_or(Scalar::U8, |plain| plain.scalar);
    let mut scalar = |ScalarValues { bytes, is_complete }| {
        let kind = if is_complete { "CUTSET_SCALAR" } else { "CUTSET_HOST_SCALAR" };
        let values = definitions.numbers(number, name, &bytes).pointer;
        format!("{kind}, {}, {values}, {}, 0, 0, 0", element.bytes(), bytes.len() / element.bytes())
    };
    let other_fields = match &own.passed {
        Passed::Slot(slot) => {
            let [first, odd, even] =
                [0, 1, 2].map(|iteration| launch.slot_in(iteration.min(launch.iterations - 1), *slot));
            format!("CUTSET_BUFFER, 0, NULL, 0, {first}, {odd}, {even}")
        }
        Passed::Null => "CUTSET_SCALAR, sizeof(void *), NULL, 0, 0, 0, 0".to_owned(),
        Passed::Sampler(_) => "CUTSET_HOST_SCALAR, sizeof(void *), NULL, 0, 0, 0, 0".to_owned(),
        Passed::LocalBytes(bytes) => format!("CUTSET_LOCAL, {bytes}, NULL, 0, 0, 0, 0"),
        Passed::Bytes(bytes) => scalar(ScalarValues { bytes: bytes.clone(), is_complete: true }),
        Passed::Varying(lanes) => scalar(varying_values(element, lanes, launch.iterations, *is_in_a_loop)),
    };
    let c_name = match (&own.passed, own.image) {
        (Passed::Sampler(_), _) => "sampler_t".to_owned(),
        (_, Some(image)) => image.format.c_name(),
        _ => element.c_name(),
    };
    braced(&[&literal(&own.name), &literal(&c_name), &other_fields])
}

fn varying_values(element: &Type, lanes: &[Term], iterations: u64, is_in_a_loop: bool) -> ScalarValues {
    let reads = |variable| lanes.iter().any(|lane| lane.reads(variable));
    let count = if reads(Variable::Iteration) { iterations } else { 1 };
    let reads_the_round = is_in_a_loop && iterations == 1 && reads(Variable::Iteration);
    let is_listable = count * element.bytes() as u64 <= MAX_LIST_BYTES;
    match is_listable.then(|| first_values(element, lanes, count)).flatten() {
        Some(bytes) => ScalarValues { bytes, is_complete: !reads(Variable::Frame) && !reads_the_round },
        // One that reads a buffer has no value yet, and is given as zeros.
        None => ScalarValues {
            bytes: first_values(element, lanes, 1).unwrap_or(vec![0; element.bytes()]),
            is_complete: false,
        },
    }
}

/// Returns `None` if an iteration has no value.
fn first_values(element: &Type, lanes: &[Term], iterations: u64) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    let mut one = Vec::new();
    for iteration in 0..iterations {
        Moment { iteration, ..Moment::default() }.encode(element, lanes, &mut one).ok()?;
        all.extend_from_slice(&one);
    }
    Some(all)
}
