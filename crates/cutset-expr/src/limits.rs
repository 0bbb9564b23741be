//! Bounds on an expression, so that no text can exhaust the stack, the memory or the user's patience.

/// The most items in a list, and so the most values of one parameter.
pub const MAX_LIST_LENGTH: usize = 1 << 20;

/// The most brackets and prefix operators inside each other.
pub(crate) const MAX_NESTING: usize = 100;

/// The longest path through an expression's operators. A sum of n terms has a path of n.
pub(crate) const MAX_DEPTH: u32 = 500;

/// The most operators and operands in a term, once its lists are unrolled.
pub(crate) const MAX_TERM_SIZE: u32 = 20_000;

/// The most steps in lowering one expression. It bounds the time that nested comprehensions take.
pub(crate) const MAX_STEPS: usize = 10_000_000;

/// The longest string that `+` may make. Strings are interned, so their memory is never freed.
pub(crate) const MAX_STRING_BYTES: usize = 4096;

/// The most words and marks in one text. The longest list needs two for each item, and three if they have signs.
pub(crate) const MAX_TOKENS: usize = 4_000_000;

/// The most conditions on parameters that the items of one list may depend on. Each doubles the cases.
pub(crate) const MAX_OPEN_CONDITIONS: usize = 32;

/// The most steps in lowering all the expressions that share a [`Quota`](crate::Quota).
pub(crate) const MAX_STEPS_IN_ALL: usize = 50_000_000;

/// The most values, operators and operands that the results of those expressions hold.
pub(crate) const MAX_HELD_IN_ALL: usize = 8_000_000;
