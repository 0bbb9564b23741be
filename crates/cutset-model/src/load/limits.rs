//! Bounds on a model, as docs/model.md states them. Those on its expressions are in `cutset-expr`.

use crate::expr::MAX_LIST_LENGTH;

pub(super) const MAX_TASKS: usize = 10_000;
/// Each task's kernel may have a reference.
pub(super) const MAX_KERNELS: usize = 2 * MAX_TASKS;
pub(super) const MAX_ROUNDS: u64 = 1_000_000_000;
pub(super) const MAX_INPUT_SETS: u64 = 64;
/// The most entries in one table of constants, formulas, derived values or repeated variables.
pub(super) const MAX_DEFINITIONS: usize = 1000;

pub(super) const MAX_VALUES_OF_A_KERNEL: usize = 4 * MAX_LIST_LENGTH;
pub(super) const MAX_CONSTRAINTS: usize = 2000;
pub(super) const MAX_ARGUMENTS: usize = 1000;
pub(super) const MAX_STEPS: usize = 10_000;
pub(super) const MAX_DIMENSIONS: usize = 64;
pub(super) const MAX_BUFFER_BYTES: u64 = 1 << 48;
pub(super) const MAX_STRUCT_BYTES: usize = 1 << 20;
/// The most fields that hold numbers in one struct, with those of the structs in it.
pub(super) const MAX_COLUMNS: usize = 1000;
pub(super) const MAX_LISTED_LANES: usize = 16;
pub(super) const MAX_STRUCT_NESTING: usize = 16;
/// The size of a buffer of partial sums is worked out for at most so many configurations.
pub(super) const MAX_SIZES_OF_A_SUM: usize = 100_000;

/// A task's use of a buffer holds as much memory as so many values.
pub(super) const WEIGHT_OF_A_PORT: usize = 20;
/// OpenCL's rules for one step hold as much memory as so many values.
pub(super) const WEIGHT_OF_A_STEP: usize = 60;
