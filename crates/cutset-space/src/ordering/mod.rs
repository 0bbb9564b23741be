//! The order in which to bind a group's parameters. A bad one can make a diagram exponentially wider.
//!
//! A beam search minimises the estimated work: the sum, over levels, of the states times the values to try.

mod estimates;
mod separator;

use cutset_model::circuit::GateId;
use cutset_model::stop::Stop;
use estimates::{Estimates, ParameterSet, SAMPLES};

use crate::group::{Domain, Subcircuit};

/// A group with no more configurations than this is cheap in any order.
const SMALL_GROUP: f64 = 1000.0;
/// The search tries about this many prefixes for each bit of a group's size, so that it costs less than it saves.
const PREFIXES_PER_BIT: f64 = 200.0;
const WIDEST_BEAM: usize = 48;
/// A group with more parameters than this is ordered greedily.
const MANY_PARAMETERS: usize = 40;
/// States cost again at every later level, so they weigh this much more than the work so far.
const WEIGHT_OF_STATES: f64 = 8.0;

/// The start of an order.
struct Prefix {
    order: Vec<usize>,
    bound: ParameterSet,
    /// The gates that are computed, and that a gate still to be computed reads.
    live: Vec<GateId>,
    cost: Cost,
}

#[derive(Clone, Copy)]
struct Cost {
    /// The states after the prefix's last level.
    states: f64,
    /// The values tried on all its levels.
    work: f64,
}

/// A prefix of the beam with one more parameter. Most are dropped, so only their costs are worked out.
struct Extension<'a> {
    prefix: &'a Prefix,
    parameter: usize,
    cost: Cost,
}

/// Once `stop` has fired, the order is a poor one.
pub(crate) fn choose(subcircuit: &Subcircuit, domains: &[Domain], stop: &Stop) -> Vec<usize> {
    within_blocks(subcircuit, domains, std::slice::from_ref(&subcircuit.group.parameters), stop)
}

/// An order that takes independent sub-problems one after another, if the group has such.
///
/// The estimates take checks for independent. Where they are not, as in chains of divisors, this one is often better.
pub(crate) fn by_sub_problems(subcircuit: &Subcircuit, domains: &[Domain], stop: &Stop) -> Option<Vec<usize>> {
    Some(within_blocks(subcircuit, domains, &separator::blocks(subcircuit, domains)?, stop))
}

/// Orders each block's parameters, and keeps the blocks in their order.
fn within_blocks(subcircuit: &Subcircuit, domains: &[Domain], blocks: &[Vec<usize>], stop: &Stop) -> Vec<usize> {
    let Some(width) = beam_width(&subcircuit.group.parameters, domains) else { return blocks.concat() };
    let estimates = Estimates::new(subcircuit, domains);

    let start = Cost { states: 1.0, work: 0.0 };
    let mut beam = vec![Prefix { order: Vec::new(), bound: ParameterSet::default(), live: Vec::new(), cost: start }];
    for block in blocks {
        for _ in block {
            if stop.is_due() {
                return blocks.concat();
            }
            let extensions = beam.iter().flat_map(|prefix| prefix.extensions(block, &estimates)).collect();
            beam = best(extensions, width, &estimates);
        }
    }
    beam.swap_remove(0).order
}

/// About how many gates [`choose`] looks at.
pub(crate) fn effort(subcircuit: &Subcircuit, domains: &[Domain]) -> u64 {
    let parameters = &subcircuit.group.parameters;
    let Some(width) = beam_width(parameters, domains) else { return 0 };
    (subcircuit.gates.len() * (SAMPLES + width * parameters.len())) as u64
}

/// `None` if the order does not matter.
fn beam_width(parameters: &[usize], domains: &[Domain]) -> Option<usize> {
    let count = parameters.len();
    let size: f64 = parameters.iter().map(|parameter| domains[*parameter].len() as f64).product();
    if count == 1 || size <= SMALL_GROUP {
        return None;
    }
    if count > MANY_PARAMETERS {
        return Some(1);
    }
    let prefixes = (size.log2() * PREFIXES_PER_BIT) as usize;
    Some((prefixes / (count * count)).clamp(1, WIDEST_BEAM))
}

/// The next beam. Of the prefixes that bind the same parameters, only the cheapest is kept.
fn best(mut extensions: Vec<Extension>, width: usize, estimates: &Estimates) -> Vec<Prefix> {
    extensions.sort_by(|a, b| a.cost.score().total_cmp(&b.cost.score()));
    let mut beam: Vec<Prefix> = Vec::new();
    for Extension { prefix, parameter, cost } in extensions {
        let bound = prefix.bound.with(parameter);
        if beam.iter().any(|kept| kept.bound == bound) {
            continue;
        }
        let live = estimates.live_after(&prefix.live, parameter, &bound).collect();
        beam.push(Prefix { order: [&prefix.order[..], &[parameter]].concat(), bound, live, cost });
        if beam.len() == width {
            break;
        }
    }
    beam
}

impl Prefix {
    fn extensions(&self, parameters: &[usize], estimates: &Estimates) -> impl Iterator<Item = Extension<'_>> {
        let unbound = parameters.iter().copied().filter(|parameter| !self.bound.contains(*parameter));
        unbound.map(|parameter| Extension { prefix: self, parameter, cost: self.cost_with(parameter, estimates) })
    }

    fn cost_with(&self, parameter: usize, estimates: &Estimates) -> Cost {
        let bound = self.bound.with(parameter);
        let tries = self.cost.states * estimates.size(parameter);
        let survivors = estimates.survivors(tries, parameter, &bound);
        let live: Vec<_> = estimates.live_after(&self.live, parameter, &bound).collect();
        Cost { states: survivors.min(estimates.combinations(&live)).max(1.0), work: self.cost.work + tries }
    }
}

impl Cost {
    fn score(self) -> f64 {
        self.work + WEIGHT_OF_STATES * self.states
    }
}
