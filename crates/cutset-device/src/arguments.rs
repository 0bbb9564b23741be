//! Which of a model's types a kernel's argument takes, in any API.

use cutset_model::data::Element;
use cutset_model::kernel::Access;
use cutset_plan::launch::{LaunchArgument, Passed};

/// A kernel may read floats in vectors, integers in words of any width, and anything as bytes.
pub(crate) fn can_point_at(declared: Element, given: Element) -> bool {
    let are_integers = !declared.scalar.is_float() && !given.scalar.is_float();
    declared.scalar == given.scalar || are_integers || declared.bytes() == 1
}

/// Whether the two differ at most in their sign.
pub(crate) fn has_same_bits(declared: Element, given: Element) -> bool {
    declared.scalar.is_float() == given.scalar.is_float()
        && declared.lanes == given.lanes
        && declared.bytes() == given.bytes()
}

pub(crate) fn describe(argument: &LaunchArgument) -> String {
    let kind = match argument.passed {
        Passed::Sampler(_) => return "a sampler".to_owned(),
        Passed::Null => return "a null pointer".to_owned(),
        Passed::Slot(_) if let Some(image) = argument.image => {
            let usage = if argument.access == Access::Read { " that is only read" } else { "" };
            return format!("a {} image{usage}", image.format);
        }
        Passed::Slot(_) => "a buffer",
        Passed::LocalBytes(_) => "a `__local` array",
        Passed::Bytes(_) | Passed::Varying(_) => "a scalar",
    };
    format!("{kind} of {}", argument.element)
}
