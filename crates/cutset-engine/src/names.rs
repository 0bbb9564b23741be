//! Finds the tasks and devices that a name in the options stands for.

use cutset_model::diagnostic::unknown;
use cutset_model::model::is_instance;

use crate::failure::Failure;

/// The positions among `names` that `wanted` stands for. `step` stands for every `step[...]`.
pub fn select<Id: From<usize>>(what: &str, wanted: &str, names: &[&str]) -> Result<Vec<Id>, Failure> {
    let wanted = wanted.trim();
    let found: Vec<_> = (0..names.len()).filter(|at| is_instance(names[*at], wanted)).map(Id::from).collect();
    if found.is_empty() {
        return Err(unknown(what, wanted, names.iter().copied()).into());
    }
    Ok(found)
}

/// The positions that any of `wanted` stands for.
pub fn select_all<Id: From<usize>>(what: &str, wanted: &[String], names: &[&str]) -> Result<Vec<Id>, Failure> {
    let mut found = Vec::new();
    for name in wanted {
        found.extend(select::<Id>(what, name, names)?);
    }
    Ok(found)
}
