//! Compares a built kernel's arguments with the model's.

use cutset_model::data::Element;
use cutset_plan::launch::{LaunchArgument, Passed, StepLaunch};
use opencl3::kernel::{CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_ADDRESS_PRIVATE, Kernel};

use super::{DeviceError, During};

pub(super) fn check(kernel: &Kernel, step: &StepLaunch) -> Result<(), DeviceError> {
    let (entry, count) = (&step.entry, kernel.num_args().during("counting a kernel's arguments")?);
    if count as usize != step.arguments.len() {
        let names: Vec<_> = (0..count).filter_map(|position| kernel.get_arg_name(position).ok()).collect();
        let message = format!(
            "`{entry}` takes {count} arguments ({}), and the model gives {}",
            names.join(", "),
            step.arguments.len()
        );
        return Err(DeviceError::Signature(message));
    }
    for (position, argument) in (0..count).zip(&step.arguments) {
        // A program loaded from a binary has no such details. They were checked where it was built.
        let (Ok(space), Ok(declared)) =
            (kernel.get_arg_address_qualifier(position), kernel.get_arg_type_name(position))
        else {
            continue;
        };
        if let Some(given) = disagreement(space, &declared, argument) {
            let (own, number) = (kernel.get_arg_name(position).unwrap_or_default(), position + 1);
            let message = format!(
                "argument {number} of `{entry}` is `{declared} {own}`, and the model gives `{}`, {given}",
                argument.name
            );
            return Err(DeviceError::Signature(message));
        }
    }
    Ok(())
}

/// What the model gives, if the kernel cannot take it.
fn disagreement(space: u32, declared: &str, argument: &LaunchArgument) -> Option<String> {
    let (given, declared) = (argument.element, Element::from_c_name(declared.trim_end_matches('*')));
    let is_alike = |declared: Element| declared.scalar.is_float() == given.scalar.is_float();
    // A kernel may read floats in vectors and integers in wider words, and a typedef hides the type altogether.
    let points_alike = declared
        .is_none_or(|own| own.scalar == given.scalar || (is_alike(own) && !own.scalar.is_float()) || own.bytes() == 1);
    let (fits, what) = match argument.passed {
        Passed::Slot(_) => {
            (![CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_LOCAL].contains(&space) && points_alike, "a buffer")
        }
        Passed::LocalBytes(_) => (space == CL_KERNEL_ARG_ADDRESS_LOCAL && points_alike, "a `__local` array"),
        Passed::Bytes(_) | Passed::Varying(_) => {
            let is_same = |own: Element| is_alike(own) && own.lanes == given.lanes && own.bytes() == given.bytes();
            (space == CL_KERNEL_ARG_ADDRESS_PRIVATE && declared.is_none_or(is_same), "a scalar")
        }
    };
    (!fits).then(|| format!("{what} of {given}"))
}
