//! What a kernel's code shows of the work-groups that it expects.

use super::outline::Outline;
use super::tunables::{Dependencies, Tunables};
use super::unit::Unit;
use crate::tokens::{self, enclosed, integer, is_name, split, unwrapped};

pub(super) const AXES: [&str; 3] = ["x", "y", "z"];
/// Before `_x`, `_y` or `_z`, in either case, these name a work-group's size. The first is Kernel Tuner's.
const CUSTOMARY_NAMES: [&str; 5] = ["block_size", "wg", "wg_size", "local_size", "work_group_size"];
/// Macros are expanded no further than to this many words.
const MAX_WORDS: usize = 200_000;
const MAX_NESTING: usize = 16;

/// One dimension of a kernel's launch.
#[derive(Default)]
pub(super) struct Axis {
    /// The size that the code needs, as the words of an expression of integers and tunables. Empty if any will do.
    pub local: Vec<String>,
    /// The tunables that say how many elements a work-item takes.
    pub per_item: Vec<String>,
}

/// `unit` is the source with the baseline's definitions.
pub(super) fn axes(dependencies: &Dependencies, tunables: &Tunables, outline: &Outline, unit: &Unit) -> Vec<Axis> {
    let kernel = dependencies.items[0];
    let written = outline.lines_between(kernel.first_line, kernel.last_line);
    let mut symbolic = Vec::new();
    for line in written.iter().filter(|line| line.words[0] != "#") {
        expand(&line.words, tunables, unit, 0, &mut symbolic);
    }
    // What only a macro with parameters shows is found in the preprocessor's output, as a number.
    let code = Code { versions: [symbolic, kernel.words()], tunables };

    let required = code.required_sizes();
    let highest_required = required.iter().rposition(|size| *size != ["1"]).unwrap_or(0);
    let dimensions = 1 + highest_axis(dependencies).max(highest_required);
    let axis = |axis: usize| {
        let of_group = code.factors_of("get_group_id", axis);
        let local = match required.get(axis) {
            Some(size) => size.clone(),
            None => code.expected_size(axis, dimensions, &of_group).into_iter().collect(),
        };
        let mut per_item = code.factors_of("get_global_id", axis);
        per_item.extend(of_group.into_iter().filter(|_| local.len() == 1));
        per_item.retain(|factor| is_name(factor) && !local.iter().any(|word| word == factor));
        per_item.dedup();
        Axis {
            local: local.into_iter().map(str::to_owned).collect(),
            per_item: per_item.into_iter().map(str::to_owned).collect(),
        }
    };
    (0..dimensions).map(axis).collect()
}

fn highest_axis(dependencies: &Dependencies) -> usize {
    let mut highest = 0;
    for item in &dependencies.items {
        for call in item.words().windows(4) {
            if let ["get_global_id" | "get_local_id" | "get_group_id", "(", axis, ")"] = call {
                highest = highest.max(integer(axis).unwrap_or(0));
            }
        }
    }
    (highest as usize).min(AXES.len() - 1)
}

/// Expands the macros without parameters, but leaves the tunables that are integers as names.
fn expand<'a>(words: &[&'a str], tunables: &Tunables, unit: &'a Unit, nesting: usize, expanded: &mut Vec<&'a str>) {
    for &word in words {
        let may_expand = tunables.integer(word).is_none() && nesting < MAX_NESTING && expanded.len() < MAX_WORDS;
        let Some(body) = unit.macro_body(word).filter(|_| may_expand) else {
            expanded.push(word);
            continue;
        };
        let body = tokens::words(body);
        let body = if unwrapped(&body).len() == 1 { unwrapped(&body) } else { &body };
        expand(body, tunables, unit, nesting + 1, expanded);
    }
}

struct Code<'a> {
    /// The kernel's words with its tunables as names, and as the preprocessor gave them.
    versions: [Vec<&'a str>; 2],
    tunables: &'a Tunables,
}

impl<'a> Code<'a> {
    fn is_a_count(&self, word: &str) -> bool {
        integer(word).or_else(|| self.tunables.integer(word)).is_some_and(|count| count > 0)
    }

    /// The three sizes of `reqd_work_group_size`, or none.
    fn required_sizes(&self) -> Vec<Vec<&'a str>> {
        let is_plain = |word: &&str| {
            integer(word).is_some()
                || self.is_a_count(word)
                || ["+", "-", "*", "/", "<<", ">>", "(", ")"].contains(word)
        };
        for words in &self.versions {
            let Some(start) = words.iter().position(|word| *word == "reqd_work_group_size") else { continue };
            let sizes = split(enclosed(&words[start + 1..]), ",");
            if sizes.len() == AXES.len() && sizes.iter().all(|size| !size.is_empty() && size.iter().all(is_plain)) {
                return sizes.into_iter().map(|size| unwrapped(size).to_vec()).collect();
            }
        }
        Vec::new()
    }

    /// The size that the code takes a group to have, though it does not require it.
    fn expected_size(&self, axis: usize, dimensions: usize, of_group: &[&'a str]) -> Option<&'a str> {
        let is_customary = |name: &&str| {
            let stem = name.to_lowercase().strip_suffix(&format!("_{}", AXES[axis])).map(str::to_owned);
            stem.is_some_and(|stem| CUSTOMARY_NAMES.contains(&stem.as_str())) && self.is_a_count(name)
        };
        let customary = self.tunables.found.keys().map(String::as_str).find(is_customary);
        let reads_local_id = self.versions[1].windows(3).any(|call| call == ["get_local_id", "(", &axis.to_string()]);
        let from_code = of_group.first().copied().or_else(|| self.local_array_extent(axis, dimensions));
        customary.or(from_code.filter(|_| reads_local_id))
    }

    /// The counts that multiply an id where it is first multiplied by any: `A` and `B` in `A * get_group_id(0) * B`.
    fn factors_of(&self, function: &str, axis: usize) -> Vec<&'a str> {
        let call = [function, "(", &axis.to_string(), ")"];
        for words in &self.versions {
            let mut holder = None;
            for start in 0..words.len() {
                let rest = &words[start..];
                let end = match rest {
                    _ if rest.starts_with(&call) => start + call.len(),
                    [name, ..] if Some(*name) == holder => start + 1,
                    [name, "=", value @ ..]
                        if value.starts_with(&call) && matches!(value.get(4), Some(&";" | &",")) =>
                    {
                        holder = Some(*name);
                        continue;
                    }
                    _ => continue,
                };
                let before = words[..start].rchunks_exact(2).map_while(|pair| self.factor(pair[1], pair[0]));
                let after = words[end..].chunks_exact(2).map_while(|pair| self.factor(pair[0], pair[1]));
                let factors: Vec<_> = before.chain(after).collect();
                if !factors.is_empty() {
                    return factors;
                }
            }
        }
        Vec::new()
    }

    fn factor(&self, operator: &str, operand: &'a str) -> Option<&'a str> {
        (operator == "*" && self.is_a_count(operand)).then_some(operand)
    }

    /// The extent along `axis` of the first `__local` array that has one for each dimension.
    fn local_array_extent(&self, axis: usize, dimensions: usize) -> Option<&'a str> {
        let words = &self.versions[0];
        (0..words.len()).find_map(|start| {
            let ["local" | "__local", _, _, ref brackets @ ..] = words[start..] else { return None };
            let mut extents = Vec::new();
            let mut rest = brackets;
            while let ["[", extent, "]" | "+", ..] = rest {
                extents.push(*extent);
                rest = tokens::after_brackets(rest);
            }
            let fits = extents.len() == dimensions && extents.iter().all(|extent| self.is_a_count(extent));
            fits.then(|| extents[dimensions - 1 - axis])
        })
    }
}
